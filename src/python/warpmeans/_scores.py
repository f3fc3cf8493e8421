"""Scores of a labeling that take one mean per cluster."""

from ._calls.call import open_call, reading
from ._calls.parameters import Checker
from ._calls.ranks import Comm
from ._input.libraries import Array
from ._input.sources import Columns, rereadable


def calinski_harabasz_score(
    X: Array,
    labels: Array,
    *,
    columns: Columns = None,
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    comm: Comm = None,
) -> float:
    """Variance between clusters over variance within them. Higher is better.

    `labels` may be of any type, with 2 to n_samples - 1 distinct values. The other parameters are
    those of `KMeans`.
    """
    check = Checker("calinski_harabasz_score")
    with reading(check, rereadable(X, columns), memory_limit, comm) as points:
        call = open_call(check, points, device, n_threads)
        return call.calinski_harabasz(points.labels(labels))


def davies_bouldin_score(
    X: Array,
    labels: Array,
    *,
    columns: Columns = None,
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    comm: Comm = None,
) -> float:
    """How much each cluster overlaps its worst neighbor, on average. Lower is better.

    The parameters are those of `calinski_harabasz_score`.
    """
    check = Checker("davies_bouldin_score")
    with reading(check, rereadable(X, columns), memory_limit, comm) as points:
        call = open_call(check, points, device, n_threads)
        return call.davies_bouldin(points.labels(labels))
