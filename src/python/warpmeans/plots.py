"""The report's plots. Each draws on `ax`, or on pyplot's current axes, and returns the axes.

Arrays may come from any library that `KMeans` takes. `labels` may be of any type.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from . import steps
from ._input.blocks import Floats, Integers
from ._input.libraries import Array, to_host
from ._summaries import cluster_means, standard_scores
from ._text.names import map_axes
from ._text.wording import printable, shorten

__all__ = [
    "boxes",
    "cluster_color",
    "differences",
    "elbow",
    "scatter",
    "silhouette_curve",
    "silhouettes",
]

_COLORS = [
    "#2f6fbd",
    "#e8862a",
    "#2a9d78",
    "#d1495b",
    "#8a63c4",
    "#c9a227",
    "#3bb3d0",
    "#d66fae",
    "#7a8b2e",
    "#8c5a3c",
    "#5c6b7a",
    "#1d3f73",
]
_INK, _MUTED, _GRID, _ACCENT = "#1f2933", "#7b8794", "#e4e7eb", "#d1495b"
_MAX_TICKS = 24
# Finding principal axes takes time that grows with the cube of the columns.
_MAX_PROJECTED_COLUMNS = 512
_MIN_POINTS_PER_CLUSTER = 20


def cluster_color(index: int) -> str:
    """The color that every plot gives the cluster at this position."""
    return _COLORS[index % len(_COLORS)]


def _literal(text: object, limit: int = 40) -> str:
    """Matplotlib would take what lies between two dollar signs for a formula."""
    return shorten(printable(str(text)), limit).replace("$", r"\$")


def _styled(ax: Axes | None, grid: str | None = "y") -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(_MUTED)
    ax.set_axisbelow(True)
    for axis in [ax.yaxis] if grid == "y" else [ax.xaxis, ax.yaxis] if grid else []:
        axis.grid(True, color=_GRID)
    return ax


def _floats(array: Array) -> Floats:
    return np.asarray(to_host(array), dtype=np.float64)


def _groups(labels: Array, rows: int) -> tuple[list[Any], Integers]:
    """The distinct labels in order, and each row's position among them."""
    distinct, positions = np.unique(np.asarray(to_host(labels)), return_inverse=True)
    if positions.shape != (rows,):
        raise ValueError(f"labels must have shape ({rows},), not {positions.shape}.")
    return distinct.tolist(), positions


def _named_matrix(X: Array, names: Sequence[str] | None) -> tuple[Floats, list[str]]:
    matrix = _floats(X)
    if matrix.ndim != 2:
        raise ValueError(f"X must be a matrix, but its shape is {matrix.shape}.")
    if names is None:
        names = getattr(X, "columns", [f"column{i + 1}" for i in range(matrix.shape[1])])
    if len(names) != matrix.shape[1]:
        raise ValueError(f"X has {matrix.shape[1]} columns, but {len(names)} names were given.")
    return matrix, list(map(str, names))


def _ticks(positions: Sequence[float], groups: Sequence[Any]) -> tuple[list[float], list[str]]:
    stride = math.ceil(len(groups) / _MAX_TICKS)
    return list(positions[::stride]), [_literal(group, 16) for group in groups[::stride]]


class _Sweep(Protocol):
    """What the curves read of a `warpmeans.Sweep`."""

    suggested_k: int | None
    alternatives: list[int]
    ks: NDArray[np.int64]
    inertia: Floats
    silhouette: Floats
    silhouette_estimated: NDArray[np.bool_]
    silhouette_standard_error: Floats


def _curve(ax: Axes | None, sweep: _Sweep, values: Floats, k: int | None, name: str) -> Axes:
    ax = _styled(ax)
    ax.plot(sweep.ks, values, "o-", color=_COLORS[0], markersize=4.5, linewidth=1.8)
    k = sweep.suggested_k if k is None else k
    others = [other for other in sweep.alternatives if other != k]
    ring: dict[str, Any] = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.8}
    for ks, color, label in (([k], _ACCENT, f"k = {k}"), (others, _MUTED, "alternative")):
        marked = np.isin(sweep.ks, [each for each in ks if each]) & ~np.isnan(values)
        if marked.any():
            ax.plot(sweep.ks[marked], values[marked], "o", color=color, label=label, **ring)
            ax.legend(frameon=False)
    if len(sweep.ks) <= 14:
        ax.set_xticks(sweep.ks)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="number of clusters, k", ylabel=name)
    return ax


def elbow(sweep: _Sweep, ax: Axes | None = None, *, k: int | None = None) -> Axes:
    """Inertia against k, with a ring around `k`, which defaults to the suggested one."""
    ax = _curve(ax, sweep, sweep.inertia, k, "inertia")
    ax.set_ylim(bottom=0)
    return ax


