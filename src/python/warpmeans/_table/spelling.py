"""How people spell numbers and missing values.

The patterns mean the same to Python's `re`, which sees a file's first rows, and to Arrow's RE2,
which sees whole columns.
"""

import re
import unicodedata
from collections.abc import Iterable

from .._text.names import fold

_SIGNS = {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ":", "..", "...", "…"}
_WORDS = {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "null", "none", "\\n"}
MISSING_MARKERS = _SIGNS | _WORDS
# Statistical offices flag a value as provisional, estimated and so on: 5400 p, 5400 (e) or 5400*.
FLAG = (
    r"( [abcdefinprsuz]{1,3}| ?[eprEPR]| ?[*†‡]+| ?\([A-Za-z]{1,2}\)| \([0-9]\)"
    r"| ?\[[A-Za-z0-9]{1,2}\])"
)
# Also missing: a spreadsheet's error, in any language, and a flag that stands in for a value.
_ERROR = r"(?i:#[^0-9 ][^ ]*[!?]|#[^0-9 ]/[^0-9 ]( N/A)?|#NV|#YOK|Err:[0-9]{3})"
ABSENT = rf"^({_ERROR}|NaT|[:.]+({FLAG}|[cuz])|\[[cuwxz]\]|\([DSXZ]\))$"
TRUTH = {"true": "1", "false": "0"}
# Codes of countries, and names of regions, that stand beside NA for Namibia or North America.
_PLACE = re.compile(
    r"[A-Z]{2}|(?i:emea|apac|apj|latam|mena|anz|row|europe|asia.*|africa|oceania|.* america)"
)

UNIT = "[$%€£¥₹₩₽₺¢]"
_CURRENCY = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
# Units are known words only, since any other word after a number may be a street or a model.
_UNIT_WORD = (
    rf"{_CURRENCY}|[mk]?g|lb|oz|[mck]?m|mi|ft|m[lL]|°[CF]|km/h|mph|kWh?|hp|[kKMGT]B|ms|min|h"
    "|hour|day|week|month|year"
)
# A pattern and its replacement, which reduce a cell to its unit.
ONLY_UNIT = rf"^({_CURRENCY}) .*$|^.*[0-9] ?({_UNIT_WORD})s?$|[^{UNIT[1:]}", r"\1\2"
# Marks that only ever separate groups of digits.
SPACER = "[ '\N{RIGHT SINGLE QUOTATION MARK}]"


def _number(decimal: str, group: str) -> str:
    # Groups of two digits are India's: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|({SPACER}[0-9]{{3}})+)"
    digits = rf"([0-9]+|{grouped})({decimal}[0-9]*)?|{decimal}[0-9]+"
    return rf"^[+-]?({digits})([eE][+-]?[0-9]+)?$"


# The pattern of a number, for each decimal mark.
NUMBER = {".": _number(r"\.", ","), ",": _number(",", r"\.")}

# Replacements to make before Unicode's normalization turns a footnote's raised 1 into a digit.
SIGNS = [
    (r"([0-9]) ?[⁰¹²³⁴⁵⁶⁷⁸⁹]+[)⁾]?$", r"\1*"),
    (r"^([0-9.,]+) ?° ?[SW]$", r"-\1"),
    (r"([0-9]) ?°( ?[NE])?$", r"\1"),
]
# What takes a cell to a form that NUMBER can match: flags, units, then ways to write a minus.
REWRITES = [
    (rf"{FLAG}$", ""),
    (rf" *{UNIT} *|^({_CURRENCY}) ", ""),
    (rf"([0-9]) ?({_UNIT_WORD})s?$", r"\1"),
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^\(([0-9].*)\)$", r"-\1"),
    (r"^([0-9].*)-$", r"-\1"),
]


def is_missing(cell: str) -> bool:
    return fold(cell) in MISSING_MARKERS or bool(re.match(ABSENT, cell.strip()))


def markers_with_a_meaning(cells: Iterable[str]) -> set[str]:
    """The markers that are categories in a column of text with these distinct cells, folded."""
    texts = {cell.strip() for cell in cells}
    others = [text for text in texts if not is_missing(text)]
    real = set()
    if "NA" in texts and 2 * sum(bool(_PLACE.fullmatch(text)) for text in others) > len(others):
        real.add("na")
    if "+" in texts:
        real.add("-")
    return real


def bare(cell: str) -> str:
    """The cell without its flag and unit."""
    if cell.isascii() and cell.replace(".", "").isdigit():
        return cell
    for pattern, replacement in SIGNS:
        cell = re.sub(pattern, replacement, cell.strip())
    cell = " ".join(unicodedata.normalize("NFKC", cell).split())
    for pattern, replacement in REWRITES:
        cell = re.sub(pattern, replacement, cell)
    return cell


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    cell = bare(cell)
    return any(re.match(pattern, cell) for pattern in NUMBER.values())
