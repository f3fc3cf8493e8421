"""The preprocessing steps as scikit-learn transformers."""

import math
import numbers
import statistics
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import steps
from ._calls.call import device_after_loading
from ._calls.parameters import Checker
from ._calls.points import Points
from ._estimator import as_fitted, check_columns, note_names
from ._input.libraries import Array
from ._input.sources import Columns, columns_used, rereadable
from .steps import Placement, Step

_NORMS = {"l2": None}


class _Transformer(TransformerMixin, BaseEstimator):
    """A subclass fits `step_`, and gives its parameters scikit-learn's names."""

    _allows_nan: ClassVar[bool] = True

    device: str
    n_threads: int | None
    step_: Step

    def fit(self, X: Array, y: object = None, *, columns: Columns = None) -> Self:
        """Fits `step_` to the rows of X, or to those `columns` of them. `y` is ignored."""
        self._fit_to(Points(rereadable(X, columns)))
        return self

    def transform(self, X: Array, *, columns: Columns = None) -> Array:
        """In X's array type, on its device. float64 if X is or becomes that, else float32."""
        check_is_fitted(self)
        return self._apply(self._read(X, columns).array)

    def fit_transform(self, X: Array, y: object = None, *, columns: Columns = None) -> Array:
        """Fits, and returns `transform(X)`."""
        points = Points(rereadable(X, columns))
        self._fit_to(points)
        return self._apply(points.array)

    def _fit(self, points: Points, check: Checker) -> Step:
        raise NotImplementedError

    def _fit_to(self, points: Points) -> None:
        check = Checker(type(self).__name__)
        check.flag("copy", getattr(self, "copy", True))
        note_names(BaseEstimator(), points.named, reset=True)  # bad names would waste the fit
        step = self._fit(points, check)
        note_names(self, points.named, reset=True)
        self.step_ = step
        self.n_features_in_ = points.cols
        self._columns = columns_used(points.input)

    def _apply(self, X: Array) -> Array:
        return self.step_.transform(X, **self._where())

    def _read(self, X: Array, columns: Columns) -> Points:
        points = Points(as_fitted(self, X, columns))
        check_columns(self, points, getattr(self, "n_features_in_", points.cols))
        return points

    def _where(self) -> Placement:
        return {"device": self.device, "n_threads": self.n_threads}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "step_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_nan
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self.device = device_after_loading(self.device)


class _Invertible(_Transformer):
    def inverse_transform(self, X: Array) -> Array:
        """Undoes `transform`."""
        check_is_fitted(self)
        return self.step_.inverse_transform(X, **self._where())


def _pair(check: Checker, name: str, value: Any, least: float, most: float) -> tuple[float, float]:
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    numeric = is_pair and all(isinstance(end, numbers.Real) for end in value)
    if not (numeric and least <= value[0] <= value[1] <= most):
        check.refuse(name, value, f"two rising numbers in the range [{least}, {most}]")
    return float(value[0]), float(value[1])


class SimpleImputer(OneToOneFeatureMixin, _Transformer):
    """Fills NaN with its column's mean, which it keeps in `statistics_`.

    A column that has only NaN is an error. "mean" is the only `strategy`.
    """

    def __init__(
        self,
        *,
        strategy: str = "mean",
        copy: bool = True,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.strategy = strategy
        self.copy = copy
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        check.choice("strategy", self.strategy, {"mean": None})
        step = steps.fit_impute(points.array, **self._where())
        self.statistics_ = step.parameters["fill"]
        return step


class QuantileClipper(OneToOneFeatureMixin, _Transformer):
    """Caps each column at the two percentiles of `quantile_range`: `low_` and `high_`."""

    def __init__(
        self,
        quantile_range: tuple[float, float] = (1.0, 99.0),
        *,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.quantile_range = quantile_range
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        low, high = _pair(check, "quantile_range", self.quantile_range, 0, 100)
        step = steps.fit_clip(points.array, low / 100, high / 100, **self._where())
        self.low_, self.high_ = step.parameters["low"], step.parameters["high"]
        return step


class StandardScaler(OneToOneFeatureMixin, _Invertible):
    """Gives each column mean 0 and variance 1, as scikit-learn's class of this name does.

    Fitting sets `mean_`, `var_`, `scale_` and `n_samples_seen_`.
    """

    def __init__(
        self,
        *,
        copy: bool = True,
        with_mean: bool = True,
        with_std: bool = True,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        center = check.flag("with_mean", self.with_mean)
        scale = check.flag("with_std", self.with_std)
        step = steps.fit_standard(points.array, center=center, scale=scale, **self._where())
        self.mean_ = step.statistics["mean"] if center or scale else None
        self.var_ = step.statistics["variance"] if scale else None
        self.scale_ = step.parameters["scale"] if scale else None
        counts = step.statistics["count"]
        self.n_samples_seen_ = int(counts[0]) if counts.min() == counts.max() else counts
        return step


class MinMaxScaler(OneToOneFeatureMixin, _Invertible):
    """Brings each column into `feature_range`, as scikit-learn's class of this name does.

    Fitting sets `data_min_`, `data_max_`, `data_range_`, `scale_`, `min_` and `n_samples_seen_`.
    `clip` holds new values within the range; it is not a part of `step_`.
    """

    def __init__(
        self,
        feature_range: tuple[float, float] = (0, 1),
        *,
        copy: bool = True,
        clip: bool = False,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        check.flag("clip", self.clip)
        low, high = _pair(check, "feature_range", self.feature_range, -math.inf, math.inf)
        step = steps.fit_minmax(points.array, low, high, **self._where())
        self.data_min_, self.data_max_ = step.statistics["min"], step.statistics["max"]
        self.data_range_ = self.data_max_ - self.data_min_
        self.scale_ = 1 / step.parameters["scale"]
        self.min_ = low - self.data_min_ * self.scale_
        self.n_samples_seen_ = points.rows
        return step

    def _apply(self, X: Array) -> Array:
        scaled = super()._apply(X)
        if not self.clip:
            return scaled
        cols = self.step_.cols_in
        low, high = (np.full(cols, end, np.float64) for end in self.feature_range)
        return Step("clip", cols, {"low": low, "high": high}).transform(scaled, **self._where())


class RobustScaler(OneToOneFeatureMixin, _Invertible):
    """Scales by the median and two percentiles, as scikit-learn's class of this name does.

    Fitting sets `center_` and `scale_`.
    """

    def __init__(
        self,
        *,
        with_centering: bool = True,
        with_scaling: bool = True,
        quantile_range: tuple[float, float] = (25.0, 75.0),
        copy: bool = True,
        unit_variance: bool = False,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.with_centering = with_centering
        self.with_scaling = with_scaling
        self.quantile_range = quantile_range
        self.copy = copy
        self.unit_variance = unit_variance
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        center = check.flag("with_centering", self.with_centering)
        scale = check.flag("with_scaling", self.with_scaling)
        low, high = (
            end / 100 for end in _pair(check, "quantile_range", self.quantile_range, 0, 100)
        )
        step = steps.fit_robust(
            points.array, low, high, center=center, scale=scale, **self._where()
        )
        if check.flag("unit_variance", self.unit_variance) and scale:
            if not 0 < low < high < 1:
                expected = "two different numbers in the range (0, 100) for unit_variance"
                check.refuse("quantile_range", self.quantile_range, expected)
            normal = statistics.NormalDist()
            step.parameters["scale"] /= normal.inv_cdf(high) - normal.inv_cdf(low)
        self.center_ = step.parameters["center"] if center else None
        self.scale_ = step.parameters["scale"] if scale else None
        return step


class PowerTransformer(OneToOneFeatureMixin, _Invertible):
    """Makes each column more nearly normal, as scikit-learn's class of this name does.

    Fitting sets `lambdas_`. "yeo-johnson" is the only `method`.
    """

    def __init__(
        self,
        method: str = "yeo-johnson",
        *,
        standardize: bool = True,
        copy: bool = True,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.method = method
        self.standardize = standardize
        self.copy = copy
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        check.choice("method", self.method, {"yeo-johnson": None})
        standardize = check.flag("standardize", self.standardize)
        step = steps.fit_power(points.array, standardize=standardize, **self._where())
        self.lambdas_ = step.parameters["lambda"]
        return step


class Normalizer(OneToOneFeatureMixin, _Transformer):
    """Scales each row to length 1, as scikit-learn's class of this name does.

    It needs no fit. "l2" is the only `norm`.
    """

    _allows_nan = False

    def __init__(
        self,
        norm: str = "l2",
        *,
        copy: bool = True,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.norm = norm
        self.copy = copy
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        check.choice("norm", self.norm, _NORMS)
        return steps.fit_unit_length(points.array, **self._where())

    def transform(self, X: Array, *, columns: Columns = None) -> Array:
        """In X's array type, on its device. float64 if X is or becomes that, else float32."""
        points = self._read(X, columns)
        Checker("Normalizer").choice("norm", self.norm, _NORMS)
        return Step("unit_length", points.cols).transform(points.array, **self._where())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class PCA(ClassNamePrefixFeaturesOutMixin, _Invertible):
    """Projects onto the principal axes, as scikit-learn's class of this name does.

    `n_components` is a count, or between 0 and 1 the share of the variance to exceed. Fitting sets
    `components_`, `mean_`, `explained_variance_`, `explained_variance_ratio_`, `singular_values_`,
    `noise_variance_`, `n_components_` and `n_samples_`. The axes always come from the covariance
    and need no random numbers, so `svd_solver` and `random_state` have no effect.
    """

    _allows_nan = False

    components_: NDArray[np.float64]

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        random_state: object = None,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.device = device
        self.n_threads = n_threads

    def _fit(self, points: Points, check: Checker) -> Step:
        solvers = dict.fromkeys(("auto", "full", "covariance_eigh", "arpack", "randomized"))
        check.choice("svd_solver", self.svd_solver, solvers)
        whiten = check.flag("whiten", self.whiten)
        step = steps.fit_pca(points.array, self.n_components, whiten, **self._where())
        self.components_, self.mean_ = step.parameters["components"], step.parameters["mean"]
        self.n_components_, self.n_samples_ = step.cols_out, points.rows
        self.explained_variance_ = step.statistics["explained_variance"]
        self.explained_variance_ratio_ = step.statistics["explained_variance_ratio"]
        self.singular_values_ = np.sqrt(self.explained_variance_ * (points.rows - 1))
        left_out = min(points.rows, points.cols) - step.cols_out
        unexplained = max(step.statistics["total_variance"] - self.explained_variance_.sum(), 0.0)
        self.noise_variance_ = unexplained / left_out if left_out else 0.0
        return step

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