def silhouette_curve(sweep: _Sweep, ax: Axes | None = None, *, k: int | None = None) -> Axes:
    """The mean silhouette against k. Estimates get a band of two standard errors."""
    ax = _curve(ax, sweep, sweep.silhouette, k, "mean silhouette")
    if sweep.silhouette_estimated.any():
        margin = 2 * sweep.silhouette_standard_error
        low, high = sweep.silhouette - margin, sweep.silhouette + margin
        ax.fill_between(sweep.ks, low, high, color=_COLORS[0], alpha=0.15, linewidth=0)
    return ax


def silhouettes(values: Array, labels: Array, ax: Axes | None = None) -> Axes:
    """Each row's silhouette, as `silhouette_samples` gives them, sorted within its cluster."""
    values = _floats(values)
    groups, positions = _groups(labels, len(values))
    ax = _styled(ax, grid=None)
    top, gap, middles = 0.0, len(values) / (6 * len(groups)), []
    for index, group in enumerate(groups):
        ranked = np.sort(values[positions == index])[::-1]
        shown = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), 200)).astype(int)]
        heights = np.linspace(top, top + len(ranked), len(shown) + 1)
        # A sample may lack a cluster, so numbered clusters keep the color of their number.
        color = cluster_color(group if isinstance(group, int) else index)
        ax.stairs(shown, heights, orientation="horizontal", fill=True, color=color)
        middles.append(top + len(ranked) / 2)
        top += len(ranked) + gap
    ax.axvline(values.mean(), color=_INK, linestyle="--", linewidth=1)
    ax.set_yticks(*_ticks(middles, groups))
    ax.set(xlabel="silhouette", ylabel="cluster", ylim=(top, -gap))
    ax.set_xlim(min(values.min(), 0) - 0.02, 1)
    return ax


def _thinned(positions: Integers, limit: int) -> Integers:
    """About `limit` rows in random order, with some of even the smallest cluster."""
    order = np.random.default_rng(0).permutation(len(positions))
    keep = np.arange(len(order)) < limit
    shuffled = positions[order]
    for index in range(positions.max() + 1):
        keep[np.flatnonzero(shuffled == index)[:_MIN_POINTS_PER_CLUSTER]] = True
    return order[keep]


def _plane(ax: Axes, X: Floats, centers: Floats, names: list[str]) -> tuple[Floats, Floats]:
    """The rows and centers in two coordinates. Also names and proportions the axes."""
    if len(names) == 1:
        ax.set(xlabel=_literal(names[0]), ylabel="row")
        heights = np.full(len(centers), (len(X) + 1) / 2)
        return np.column_stack([X, np.arange(len(X)) + 1]), np.column_stack([centers, heights])
    if len(names) > 2 and len(X) > 1:
        among = ""
        if len(names) > _MAX_PROJECTED_COLUMNS:
            among = f" of the {_MAX_PROJECTED_COLUMNS} most varied columns"
            varied = np.argsort(-X.var(axis=0), kind="stable")[:_MAX_PROJECTED_COLUMNS]
            X, centers = X[:, varied], centers[:, varied]
        axes = steps.fit_pca(X, 2)
        shares = axes.statistics["explained_variance_ratio"]
        ax.set_xlabel(f"principal axis 1 ({shares[0]:.0%} of the variance{among})")
        ax.set_ylabel(f"principal axis 2 ({shares[1]:.0%})")
        return axes.transform(X), axes.transform(centers) if len(centers) else centers[:, :2]
    order = list(map_axes(names) or (0, 1))
    ax.set(xlabel=_literal(names[order[0]]), ylabel=_literal(names[order[1]]))
    X, centers = X[:, order], centers[:, order]
    if map_axes(names) and len(known := X[~np.isnan(X).any(axis=1)]):
        longitude, latitude = known.T
        if np.abs(latitude).max() <= 90:
            # A degree of longitude shrinks with the cosine of the latitude.
            middle = math.radians(latitude.min() + latitude.max()) / 2
            ax.set_aspect(1 / max(math.cos(middle), 0.05), adjustable="datalim")
        if np.abs(longitude).max() <= 360 and np.ptp(longitude % 360) < np.ptp(longitude) - 90:
            # The map spans the 180th meridian.
            X[:, 0], centers[:, 0] = X[:, 0] % 360, centers[:, 0] % 360
            ax.xaxis.set_major_formatter(lambda east, _: f"{180 - (180 - east) % 360:g}")
    return X, centers


