"""Puts the categories of an ordinal column in order."""

import re
from collections.abc import Sequence

from .._text.names import fold
from .._text.wording import listing
from .table import InputError

# Ordinal scales, from low to high. Words joined by | share a rank, so cannot be used together.
_SCALES = [
    "none, very low, low|small, medium|mid|middle|moderate|average|normal, high|large, very high",
    "xxs, xs, s, m, l, xl, xxl, xxxl",
    "very poor|very bad, poor|bad, fair|average|ok, good, very good, excellent",
    "never, rarely|seldom, sometimes|occasionally, often|frequently, usually, always",
    "strongly disagree, disagree, neutral|neither agree nor disagree, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "bronze, silver, gold, platinum, diamond",
    "no|false, yes|true",
]


def _by_scale(words: Sequence[str], scale: str) -> list[object]:
    levels = scale.split(", ")
    rank = {word: index for index, level in enumerate(levels) for word in level.split("|")}
    return [rank.get(word) for word in words]


def _by_leading_number(words: Sequence[str]) -> list[object]:
    """Orders "1st", "2nd" and "18-24", "65+". Numbers with units or marks prove no order."""
    found = [re.fullmatch(r"([0-9]+)(st|nd|rd|th|\+| ?- ?[0-9]+|)", word) for word in words]
    return [match and int(match[1]) for match in found]


def in_rank_order(column: str, categories: Sequence[str]) -> list[str]:
    """`categories` from low to high. The alphabet is no guide: it puts "high" below "low"."""
    words = [fold(category) for category in categories]
    orders = [_by_scale(words, scale) for scale in _SCALES]
    orders.append(_by_leading_number(words))
    # Either order of two categories gives the same distances.
    if len(words) <= 2 or all(len(word) == 1 for word in words):
        orders.append(list(words))
    for keys in orders:
        if None not in keys and len(set(keys)) == len(keys):
            return [category for _, category in sorted(zip(keys, categories, strict=True))]
    raise InputError(
        f"The order of the categories of {column!r} is not known: {listing(categories)}.",
        f"List them from low to high, as in --ordinal '{column}={','.join(categories[:12])}'.",
    )
