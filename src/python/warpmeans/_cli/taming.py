"""Measures columns of numbers for `--scale auto`: their skew, their wild cells and their spread."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._input.blocks import Floats

# The core of a column is judged by this many evenly spaced quantiles.
_GRID = np.linspace(0, 1, 201)
# Positions in the grid that bound the bands from 1% to 2.5%, to 5% and to 10% of the way in.
_BANDS = np.array([2, 5, 10, 20])
_SKEWED = 0.75
_TAMED = 0.4
# How many times wider the upper bands of a long tail are than the lower ones. Groups of unequal
# size are skewed too, but as wide at the top as at the bottom, and a logarithm would blur them.
_LONG_TAIL = 5
_LEAST_DISTINCT = 8
# A gap before a group takes this share of the core, and is wider than the steps of the grid that
# follow it are together. In a tail those steps would only widen.
_GROUP_GAP = 0.125
_GROUP_STEPS = 6
# In a short column the steps must cover this many rows, as fewer lie close together by chance.
_GROUP_ROWS = 8
# A group beyond a gap that is so many times as wide as all below it is of another magnitude.
_WIDER = 2.5
# Amounts whose largest is fewer times their least are alike in scale already.
_LEAST_RATIO = 8
# The knee of log(1 + x / knee), in medians, from the mildest to the strongest.
_KNEES = (8, 4, 2, 1, 0.5, 0.25)
# A wild cell is outside the core by this share of its width: 6.4 deviations, for normal values.
_WILD = 0.75
# A gap is vast if it runs over these multiples of a column's width without this share at each end.
_GAP = (2, 8)
_BEYOND_GAP = 0.04
# No core spans more deviations, or a few rows would outweigh the other columns.
_WIDEST = 8


def too_few(rows: int) -> int:
    """This many rows, or fewer, are outliers and not a segment."""
    return min(max(3, min(rows // 30, 9), min(rows // 200, math.isqrt(rows))), rows // 12)


@dataclass
class Tamed:
    """One entry for each column. x is held within the caps, and then becomes y.

    y is (x - origin) / unit, or where `logged`, log(1 + that). The result is (y - center) / scale.
    """

    # Cells beyond the fences are outliers, which the command calls wild.
    fences: tuple[Floats, Floats]
    caps: tuple[Floats, Floats]
    logged: NDArray[np.bool_]
    long_tailed: NDArray[np.bool_]
    two_valued: NDArray[np.bool_]
    origin: Floats
    unit: Floats
    center: Floats
    scale: Floats


def _skewness(values: Floats) -> Floats:
    centered = values - values.mean(axis=0)
    centered /= np.maximum(np.abs(centered).max(axis=0), np.finfo(float).tiny)
    squares = centered * centered
    return np.asarray((squares * centered).mean(axis=0) / squares.mean(axis=0) ** 1.5)


def _core(ordered: Floats, share: float) -> Floats:
    """Quantiles of each column without its few lowest and highest. NaN comes last in `ordered`."""
    counts = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0), 1)
    cut = np.array([round(too_few(round(count / share)) * share) for count in counts.tolist()])
    places = cut + _GRID[:, None] * (counts - 1 - 2 * cut)
    below, above = (
        np.take_along_axis(ordered, rounded(places).astype(np.intp), axis=0)
        for rounded in (np.floor, np.ceil)
    )
    return np.asarray(below + (above - below) * (places % 1))


def _bands(core: Floats) -> tuple[Floats, Floats]:
    """The widths of the bands at the lower end, in full and without their widest steps.

    Those may be the gap before a small group. Of few different values the widths say nothing.
    """
    steps = np.abs(np.diff(core, axis=0))
    steps *= np.count_nonzero(steps, axis=0) >= _LEAST_DISTINCT
    bands = [np.sort(steps[a:b], axis=0) for a, b in itertools.pairwise(_BANDS)]
    even = [len(band) * band[: max(len(band) - 2, 2)].mean(axis=0) for band in bands]
    return np.array([band.sum(axis=0) for band in bands]), np.array(even)


def _gap_caps(ordered: Floats) -> tuple[Floats, Floats]:
    """Caps for cells beyond a vast gap, which stay apart but no longer dwarf the other cells."""
    counts = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0), 1)
    cut = (counts * _BEYOND_GAP).astype(np.intp)
    least, most = np.take_along_axis(ordered, np.array([cut, counts - 1 - cut]), axis=0)

    def reach(beyond: Floats) -> Floats:
        near, far = (np.sum(beyond > widths * (most - least), axis=0) for widths in _GAP)
        return np.where(
            (most > least) & (far > 0) & (near == far), _GAP[0] * (most - least), np.inf
        )

    return least - reach(least - ordered), most + reach(ordered - most)


def _have_long_tails(core: Floats) -> NDArray[np.bool_]:
    (lower, _), (_, upper) = _bands(core), _bands(core[::-1])
    long_tail = np.count_nonzero(upper > _LONG_TAIL * lower, axis=0) >= 2
    return np.asarray(long_tail & (_skewness(core) > _SKEWED))


def _gaps(core: Floats, steps: int) -> NDArray[np.bool_]:
    """Whether a gap and then a group follow each quantile. One quantile may fall inside the gap."""
    gaps = core[2:-steps] - core[: -steps - 2]
    groups = core[2 + steps :] - core[2:-steps]
    return np.asarray((gaps > _GROUP_GAP * (core[-1] - core[0])) & (gaps > groups))


def _are_groups(core: Floats, steps: int) -> bool:
    """Whether one column's skew comes from separate groups of like width, with no tail below."""
    gaps = np.flatnonzero(_gaps(core, steps))
    start, end = gaps[0], [*gaps[gaps > gaps[0] + 2], len(core)][0]
    # Quantiles within a row of the gap are interpolated across it.
    below, group = core[: max(start - steps // _GROUP_ROWS, 0) + 1], core[start + 2 : end + 1]
    if np.ptp(group) > _WIDER * np.ptp(below):
        return False
    below = np.quantile(below, _GRID)
    if not _have_long_tails(below[:, None])[0]:
        return True
    return bool(_gaps(below, steps).any()) and _are_groups(below, steps)


def _knees(core: Floats, rows: int) -> Floats:
    """For each column, the mildest knee that evens out a long upper tail, or NaN without one."""
    skewed = _have_long_tails(core) & (core[-1] > _LEAST_RATIO * core[0])
    steps = int(np.clip(len(core) * _GROUP_ROWS // rows, _GROUP_STEPS, len(core) // 2))
    for column in np.flatnonzero(skewed & _gaps(core, steps).any(axis=0)):
        skewed[column] = not _are_groups(core[:, column], steps)
    excess = core[:, skewed] - core[0, skewed]
    # The median is that of the values above the least, since many amounts are zero in most rows.
    middle = len(excess) - 1 - np.count_nonzero(excess, axis=0) // 2
    median = excess[middle, np.arange(excess.shape[1])]
    best = median * _KNEES[-1]
    for knee in _KNEES[-2::-1]:
        even = _skewness(np.log1p(excess / (median * knee))) <= _TAMED
        best = np.where(even, median * knee, best)
    knees = np.full(core.shape[1], np.nan)
    knees[skewed] = best
    return knees


@np.errstate(all="ignore")
def tame(sample: Floats, share: float, low: Floats, high: Floats) -> Tamed:
    """`sample` has this `share` of the rows. `low` and `high` are the ends of all of them."""
    ordered = np.sort(sample, axis=0)
    ordered[0] = np.where(np.isnan(ordered[0]), low, ordered[0])
    floor, ceiling = _gap_caps(ordered)
    ordered = np.clip(ordered, floor, ceiling)
    core = _core(ordered, share)
    least, most, knees = core[0], core[-1], _knees(core, len(sample))
    logged, width = ~np.isnan(knees), most - least
    far = least + knees * np.expm1((1 + _WILD) * np.log1p(width / knees))
    # Where the core is one value, the other cells are all that the column has to say.
    reach = np.where(width > 0, _WILD * width, np.inf)
    fences = least - reach, np.where(logged, far, most + reach)
    usual = np.where((ordered >= fences[0]) & (ordered <= fences[1]), ordered, np.nan)
    caps = (
        np.where(logged, least, np.where(low < fences[0], np.fmin.reduce(usual), -np.inf)),
        np.where(high > fences[1], np.fmax.reduce(usual), np.inf),
    )
    # A logarithm cannot help losses, or a long tail at both ends. Their outer 5% is capped.
    middle = core[len(core) * 3 // 4] - core[len(core) // 4]
    long_low, long_high = (
        ~logged & (middle > 0) & (np.count_nonzero(widths > middle, axis=0) >= 2)
        for _, widths in (_bands(core), _bands(core[::-1]))
    )
    caps = (
        np.where(long_low, core[_BANDS[2]], caps[0]),
        np.where(long_high, core[-1 - _BANDS[2]], caps[1]),
    )
    caps = np.fmax(caps[0], floor), np.fmin(caps[1], ceiling)
    fences = np.fmax(fences[0], floor), np.fmin(fences[1], ceiling)
    width = np.minimum(most, caps[1]) - np.maximum(least, caps[0])

    values = np.clip(ordered, *caps)
    values[:, logged] = np.log1p((values[:, logged] - least[logged]) / knees[logged])
    center, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    span = np.where(logged, np.log1p(width / knees), np.where(width > 0, width, high - low))
    # However rare one of two values is, they end up as far apart as those of an even split.
    two_valued = np.count_nonzero((core > least) & (core < most), axis=0) <= 1
    spread = np.maximum(spread, span / np.where(two_valued, 2, _WIDEST))
    spread = np.where(spread > 2**-51 * np.abs(center), spread, 1)
    origin, unit = np.where(logged, least, center), np.where(logged, knees, spread)
    center, scale = np.where(logged, center, 0), np.where(logged, spread, 1)
    return Tamed(
        fences, caps, logged, long_low | long_high, two_valued, origin, unit, center, scale
    )
