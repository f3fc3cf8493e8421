"""Reads a column of dates, to describe segments by it. Dates are never clustered on."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._input.blocks import Floats
from .table import Cells, as_text

_DAY = 86_400
_TIME = r"[T ]+[0-9]{1,2}:[0-9]{2}.*$"
# A weekday, the ending of 1st, and signs between the parts.
_FILLER = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|([0-9])(st|nd|rd|th)\b|[-/., 年月日]+"
# Date formats, with spaces as separators. If two fit all cells but disagree, neither is taken.
_FORMATS = [
    f"{day} {year}" for day in ("%d %m", "%m %d", "%d %b", "%b %d") for year in ("%Y", "%y")
] + ["%Y %m %d", "%Y %m", "%m %Y", "%b %Y"]
_YEARS = np.array(["1700", "2300"], "datetime64[D]").astype(float)
# A spreadsheet counts days from 1900.
_SPREADSHEET_1970 = 25_569


def _days(texts: Cells, form: str) -> Floats:
    """NaN where a cell does not fit."""
    seconds = pc.strptime(texts, form, "s", error_is_null=True).cast(pa.int64())
    days = seconds.to_numpy(zero_copy_only=False) / _DAY
    return np.where((days > _YEARS[0]) & (days < _YEARS[1]), days, np.nan)


def readings_as_dates(cells: Cells) -> list[Floats]:
    """Each different way to read nearly all of the text as days from 1970. Others give NaN."""
    encoded = as_text(cells).dictionary_encode()
    texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(encoded.dictionary), _TIME, "")
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, _FILLER, r"\2 "))
    dated = pc.match_substring_regex(texts, "[0-9]").to_numpy(zero_copy_only=False)
    if not dated.any():
        return []
    few = texts.filter(dated)[:20]
    forms = [form for form in _FORMATS if np.isfinite(_days(few, form)).mean() > 0.9]
    readings = {days.tobytes(): days for days in (_days(texts, form) for form in forms)}.values()
    most = max([0.9 * dated.sum(), *(np.isfinite(days).sum() for days in readings)])
    indices = encoded.indices.to_numpy()
    return [days[indices] for days in readings if np.isfinite(days).sum() == most]


@np.errstate(invalid="ignore")
def _calendar_days(year: Floats, month: Floats, day: Floats | int) -> Floats:
    valid = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, 12 * (year - 1970) + month - 1, 0).astype("datetime64[M]")
    return np.where(valid, months.astype("datetime64[D]").astype(float) + day - 1, np.nan)


@np.errstate(invalid="ignore")
def compact_dates(values: Floats) -> Floats:
    """The days from 1970 of 202401, 20240131 and 20240131235959. Other numbers give NaN."""
    dates = np.select([values < 1e6, values < 1e13], [values * 100 + 1, values], values // 1e6)
    return _calendar_days(dates // 10_000, dates // 100 % 100, dates % 100)


def _split(values: Floats, decimals: int) -> tuple[Floats, Floats]:
    """The digits before and after the point. NaN where there are more `decimals`."""
    digits = np.round(values * 10**decimals)
    rounded = digits / 10**decimals
    exact = (rounded == values) | (rounded.astype(np.float32) == values)
    return np.divmod(np.where(exact, digits, np.nan), 10**decimals)


def _readings(values: Floats) -> Iterator[tuple[Floats, bool]]:
    """The days under each way to write dates as numbers, and whether chance can be ruled out.

    Distinct `values` that all fit are a coincidence only if they are few, or lie close together.
    """
    before, after = _split(values, 4)
    # 03.2021. Prices such as 1.2 and 3.19 would read as the years 2000 and 1900.
    varied = len(np.unique(before)) > 1 and (after % 100 != 0).any()
    yield _calendar_days(after, before, 1), bool(varied) and len(values) >= 3
    # 2021.03, and 2021.0331.
    month, day = np.divmod(after, 100)
    yield _calendar_days(before, np.where(day == 0, month, np.nan), 1), len(values) >= 3
    yield _calendar_days(before, month, day), len(values) >= 5
    # 2021.3 is a quarter, or a month beside 2021.11. October then reads as January.
    tenths = np.where(after % 1000 == 0, after // 1000, np.nan)
    late = np.isin(after, (1100, 1200))
    yield _calendar_days(before, 3 * tenths - 2, 1), len(values) >= 8
    sure = bool(late.any()) and len(values) >= 8
    yield _calendar_days(before, np.where(late, month, tenths), 1), sure
    # 032021, 31032021 and 03312021.
    head, year = np.divmod(np.where(after == 0, before, np.nan), 10_000)
    varied = len(np.unique(head)) > 1 and (year % 100 != 0).any() and len(values) >= 5
    first, second = np.divmod(head, 100)
    for parts in ((head, 1), (second, first), (first, second)):
        yield _calendar_days(year, *parts), bool(varied)


@np.errstate(invalid="ignore", over="ignore")
def disguised_dates(values: Floats, expected: bool = False) -> Floats | None:
    """The days from 1970 of a column like 03.2021, 2021.03 or 31032021, or None for any other.

    Where dates are `expected`, even one that fits is enough.
    """
    present = ~np.isnan(values)
    distinct, indices = np.unique(values[present], return_inverse=True)
    for days, sure in _readings(distinct):
        if (sure or expected) and np.isfinite(days).all():
            found = np.full(len(values), np.nan)
            found[present] = days[indices]
            return found
    return None


def may_be_disguised(number: float) -> bool:
    """A quick test of one cell, which most columns of measurements fail."""
    if 1 < number < 13:
        return 0.1899 < number % 1 < 0.21
    return 1900 < number < 2100 or (10_000 < number < 32e6 and 1900 <= number % 10_000 < 2100)


def numbers_as_days(values: Floats) -> Floats:
    """Days from `compact_dates`, `disguised_dates`, a spreadsheet's days, or time since 1970."""
    largest, compact = np.fmax.reduce(values, initial=0), compact_dates(values)
    if (np.isnan(compact) == np.isnan(values)).all():
        return compact
    if (days := disguised_dates(values, expected=largest < 10_000)) is not None:
        return days
    if 1e6 <= largest < 1e8:
        return compact
    if largest < 1e6:
        return values - _SPREADSHEET_1970
    per_second = 1000.0 ** np.floor(np.log10(largest / 1e7) / 3)
    return np.asarray(values / per_second / _DAY)


def date_text(days: float) -> str:
    return "" if np.isnan(days) else str(np.datetime64(int(np.floor(days)), "D"))
