"""`--scale auto`: steps that give each column of a table the same say, whatever its kind."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .. import steps
from .._input.blocks import Floats, Matrix, row_blocks, sampled_rows
from .._sweep import sweep
from .._table.encoding import Recipe
from .._text.wording import counted
from .places import EARTH_RADIUS_KM, Place, on_sphere, sphere_step
from .taming import Tamed, tame, too_few

_SAMPLE_CELLS = 1 << 18
_SAMPLE_ROWS = (2048, 1 << 16)
_NO_CAP = 1e150
_DONORS = (16, 128)
_DONOR_CELLS = 1 << 16
_ROWS_PER_DONOR = 16
_NEIGHBORS = 256
# Neighbors that all lack a column are a group if that is less likely than this.
_BY_CHANCE = 1e-4
# The variance of a one-hot column of two values that are equally common.
_EVEN_SPLIT = 0.5


@dataclass
class Scaling:
    steps: list[steps.Step]
    # What was done to each column, in words.
    remarks: dict[str, str] = field(default_factory=dict)
    # The features that have wild cells, and the bounds of their other cells.
    fences: dict[int, tuple[float, float]] = field(default_factory=dict)

    def fenced(self, rows: Matrix) -> Floats:
        """A copy in which no cell is wild."""
        copy = np.array(rows, np.float64)
        for feature, bounds in self.fences.items():
            copy[:, feature] = np.clip(copy[:, feature], *bounds)
        return copy

    def wild(self, rows: Matrix) -> NDArray[np.bool_]:
        """Which cells are beyond their fences, with one column for each of `fences`."""
        low, high = np.reshape(list(self.fences.values()), (-1, 2)).T
        values = rows[:, list(self.fences)]
        return np.asarray((values < low) | (values > high))


def sample_of(X: Matrix) -> Floats:
    count = int(np.clip(_SAMPLE_CELLS // X.shape[1], *_SAMPLE_ROWS))
    return np.asarray(X[sampled_rows(len(X), count)], np.float64)


def _moments(values: Floats) -> tuple[Floats, float]:
    """The means and the total variance of columns that are scaled together."""
    present = ~np.isnan(values)
    counts = np.maximum(present.sum(axis=0), 1)
    means = np.nansum(values, axis=0) / counts
    return means, float((np.nansum(np.square(values - means), axis=0) / counts).sum())


def _place_moments(points: Floats, share: float) -> tuple[Floats, float]:
    """The moments leave out the few farthest points, such as addresses geocoded to 0, 0."""
    points = points[~np.isnan(points[:, 0])]
    if len(points):
        order = np.argsort(np.square(points - np.median(points, axis=0)).sum(axis=1), kind="stable")
        points = points[order[: len(order) - round(too_few(round(len(order) / share)) * share)]]
    return _moments(points)


def _remark(tamed: Tamed, at: int, wild: int) -> str:
    caps = [cap[at] for cap in tamed.caps if np.isfinite(cap[at])]
    words = [f"{counted(wild, 'wild cell')} capped"] * bool(wild)
    if tamed.long_tailed[at]:
        words = ["long tail capped"]
    if words and not tamed.logged[at]:
        words[0] += " at " + " and ".join(f"{cap:,.10g}" for cap in caps)
    if tamed.logged[at]:
        return ", ".join([*words, "skewed, so put on a log scale"])
    two = "scaled as a choice between two values"
    return ", ".join([*words, two if tamed.two_valued[at] else "scaled to mean 0 and variance 1"])


def fit_auto(X: Matrix, recipe: Recipe, places: list[Place], where: steps.Placement) -> Scaling:
    """Caps, puts coordinates on the sphere, scales, and takes logarithms. NaN stays."""
    sample, cols = sample_of(X), X.shape[1]
    share, width = len(sample) / len(X), cols + len(places)
    located = {feature for place in places for feature in place}
    spans = list(recipe.spans())
    plain = {
        span.start: column.name
        for column, span in spans
        if column.kind in ("number", "ordinal") and span.start not in located
    }
    scaling = Scaling([], {column.name: "" for column in recipe.columns})
    origin, unit = np.zeros(width), np.ones(width)
    power = {"lambda": np.ones(width), "center": np.zeros(width), "scale": np.ones(width)}
    caps = np.array([[-_NO_CAP], [_NO_CAP]]).repeat(cols, axis=1)

    if at := list(plain):
        ends = steps.fit_minmax(X, **where).statistics
        low, high = ends["min"][at], ends["max"][at]
        tamed = tame(sample[:, at], share, low, high)
        origin[at], unit[at] = tamed.origin, tamed.unit
        power["lambda"][at] = ~tamed.logged
        power["center"][at], power["scale"][at] = tamed.center, tamed.scale
        caps[:, at] = np.clip(tamed.caps, -_NO_CAP, _NO_CAP)
        for index in np.flatnonzero((low < tamed.fences[0]) | (high > tamed.fences[1])).tolist():
            scaling.fences[at[index]] = tamed.fences[0][index], tamed.fences[1][index]
        counts = sum(scaling.wild(X[rows]).sum(axis=0) for rows in row_blocks(*X.shape))
        wild = dict(zip(scaling.fences, np.ravel(counts).tolist(), strict=True))
        for index, (feature, name) in enumerate(plain.items()):
            scaling.remarks[name] = _remark(tamed, index, wild.get(feature, 0))

    features = recipe.features
    for latitude, _ in places:
        if recipe.largest[features[latitude]] > 90:
            caps[:, latitude] = scaling.fences[latitude] = -90, 90
    if (np.abs(caps) < _NO_CAP).any():
        scaling.steps.append(steps.Step("clip", cols, {"low": caps[0], "high": caps[1]}))
    for index, place in enumerate(places):
        scaling.steps.append(sphere_step(cols + index, place))
        axes, remark = [*place, cols + index], "placed on the sphere"
        if len(located) == cols:
            unit[axes], remark = 1 / EARTH_RADIUS_KM, f"{remark}, in kilometers"
        else:
            origin[axes], variance = _place_moments(on_sphere(sample, place), share)
            unit[axes] = np.sqrt(variance / 2) or 1
        scaling.remarks |= {features[feature]: remark for feature in place}

    for column, span in spans:
        if column.kind == "one_hot":
            origin[span], variance = _moments(sample[:, span])
            unit[span] = np.sqrt(max(variance, _EVEN_SPLIT))
            scaling.remarks[column.name] = "categories that weigh as one column"
        elif column.kind == "list":
            origin[span], variance = _moments(sample[:, span])
            unit[span] = np.sqrt(variance / column.length) or 1
            scaling.remarks[column.name] = "items scaled alike, to a mean variance of 1"

    scaling.steps.append(steps.Step("scale", width, {"center": origin, "scale": unit}))
    if not power["lambda"].all():
        scaling.steps.append(steps.Step("power", width, power))
    return scaling


def _completed(rows: Floats, means: Floats) -> Floats:
    """Each missing cell comes from the most similar row that has one.

    Where a whole group lacks the column, the most similar rows are a few at the edge of another
    group, and their chance values would split this one. It gets the mean instead.
    """
    rows = rows - means
    has, values = ~np.isnan(rows), np.nan_to_num(rows)
    pool = sampled_rows(len(rows), _NEIGHBORS)
    gapped = np.flatnonzero(~has.all(axis=1))
    # The expected squared distance in the columns that a row has, less what all neighbors share.
    squares = np.where(has[pool], np.square(values[pool]), np.square(values).mean(axis=0))
    distances = has[gapped] @ squares.T - 2 * values[gapped] @ values[pool].T
    for column in np.flatnonzero(~has.all(axis=0) & has[pool].any(axis=0)):
        takers, givers = ~has[gapped, column], has[pool, column]
        to_pool = distances[takers]
        to_givers = to_pool[:, givers]
        nearest = values[pool[givers][to_givers.argmin(axis=1)], column]
        # The rows that are nearer and lack the column too, less one that may be the row itself.
        nearer = np.count_nonzero(to_pool < to_givers.min(axis=1, keepdims=True), axis=1) - 1
        in_a_group = (1 - givers.mean()) ** np.maximum(nearer, 0) < _BY_CHANCE
        values[gapped[takers], column] = np.where(in_a_group, 0, nearest)
    return np.asarray(values + means)


def fit_nearest_fill(sample: Floats, where: steps.Placement) -> steps.Step:
    """The donors are the centers of many small clusters of the fuller rows.

    A column's mean lies between groups, where the rows that are filled with it would form another.
    """
    gaps = np.isnan(sample).sum(axis=1)
    count = int(np.clip(_DONOR_CELLS // sample.shape[1], *_DONORS))
    rows = sample[gaps <= max(np.sort(gaps)[len(gaps) // 4], sample.shape[1] // 2)]
    rows = rows[sampled_rows(len(rows), count * _ROWS_PER_DONOR)]
    if np.isnan(rows).any():
        rows = _completed(rows, _moments(sample)[0])
    k = max(min(count, len(rows) // 2), 1)
    fit = sweep(
        rows,
        [k],
        max_iter=3,
        refine=False,
        silhouette=False,
        strength=False,
        random_state=0,
        **where,
    )
    return steps.Step("nearest_fill", sample.shape[1], {"donors": fit.centers(k)})
