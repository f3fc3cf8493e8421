"""k-means++ on its own."""

import numpy as np
from numpy.typing import NDArray

from ._calls.call import open_call, reading
from ._calls.parameters import CLUSTERING_METRICS, Checker, Seed
from ._calls.points import Points
from ._calls.ranks import Comm
from ._input.conversion import dtype_name
from ._input.libraries import Array, to_host
from ._input.sources import Columns, Slices, rereadable


def _own_rows(points: Points, indices: NDArray[np.int64]) -> Array:
    """The rows at `indices`, in the type that centers have."""
    library = points.library
    if isinstance(points.array, Slices):
        rows = points.from_host(np.vstack([points.array.read(index, 1) for index in indices]))
    else:
        with library.selected():
            rows = points.array[points.from_host(indices)]
    wide = dtype_name(rows) == "float64"
    return rows if wide else library.astype(rows, library.namespace.float32)


def _seed_rows(points: Points, indices: NDArray[np.int64]) -> Array:
    if not points.ranks.link:
        return _own_rows(points, indices)
    local = indices - points.first_row
    places = np.flatnonzero((local >= 0) & (local < points.rows))
    own = list(to_host(_own_rows(points, local[places]))) if len(places) else []
    found = points.ranks.gather("the seeds", dict(zip(places.tolist(), own, strict=True)))
    rows = {place: row for part in found for place, row in part.items()}
    return points.from_host(np.vstack([rows[place] for place in range(len(indices))]))


def kmeans_plusplus(
    X: Array,
    n_clusters: int,
    *,
    sample_weight: Array = None,
    x_squared_norms: Array = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
    metric: str = "euclidean",
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    comm: Comm = None,
    columns: Columns = None,
) -> tuple[Array, Array]:
    """Picks the rows from which `KMeans` starts with the same `random_state`.

    `n_local_trials` candidates are tried for each seed: 8 by default, and 1 is plain k-means++.
    The values of `x_squared_norms` are not needed. The other parameters are those of `KMeans`.

    Returns the rows, of shape (n_clusters, n_features), and their indices, in X's array type.
    With `comm`, indices count the rows of all ranks in rank order.
    """
    check = Checker("kmeans_plusplus")
    with reading(check, rereadable(X, columns), memory_limit, comm) as points:
        k = check.count("n_clusters", n_clusters)
        trials = None
        if n_local_trials is not None:
            trials = check.count("n_local_trials", n_local_trials, " or None")
        points.check_enough_rows(k)
        if x_squared_norms is not None and len(x_squared_norms) != points.rows:
            raise ValueError(
                f"The length of x_squared_norms {len(x_squared_norms)} should be equal to the "
                f"length of n_samples {points.rows}."
            )
        distance = check.choice("metric", metric, CLUSTERING_METRICS)
        call = open_call(check, points, device, n_threads, distance, sample_weight)
        rows = call.kmeans_plusplus(k, points.ranks.seed(check, random_state), trials)
        indices = np.array(rows)
        return _seed_rows(points, indices), points.from_host(indices)
