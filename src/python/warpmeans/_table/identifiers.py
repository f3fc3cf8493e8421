"""Recognizes columns whose numbers measure nothing: identifiers, codes and dates."""

import re

import numpy as np
import pyarrow.compute as pc

from .._input.blocks import Floats
from .._text.names import fold, letters_of, words_of
from .columns import Column, Summary
from .dates import compact_dates, disguised_dates, may_be_disguised
from .table import Table, as_arrow, holds_text

# Names of identifiers even where values repeat, as a customer's ID does in a table of orders.
_ALWAYS_ID = re.compile(
    r"id .*|(.* )?("
    r"(uu|gu|account|client|cust|customer|item|member|order|product|store|user)?id"
    r"|(zip|postal|(post|pin) ?code|plz|(tele)?phone|tel)( ?(code|prefix|no|nr|num|number|#|\d))*)"
)
_KEY_ENDINGS = {"no", "nr", "key", "code", "ref", "sku", "#"}
# The endings added here may also name a count or a price level.
_ID_ENDINGS = {*_KEY_ENDINGS, "num", "number", "index", "idx", "serial", "codigo", "código"}
_AMOUNT = re.compile(
    r"amount|balance|bill|budget|charge|cost|count|discount|fare|fee|income|paid|pay|population"
    r"|price|profit|refund|rent|revenue|salary|sales|spend|spent|total|turnover|value|volume|wage"
    r"|east|north|betrag|einkommen|importe|montant|netto|precio|preis|prix|saldo|umsatz"
)
# A sorted measure and a key with gaps have the same values, so only the name tells them apart.
_MEASURE = re.compile(
    r"(.* )?(age|altitude|angle|area|calories|depth|distance|dose|duration|elevation|energy|height"
    r"|humidity|length|level|load|mass|measure|measurement|mileage|points|power|pressure|quantity"
    r"|qty|rating|score|size|speed|steps|temp|temperature|tenure|units|visits|weight|width"
    r"|seconds|minutes|hours|days|weeks|months|years|[ckm]m|kg|mg|ml|ms|kwh|mph|pct|percent)"
)
# A table of visits or of samples repeats a few of its keys.
_NEARLY_ALL = 0.9
# Fewer values say too little about how they are spread.
_ENOUGH = 30
_NOT_AN_ID = re.compile(
    r".*(paid|acid|lipid|solid|liquid|fluid|grid|valid|humid|covid)|bid|aid|mid"
)
# Whole numbers that repeat under such a name are labels: store 12 is not twice store 6.
_KIND_OF_THING = re.compile(
    r"(.* )?(code|key|sku|ref|type|category)|store|shop|branch|region|zone|district|city|county"
    r"|state|country|department|dept|channel|customer|client|account|product|item|vendor|supplier"
    r"|participant|patient|respondent|subject|iso num"
)
_SERIAL_NUMBER = re.compile(r".* (no|nr|num|number|#)")
# Names of date columns. "Sales to date" is not one.
_DATE = re.compile(
    r"(.* )?((?<!to )date|datetime|timestamp|dob|birthdate|birthday|.*datum|fecha)( .*)?"
    r"|.*ed (at|on)|.* since|born|joined|created|updated|modified|registered|hired"
)
_PERIOD = re.compile(r"(.* )?(month|period|quarter|monat|mois|mes|periode|periodo)( .*)?")
# A date saved as a number counts days from 1900 or seconds from 1970, or is written 20240131.
_SMALLEST_DATE = 10_000
_ROW_INDEX = re.compile(r"unnamed: 0|__index_level_[0-9]+__")


def is_amount(column: Column) -> bool:
    """Whether its name or its unit says that a column measures something, whatever its values."""
    return bool(column.unit) or any(map(_AMOUNT.match, words_of(column.name)))


def _is_measure(column: Column) -> bool:
    return is_amount(column) or bool(_MEASURE.fullmatch(" ".join(words_of(column.name))))


def is_always_an_id(name: str, values: Summary) -> bool:
    return bool(_ALWAYS_ID.fullmatch(" ".join(words_of(name)))) and values.whole


def _has_leading_zeros(table: Table, name: str, pattern: str) -> bool:
    """Whether the first cells all have the form `pattern`, and some begin with a zero."""
    if not holds_text(cells := table.cells(name)):
        return False
    texts = pc.utf8_trim_whitespace(as_arrow(cells[:4096]))
    texts = texts.filter(pc.match_substring_regex(texts, "[0-9]"))
    padded = pc.any(pc.starts_with(texts, "0")).as_py()
    return bool(padded and pc.all(pc.match_substring_regex(texts, pattern)).as_py())


def _are_disguised_dates(table: Table, name: str, values: Summary, named: bool) -> bool:
    if not (may_be_disguised(values.low) and may_be_disguised(values.high)) or table.is_matrix:
        return False
    seen = np.empty(0)
    for block in values.blocks():
        if disguised_dates(seen := np.union1d(seen, block), expected=True) is None:
            return False
    if named or _has_leading_zeros(table, name, r"^[0-9]{2}[.,][0-9]{4}$"):
        return True
    return not is_amount(values.column) and disguised_dates(seen) is not None


def are_short_dates(table: Table, name: str, values: Summary) -> bool:
    """31.03, 03.31 or 03.21. Only a leading zero tells them from decimals."""
    if values.whole or not (values.low >= 1 and values.high < 32) or is_amount(values.column):
        return False
    # The first cell alone rules out most columns of decimals.
    if not holds_text(cells := table.cells(name)) or len((cells[0].as_py() or "").strip()) > 5:
        return False
    if not _has_leading_zeros(table, name, r"^[0-9]{2}[.,][0-9]{2}$"):
        return False
    seen = np.unique(np.concatenate([np.unique(block) for block in values.blocks()]))
    after = np.round(100 * seen) % 100
    return bool(after.min() >= 1 and after.max() <= (31 if values.high < 13 else 12))


def are_dates(table: Table, name: str, values: Summary) -> bool:
    words = " ".join(words_of(name))
    named = bool(_DATE.fullmatch(words))
    period = bool(_PERIOD.fullmatch(words)) and not is_amount(values.column)
    if _are_disguised_dates(table, name, values, named or period):
        return True
    if named:
        return values.low > _SMALLEST_DATE
    if not (values.whole and np.isfinite(compact_dates(np.array([values.low, values.high]))).all()):
        return False
    # At most one in eight amounts of such a size reads as a date, so five are no accident.
    dated = all(np.isfinite(compact_dates(block)).all() for block in values.blocks())
    return dated and values.distinct >= 5


def _is_spread_evenly(ordered: Floats) -> bool:
    """Kolmogorov and Smirnov's test against the uniform distribution over the values' range."""
    places = (ordered - ordered[0]) / (ordered[-1] - ordered[0])
    distance = np.abs(places - np.linspace(0, 1, len(ordered))).max()
    return bool(distance < 0.02 + 1.7 / np.sqrt(len(ordered)))


def looks_issued(table: Table, values: Summary) -> bool:
    """Whether nearly distinct integers look handed out, not measured. The first rows decide."""
    plausible = values.whole and values.low >= 0 and values.count >= _ENOUGH
    if not plausible or table.is_matrix or values.high - values.low < _ENOUGH - 1:
        return False
    first = next(block for block in values.blocks() if len(block))[:4096]
    ordered = np.unique(first)
    is_round = 2 * np.count_nonzero(first % 10 == 0) > len(first)
    if len(ordered) < 2 or _is_measure(values.column):
        return False
    leads, steps = values.column.name == table.names[0], np.diff(first)
    # A count starts again where files were joined, and stands still in one subject's rows.
    counts = np.mean(steps == 1) > _NEARLY_ALL or ((steps == 0) | (steps == 1)).all()
    if leads and first[0] <= 1 and counts:
        return True
    if len(ordered) < _NEARLY_ALL * len(first) or is_round:
        return False
    if leads and abs(np.sign(steps).sum()) == len(steps) and _is_spread_evenly(ordered):
        return True
    # As with birthdays, measurements in so narrow a range would coincide about this often or more.
    expected = len(first) ** 2 / (2 * np.ptp(ordered))
    if expected > 10 * (1 + len(first) - len(ordered)):
        return True
    digits = len(f"{values.low:.0f}")
    fixed_width = digits == len(f"{values.high:.0f}")
    if fixed_width and (digits >= 9 or (digits >= 6 - leads and _is_spread_evenly(ordered))):
        return True
    # With no names to go by, long numbers are keys if they come first or share leading digits.
    lower, median, upper = np.quantile(ordered, [0.25, 0.5, 0.75])
    return table.header is None and median >= 1e5 and (leads or upper - lower < median / 10)


def is_identifier(table: Table, name: str, values: Summary) -> bool:
    if not values.whole or values.count < 3:
        return False
    counts_rows = values.high - values.low == values.count - 1 and not table.is_matrix
    # A short column may hold 1 to n in some order by chance.
    if counts_rows and values.count < 20:
        counts_rows = len(np.unique(np.diff(np.concatenate(list(values.blocks()))))) == 1
    last = ["", *words_of(name)][-1]
    joined_id = last.endswith(("id", "nummer")) and not _NOT_AN_ID.fullmatch(last)
    unnamed = table.header is not None and name == table.names[0] and not table.header[0].strip()
    named = last in _ID_ENDINGS or joined_id or _ROW_INDEX.fullmatch(fold(name))
    if last == "no" and table.match(letters_of(name).removesuffix("no") + "yes"):
        return False
    if last in _KEY_ENDINGS:
        return 2 * values.distinct > values.count
    if named or unnamed:
        return values.distinct >= _NEARLY_ALL * values.count
    measures = bool(_MEASURE.fullmatch(" ".join(words_of(name))))
    return counts_rows and not measures and values.distinct == values.count


def are_codes(table: Table, name: str, values: Summary) -> bool:
    """Whether whole numbers that repeat are named like labels, or padded with zeros."""
    if values.low < 0 or not values.whole:
        return False
    words, cells = " ".join(words_of(name)), table.cells(name)
    # The number of a room has a fixed number of digits, and the number of rooms does not.
    serial = values.low >= 100 and len(f"{values.low:.0f}") == len(f"{values.high:.0f}")
    like_labels = (
        _KIND_OF_THING.fullmatch(words)
        or (serial and _SERIAL_NUMBER.fullmatch(words))
        or (
            holds_text(cells)
            and pc.any(pc.match_substring_regex(cells.unique(), r"^\s*0[0-9]{4,}\s*$")).as_py()
        )
    )
    return bool(like_labels) and 2 * values.distinct <= values.count
