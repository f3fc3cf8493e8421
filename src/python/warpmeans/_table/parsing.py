"""Turns a table's cells into numbers, and notes the cells that are not."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._input.blocks import Floats
from .._text.names import fold
from . import spelling
from .columns import Column
from .dates import disguised_dates, may_be_disguised
from .memory import Work
from .table import Cells, InputError, Table, as_arrow, holds_lists, holds_text

Mask: TypeAlias = NDArray[np.bool_]

_OTHER_MARK = {".": ",", ",": "."}
# A longer column is found to be words from this many runs of this many rows.
_LONG_COLUMN = 1 << 16
_RUN = 64
# Parsing a column takes this many times its cells.
_COPIES = 4
_FEW_LABELS = 12


def _numpy(array: Any) -> Any:
    return array.to_numpy(zero_copy_only=False)


def _matches(cells: Cells, pattern: str) -> Mask:
    return np.asarray(_numpy(pc.match_substring_regex(cells, pattern)))


def _rewritten(cells: Cells, rules: Iterable[tuple[str, str]]) -> Cells:
    for pattern, replacement in rules:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _without_missing(cells: Cells, missing_words: Iterable[str]) -> Cells:
    markers = sorted(spelling.MISSING_MARKERS | set(map(fold, missing_words)))
    cells = pc.utf8_trim_whitespace(as_arrow(cells))
    missing = pc.is_in(pc.utf8_lower(cells), pa.array(markers, pa.large_string()))
    return _truths_as_digits(pc.if_else(missing, None, cells))


def _truths_as_digits(cells: Cells) -> Cells:
    """A column of True and False is one of booleans, saved as text."""
    words = pa.array(spelling.TRUTH, pa.large_string())
    for some in (cells[:100], cells):
        positions = pc.index_in(pc.utf8_lower(some), words)
        if positions.null_count > some.null_count:
            return cells
    return pa.array(spelling.TRUTH.values(), pa.large_string()).take(positions)


class _Spellings:
    """The distinct cells of a column that is more than plain numbers, and how each can be read."""

    def __init__(self, cells: Cells) -> None:
        encoded = cells.dictionary_encode()
        self.indices = _numpy(encoded.indices.fill_null(len(encoded.dictionary)))
        self.counts = np.bincount(self.indices)[: len(encoded.dictionary)]
        spelled = pc.utf8_normalize(_rewritten(encoded.dictionary, spelling.SIGNS), "NFKC")
        self.absent = _matches(spelled, spelling.ABSENT)
        self.counts[self.absent] = 0
        self.bare = _rewritten(spelled, spelling.REWRITES)
        self.fits = {mark: _matches(self.bare, form) for mark, form in spelling.NUMBER.items()}

        # "12%" beside "0.12", or dollars beside euros, are not on one scale. Zero is on all.
        units = pc.replace_substring_regex(spelled, *spelling.ONLY_UNIT)
        units = units.dictionary_encode()
        unit = _numpy(units.indices)
        zero = _matches(self.bare, "^0+([.,]0*)?$")
        usual = np.bincount(
            unit, self.counts * ((self.fits["."] | self.fits[","]) & ~zero)
        ).argmax()
        self.unit: str = units.dictionary[int(usual)].as_py()
        self.fits = {mark: fits & (zero | (unit == usual)) for mark, fits in self.fits.items()}
        flagged = _matches(spelled, f"{spelling.FLAG}$") & (self.fits["."] | self.fits[","])
        self.flagged = int(self.counts[flagged].sum())
        # A few values that all have a letter, such as 720p and 1080p, are categories.
        numeric = self.fits["."] | self.fits[","]
        if (flagged == numeric).all() and len(flagged) <= min(_FEW_LABELS, self.flagged // 3):
            self.fits = {mark: np.zeros_like(numeric) for mark in self.fits}

    def evidence(self) -> str | None:
        """The decimal mark of most of the cells that can be read in only one way."""
        point, comma = self.fits["."], self.fits[","]
        balance = self.counts[point & ~comma].sum() - self.counts[comma & ~point].sum()
        return None if (point == comma).all() else "." if balance >= 0 else ","

    def mostly_numbers(self) -> bool:
        return bool(2 * self.counts[self.fits["."] | self.fits[","]].sum() > self.counts.sum())

    def first_ambiguous(self, mark: str) -> int | None:
        """The first row like 1,234, if `mark` is the comma, or else like 1.234."""
        found = np.flatnonzero(self.fits["."] & self.fits[","] & _matches(self.bare, f"[{mark}]"))
        return int(np.argmax(self.indices == found[0])) if len(found) else None

    def read(self, mark: str) -> Floats:
        """Each row's number; NaN if the cell is missing, and infinity if it is no number."""
        plain = pc.replace_substring_regex(
            self.bare, f"[{_OTHER_MARK[mark]}]|{spelling.SPACER}", ""
        )
        plain = pc.if_else(self.fits[mark], pc.replace_substring(plain, mark, "."), "inf")
        numbers = np.where(self.absent, np.nan, _numpy(plain.cast(pa.float64())))
        return np.asarray(np.append(numbers, np.nan)[self.indices])


def _plain_numbers(cells: Cells) -> Floats | None:
    """The fast path, for columns that are just numbers as a program writes them."""
    try:
        # A failing cast reads every cell, so try it on a few first.
        cells[:100].cast(pa.float64())
        return np.asarray(_numpy(cells.cast(pa.float64())))
    except pa.ArrowInvalid:
        return None


