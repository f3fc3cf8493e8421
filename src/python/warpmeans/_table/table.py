"""A file's cells, before anything is made of them."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._input.blocks import Integers, Matrix, row_blocks
from .._input.columnar import is_list
from .._text.names import fold, letters_of
from .._text.wording import counted, listing, shorten

# Text, numbers or lists of numbers in a pyarrow array, which may be chunked, or a column of a NumPy
# matrix. Either may be a mapped file, so only a slice is converted.
Cells: TypeAlias = Any

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 2**20


class InputError(ValueError):
    """The file or an option cannot be used. Its message is the command's.

    Attributes
    ----------
    problem : what is wrong.
    remedy : advice that names the command's options, which Python's callers do not have, or "".
    """

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}" if remedy else problem)
        self.problem, self.remedy = problem, remedy

    @classmethod
    def of_all(cls, errors: Sequence[Self]) -> Self:
        """One error for several. In its message, each remedy follows its problem."""
        joined = cls(" ".join(map(str, errors)))
        joined.problem = " ".join(error.problem for error in errors)
        joined.remedy = " ".join(error.remedy for error in errors if error.remedy)
        return joined


def holds_text(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray) and bool(cells.type == pa.large_string())


def holds_lists(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray) and is_list(cells.type)


def as_arrow(cells: Cells) -> Cells:
    """The cells as one pyarrow array."""
    if not isinstance(cells, np.ndarray):
        return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    native = np.promote_types(cells.dtype, np.float32 if cells.dtype.kind == "f" else np.uint8)
    return pa.array(cells.astype(np.float64 if native == np.longdouble else native))


def large_text(value: str) -> Cells:
    return pa.scalar(value, pa.large_string())


def as_text(cells: Cells) -> Cells:
    cells = as_arrow(cells)
    if holds_lists(cells):
        items = cells.cast(pa.large_list(pa.large_string()))
        items = pa.LargeListArray.from_arrays(items.offsets, items.values.fill_null("null"))
        pieces = (large_text("["), pc.binary_join(items, large_text(", ")), large_text("]"))
        joined = pc.binary_join_element_wise(*pieces, large_text(""))
        cells = pc.if_else(cells.is_valid(), joined, None)
    return cells.cast(pa.large_string()).fill_null("")


def cells_at(cells: Cells, rows: Integers) -> Cells:
    """The cells of ascending `rows`. Arrow's own `take` would first join all of a column."""
    pieces: list[Cells] = []
    for block in row_blocks(len(cells), 1):
        first, end = np.searchsorted(rows, [block.start, block.stop])
        if first < end or not pieces:
            pieces.append(as_arrow(cells[block]).take(rows[first:end] - block.start))
    return pa.concat_arrays(pieces)


def text_at(cells: Cells, row: int) -> str:
    return str(as_arrow(cells[row : row + 1])[0].as_py())


@dataclass
class Table:
    source: str
    # The file's header, or None. `names` are the same, trimmed and made unique.
    header: list[str] | None
    columns: list[Cells]
    # Each row's number as a spreadsheet shows it, counting the header and empty rows.
    row_numbers: NDArray[np.int64] | range
    # None for a file with typed cells: xlsx, Parquet or npy.
    separator: str | None = None
    encoding: str = "utf-8"
    byte_order_mark: bool = False
    # The decimal mark of the numbers that are written beside its cells.
    decimal: str = "."
    # The array of a .npy file. `columns` are views of it.
    matrix: Matrix | None = None
    # The columns whose text was made from typed numbers, so that a point is the decimal mark.
    typed_numbers: Collection[int] = ()
    # The columns in which pandas has stored its index.
    index: Collection[str] = ()
    notes: list[str] = field(default_factory=list)
    names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        if not len(self.row_numbers) or not self.columns:
            raise InputError(f"{self.source} has no rows of data.")
        header = self.header or [""] * len(self.columns)
        self.names = unique_names(
            [" ".join(name.split()) or f"column{i}" for i, name in enumerate(header, 1)]
        )
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._titles = Counter(" ".join(title.split()) for title in self.header or ())

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    @property
    def is_matrix(self) -> bool:
        return self.matrix is not None

    def cells(self, name: str) -> Cells:
        return self.columns[self._positions[name]]

    def drop(self, rows: Sequence[int]) -> None:
        """Takes out a few ascending `rows`, without copying the others."""
        firsts, ends = [0, *(row + 1 for row in rows)], [*rows, self.rows]
        kept = [slice(first, end) for first, end in zip(firsts, ends, strict=True) if first < end]

        def rest(cells: Cells) -> Cells:
            chunks = (getattr(cells[run], "chunks", [cells[run]]) for run in kept)
            return pa.chunked_array([chunk for some in chunks for chunk in some], cells.type)

        self.columns = list(map(rest, self.columns))
        numbers = [self.row_numbers[run] for run in kept]
        self.row_numbers = np.concatenate(numbers) if numbers[1:] else numbers[0]

    def is_repeated(self, name: str) -> bool:
        """Whether the header gives another column the same name."""
        return self._titles[name] > 1

    def locate(self, name: str, row: int) -> str:
        """Names a cell and what it holds, for a message."""
        value = shorten(text_at(self.cells(name), row))
        return f"row {self.row_numbers[row]} of column {name!r} holds {value!r}"

    @cached_property
    def _simplified(self) -> dict[object, list[str]]:
        names = defaultdict[object, list[str]](list)
        for name in self.names:
            for simplify in (fold, letters_of):
                names[simplify, simplify(name)].append(name)
        return names

    def match(self, name: str) -> str | None:
        """The column that a user means by `name`, whatever its letter case and punctuation."""
        if name in self:
            return name
        for simplify in (fold, letters_of):
            matches = self._simplified.get((simplify, simplify(name)), [])
            if len(matches) == 1 and simplify(name):
                return matches[0]
        return None

    def find_all(self, names: Sequence[str]) -> list[str]:
        """Each name's `match`. The error names all that have none."""
        matches = list(map(self.match, names))
        if absent := [name for name, match in zip(names, matches, strict=True) if match is None]:
            raise InputError(
                f"{self.source} has no column {listing([*map(repr, absent)])}. "
                + self._suggest(absent[0])
            )
        return [match for match in matches if match is not None]

    def find(self, name: str) -> str:
        return self.find_all([name])[0]

    def _suggest(self, name: str) -> str:
        folded = {fold(known): known for known in self.names}
        nearest = difflib.get_close_matches(fold(name), folded, n=1) or [
            known for known in folded if fold(name) in known
        ]
        if nearest:
            return f"Did you mean {folded[nearest[0]]!r}?"
        return f"Its columns are {listing([repr(known) for known in self.names], 30)}."


def check_shape(source: str, rows: int, columns: int) -> None:
    for count, limit, unit in ((rows, MAX_ROWS, "row"), (columns, MAX_COLUMNS, "column")):
        if count > limit:
            raise InputError(f"{source} has {counted(count, unit)}. The limit is {limit:,}.")


def unique_names(names: Sequence[str]) -> list[str]:
    """`names`, with _2, _3 and so on after repeats."""
    taken, unique, copies = set(names), dict[str, None](), Counter[str]()
    for name in names:
        candidate = name
        while candidate in unique or (candidate != name and candidate in taken):
            copies[name] += 1
            candidate = f"{name}_{copies[name] + 1}"
        unique[candidate] = None
    return list(unique)
