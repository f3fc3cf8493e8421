"""Labels of any type as int32, numbered alike on every rank and without large temporaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ranks import Ranks

_PIECE = 1 << 20
_INT32 = np.iinfo(np.int32)


def _pieces(values: NDArray[Any]) -> list[slice]:
    return [slice(first, first + _PIECE) for first in range(0, len(values), _PIECE)]


def _serve_as_they_are(values: NDArray[Any], total_rows: int, ranks: Ranks) -> bool:
    """Whether they are integers whose range alone shows that their number is valid."""
    ends: list[int] | None = []
    if len(values):
        ends = [int(values.min()), int(values.max())] if values.dtype.kind in "iu" else None
    ranges = ranks.gather("the range of the labels", ends)
    if None in ranges:
        return False
    everyones = [end for ends in ranges for end in ends or ()]
    low, high = min(everyones), max(everyones)
    return _INT32.min <= low < high <= _INT32.max and high - low + 1 < total_rows


def _distinct(values: NDArray[Any], ranks: Ranks) -> NDArray[Any]:
    try:
        if any((values[piece] != values[piece]).any() for piece in _pieces(values)):
            raise ValueError("Input labels contains NaN.")
        own = [np.unique(values[piece]) for piece in _pieces(values)]
        found = [part for parts in ranks.gather("the labels", own) for part in parts]
        if len({part.dtype.kind in "biuf" for part in found}) > 1:
            raise TypeError("some ranks have numbers, and others do not")
        return np.unique(np.concatenate(found))
    except TypeError as error:
        raise ValueError(f"Input labels has missing values or mixed types: {error}") from error


def numbered(values: NDArray[Any], total_rows: int, ranks: Ranks) -> NDArray[np.int32]:
    """`values` is a vector with one label for each of this rank's rows."""
    if _serve_as_they_are(values, total_rows, ranks):
        return np.require(values, np.int32, ["ALIGNED", "C"])
    distinct = _distinct(values, ranks)
    if not 1 < len(distinct) < total_rows:
        raise ValueError(
            f"Number of labels is {len(distinct)}. Valid values are 2 to n_samples - 1 (inclusive)"
        )
    codes = np.empty(len(values), np.int32)
    for piece in _pieces(values):
        codes[piece] = np.searchsorted(distinct, values[piece])
    return codes
