"""One model for each of several k."""

import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls.call import device_after_loading, open_call, reading
from ._calls.parameters import CLUSTERING_METRICS, INITS, Checker, Seed
from ._calls.points import Points
from ._calls.progress import progress_bar
from ._calls.ranks import Comm
from ._input.libraries import Array, to_host
from ._input.sources import Columns, columns_used, rereadable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._kmeans import KMeans

_SILHOUETTES = {"auto": _core.SilhouetteMode.automatic, "exact": _core.SilhouetteMode.exact}


class Sweep:
    """The result of `sweep`.

    Attributes
    ----------
    suggested_k : the k that best matches the groups, or None if no k has an `elbow`.
    alternatives : at most two more k worth a look, best first.
    strength : "clear", "weak" or "none": how far the clusters at `suggested_k` are groups and
        not slices of one cloud. None if switched off, or if no k is suggested.
    range_too_short : whether there may be more groups than the last k. False without `strength`.

    The rest are NumPy arrays with one entry per k.

    ks : ascending and distinct.
    inertia, n_iter : as `KMeans` has them. The inertia never rises.
    explained_variance : the share of the rows' variance that the clusters account for.
    elbow : how many times steeper the log-log curve is before this k than after it. NaN where k
        cannot be judged, as at the ends of the range or with an empty cluster.
    calinski_harabasz, davies_bouldin : with the rows' weights. NaN if undefined, as for k = 1.
    silhouette : NaN if switched off or undefined.
    silhouette_estimated : whether the silhouette comes from a sample of the rows.
    silhouette_standard_error : of such an estimate, and otherwise 0.
    """

    def __init__(self, points: Points, result: "_core.Sweep", parameters: dict[str, Any]) -> None:
        self._X, self._named = points.input, points.named
        self._models = {model["k"]: model for model in result["models"]}
        self._parameters = parameters
        self.suggested_k = result["suggested_k"]
        self.alternatives = result["alternatives"]
        self.strength = None if result["strength"] is None else result["strength"].name
        self.range_too_short = result["range_too_short"]

        def column(name: str) -> NDArray[Any]:
            return np.array([dict(model)[name] for model in result["models"]])

        self.ks: NDArray[np.int64] = column("k")
        self.inertia: NDArray[np.float64] = column("inertia")
        self.n_iter: NDArray[np.int64] = column("iterations")
        self.explained_variance: NDArray[np.float64] = column("explained_variance")
        self.elbow: NDArray[np.float64] = column("elbow")
        self.calinski_harabasz: NDArray[np.float64] = column("calinski_harabasz")
        self.davies_bouldin: NDArray[np.float64] = column("davies_bouldin")
        self.silhouette: NDArray[np.float64] = column("silhouette")
        self.silhouette_estimated: NDArray[np.bool_] = column("silhouette_estimated")
        self.silhouette_standard_error: NDArray[np.float64] = column("silhouette_standard_error")

    def centers(self, k: int) -> Array:
        """The k centers, in X's array type."""
        return self._at(k)["centers"]

    def sizes(self, k: int) -> NDArray[np.int64]:
        """How many rows of positive weight each cluster has."""
        return np.array(self._at(k)["sizes"])

    def labels(self, k: int) -> Array:
        """Each row's nearest center. Labels are not stored, so this reads X again.

        With `comm`, they are those of this rank's rows, and no other rank is involved.
        """
        if self._X is None:
            raise ValueError("A pickled sweep does not hold X. Use model(k).predict(X).")
        check, given = Checker("sweep"), self._parameters
        points = Points(self._X, check.memory_limit(given["memory_limit"]), may_be_empty=True)
        centers = self.centers(k)
        if not points.rows:
            return points.from_host(np.empty(0, np.int32))
        metric = CLUSTERING_METRICS[given["metric"]]
        call = open_call(check, points, given["device"], given["n_threads"], metric)
        return points.library.adopt(call.predict(points.centers(centers)))

    def model(self, k: int) -> "KMeans":
        """The model of k clusters as a fitted estimator. It has `labels_` unless X is gone."""
        from ._kmeans import KMeans

        model = self._at(k)
        estimator = KMeans(model["k"], **self._parameters)
        estimator._keep(model)
        if self._X is not None:
            estimator._keep_names(estimator._names_of(self._named))
            estimator._columns = columns_used(self._X)
            estimator.labels_ = self.labels(k)
        return estimator

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the elbow curve. `warpmeans.plots` has more plots."""
        from .plots import elbow

        return elbow(self, ax)

    def _at(self, k: int) -> "_core.SweepModel":
        if k not in self._models:
            raise ValueError(f"k={k} was not part of this sweep, which has {list(self._models)}.")
        return self._models[k]

    def __repr__(self) -> str:
        lines = [f"{'k':>6} {'inertia':>14} {'explained':>10} {'silhouette':>11}"]
        for k, model in self._models.items():
            line = f"{k:>6} {model['inertia']:>14.7g} {model['explained_variance']:>10.1%}"
            line += f" {model['silhouette']:>11.4f}"
            if model["silhouette_estimated"]:
                line += f" +/- {model['silhouette_standard_error']:.4f}"
            lines.append(line)
        if self.suggested_k is not None:
            lines.append(
                f"suggested k: {self.suggested_k}, alternatives: {self.alternatives}, "
                f"strength: {self.strength or 'not judged'}"
            )
        if self.range_too_short:
            lines.append("There may be more groups than the last k: try larger k.")
        return "\n".join(lines)

    def __getstate__(self) -> dict[str, Any]:
        models = {k: {**m, "centers": to_host(m["centers"])} for k, m in self._models.items()}
        parameters = {**self._parameters, "comm": None}
        return {
            **vars(self),
            "_X": None,
            "_named": None,
            "_models": models,
            "_parameters": parameters,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._parameters["device"] = device_after_loading(self._parameters["device"])


def _checked_ks(check: Checker, ks: Iterable[int]) -> list[int]:
    values = list(ks) if isinstance(ks, Iterable) else []
    if not values or not all(isinstance(k, numbers.Integral) and k >= 1 for k in values):
        check.refuse("ks", ks, "one or more positive ints, such as range(1, 13)")
    return [int(k) for k in values]


def sweep(
    X: Array,
    ks: Iterable[int] = range(1, 13),
    *,
    columns: Columns = None,
    sample_weight: Array = None,
    init: str = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    refine: bool = True,
    silhouette: Literal["auto", "exact", False] = "auto",
    strength: bool = True,
    verbose: int = 0,
    random_state: Seed = None,
    metric: str = "euclidean",
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    comm: Comm = None,
) -> Sweep:
    """Fits one model for each k in `ks`, in shared passes over the data, and suggests a k.

    `silhouette="auto"` is exact up to 20,000 rows, and above that scores 2,048 rows against all.
    "exact" scores every row, and False none. `strength=False` suggests the sharpest elbow without
    checking it against the rows. `init` is "k-means++" or "random". The other parameters are those
    of `KMeans`; refinement also starts each k from its neighbors.
    """
    check = Checker("sweep")
    with reading(check, rereadable(X, columns), memory_limit, comm) as points:
        ks = _checked_ks(check, ks)
        mode = _core.SilhouetteMode.none
        if silhouette is not False:
            mode = check.choice("silhouette", silhouette, _SILHOUETTES, " or False")
        points.check_enough_rows(max(ks))
        with progress_bar(check.verbose(verbose) and points.ranks.rank == 0) as listener:
            distance = check.choice("metric", metric, CLUSTERING_METRICS)
            call = open_call(check, points, device, n_threads, distance, sample_weight, listener)
            result = call.sweep(
                ks,
                seed=points.ranks.seed(check, random_state),
                init=check.choice("init", init, INITS),
                n_init=check.n_init(n_init, init),
                max_iter=check.count("max_iter", max_iter),
                tol=check.tol(tol),
                refine=check.flag("refine", refine),
                silhouette=mode,
                strength=check.flag("strength", strength),
            )
    for model in result["models"]:
        model["centers"] = points.library.adopt(model["centers"])
    parameters = {
        "init": init,
        "n_init": n_init,
        "max_iter": max_iter,
        "tol": tol,
        "refine": refine,
        "random_state": random_state,
        "metric": metric,
        "device": device,
        "n_threads": n_threads,
        "memory_limit": memory_limit,
        "comm": comm,
    }
    return Sweep(points, result, parameters)


def find_elbow(ks: Iterable[int], inertias: Iterable[float]) -> int | None:
    """The k at which a curve of inertias flattens most, or None if it has no bend.

    This is the highest score of `Sweep.elbow`, for a curve from anywhere. `ks` ascend. The first
    and the last are never the answer, so start at k = 1 if 2 is a candidate.
    """
    return _core.find_elbow(_checked_ks(Checker("find_elbow"), ks), list(map(float, inertias)))
