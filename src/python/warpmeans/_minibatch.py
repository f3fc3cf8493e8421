"""The mini-batch estimator."""

import warnings
from collections.abc import Callable
from typing import Literal, Self, cast

import numpy as np

from . import _core
from ._calls.parameters import Seed
from ._calls.points import Points
from ._calls.progress import progress_bar
from ._calls.ranks import Comm
from ._estimator import CentersEstimator, Start, as_fitted
from ._input.libraries import Array, to_host
from ._input.sources import Columns, rereadable

_RANDOM_INIT_STARTS = 3


class MiniBatchKMeans(CentersEstimator):
    """k-means from batches of rows: a replacement for `sklearn.cluster.MiniBatchKMeans`.

    It is meant for very many clusters, and with `partial_fit`, for rows that arrive in chunks. The
    same data, parameters and seed give the same bits on any device and thread count, and `labels_`
    and `inertia_` are exact for the centers. X is anything that `KMeans` takes.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array or callable, default="k-means++"
        As for `KMeans`.
    max_iter : int or "auto", default="auto"
        The most passes over the rows. "auto" is three, or less with very many rows per cluster.
    batch_size : int or "auto", default="auto"
        About how many rows a step takes. "auto" is 8 * n_clusters and at least 2048, except that
        `fit` takes 2 to 32 batches a pass, or one if there are at most 16384 rows. Batches of all
        rows are Lloyd's iterations. Batches of fewer than about 2 * n_clusters rows are slow.
    verbose : int, default=0
        Show a progress bar in `fit`, and print how it ended.
    compute_labels : bool, default=True
        If False, `labels_` is not set, and `partial_fit` does not set `inertia_` either.
    random_state : int, RandomState or None, default=None
        As for `KMeans`. `partial_fit` keeps the seed that it began with.
    tol : float, default=0.0
        Finish once no center's squared shift in a step exceeds tol times its cluster's mean squared
        distance. 0 never does. For batches of all rows it is the `tol` of `KMeans`.
    max_no_improvement : int or None, default=10
        End before max_iter, though not before "auto" would, once the smoothed inertia of the
        batches has not fallen for this many steps. None never does.
    init_size : int or None, default=None
        The rows that seeds are drawn from. None is 32 * n_clusters and at least 4096.
    n_init : int or "auto", default="auto"
        Starts to choose among. "auto" is 3 for "random" or a callable, and otherwise 1.
    reassignment_ratio : float, default=0.2
        A center moves to a crowded cluster if giving up its place would raise the inertia by less
        than this share of what a typical center's would. 0 moves none, not even to far rows or to
        the new groups of a stream.
    metric, device, n_threads, memory_limit, comm
        As for `KMeans`.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        In X's array type, on its device. float64 if X is or is converted to that, else float32.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest center. After `partial_fit`, for the rows of that call.
    inertia_ : float
        The weighted sum of squared distances from those rows to their nearest centers.
    n_iter_ : int
        The passes of the last call, rounded up.
    n_steps_ : int
        The batches taken so far.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : array of shape (n_features_in_,)
        Their names, if X has strings for names.
    """

    n_steps_: int
    _state: "_core.MiniBatchState"
    _state_seed: int
    # The centers as the last call left them. A pickle of an older release has none.
    _state_centers: bytes | None = None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Callable[..., Array] | Array = "k-means++",
        max_iter: int | Literal["auto"] = "auto",
        batch_size: int | Literal["auto"] = "auto",
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        reassignment_ratio: float = 0.2,
        metric: str = "euclidean",
        device: str = "auto",
        n_threads: int | None = None,
        memory_limit: int | None = None,
        comm: Comm = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.device = device
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.comm = comm

    def fit(
        self, X: Array, y: object = None, sample_weight: Array = None, *, columns: Columns = None
    ) -> Self:
        """Clusters the rows of X, from a fresh start. `y` is ignored."""
        with self._reading(rereadable(X, columns)) as points:
            options = self._options()
            verbose = self._check.verbose(self.verbose) and points.ranks.rank == 0
            names = self._names_of(points.named)
            points.check_enough_rows(options.k)
            self._prepare_start(points, options)
            with progress_bar(verbose) as listener:
                call = self._open(points, sample_weight, listener)
                fit = _core.minibatch_fit(call, options, *self._best_start(call, points, options.k))
        self._keep_fit(points, fit, names)
        self._keep_state(fit, options)
        if verbose:
            print(f"Step {self.n_steps_}, pass {self.n_iter_}, inertia {self.inertia_}.")
        return self

    def partial_fit(
        self, X: Array, y: object = None, sample_weight: Array = None, *, columns: Columns = None
    ) -> Self:
        """Goes on from the last call, or from `fit`, with one pass over the rows of X.

        The first call seeds the centers, so it needs n_clusters rows unless `init` is an array.
        Chunks may come in any order. If `cluster_centers_` has been edited, it goes on from there.
        """
        with self._reading(as_fitted(self, X, columns)) as points:
            options = self._options()
            call = self._open(points, sample_weight)
            if self.__sklearn_is_fitted__():
                self._centers_for(points)  # checks the columns and their names
                names = {name: v for name, v in vars(self).items() if name == "feature_names_in_"}
                known = hasattr(self, "_state")
                options.seed = self._state_seed if known else self._seed(points)
                state, start = self._current_state(), Start(_core.Init.kmeans_plusplus, None, 1)
            else:
                names = self._names_of(points.named)
                if isinstance(self.init, str):
                    points.check_enough_rows(options.k)
                self._prepare_start(points, options)
                state, start = None, self._best_start(call, points, options.k)
            fit = _core.partial_fit(call, options, state, *start)
        fit["sizes"] = []  # a chunk need not reach every cluster
        self._keep_fit(points, fit, names)
        self._keep_state(fit, options)
        if not options.compute_labels:
            del self.inertia_
        return self

    def fit_predict(
        self, X: Array, y: object = None, sample_weight: Array = None, *, columns: Columns = None
    ) -> Array:
        """Fits, and returns each row's nearest center."""
        X = rereadable(X, columns)
        if self.compute_labels:
            return super().fit_predict(X, sample_weight=sample_weight)
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def _options(self) -> _core.MiniBatchOptions:
        check = self._check

        def count_or(name: str, default: str | None) -> int:
            value = getattr(self, name)
            if isinstance(value, type(default)) and value == default:
                return 0
            return check.count(name, value, f" or {default!r}")

        options = _core.MiniBatchOptions()
        options.k = check.count("n_clusters", self.n_clusters)
        options.max_iter = count_or("max_iter", "auto")
        options.batch_size = count_or("batch_size", "auto")
        options.init_size = count_or("init_size", None)
        # To scikit-learn, 0 means no patience at all.
        impatient = isinstance(self.max_no_improvement, int) and self.max_no_improvement == 0
        options.max_no_improvement = 1 if impatient else count_or("max_no_improvement", None)
        options.tol = check.tol(self.tol)
        options.reassignment_ratio = check.tol(self.reassignment_ratio, "reassignment_ratio")
        options.compute_labels = check.flag("compute_labels", self.compute_labels)
        return options

    def _prepare_start(self, points: Points, options: _core.MiniBatchOptions) -> None:
        self._n_init = self._check.n_init(self.n_init, self.init, _RANDOM_INIT_STARTS)
        options.seed = self._seed(points)
        if 0 < options.init_size < options.k:
            warnings.warn(
                f"init_size={options.init_size} should be larger than n_clusters={options.k}. "
                "The default is used instead.",
                RuntimeWarning,
                stacklevel=3,
            )
            options.init_size = 0

    def _best_start(self, call: _core.Call, points: Points, k: int) -> Start:
        """The start of lowest inertia among those that a callable `init` makes."""
        starts = list(self._starts(points, k))
        if len(starts) == 1:
            return starts[0]
        return min(starts, key=lambda start: call.inertia(cast(_core.View, start.centers)))

    def _current_state(self) -> "_core.MiniBatchState":
        """The state behind `cluster_centers_`, which the caller may have edited or assigned.

        An edited center takes over the history of the nearest one that the last call left.
        """
        centers = np.asarray(to_host(self.cluster_centers_))
        if centers.tobytes() == self._state_centers:
            return self._state
        means = np.array(centers, np.float64, order="C")
        if not np.isfinite(means).all():
            raise ValueError("cluster_centers_ contains NaN or infinity.")
        zeros = np.zeros(len(means))
        if not hasattr(self, "_state"):
            return means, zeros, zeros, 0, 0, zeros
        left, weights, spreads, rows, steps = self._state[:5]
        points = Points(means, self._check.memory_limit(self.memory_limit))
        labels = self._open(points).predict(points.centers(left.reshape(len(weights), -1)))
        nearest = points.library.adopt(labels)
        return means, weights[nearest], spreads[nearest], rows, steps, zeros

    def _keep_state(self, fit: "_core.MiniBatchFit", options: _core.MiniBatchOptions) -> None:
        self._state, self._state_seed = fit["state"], options.seed
        self._state_centers = to_host(self.cluster_centers_).tobytes()
        self.n_steps_ = self._state[4]
