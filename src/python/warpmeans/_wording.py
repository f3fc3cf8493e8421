"""Names and numbers as the terminal, the plots and the report show them."""

import math
import re
import unicodedata
from collections.abc import Sequence

_LATITUDE = {"lat", "latitude"}
_LONGITUDE = {"lon", "lng", "long", "longitude"}


def fold(text: str) -> str:
    """The form in which two spellings of one word are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def letters_of(text: str) -> str:
    """The form in which two names are equal whatever their letter case and punctuation."""
    return "".join(filter(str.isalnum, fold(text)))


def words_of(name: str) -> list[str]:
    """The words of stnID, customer_id and "Order No."."""
    return re.findall(r"[^\W_]+|#", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def coordinate_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of each longitude and its latitude, as in pickup_lng and pickup_lat."""
    words = [set(words_of(name)) for name in names]
    easts, norths = (
        {
            frozenset(own - kind): at
            for at, own in enumerate(words)
            if own & kind and not own & other
        }
        for kind, other in ((_LONGITUDE, _LATITUDE), (_LATITUDE, _LONGITUDE))
    )
    if len(easts) == len(norths) == 1:
        return list(zip(easts.values(), norths.values(), strict=True))
    return [(east, norths[rest]) for rest, east in easts.items() if rest in norths]


def map_axes(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of longitude and latitude, if those are all the columns."""
    return next(iter(coordinate_pairs(names)), None) if len(names) == 2 else None


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that no terminal or page acts on them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listing(items: Sequence[str], limit: int = 12) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def aligned_numbers(values: Sequence[float], digits: int = 3) -> list[str]:
    """With one number of decimals, enough to show `digits` digits of their differences.

    NaN gives no text.
    """
    if any(map(math.isnan, values)):
        known = [value for value in values if not math.isnan(value)]
        texts = iter(aligned_numbers(known, digits) if known else ())
        return ["" if math.isnan(value) else next(texts) for value in values]
    largest = max(map(abs, values))
    spread = max(values) - min(values)
    scale = spread if spread > 1e-9 * largest else largest
    if scale == 0:
        return ["0"] * len(values)
    if scale < 1e-5 or largest >= 1e13:
        return [f"{value:.{digits + 1}g}" for value in values]
    decimals = max(0, digits - 1 - math.floor(math.log10(scale)))
    return [f"{value:z,.{decimals}f}" for value in values]
