"""Columns as numbers, and what is learned of them a block of rows at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._input.blocks import Floats, Integers, row_blocks
from .._input.columnar import numbers_of
from .memory import Work
from .table import Cells, as_arrow, cells_at

_OUTLINE_CELLS = 1 << 21
_OUTLINE_ROWS = 1024


@dataclass
class Column:
    name: str
    # Of any numeric type. A missing cell is NaN or null, and a stray (not a number) is infinite.
    numbers: Cells
    # The decimal mark, if the file shows one or the user has named it.
    decimal: str | None = None
    # Such as $ or %.
    unit: str = ""
    # Numbers that stand for a missing value.
    codes: Sequence[float] = ()
    # How many cells have a flag beside their number, such as p for provisional.
    flagged: int = 0
    # What the numbers are multiplied by, between fractions and percentages.
    factor: float = 1

    def read(self, rows: slice, target: Floats) -> None:
        numbers = self.numbers[rows]
        target[:] = numbers if isinstance(numbers, np.ndarray) else numbers_of(as_arrow(numbers))
        for code in self.codes:
            target[target == code] = np.nan
        if self.factor != 1:
            target *= self.factor

    def at(self, rows: Integers) -> Floats:
        """The numbers of ascending `rows`, with NaN for stray cells too."""
        values = np.empty(len(rows))
        replace(self, numbers=cells_at(self.numbers, rows)).read(slice(None), values)
        return np.where(np.isfinite(values), values, np.nan)

    def without(self, codes: Sequence[float]) -> "Column":
        return replace(self, codes=[*self.codes, *codes])


def _blocks(columns: Sequence[Column]) -> Iterator[tuple[int, Floats]]:
    """Each block's first row, and its values by column. A pass reads a mapped file once."""
    for rows in row_blocks(len(columns[0].numbers) if columns else 0, len(columns)):
        block = np.empty((len(columns), rows.stop - rows.start))
        for column, values in zip(columns, block, strict=True):
            column.read(rows, values)
        yield rows.start, block


@dataclass
class Summary:
    """Of a column's finite numbers, and its stray cells."""

    column: Column
    count: int
    nonzero: int
    total: float
    low: float
    high: float
    whole: bool
    strays: int
    first_stray: int

    @property
    def largest(self) -> float:
        """The largest magnitude."""
        return max(-self.low, self.high) if self.count else 0.0

    def blocks(self) -> Iterator[Floats]:
        return (block[np.isfinite(block)] for _, block in _blocks([self.column]))

    def first_beyond(self, magnitude: float) -> int:
        blocks = ((first, np.abs(block) > magnitude) for first, block in _blocks([self.column]))
        return next(first + int(found.argmax()) for first, found in blocks if found.any())

    @cached_property
    def distinct(self) -> int:
        """This holds the column in memory, so ask for it last."""
        Work().check_counting(self.column.name, self.count)
        values, end = np.empty(self.count), 0
        for block in self.blocks():
            values[end : end + len(block)] = block
            end += len(block)
        values.sort()
        return 1 + int(np.count_nonzero(values[1:] != values[:-1]))


def summarize(columns: Sequence[Column]) -> dict[str, Summary]:
    count, nonzero, strays, first_stray = np.zeros((4, len(columns)), np.int64)
    low, high = np.full((2, len(columns)), np.nan)
    total, whole = np.zeros(len(columns)), np.ones(len(columns), bool)
    for first, block in _blocks(columns):
        finite = np.isfinite(block)
        count += block.shape[1]
        if incomplete := not finite.all():
            stray = np.isinf(block)
            first_stray = np.where(strays, first_stray, first + stray.argmax(axis=1))
            strays += stray.sum(axis=1)
            count -= block.shape[1] - finite.sum(axis=1)
            block[stray] = np.nan
        low = np.fmin(low, np.fmin.reduce(block, axis=1))
        high = np.fmax(high, np.fmax.reduce(block, axis=1))
        if incomplete:
            block[~finite] = 0
        nonzero += (block != 0).sum(axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            total += block.sum(axis=1)
        undecided = block[whole]
        whole[whole] = (np.floor(undecided) == undecided).all(axis=1)
    figures = (count, nonzero, total, low, high, whole, strays, first_stray)
    rows = zip(columns, *(figure.tolist() for figure in figures), strict=True)
    return {row[0].name: Summary(*row) for row in rows}


@dataclass
class Outline:
    """A column's distinct numbers in order: all of those at its ends, and a sample in between."""

    distinct: Floats
    # How many cells hold each number at the ends.
    cells: Counter[float] = field(default_factory=Counter)


def outline(columns: Sequence[Column], ends: int) -> dict[str, Outline]:
    """Exact for `ends` numbers at either end, and for all of a table of ordinary size."""
    share = max(_OUTLINE_CELLS // len(columns), _OUTLINE_ROWS) / len(columns[0].numbers)
    random = np.random.default_rng(0)
    drawn = [block[:, random.random(block.shape[1]) < share] for _, block in _blocks(columns)]
    outlines = [Outline(np.unique(values[np.isfinite(values)])) for values in np.hstack(drawn)]
    for _, block in _blocks(columns):
        for found, values in zip(outlines, block, strict=True):
            outer = np.isfinite(values)
            if len(found.distinct) >= ends:
                outer &= (values <= found.distinct[ends - 1]) | (values >= found.distinct[-ends])
            numbers, counts = np.unique(values[outer], return_counts=True)
            found.cells.update(dict(zip(numbers.tolist(), counts.tolist(), strict=True)))
    for found in outlines:
        found.distinct = np.union1d(found.distinct, list(found.cells))
    return {column.name: found for column, found in zip(columns, outlines, strict=True)}
