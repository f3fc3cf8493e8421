"""What a column of each Arrow type means as numbers, for files and frames, Python and the command.

Integers, floats, decimals and booleans are numbers, and lists of them are several. A null is
missing. Nothing else is a number, whatever Arrow stores it as.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._text.wording import listing
from .frames import index_names, is_a

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def decoded_type(kind: Any) -> Any:
    """The type of a dictionary's values, or of a tensor's list of items."""
    if isinstance(kind, pa.FixedShapeTensorType):
        return kind.storage_type
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def decoded(column: Any) -> Any:
    """One array of the `decoded_type`."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column.type, pa.FixedShapeTensorType):
        return column.storage
    if not pa.types.is_dictionary(column.type):
        return column
    # Arrow cannot take from the string views that Polars gives its categories.
    views = pa.types.is_string_view(column.dictionary.type)
    return (column.dictionary.cast(pa.large_string()) if views else column.dictionary).take(
        column.indices
    )


def is_number(kind: Any) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in tests) or bool(pa.types.is_null(kind))


def is_list(kind: Any) -> bool:
    """Whether cells are lists of numbers, such as embeddings."""
    return isinstance(kind, _LISTS) and is_number(kind.value_type)


def numbers_of(column: Any) -> NDArray[Any]:
    """A column's numbers, in its own type if NumPy has that and it can hold the missing cells."""
    kind = column.type
    if pa.types.is_decimal(kind):
        # Only through text does Arrow give the nearest float64.
        column = column.cast(pa.large_string()).cast(pa.float64())
    elif pa.types.is_null(kind) or (pa.types.is_boolean(kind) and column.null_count):
        column = column.cast(pa.float64())
    return np.asarray(column.to_numpy(zero_copy_only=False))


def list_length(column: Any) -> int | None:
    """The length that a column's lists share: 0 if all are missing, and None if they differ."""
    low, high = pc.min_max(pc.list_value_length(column)).as_py().values()
    return (low or 0) if low == high else None


def list_matrix(column: Any, length: int) -> NDArray[Any]:
    """One column for each item. A missing list is a row of NaN."""
    items = numbers_of(column.flatten()).reshape(len(column) - column.null_count, length)
    if not column.null_count:
        return items
    matrix = np.full((len(column), length), np.nan, np.promote_types(items.dtype, np.float32))
    matrix[numbers_of(column.is_valid())] = items
    return matrix


def item_names(name: str, length: int) -> list[str]:
    return [f"{name}[{item}]" for item in range(length)]


def _from_pandas(series: Any) -> Any:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        # Python objects of mixed types, which have only their text in common.
        return pa.array(list(map(str, series)), pa.large_string(), mask=series.isna().to_numpy())


def arrow_table(frame: Any, wanted: Collection[str] | None = None) -> Any:
    """A frame of pandas, Polars or Arrow. Of pandas' columns, only those `wanted` are converted."""
    if is_a(frame, "pandas", "DataFrame"):
        items = [(str(name), cells) for name, cells in frame.items()]
        items = [(name, cells) for name, cells in items if wanted is None or name in wanted]
        return pa.table([_from_pandas(cells) for _, cells in items], [name for name, _ in items])
    return frame.to_arrow() if is_a(frame, "polars", "DataFrame") else pa.table(frame)


def positions_of(names: Sequence[str], wanted: Sequence[str], source: str) -> list[int]:
    """Where each of the columns `wanted` is among `names`."""
    if list(names) == list(wanted):
        return list(range(len(names)))
    places = defaultdict(list)
    for position, name in enumerate(names):
        places[name].append(position)
    if absent := [repr(name) for name in wanted if name not in places]:
        present = listing(list(map(repr, names)), 30)
        raise ValueError(f"{source} has no column {listing(absent)}. Its columns are {present}.")
    if repeated := [repr(name) for name in wanted if len(places[name]) > 1]:
        raise ValueError(f"{source} has several columns named {listing(repeated)}.")
    return [places[name][0] for name in wanted]


def feature_columns(schema: Any) -> list[str]:
    """The columns that are used unless others are named: all but pandas' index."""
    index = index_names(schema)
    return [name for name in schema.names if name not in index]


def check_types(fields: Sequence[Any], source: str) -> None:
    """Names every column that holds no numbers."""
    types = [decoded_type(field.type) for field in fields]
    usable = [is_number(kind) or is_list(kind) for kind in types]
    if all(usable):
        return
    columns = list(zip(fields, types, usable, strict=True))
    bad = [f"{field.name!r} of {source} holds {kind}" for field, kind, ok in columns if not ok]
    good = [field.name for field, _, ok in columns if ok]
    # What lies beside an embedding is mostly its identifier.
    good = [field.name for field, kind, _ in columns if is_list(kind)] or good
    choice = f"columns={good}" if len(good) <= 12 else "columns=[...]"
    advice = f" Pass {choice} to use only those that are numbers." if good else ""
    raise ValueError(f"Column {listing(bad, 100)}, but numbers are required.{advice}")


def with_text_as_numbers(table: Any) -> Any:
    """Converts the text columns whose every cell spells a number, as scikit-learn does."""

    def converted(column: Any) -> Any:
        column = decoded(column)
        if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
            return column
        try:
            return pc.utf8_trim_whitespace(column.cast(pa.large_string())).cast(pa.float64())
        except pa.ArrowInvalid:
            return column

    return pa.table(list(map(converted, table.columns)), table.column_names)


class Features(NamedTuple):
    values: NDArray[Any]
    # A table without rows that has their names. A lone list has none, like the matrix that it is.
    header: Any


def features_of(batch: Any, source: str) -> Features:
    """Some rows of columns that have passed `check_types`, as a matrix."""
    pieces, names = [], []
    for name, column in zip(batch.column_names, map(decoded, batch.columns), strict=True):
        if not is_list(column.type):
            pieces.append(numbers_of(column)[:, None])
            names.append(name)
        elif length := list_length(column):
            pieces.append(list_matrix(column, length))
            names += item_names(name, length)
        else:
            raise ValueError(
                f"Column {name!r} has lists that are missing or differ in length, in {source}."
            )
    if len(pieces) == 1 and is_list(decoded_type(batch.schema.types[0])):
        return Features(pieces[0], None)
    return Features(np.hstack(pieces), pa.table([pa.nulls(0)] * len(names), names))
