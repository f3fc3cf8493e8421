"""Reads a column of dates, to describe segments by it. Dates are never clustered on."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._summaries import Floats
from .table import Cells, as_text

_DAY = 86_400
_TIME = r"[T ]+[0-9]{1,2}:[0-9]{2}.*$"
# A weekday, the ending of 1st, and signs between the parts.
_FILLER = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|([0-9])(st|nd|rd|th)\b|[-/., 年月日]+"
# Once every separator is a space. Where two fit all cells and disagree, neither is taken.
_FORMATS = [
    f"{day} {year}" for day in ("%d %m", "%m %d", "%d %b", "%b %d") for year in ("%Y", "%y")
] + ["%Y %m %d", "%Y %m", "%b %Y"]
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
def compact_dates(values: Floats) -> Floats:
    """The days from 1970 of 202401, 20240131 and 20240131235959. Other numbers give NaN."""
    dates = np.select([values < 1e6, values < 1e13], [values * 100 + 1, values], values // 1e6)
    year, month, day = dates // 10_000, dates // 100 % 100, dates % 100
    valid = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, 12 * (year - 1970) + month - 1, 0).astype("datetime64[M]")
    return np.where(valid, months.astype("datetime64[D]").astype(float) + day - 1, np.nan)


def numbers_as_days(values: Floats) -> Floats:
    """Of `compact_dates`, a spreadsheet's days, or any unit of time from 1970."""
    largest, compact = np.fmax.reduce(values, initial=0), compact_dates(values)
    if 1e6 <= largest < 1e8 or (np.isnan(compact) == np.isnan(values)).all():
        return compact
    if largest < 1e6:
        return values - _SPREADSHEET_1970
    per_second = 1000.0 ** np.floor(np.log10(largest / 1e7) / 3)
    return np.asarray(values / per_second / _DAY)


def date_text(days: float) -> str:
    return "" if np.isnan(days) else str(np.datetime64(int(np.floor(days)), "D"))
