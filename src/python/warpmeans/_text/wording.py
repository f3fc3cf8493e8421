"""Names and numbers as the terminal, the plots and the report show them."""

import math
from collections.abc import Sequence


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
    """Texts with equally many decimals, enough to show `digits` digits of their differences.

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
