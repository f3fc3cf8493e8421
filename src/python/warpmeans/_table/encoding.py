"""How the chosen columns become a matrix. A saved model repeats this on new files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa

from .._input.blocks import Floats, Matrix, row_blocks
from .._input.columnar import item_names, list_length, list_matrix
from .._input.conversion import has_readable_type
from .._input.spool import spool
from .._text.names import fold
from .._text.wording import listing
from .categories import Categories, pooled_indices
from .columns import Summary
from .faults import missing_option, number_faults
from .table import MAX_COLUMNS, Cells, InputError, Table, as_arrow, holds_lists
from .writing import as_inert_text

Kind = Literal["number", "one_hot", "ordinal", "list"]
# Writes some rows of a column's features, one feature after another.
_Reader = Callable[[slice, Floats], None]


@dataclass
class Encoding:
    """One column of the table."""

    name: str
    kind: Kind
    # For "ordinal", from low to high.
    categories: list[str] = field(default_factory=list)
    missing_codes: list[float] = field(default_factory=list)
    # How the training file wrote its numbers.
    decimal: str | None = None
    unit: str = ""
    # Whether the training file had several columns of this name, of which this is the first.
    repeated: bool = False
    # For "list", the items of each cell.
    length: int = 0
    # For "one_hot", whether the column has further values, which are 0 in all of its features.
    pooled: bool = False

    @property
    def features(self) -> list[str]:
        """The names of the matrix columns that it gives."""
        if self.kind == "one_hot":
            return [f"{self.name}={category}" for category in self.categories]
        return item_names(self.name, self.length) if self.kind == "list" else [self.name]


@dataclass
class Recipe:
    columns: list[Encoding]
    # Words for a missing value, besides the usual markers such as NA.
    missing_words: list[str]
    # How many columns the table had if it had no header, and so was matched by position.
    headerless_width: int | None = None
    # --encoding, --header and --sheet, if training was given them.
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    # The largest magnitude of each column of numbers, which tells fractions from percentages.
    largest: dict[str, float] = field(default_factory=dict)

    def spans(self) -> Iterator[tuple[Encoding, slice]]:
        """Each column with the positions of its features."""
        first = 0
        for column in self.columns:
            end = first + len(column.features)
            yield column, slice(first, end)
            first = end

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    def to_json(self) -> dict[str, Any]:
        """Version 1 of the file has no lists or pools, and its readers refuse unknown keys."""
        section = asdict(self)
        for column in section["columns"]:
            if column["kind"] != "list":
                del column["length"]
            if not column["pooled"]:
                del column["pooled"]
        return section

    @staticmethod
    def from_json(section: Any, features: Sequence[str], model: object = "the model") -> "Recipe":
        """Raises InputError, naming `model`, unless `section` is a recipe that gives `features`."""

        def unusable(problem: str) -> InputError:
            return InputError(f"Cannot use {model}: its table section {problem}.")

        if not {"columns", "missing_words", "headerless_width"} & set(section):
            # A model that was saved from C++ or Python takes plain numbers, whatever it carries.
            return Recipe([Encoding(name, "number") for name in features], [])
        try:
            columns = [Encoding(**column) for column in section["columns"]]
            reading = map(section.get, ("encoding", "header_row", "sheet"))
            recipe = Recipe(
                columns, section["missing_words"], section["headerless_width"], *reading
            )
            recipe.largest = dict(section.get("largest", {}))
            "".encode(recipe.encoding or "utf-8")
        except (LookupError, TypeError, ValueError) as error:
            raise unusable(f"is damaged ({error})") from error
        if not (
            all(map(_is_valid, recipe.columns))
            and _is_list_of(recipe.missing_words, str)
            and all(map(_is_count, (recipe.headerless_width, recipe.header_row)))
            and isinstance(recipe.sheet, str | None)
            and _is_list_of(list(recipe.largest.values()), int | float)
        ):
            raise unusable("holds a value of the wrong type")
        if recipe.features != list(features):
            raise unusable("does not match its columns")
        return recipe


def _is_list_of(items: object, kind: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _is_count(value: object) -> bool:
    return value is None or (isinstance(value, int) and value >= 0)


def _is_valid(column: Encoding) -> bool:
    return (
        _is_list_of([column.name, column.unit], str)
        and column.decimal in (None, ".", ",")
        and isinstance(column.repeated, bool)
        and isinstance(column.pooled, bool)
        and (column.kind == "one_hot" or not column.pooled)
        and isinstance(column.length, int)
        and 0 <= column.length <= MAX_COLUMNS
        and column.kind in get_args(Kind)
        and _is_list_of(column.categories, str)
        and _is_list_of(column.missing_codes, int | float)
    )


def _list_reader(table: Table, name: str, length: int) -> _Reader:
    cells = table.cells(name)

    def read(rows: slice, target: Floats) -> None:
        lists = as_arrow(cells[rows])
        if not holds_lists(lists) or list_length(lists) not in (0, length):
            raise InputError(
                f"Column {name!r} of {table.source} must hold lists of {length} numbers each."
            )
        target[:] = list_matrix(lists, length).T

    return read


def _pooled_reader(cells: Cells, index_of: dict[str, int], count: int, words: list[str]) -> _Reader:
    """The pool has no feature, since one would draw rows together that share only being rare."""
    indices = pooled_indices(index_of, count, words)
    features = np.column_stack([np.eye(count), np.zeros(count), np.full(count, np.nan)])

    def read(rows: slice, target: Floats) -> None:
        target[:] = features[:, indices(cells[rows])]

    return read


def _category_reader(table: Table, column: Encoding, words: list[str]) -> _Reader:
    name, known = table.find(column.name), column.categories
    # In labeled.csv, a category that looks like a formula has an apostrophe in it.
    written = as_inert_text(pa.array(known, pa.large_string())).to_pylist()
    index_of = {fold(text): index for texts in (written, known) for index, text in enumerate(texts)}
    if column.pooled:
        return _pooled_reader(table.cells(name), index_of, len(known), words)
    found = Categories(table, name, words, known)
    if unknown := [at for at, text in enumerate(found.texts) if fold(text) not in index_of]:
        others = [found.texts[at] for at in unknown]
        more = f" Neither are {listing([*map(repr, others[1:])])}." if others[1:] else ""
        raise InputError(
            f"In {table.source}, {table.locate(name, found.first_row(unknown[0]))}, which is not "
            f"among its categories: {listing(known)}.{more}",
            f"Correct that, or pass {missing_option(others[:12])} to have such cells filled.",
        )
    indices = np.array([*(index_of[fold(text)] for text in found.texts), np.nan])
    features = indices[None] + 1
    if column.kind == "one_hot":
        features = np.where(np.isnan(indices), np.nan, indices == np.arange(len(known))[:, None])

    def read(rows: slice, target: Floats) -> None:
        target[:] = features[:, found.indices(rows)]

    return read


def encode(table: Table, recipe: Recipe, numbers: Mapping[str, Summary], limit: int) -> Matrix:
    """One column per feature, with NaN for missing cells. It is spooled, or the file's own matrix.

    `numbers` holds the numeric columns, without their codes.
    """
    names = table.find_all([column.name for column in recipe.columns])
    readers: list[_Reader] = []
    faults = number_faults(
        table,
        [
            numbers[name]
            for name, column in zip(names, recipe.columns, strict=True)
            if column.kind == "number"
        ],
    )
    as_stored = single = True
    for name, column in zip(names, recipe.columns, strict=True):
        if column.kind == "number":
            found = numbers[name].column
            readers.append(found.read)
            as_stored &= not found.codes and found.factor == 1
        elif column.kind == "list":
            readers.append(_list_reader(table, name, column.length))
        else:
            try:
                readers.append(_category_reader(table, column, recipe.missing_words))
            except InputError as error:
                faults.append(error)
            as_stored = single = False
        if single:
            kind = as_arrow(table.cells(name)[:1]).type
            single = getattr(kind, "value_type", kind) == pa.float32()
    if faults:
        raise InputError.of_all(faults)
    matrix = table.matrix
    if matrix is not None and as_stored and names == table.names and has_readable_type(matrix):
        return matrix
    ends = np.cumsum([0, *(len(column.features) for column in recipe.columns)]).tolist()

    def blocks() -> Iterator[Matrix]:
        for rows in row_blocks(table.rows, ends[-1]):
            block = np.empty((ends[-1], rows.stop - rows.start))
            for read, first, end in zip(readers, ends, ends[1:], strict=False):
                read(rows, block[first:end])
            yield np.ascontiguousarray(block.T, np.float32 if single else np.float64)

    return spool(blocks(), limit)


def count_missing(matrix: Matrix) -> tuple[list[int], int, int]:
    """The missing cells of each column, the rows that have any, and those that have only such."""
    cells, incomplete, blank = np.zeros(matrix.shape[1], np.int64), 0, 0
    for rows in row_blocks(*matrix.shape):
        if (missing := np.isnan(matrix[rows])).any():
            cells += missing.sum(axis=0)
            incomplete += int(missing.any(axis=1).sum())
            blank += int(missing.all(axis=1).sum())
    return cells.tolist(), incomplete, blank
