"""Full-batch k-means as an estimator and as a function."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

from ._calls.parameters import Checker, Seed
from ._calls.progress import print_outcome, progress_bar
from ._calls.ranks import Comm, together
from ._estimator import CentersEstimator
from ._input.libraries import Array
from ._input.sources import Columns, rereadable

_ALGORITHMS = dict.fromkeys(("lloyd", "elkan"))


class KMeans(CentersEstimator):
    """k-means clustering: a replacement for `sklearn.cluster.KMeans` on dense data.

    The same data, parameters and seed give the same bits on any device and thread count.

    X is an array or data frame, the path of a .npy or Parquet file or of a folder or glob of
    Parquet parts, an object with `shape` and slices of rows (h5py, zarr), or an iterable of chunks
    of rows. It may be larger than memory.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array or callable, default="k-means++"
        How the starting centers are chosen. An array has shape (n_clusters, n_features), and so has
        the result of a callable, which is called as `init(X, n_clusters, random_state=...)`.
    n_init : int or "auto", default="auto"
        Restarts; the lowest inertia wins. "auto" is 10 for "random" or a callable, and otherwise 1.
    max_iter : int, default=300
        The most iterations of one restart.
    tol : float, default=1e-4
        Stop once each center's squared shift is at most tol / n_clusters of its squared distance
        to the nearest other center. 0 runs until no label changes.
    verbose : int, default=0
        Show a progress bar, and print how the fit ended.
    random_state : int, RandomState or None, default=None
        The seed, or the generator to draw one from. None draws from NumPy's global generator.
    copy_x : bool, default=True
        Has no effect: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both name the same result.
    refine : bool, default=True
        Once Lloyd has stopped, search for a lower inertia by adding and removing centers. False is
        the textbook algorithm, and so is any fit with an array or callable init, or max_iter=1.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" clusters the rows scaled to unit length, and its centers have unit length.
    device : {"auto", "cpu", "cuda", "cuda:N", "reference"}, default="auto"
        "auto" is the card that holds X. For host input it is a card if there is one and the job is
        large enough to gain, and otherwise the CPU.
    n_threads : int or None, default=None
        The most CPU threads. -1 is every core. None obeys threadpoolctl and OMP_NUM_THREADS.
    memory_limit : int or None, default=None
        The most bytes of working memory, results aside. None is what the machine, the cgroup and
        the process's limits leave. Rows that do not fit are read a chunk at a time.
    comm : mpi4py intracommunicator or None, default=None
        Every rank calls `fit` with its own rows, which may be none, and gets the model of all rows
        in rank order. `labels_` are those of its own. A clone shares `comm`; a pickle drops it.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        In X's array type, on its device. float64 if X is or is converted to that, else float32.
        Unless init gives centers, the cluster of largest weight is first.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest center, in X's array type, on its device.
    inertia_ : float
        The weighted sum of squared distances from each row to its nearest center.
    n_iter_ : int
        The iterations of the winning restart, before refinement.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : array of shape (n_features_in_,)
        Their names, if X has strings for names.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Callable[..., Array] | Array = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        refine: bool = True,
        metric: str = "euclidean",
        device: str = "auto",
        n_threads: int | None = None,
        memory_limit: int | None = None,
        comm: Comm = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.refine = refine
        self.metric = metric
        self.device = device
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.comm = comm

    def fit(
        self, X: Array, y: object = None, sample_weight: Array = None, *, columns: Columns = None
    ) -> Self:
        """Clusters the rows of X. `y` is ignored.

        `columns` names those of a frame or of Parquet to use, here and in later calls.
        """
        check = self._check
        with self._reading(rereadable(X, columns)) as points:
            k = check.count("n_clusters", self.n_clusters)
            self._check_unused_parameters(k)
            verbose = check.verbose(self.verbose) and points.ranks.rank == 0
            max_iter, tol = check.count("max_iter", self.max_iter), check.tol(self.tol)
            refine = check.flag("refine", self.refine)
            self._n_init = check.n_init(self.n_init, self.init)
            names = self._names_of(points.named)
            points.check_enough_rows(k)
            seed = self._seed(points)
            with progress_bar(verbose) as listener:
                call = self._open(points, sample_weight, listener)
                fits = (
                    call.fit(k, seed, *start, max_iter, tol, refine)
                    for start in self._starts(points, k)
                )
                fit = min(fits, key=lambda fit: fit["inertia"])
        if verbose:
            print_outcome(fit, self.tol)
        self._keep_fit(points, fit, names)
        return self

    def _check_unused_parameters(self, k: int) -> None:
        self._check.flag("copy_x", self.copy_x)
        self._check.choice("algorithm", self.algorithm, _ALGORITHMS)
        if self.algorithm == "elkan" and k == 1:
            warnings.warn(
                "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
                RuntimeWarning,
                stacklevel=3,
            )


def k_means(
    X: Array,
    n_clusters: int,
    *,
    sample_weight: Array = None,
    init: str | Callable[..., Array] | Array = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    verbose: int = False,
    tol: float = 1e-4,
    random_state: Seed = None,
    copy_x: bool = True,
    algorithm: str = "lloyd",
    return_n_iter: bool = False,
    refine: bool = True,
    metric: str = "euclidean",
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    comm: Comm = None,
    columns: Columns = None,
) -> tuple[Any, ...]:
    """`KMeans.fit` as a function.

    Returns the centers, the labels and the inertia, and with `return_n_iter`, the iterations.
    """
    check = Checker("k_means")
    with together(check, comm):
        with_n_iter = check.flag("return_n_iter", return_n_iter)
    model = KMeans(
        n_clusters,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        verbose=verbose,
        random_state=random_state,
        copy_x=copy_x,
        algorithm=algorithm,
        refine=refine,
        metric=metric,
        device=device,
        n_threads=n_threads,
        memory_limit=memory_limit,
        comm=comm,
    ).fit(X, sample_weight=sample_weight, columns=columns)
    result = (model.cluster_centers_, model.labels_, model.inertia_)
    return (*result, model.n_iter_) if with_n_iter else result
