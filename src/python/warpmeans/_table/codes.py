"""Finds numbers such as -200 and 9999 that stand for a missing value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .._input.blocks import Floats
from .columns import Summary, outline
from .identifiers import is_amount

# A table may use one code for "not asked" and another for "refused" at the same end of a column.
_CODES_PER_END = 3
_NINES = re.compile(r"9{2,}[6-9]?(\.9+)?|9+\.9{2,}")
# The ends of the integer types, and other survey codes.
_LIMITS = {-32768, 32767, 65535, -(2**31), 2**31 - 1, 2**32 - 1}
_CUSTOMARY = {77, 88, 97, 98, 777, 888, 7777, 8888, *_LIMITS}
_HUGE = 1e19


@dataclass
class Codes:
    # For each column, the values that mean "missing" in it, and how many cells hold each, if any.
    by_column: dict[str, dict[float, int]] = field(default_factory=dict)
    # Values that look like a code, but stand out in one column only and may well be data.
    doubtful: dict[str, float] = field(default_factory=dict)
    # Values that stand out in these columns as a code would, and as a price would too.
    ambiguous: dict[float, list[str]] = field(default_factory=dict)


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{abs(value):.15g}"))


def _cannot_be_real(value: float, of_amounts: bool) -> bool:
    """Whether an outlier must be a code. Among amounts, 999 may be a price, and -200 a refund."""
    negative = value < 0 and (_is_nines(value) or not of_amounts)
    return negative or value in _LIMITS or abs(value) >= _HUGE


def _looks_like_a_code(value: float) -> bool:
    negative = value < 0 and value.is_integer()
    return negative or _is_nines(value) or value in _CUSTOMARY or abs(value) >= _HUGE


class _Rest:
    """A column's distinct values, without the codes that stand apart at either end."""

    def __init__(self, distinct: Floats) -> None:
        self.distinct = distinct
        self.far: list[float] = []
        # A code at one end widens the spread that hides a code at the other, so try both at once.
        everything = self.distinct
        cuts = [(low, high) for low in self._ends(1) for high in self._ends(-1)]
        for low, high in sorted(cuts, key=sum, reverse=True):
            self.distinct = everything[low : len(everything) - high]
            outside = [*range(low), *range(len(everything) - high, len(everything))]
            if all(self.is_far(everything[index]) for index in outside):
                self.far = everything[outside].tolist()
                return

    def _ends(self, direction: int) -> range:
        """How many values, from none up, could be cut from one end."""
        end = self.distinct[::direction][:_CODES_PER_END].tolist()
        return range(1 + [*map(_looks_like_a_code, end), False].index(False))

    def gap(self, code: float) -> float:
        return float(max(self.distinct[0] - code, code - self.distinct[-1]))

    def is_apart(self, code: float) -> bool:
        """Whether `code` is outside by many times the usual step between neighboring values."""
        steps = np.diff(self.distinct)
        return len(steps) > 0 and self.gap(code) > 10 * float(np.median(steps))

    def is_impossible(self, code: float) -> bool:
        return len(self.distinct) > 0 and bool(code < 0 <= self.distinct[0])

    def is_far(self, code: float) -> bool:
        if not self.is_apart(code):
            return False
        return self.is_impossible(code) or self.gap(code) > float(np.ptp(self.distinct))


def find_codes(columns: Mapping[str, Summary]) -> Codes:
    """A code looks like one, repeats, and lies far outside the rest of two or more columns.

    One column is enough for negative nines, such as -999. Once a code is known, it also counts in
    other columns where it stands apart less sharply.
    """
    if not any(
        _looks_like_a_code(end) for each in columns.values() for end in (each.low, each.high)
    ):
        return Codes()
    numeric = [each.column for each in columns.values() if each.count]
    outlines = outline(numeric, _CODES_PER_END + 1)
    rests = {name: _Rest(each.distinct) for name, each in outlines.items()}
    found = Codes()
    for code in sorted({code for rest in rests.values() for code in rest.far}):
        counts = {
            name: outlines[name].cells[code] for name, rest in rests.items() if code in rest.far
        }
        cells = sum(counts.values())
        # -99 among prices of 99 is a refund.
        mirrored = code < 0 and all(
            is_amount(columns[name].column) and -code in outlines[name].distinct for name in counts
        )
        several = len(counts) >= 2 and (cells >= 3 or (code < 0 and _is_nines(code)))
        if not several and (mirrored or not (cells >= 2 and code <= -99 and _is_nines(code))):
            found.doubtful |= {name: code for name, count in counts.items() if count >= 2}
            continue
        of_amounts = all(is_amount(columns[name].column) for name in counts)
        if mirrored or not _cannot_be_real(code, of_amounts):
            found.ambiguous[code] = list(counts)
            continue
        for name, rest in rests.items():
            if code in rest.far or _also_applies(code, rest):
                found.by_column.setdefault(name, {})[code] = outlines[name].cells[code]
    return found


def _also_applies(code: float, rest: _Rest) -> bool:
    occurs = code in rest.distinct
    others = _Rest(rest.distinct[rest.distinct != code]) if occurs else rest
    return others.is_impossible(code) or (others.is_apart if occurs else others.is_far)(code)
