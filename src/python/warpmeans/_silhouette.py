"""Silhouettes of a labeling."""

from . import _core
from ._calls.call import open_call, reading
from ._calls.parameters import CLUSTERING_METRICS, Checker, Seed
from ._calls.ranks import Comm
from ._input.libraries import Array
from ._input.sources import Columns, rereadable

_METRICS = {
    **CLUSTERING_METRICS,
    "l2": _core.Metric.euclidean,
    **dict.fromkeys(("manhattan", "cityblock", "l1"), _core.Metric.manhattan),
}


def silhouette_score(
    X: Array,
    labels: Array,
    *,
    columns: Columns = None,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    comm: Comm = None,
) -> float:
    """The mean silhouette of the rows of X, from -1 (wrong clusters) to 1 (well apart).

    `labels` may be of any type, with 2 to n_samples - 1 distinct values. `metric` is "euclidean",
    "cosine" or "manhattan". With `sample_size`, that many random rows are scored against all rows,
    which estimates the mean without bias. The other parameters are those of `KMeans`.
    """
    check = Checker("silhouette_score")
    with reading(check, rereadable(X, columns), memory_limit, comm) as points:
        size, seed = 0, 0
        if sample_size is not None:
            size = check.count("sample_size", sample_size, " or None")
            seed = points.ranks.seed(check, random_state)
        call = open_call(check, points, device, n_threads, check.choice("metric", metric, _METRICS))
        return call.silhouette_score(points.labels(labels), size, seed)


def silhouette_samples(
    X: Array,
    labels: Array,
    *,
    columns: Columns = None,
    metric: str = "euclidean",
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    comm: Comm = None,
) -> Array:
    """Each row's silhouette, as float64 in X's array type. A row alone in its cluster scores 0.

    The parameters are those of `silhouette_score`.
    """
    check = Checker("silhouette_samples")
    with reading(check, rereadable(X, columns), memory_limit, comm) as points:
        call = open_call(check, points, device, n_threads, check.choice("metric", metric, _METRICS))
        return points.library.adopt(call.silhouette_samples(points.labels(labels)))