def scatter(
    X: Array,
    labels: Array,
    centers: Array = None,
    ax: Axes | None = None,
    *,
    names: Sequence[str] | None = None,
    max_points: int = 5000,
) -> Axes:
    """The rows, colored by label, with numbered centers or else a legend.

    More than two columns are projected onto their principal axes. Two columns named for latitude
    and longitude are drawn as a map. `names` defaults to a data frame's. Above `max_points`, a
    random sample is drawn.
    """
    matrix, names = _named_matrix(X, names)
    groups, positions = _groups(labels, len(matrix))
    ax = _styled(ax, grid="both")
    given = np.empty((0, len(names))) if centers is None else _floats(centers)
    points, marks = _plane(ax, matrix, given, names)
    shown = _thinned(positions, max_points)
    many = len(shown) > 1000
    dots: dict[str, Any] = {"s": 7 if many else 24, "alpha": 0.6 if many else 0.8, "linewidths": 0}
    colors = np.array(_COLORS)[positions[shown] % len(_COLORS)]
    ax.scatter(points[shown, 0], points[shown, 1], c=colors, rasterized=many, **dots)
    numbered = len(marks) <= 2 * _MAX_TICKS
    rims = [cluster_color(index) for index in range(len(marks))] if numbered else _INK
    size = 190 if numbered else 14
    ax.scatter(marks[:, 0], marks[:, 1], s=size, c="white", edgecolors=rims, linewidths=1.6)
    for index, (x, y) in enumerate(marks if numbered else ()):
        ax.text(x, y, str(index), ha="center", va="center_baseline", size=8, weight="bold")
    if centers is None and len(groups) <= len(_COLORS):
        keys = [Line2D([], [], marker="o", linestyle="", color=c) for c in _COLORS[: len(groups)]]
        ax.legend(keys, [_literal(group, 24) for group in groups], handletextpad=0)
    return ax


def boxes(values: Array, labels: Array, ax: Axes | None = None, *, name: str = "") -> Axes:
    """One column's quartiles per cluster, with whiskers from the 5th to the 95th percentile.

    NaN is left out.
    """
    values = _floats(values)
    groups, positions = _groups(labels, len(values))
    ax = _styled(ax)
    # Three collections draw many times as fast as Axes.boxplot's six artists per box.
    bodies, whiskers, medians, colors = [], [], [], []
    for x in range(len(groups)):
        present = values[(positions == x) & ~np.isnan(values)]
        if len(present):
            low, lower, median, upper, high = np.quantile(present, [0.05, 0.25, 0.5, 0.75, 0.95])
            left, right = x - 0.32, x + 0.32
            bodies.append([(left, lower), (right, lower), (right, upper), (left, upper)])
            whiskers.append([(x, low), (x, high)])
            medians.append([(left, median), (right, median)])
            colors.append(cluster_color(x))
    ax.add_collection(LineCollection(whiskers, colors=colors, linewidths=1.4))
    ax.add_collection(PolyCollection(bodies, facecolors=colors, edgecolors=colors))
    ax.add_collection(LineCollection(medians, colors=_INK, linewidths=1.6))
    ax.autoscale_view()
    ax.set_xticks(*_ticks(range(len(groups)), groups))
    ax.set_xlim(-0.6, len(groups) - 0.4)
    ax.yaxis.set_major_locator(MaxNLocator(4))
    ax.set_title(_literal(name, 30), loc="left", size="medium", weight="bold")
    return ax


def differences(
    X: Array, labels: Array, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Axes:
    """What sets each cluster apart: its means, in standard deviations from those of all rows."""
    matrix, names = _named_matrix(X, names)
    groups, positions = _groups(labels, len(matrix))
    scores = standard_scores(matrix, cluster_means(matrix, positions, len(groups))).T
    ax = _styled(ax, grid=None)
    edges = [np.arange(count + 1) - 0.5 for count in (len(groups), len(names))]
    annotated = len(groups) <= _MAX_TICKS
    ax.pcolormesh(*edges, scores, cmap="RdBu_r", vmin=-2.5, vmax=2.5, ec="white", lw=2 * annotated)
    for y, x in np.argwhere(np.abs(scores) >= 0.25) if annotated else ():
        color = "white" if abs(scores[y, x]) > 1.4 else _INK
        ax.text(x, y, f"{scores[y, x]:+.1f}", ha="center", va="center", color=color, size="small")
    ax.set_xticks(*_ticks(range(len(groups)), groups))
    ax.set_yticks(range(len(names)), [_literal(name, 28) for name in names])
    ax.set(xlabel="cluster", ylim=(len(names) - 0.5, -0.5))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax
