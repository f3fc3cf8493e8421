"""The report's plots, as SVG."""

import contextlib
import io
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plots
from .._calls.call import open_call
from .._calls.parameters import Checker
from .._calls.points import Points
from .._input.blocks import Floats, Integers
from .segments import Segments

SCATTER_POINTS = 5000
_SILHOUETTE_SAMPLE = 2048

_STYLE = {
    # The browser sets the text, so every script that it knows will show.
    "svg.fonttype": "none",
    "svg.hashsalt": "warpmeans",
    "font.size": 9.5,
    "text.color": "#1f2933",
    "axes.labelcolor": "#52606d",
    "xtick.color": "#52606d",
    "ytick.color": "#52606d",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
}


@contextlib.contextmanager
def report_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def svg(
    draw: Callable[[Axes], object],
    size: tuple[float, float],
    margins: tuple[float, float, float] = (0.9, 0.55, 0.25),
) -> str:
    """`margins` are left, bottom and top. Fixing them takes half the time of a layout pass."""
    (width, height), (left, bottom, top) = size, margins
    figure = Figure(size)
    extent = ((width - left - 0.12) / width, (height - bottom - top) / height)
    draw(figure.add_axes((left / width, bottom / height, *extent)))
    text = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", dpi=160, metadata=no_metadata)
    return "<svg" + text.getvalue().partition("<svg")[2]


def draw_scatter(segments: Segments, ax: Axes, by_known_groups: bool = False) -> None:
    """Draws the rows in their original units if those fit a plane, else in the clustered space."""
    prepared = segments.prepared
    points, centers, names = prepared.values, segments.profiles, prepared.features
    if len(names) > 2:
        points, centers = prepared.points, segments.centers
        names = [f"principal axis {index + 1}" for index in range(points.shape[1])]
    points, labels = points[segments.sample], segments.labels[segments.sample]
    if by_known_groups and segments.known:
        indices = segments.known.indices[segments.sample]
        groups = np.array([*segments.known.names, "(missing)"])[indices]
        plots.scatter(points, groups, None, ax, names=names, max_points=SCATTER_POINTS)
    else:
        plots.scatter(points, labels, centers, ax, names=names, max_points=SCATTER_POINTS)


def row_silhouettes(segments: Segments, options: Namespace) -> tuple[Floats, Integers]:
    """Silhouettes and their rows' labels: of a sample where the sweep used one."""
    points = Points(segments.prepared.points, options.memory_limit or 0)
    call = open_call(Checker("cluster"), points, options.device, n_threads=None)
    size = _SILHOUETTE_SAMPLE if segments.sweep.silhouette_estimated[segments.position] else 0
    rows, values = call.sampled_silhouettes(points.labels(segments.labels), size, options.seed)
    return points.library.adopt(values), segments.labels[rows] if rows else segments.labels
