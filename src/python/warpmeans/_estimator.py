"""What the estimators that find centers have in common."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _core
from ._calls.call import Listener, device_after_loading, open_call, reading
from ._calls.parameters import CLUSTERING_METRICS, INITS, Checker
from ._calls.points import Points
from ._calls.ranks import Comm
from ._input.conversion import dtype_name
from ._input.frames import is_frame
from ._input.libraries import Array, to_host
from ._input.sources import Columns, columns_used, rereadable

Names: TypeAlias = dict[str, Any]
"""`feature_names_in_` and its value, or nothing."""


class Start(NamedTuple):
    """How one call of the extension begins."""

    init: _core.Init
    centers: _core.View | None
    n_init: int


def note_names(estimator: BaseEstimator, X: Array, *, reset: bool) -> None:
    """Keeps the names of X's columns, or compares them with those that were kept."""
    # validate_data would take most of a small call's time, and a plain array has no names.
    if type(X) is not np.ndarray or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)


def as_fitted(estimator: BaseEstimator, X: Array, columns: Columns) -> Array:
    """X with the `columns` that are named, or else with those that were fitted, in their order.

    A frame after a fit on all columns of a frame is left to scikit-learn's rule, which refuses it
    unless its names are the same.
    """
    if columns is not None:
        return rereadable(X, columns)
    fitted = getattr(estimator, "_columns", None)
    if fitted is None and not is_frame(X):
        fitted = getattr(estimator, "feature_names_in_", None)
    return (
        X
        if fitted is None or type(X) is np.ndarray
        else rereadable(X, list(fitted), demanded=False)
    )


def check_columns(estimator: BaseEstimator, points: Points, expected: int) -> None:
    """Compares the names and the number of the columns with those that were fitted."""
    note_names(estimator, points.named, reset=False)
    if points.cols != expected:
        raise ValueError(
            f"X has {points.cols} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input."
        )


class CentersEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """A subclass adds `fit`, and a constructor with at least `init`, `random_state`, `metric`,
    `device`, `n_threads`, `memory_limit` and `comm`.
    """

    cluster_centers_: Array
    labels_: Array
    inertia_: float
    n_iter_: int
    n_features_in_: int
    device: str
    comm: Comm
    _n_init: int

    def fit_predict(
        self, X: Array, y: object = None, sample_weight: Array = None, *, columns: Columns = None
    ) -> Array:
        """Fits, and returns `labels_`."""
        return self.fit(rereadable(X, columns), sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: Array, y: object = None, sample_weight: Array = None, *, columns: Columns = None
    ) -> Array:
        """Fits, and returns `transform(X)`."""
        X = rereadable(X, columns)
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Array, *, columns: Columns = None) -> Array:
        """Each row's nearest center, ties to the lowest index, in X's array type.

        It involves no other rank, and neither does `transform`.
        """
        points = self._own_points(X, columns)
        centers = self._centers_for(points)
        if not points.rows:
            return points.from_host(np.empty(0, np.int32))
        return points.library.adopt(self._open(points).predict(centers))

    def transform(self, X: Array, *, columns: Columns = None) -> Array:
        """The Euclidean distance from each row to each center, in X's array type."""
        points = self._own_points(X, columns)
        centers = self._centers_for(points)
        if not points.rows:
            shape = (0, self._n_features_out)
            return points.from_host(np.empty(shape, dtype_name(self._centers())))
        return points.library.adopt(self._open(points).transform(centers))

    def score(
        self, X: Array, y: object = None, sample_weight: Array = None, *, columns: Columns = None
    ) -> float:
        """The inertia of X, negated so that higher is better. With `comm`, of all ranks' rows."""
        with self._reading(as_fitted(self, X, columns)) as points:
            check_is_fitted(self)
            return -self._open(points, sample_weight).inertia(self._centers_for(points))

    @property
    def _check(self) -> Checker:
        return Checker(type(self).__name__)

    def _reading(self, X: Array) -> contextlib.AbstractContextManager[Points]:
        """The block in which a fit checks its parameters and calls the extension."""
        return reading(self._check, X, self.memory_limit, self.comm)

    def _seed(self, points: Points) -> int:
        return points.ranks.seed(self._check, self.random_state)

    @staticmethod
    def _names_of(X: Array) -> Names:
        """X's names. They are checked before a fit, but kept only once it has succeeded."""
        if type(X) is np.ndarray:
            return {}
        holder = BaseEstimator()
        validate_data(holder, X, skip_check_array=True, ensure_2d=False)
        return dict(vars(holder))

    def _open(
        self, points: Points, sample_weight: Array = None, listener: Listener | None = None
    ) -> _core.Call:
        metric = self._check.choice("metric", self.metric, CLUSTERING_METRICS)
        return open_call(
            self._check, points, self.device, self.n_threads, metric, sample_weight, listener
        )

    def _starts(self, points: Points, k: int) -> Iterator[Start]:
        """One start that holds all `_n_init` restarts, or for a callable `init`, one for each."""
        init = self.init

        def start_from(centers: Array) -> Start:
            return Start(_core.Init.kmeans_plusplus, points.initial_centers(centers, k), 1)

        if callable(init):
            if points.ranks.link:
                expected = "a str or an array with comm, as a callable would see one rank's rows"
                self._check.refuse("init", init, expected)
            generator = check_random_state(self.random_state)
            for _ in range(self._n_init):
                yield start_from(init(points.whole(), k, random_state=generator))
        elif not isinstance(init, str) and (hasattr(init, "__len__") or hasattr(init, "__array__")):
            if self._n_init != 1:
                warnings.warn(
                    "Explicit initial center position passed: performing only one init in "
                    f"{type(self).__name__} instead of n_init={self._n_init}.",
                    RuntimeWarning,
                    stacklevel=4,
                )
                self._n_init = 1
            yield start_from(init)
        else:
            method = self._check.choice("init", init, INITS, ", a callable or an array-like")
            yield Start(method, None, self._n_init)

    def _keep(self, model: "_core.Model") -> None:
        self.cluster_centers_ = model["centers"]
        self.inertia_ = model["inertia"]
        self.n_iter_ = model["iterations"]
        self.n_features_in_ = self.cluster_centers_.shape[1]

    def _keep_names(self, names: Names) -> None:
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(names)

    def _keep_fit(self, points: Points, fit: "_core.Fit", names: Names) -> None:
        """Sets every fitted attribute. The warning's stack level assumes that `fit` calls this."""
        self._keep_names(names)
        self._columns = columns_used(points.input)
        fit["centers"] = points.library.adopt(fit["centers"])
        self._keep(fit)
        self.__dict__.pop("labels_", None)
        if fit["labels"] is not None:
            self.labels_ = points.library.adopt(fit["labels"])
        if empty := fit["sizes"].count(0):
            warnings.warn(
                f"Number of distinct clusters ({fit['k'] - empty}) found smaller than n_clusters "
                f"({fit['k']}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _own_points(self, X: Array, columns: Columns) -> Points:
        check_is_fitted(self)
        memory_limit = self._check.memory_limit(self.memory_limit)
        return Points(as_fitted(self, X, columns), memory_limit, may_be_empty=self.comm is not None)

    def _centers(self) -> Array:
        """`cluster_centers_` as an array, since a caller may have assigned nested lists."""
        centers = self.cluster_centers_
        return centers if hasattr(centers, "shape") else np.asarray(centers, np.float64)

    def _centers_for(self, points: Points) -> _core.View:
        centers = self._centers()
        if points.rows and len(centers.shape) == 2:
            check_columns(self, points, centers.shape[1])
        return points.centers(centers)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_clone__(self) -> Self:
        """A communicator cannot be copied, so the clone shares it."""
        alone = object.__new__(type(self))
        alone.__dict__.update(self.__dict__, comm=None)
        clone: Self = BaseEstimator.__sklearn_clone__(alone)
        clone.comm = self.comm
        return clone

    def __getstate__(self) -> dict[str, Any]:
        """Loading needs no card, array library or MPI: arrays become NumPy's, and `comm` None."""
        state = {name: to_host(value) for name, value in super().__getstate__().items()}
        return {**state, "comm": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self.device = device_after_loading(self.device)