def _prepared(cells: Cells, missing_words: Collection[str]) -> tuple[Cells, Floats | None]:
    """The cells with nulls for the missing ones, and their numbers if those are plain."""
    cells, usual = as_arrow(cells), pa.array(["", "NA"], pa.large_string())
    # Most columns need neither trimming nor the other markers, which take longer than the cast.
    for some in () if missing_words else (cells[:100], cells):
        present = pc.if_else(pc.is_in(some, usual), None, some)
        if (plain := _plain_numbers(present)) is None:
            break
        if len(some) == len(cells):
            return present, plain
    cells = _without_missing(cells, missing_words)
    return cells, _plain_numbers(cells)


def _decimal_mark(
    table: Table, name: str, column: _Spellings, elsewhere: set[str], trained: str | None
) -> str:
    """For a column with no evidence of its own, the other columns decide, then the separator.

    A new file may come from another program than the training file, so the two must agree.
    """
    if trained:
        elsewhere = {trained, *(elsewhere or ("." if table.separator == "," else ""))}
    if len(elsewhere) == 1:
        return next(iter(elsewhere))
    doubtful = (
        ",." if elsewhere or table.separator == ";" else "" if table.separator == "," else ","
    )
    for mark in doubtful if column.mostly_numbers() else "":
        if (row := column.first_ambiguous(mark)) is not None:
            raise InputError(
                f"In {table.source}, {table.locate(name, row)}, where {mark!r} could mark "
                "decimals or thousands.",
                "Pass --decimal point or --decimal comma.",
            )
    return "."


def _points_may_group(table: Table, cells: Cells, decimal: str | None) -> bool:
    """Whether cells that a program would read as 1.234 could mean 1234."""
    if decimal == "." or (decimal is None and table.separator == ","):
        return False
    dotted = cells.filter(pc.match_substring(cells, "."))
    return len(dotted) > 0 and all(
        _matches(some, spelling.NUMBER[","]).all() for some in (dotted[:100], dotted)
    )


def _shows_a_point(numbers: Floats) -> bool:
    """The point in 03.2021 says nothing about the file's decimal mark."""
    fractions = numbers[np.floor(numbers) < numbers]
    if not len(fractions):
        return False
    return not may_be_disguised(fractions[0]) or disguised_dates(fractions) is None


def are_surely_words(cells: Cells, missing_words: Iterable[str]) -> bool:
    """Whether under one in a hundred cells of a long column's sample is a number."""
    if not holds_text(cells) or len(cells) < _LONG_COLUMN:
        return False
    starts = np.linspace(0, len(cells) - _RUN, _RUN, dtype=int)
    sample = pa.concat_arrays([as_arrow(cells[first : first + _RUN]) for first in starts])
    sample = _without_missing(sample, missing_words).drop_null()
    if len(sample) < _RUN or _plain_numbers(sample) is not None:
        return False
    found = _Spellings(sample)
    return bool(100 * found.counts[found.fits["."] | found.fits[","]].sum() < len(sample))


def parse_columns(
    table: Table,
    needed: Mapping[str, str | None],
    missing_words: Collection[str],
    decimal: str | None,
    work: Work,
    words: Collection[str] = (),
) -> dict[str, Column]:
    """All columns but lists, as numbers. `decimal` is the decimal mark, or None to find it.

    Where it cannot be found, that is an error only in the columns that are `needed`. Each of
    those comes with the mark that it had in a model's training, which is evidence too, or None.
    The columns that are known to hold `words` are not read, and all their cells count as stray.
    """
    values: dict[str, Cells] = {}
    spelled: dict[str, _Spellings] = {}
    marks_seen: set[str] = set()
    typed = {table.names[index] for index in table.typed_numbers}
    for name, cells in zip(table.names, table.columns, strict=True):
        if holds_lists(cells):
            continue
        if name in words or not holds_text(cells):
            values[name] = np.broadcast_to(np.inf, table.rows) if name in words else cells
            continue
        if table.rows >= _LONG_COLUMN:
            text = f"The text in column {name!r} of {table.source}"
            work.check_held(text, _COPIES * cells.nbytes, "a further")
        cells, plain = _prepared(cells, missing_words)
        expected = decimal or ("," if needed.get(name) == "," else None)
        if plain is not None and (name in typed or not _points_may_group(table, cells, expected)):
            values[name] = plain
            if name not in typed and "." not in marks_seen and _shows_a_point(plain):
                marks_seen.add(".")
        else:
            spelled[name] = _Spellings(cells)
            if spelled[name].mostly_numbers() and (mark := spelled[name].evidence()):
                marks_seen.add(mark)

    if table.separator == ";" and (decimal == "," or marks_seen == {","}):
        table.decimal = ","
    columns = {}
    # A typed infinity has no text to be matched as a word.
    infinities = [float(word) for word in map(fold, missing_words) if word in ("inf", "-inf")]
    for name in (name for name in table.names if name in values or name in spelled):
        shown, unit, flagged = decimal, "", 0
        if name in spelled:
            shown, unit = decimal or spelled[name].evidence(), spelled[name].unit
            flagged = spelled[name].flagged
            mark = "." if name in typed else shown
            if not mark and name in needed:
                mark = _decimal_mark(table, name, spelled[name], marks_seen, needed[name])
            values[name] = spelled[name].read(mark or ".")
        if not shown and len(marks_seen) == 1:
            (shown,) = marks_seen
        codes = () if holds_text(table.cells(name)) else infinities
        columns[name] = Column(name, values[name], shown, unit, codes, flagged)
    return columns
