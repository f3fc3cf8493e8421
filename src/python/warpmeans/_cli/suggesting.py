"""Sweeps k and picks one. Without -k, it also picks the range and avoids tiny segments."""

import sys
from argparse import Namespace
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._input.blocks import Floats, Integers, Matrix, row_blocks, sampled_rows
from .._saved_model import SavedModel
from .._summaries import cluster_sizes
from .._sweep import Sweep, sweep
from .._table.table import InputError
from .._text.wording import counted, listing
from ..steps import Placement
from .preparing import Prepared, placement
from .taming import too_few

_FIRST_RANGE = 12
# The k at which to look for a bend past the first range. The last only shows a flattened curve.
_FARTHER_KS = (11, 16, 23, 32, 45, 64, 90, 128)
_MARKED_ELBOW = 1.33
# A sweep of fewer cells times centers ends before a progress bar could be read.
_LONG_SWEEP = 10**7
# A longer range is first tried on a sample of so many rows.
_PROBE_ROWS = 2048
_ROUNDS = 3


@dataclass
class Suggestion:
    sweep: Sweep
    k: int
    strength: str | None
    alternatives: list[int]
    range_too_short: bool
    notes: list[str] = field(default_factory=list)
    # The rows that would have made segments too small to act on.
    set_aside: list[int] = field(default_factory=list)

    def partition(self, points: Matrix, where: Placement) -> tuple[Floats, Integers]:
        """The centers and labels, numbered from the largest with the rows that were set aside."""
        centers, labels = np.asarray(self.sweep.centers(self.k)), self.sweep.labels(self.k)
        order = np.argsort(-cluster_sizes(labels, self.k), kind="stable")
        if (order == np.arange(self.k)).all():
            return centers, labels
        model = SavedModel([""] * centers.shape[1], [], centers[order])
        return centers[order], model.predict(points, **where)


def feasible_ks(points: Matrix, asked: list[int] | None, used: Any = None) -> list[int]:
    """Those of the k asked for, or of the default ones, that the distinct `used` rows allow."""
    ks = asked or list(range(1, _FIRST_RANGE + 1))
    distinct: set[bytes] = set()
    for index, row in enumerate(points):
        if used is None or used[index]:
            # Adding zero makes -0.0 and 0.0 one value.
            distinct.add(np.add(row, 0.0).tobytes())
        if len(distinct) == ks[-1]:
            break
    if ks[0] > len(distinct):
        raise InputError(f"k={ks[0]} is more than the {counted(len(distinct), 'distinct row')}.")
    return [k for k in ks if k <= len(distinct)]


def _as_swept(curve: Sweep) -> Suggestion:
    """The suggested k or, in a sweep too short to have a bend, the one with the best silhouette."""
    k = curve.suggested_k or int(curve.ks[np.nan_to_num(curve.silhouette, nan=-2).argmax()])
    return Suggestion(curve, k, curve.strength, curve.alternatives, curve.range_too_short)


class _Search:
    """Sweeps of the rows that are `used`. The others have no weight, but are labeled too."""

    def __init__(self, prepared: Prepared, options: Namespace) -> None:
        self._points, self._options = prepared.points, options
        self.used: NDArray[np.bool_] | None = None
        if prepared.is_auto and prepared.choice.blank_rows:
            matrix = prepared.choice.matrix
            blocks = (~np.isnan(matrix[rows]).all(axis=1) for rows in row_blocks(*matrix.shape))
            self.used = np.concatenate(list(blocks))

    def sweep(self, asked: list[int] | None) -> Sweep:
        options, ks = self._options, feasible_ks(self._points, asked, self.used)
        return sweep(
            self._points,
            ks,
            sample_weight=None if self.used is None else self.used.view(np.uint8),
            silhouette=options.silhouette != "none" and options.silhouette,
            random_state=options.seed,
            verbose=sys.stderr.isatty() and self._points.size * sum(ks) > _LONG_SWEEP,
            **placement(options),
        )

    def _are_small(self, curve: Sweep, k: int) -> NDArray[np.bool_]:
        """Where all segments have few rows, one is small only beside the others."""
        rows = len(self._points)
        return np.asarray(curve.sizes(k) <= min(too_few(rows), max(rows // (4 * k), 3)))

    def is_usable(self, curve: Sweep, k: int) -> bool:
        return not self._are_small(curve, k).any()

    def set_aside(self, curve: Sweep, k: int) -> Integers:
        """Stops using the rows of the segments that are too small, and returns them."""
        small = self._are_small(curve, k)[curve.labels(k)]
        used = np.ones(len(small), bool) if self.used is None else self.used
        self.used = used & ~small
        return np.flatnonzero(used & small)

    def _farther_k(self, enough: Collection[str]) -> int | None:
        """A sample's k, if quick fits show a bend beyond the range and it is strong `enough`."""
        rows = sampled_rows(len(self._points), _PROBE_ROWS)
        points = self._points[rows if self.used is None else rows[self.used[rows]]].astype(float)
        # Segments can always be split by flags and categories, which is no further structure.
        low, high = points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
        points = points[:, 2 * ((points > low) & (points < high)).sum(axis=0) > len(points)]
        if not points.size:
            return None
        ks = [k for k in feasible_ks(points, [1, *_FARTHER_KS])[1:] if k <= len(points) // 2]
        if len(ks) < 3:
            return None
        seed, where = self._options.seed, placement(self._options)
        fit = partial(sweep, points, silhouette=False, random_state=seed, **where)
        scores = np.nan_to_num(fit(ks, refine=False, max_iter=10, strength=False).elbow)
        if scores.max() < _MARKED_ELBOW:
            return None
        dense = fit(range(1, ks[min(int(scores.argmax()) + 1, len(ks) - 1)] + 1))
        return dense.suggested_k if dense.strength in enough else None

    def extended(self, curve: Sweep) -> Sweep:
        """A longer sweep, if a sample and then all rows show a k that this one cannot."""
        near_end = _FIRST_RANGE - 1
        settled = curve.strength == "clear" and (curve.suggested_k or 0) < near_end
        if (settled and not curve.range_too_short) or curve.ks[-1] < _FIRST_RANGE:
            return curve
        # Where more groups are known to exist, a k that parts most of them is a gain.
        enough = ("clear", "weak") if curve.range_too_short else ("clear",)
        if (k := self._farther_k(enough) or 0) < _FIRST_RANGE:
            return curve
        longer = self.sweep(list(range(1, k + k // 4 + 2)))
        found = longer.suggested_k
        better = found and longer.strength in enough and self.is_usable(longer, found)
        return longer if better else curve


def _without_small_segments(search: _Search, prepared: Prepared) -> Suggestion:
    curve, aside = search.sweep(None), list[int]()
    for _ in range(_ROUNDS):
        k = _as_swept(curve).k
        if search.is_usable(curve, k) or not len(rows := search.set_aside(curve, k)):
            break
        aside += rows.tolist()
        curve = search.sweep(None)
    found = _as_swept(curve := search.extended(curve))
    if not search.is_usable(curve, found.k):
        scores = dict(zip(curve.ks.tolist(), np.nan_to_num(curve.elbow).tolist(), strict=True))
        found.k = max((k for k in scores if search.is_usable(curve, k)), key=scores.__getitem__)
        found.strength = "weak" if found.strength == "clear" else found.strength
    found.alternatives = [
        k for k in found.alternatives if k != found.k and search.is_usable(curve, k)
    ]
    # A longer range has been tried, so the advice stands only if k is still at the end of this one.
    found.range_too_short &= found.k >= int(curve.ks[-1]) - 1
    if aside:
        found.set_aside = sorted(aside)
        numbers = [str(prepared.table.row_numbers[row]) for row in found.set_aside]
        found.notes.append(
            f"Too few and too far from the rest to be a segment: row {listing(numbers, 8)}. Such "
            "rows join the nearest segment, but do not move its center."
        )
    return found


def suggest(prepared: Prepared, options: Namespace) -> Suggestion:
    search = _Search(prepared, options)
    if options.k is None:
        return _without_small_segments(search, prepared)
    found = _as_swept(search.sweep(options.k))
    if (last := int(found.sweep.ks[-1])) != options.k[-1]:
        found.notes.append(f"Too few rows are distinct for more than {counted(last, 'cluster')}.")
    return found
