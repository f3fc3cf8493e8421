"""Takes out the rows that are not data: empty ones, notes below the table, and totals."""

import heapq
import itertools
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from .._input.blocks import Floats
from .._text.wording import counted, listing, shorten
from .columns import Summary
from .layout import Layout, Row
from .spelling import is_number
from .table import Cells, InputError, Table, as_arrow, holds_text

_MOST_NOTES = 100
_NOTE = re.compile(
    r"(?i)[#*†©]|[-=_]{4}|(sources?|notes?|footnotes?)\b|[^:]*[^0-9:]:(\s|$)|(\S+\s+){6}"
)
_TOTAL = (
    r"all|overall|sum|summe|mean|average|avg|.*gesamt.*|total[ei]?s?|totaal|итого|合計|合计"
    r"|(grand|sub)[ -]?totals?|(total|sum|all)\b.*|.* totals?"
)
_STATISTICS: dict[str, Callable[..., Any]] = {
    "median": np.nanmedian,
    "min(imum)?": np.nanmin,
    "max(imum)?": np.nanmax,
    "sd|st(d|andard)?[. ]*(dev(iation)?)?": partial(np.nanstd, ddof=1),
}
# In a longer table, totals are looked for only at the ends.
_SHORT_TABLE = 1 << 16
_JUDGED_COLUMNS = 16


class _Line(NamedTuple):
    number: int
    cells: Row
    text: str


class Ragged:
    """The rows of another width than the table's. Only notes below the table may be such."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.rows: list[_Line] = []

    def add(self, number: int, cells: Row, text: str) -> bool:
        """Whether the rows so far could all be notes."""
        if "".join(cells).strip():
            self.rows.append(_Line(number, cells, text))
        return len(self.rows) <= _MOST_NOTES

    def error(self) -> InputError:
        number, cells, text = self.rows[0]
        return InputError(
            f"Row {number} has {counted(len(cells), 'cell')}, but the other rows have "
            f"{self.layout.width}: {shorten(text)!r}. Complete or remove it."
        )


def _first_note(columns: list[Cells], numbers: Any, ragged: Ragged) -> int | None:
    """The number of the row where notes begin: lone texts that read so, or follow an empty row."""
    width = ragged.layout.width
    # Rows are fetched as they are needed, which is mostly the last two.
    full = (
        _Line(numbers[row], [column[row].as_py() for column in columns[:64]], "")
        for row in range(len(numbers))[: -_MOST_NOTES - 1 : -1]
    )
    lines = heapq.merge(full, reversed(ragged.rows), reverse=True)
    first = None
    for line, above in itertools.pairwise(lines):
        filled = [cell.strip() for cell in line.cells if cell.strip()] or [""]
        worded = bool(_NOTE.match(filled[0]))
        lone = len(filled) <= 1 + (width > 4) and not any(map(is_number, filled))
        if width == 1 or not (lone or (worded and (line.text or 2 * len(filled) < width))):
            break
        if worded or above.number < line.number - 1:
            first = int(line.number)
    return first


def without_margins(source: str, columns: list[Cells], numbers: Any, ragged: Ragged) -> Table:
    """`numbers` are those of the rows in `columns`."""
    numbers = np.asarray(numbers, np.int64)
    empty = np.arange(len(numbers))
    for column in columns:
        if not len(empty):
            break
        blank = pc.equal(pc.utf8_trim_whitespace(column.take(empty)), "")
        empty = empty[blank.to_numpy(zero_copy_only=False)]
    notes = list(ragged.layout.notes)
    if len(empty):
        kept = np.delete(np.arange(len(numbers)), empty)
        columns, numbers = [column.take(kept) for column in columns], numbers[kept]
        notes.append(f"Skipped {counted(len(empty), 'empty row')}.")
    first = _first_note(columns, numbers, ragged)
    if ragged.rows and (first is None or ragged.rows[0].number < first):
        raise ragged.error()
    if first is not None:
        end = int(np.searchsorted(numbers, first))
        columns, numbers = [column[:end] for column in columns], numbers[:end]
        notes.append(f"Skipped the notes below the table, from row {first} on.")
    return Table(source, ragged.layout.header, columns, numbers, notes=notes)


def _rows_named(pattern: str, table: Table, summaries: Mapping[str, Summary]) -> list[int]:
    worded = (name for name, found in summaries.items() if found.strays)
    texts = [cells for cells in map(table.cells, itertools.islice(worded, 3)) if holds_text(cells)]
    runs = [slice(0, table.rows)]
    if table.rows > _SHORT_TABLE:
        runs = [slice(0, 1), slice(table.rows - 3, table.rows)]
    rows = set[int]()
    for cells, run in itertools.product(texts, runs):
        found = pc.match_substring_regex(as_arrow(cells[run]), rf"(?i)^\s*({pattern})[\s:.]*$")
        rows.update(run.start + row for row in pc.indices_nonzero(found).to_pylist())
    return sorted(rows) if 3 * len(rows) <= table.rows + 1 else []


def _numbers(columns: Sequence[Summary], rows: slice, absent: float = 0) -> Floats:
    """By column."""
    block = np.empty((len(columns), rows.stop - rows.start))
    for found, values in zip(columns, block, strict=True):
        found.column.read(rows, values)
    return np.where(np.isfinite(block), block, absent)


def _agreement(values: Floats, figures: Floats, tolerance: float = 0.01) -> Any:
    """For each column in which a row has a number. Published figures are rounded."""
    return np.isclose(values, figures, rtol=tolerance, atol=0)[values != 0]


def _totals(table: Table, summaries: Mapping[str, Summary]) -> list[int]:
    """Rows that hold the figure that they are named for, and a first or last row of sums."""
    columns = [found for found in summaries.values() if found.nonzero > 3][-_JUDGED_COLUMNS:]
    if not columns or table.is_matrix:
        return []
    named = _rows_named("|".join([_TOTAL, *_STATISTICS]), table, summaries)
    ends = [0, table.rows - 1] if table.rows >= 10 else []
    values = {row: _numbers(columns, slice(row, row + 1))[:, 0] for row in {*named, *ends}}
    totals = np.array([found.total for found in columns])
    found = set()
    for row in ends:
        same = _agreement(values[row], totals - values[row], 1e-3)
        if same.sum() > max(len(same) / 2, 1):
            found.add(row)
    if not named:
        return sorted(found)
    rest = totals - sum(values[row] for row in named)
    counts = np.array([found.count for found in columns]) - len(named)
    # Subtotals add up the run of rows above or below them.
    edges = [-1, *named, table.rows] if table.rows <= _SHORT_TABLE else []
    runs = [slice(edge + 1, end) for edge, end in itertools.pairwise(edges)]
    parts = [_numbers(columns, run, np.nan) for run in runs]
    for row in set(named) & set(_rows_named(_TOTAL, table, summaries)):
        at = named.index(row)
        others = [np.nansum(part, axis=1) for part in parts[at : at + 2]]
        shares = (_agreement(values[row], x) for x in (*others, rest / np.maximum(counts, 1)))
        if _agreement(values[row], rest).any() or any(2 * x.sum() > len(x) for x in shares):
            found.add(row)
    for pattern, statistic in _STATISTICS.items() if parts else ():
        for row in _rows_named(pattern, table, summaries):
            same = _agreement(values[row], statistic(np.hstack(parts), axis=1))
            found |= {row} if len(same) and same.all() else set()
    return sorted(found)


def drop_totals(table: Table, summaries: Mapping[str, Summary]) -> bool:
    """Whether there were any. A row of totals would be a cluster of its own."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        rows = _totals(table, summaries)
    if rows:
        numbers = listing([str(table.row_numbers[row]) for row in rows], 5)
        table.notes.append(f"Skipped as totals of other rows: row {numbers}.")
        table.drop(rows)
    return bool(rows)
