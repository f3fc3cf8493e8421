"""Preprocessing steps, without scikit-learn.

Each `fit_` function returns a `Step`. All take `device`, `n_threads`, `memory_limit` and `columns`
as `KMeans` does. NaN marks a missing value: steps that work column by column leave it out of the
fit and pass it through, and unit length and PCA refuse it.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls.call import open_call
from ._calls.parameters import Checker
from ._calls.points import Points
from ._input.frames import given_names
from ._input.libraries import Array, to_host
from ._input.sources import Columns, columns_used, rereadable

__all__ = [
    "Placement",
    "Reading",
    "Step",
    "fit_clip",
    "fit_impute",
    "fit_minmax",
    "fit_pca",
    "fit_power",
    "fit_robust",
    "fit_standard",
    "fit_unit_length",
]

_CHECK = Checker("a preprocessing step")
_ON_THE_HOST = ("sphere", "nearest_fill")


class Placement(TypedDict, total=False):
    """Where a call runs."""

    device: str
    n_threads: int | None
    memory_limit: int | None


class Reading(Placement, total=False):
    """Also which columns of a frame or of Parquet it reads."""

    columns: Columns


def _read(X: Array, where: Reading) -> Points:
    limit = _CHECK.memory_limit(where.get("memory_limit"))
    points = Points(rereadable(X, where.get("columns")), limit)
    points.hold_whole()
    return points


def _open(
    points: Points,
    *,
    device: str = "auto",
    n_threads: int | None = None,
    memory_limit: int | None = None,
    columns: Columns = None,
) -> _core.Call:
    """Takes the keys of `Reading`, of which `points` already has the last two."""
    return open_call(_CHECK, points, device, n_threads)


def _produce(
    X: Array, compute: Callable[[_core.Call], object], where: Reading, steps: Sequence["Step"]
) -> Array:
    """`compute` applies `steps`. Rows on a card pass through the host if one of them needs that."""
    points = _read(X, where)
    if points.library.card is not None and any(step.kind in _ON_THE_HOST for step in steps):
        return points.from_host(_produce(to_host(points.array), compute, where, steps))
    return points.library.adopt(compute(_open(points, **where)))


@dataclasses.dataclass(frozen=True, eq=False)
class Step:
    """A fitted step. Applying it gives the same bits on every device.

    Attributes
    ----------
    kind : {"impute", "clip", "scale", "power", "unit_length", "pca", "sphere", "nearest_fill"}
    cols_in : int
        The columns that it reads.
    parameters : dict of float64 arrays
        All that it takes to apply the step, under the names that a model file uses.
    statistics : dict of arrays
        What else the fit found. A model file does not keep it.
    columns : list of str or None
        The names of those that it was fitted on. A later frame or Parquet table is read by them.
    """

    kind: str
    cols_in: int
    parameters: dict[str, NDArray[np.float64]] = dataclasses.field(default_factory=dict)
    statistics: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    columns: list[str] | None = None

    @property
    def cols_out(self) -> int:
        if self.kind == "pca":
            return len(self.parameters["scale"])
        return self.cols_in + (self.kind == "sphere")

    @property
    def invertible(self) -> bool:
        return self.kind in ("scale", "power", "pca")

    def transform(self, X: Array, **where: Unpack[Reading]) -> Array:
        """In X's array type, on its device. float64 if X is or becomes that, else float32."""
        return self._apply(X, where, inverse=False)

    def inverse_transform(self, X: Array, **where: Unpack[Reading]) -> Array:
        """Undoes `transform`. Raises ValueError unless the step is `invertible`."""
        return self._apply(X, where, inverse=True)

    def _apply(self, X: Array, where: Reading, *, inverse: bool) -> Array:
        if where.get("columns") is None and not (inverse and self.kind == "pca"):
            X = rereadable(X, self.columns, demanded=False)
        return _produce(X, lambda call: _core.apply_step(call, self, inverse), where, [self])


def _adopt(record: "_core.StepRecord") -> Step:
    def arrays(lists: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        return {name: np.asarray(values) for name, values in lists.items()}

    kind, cols, parameters, statistics = record
    step = Step(kind, cols, arrays(parameters), arrays(statistics))
    for name in {"components", "donors"} & set(step.parameters):
        step.parameters[name] = step.parameters[name].reshape(-1, cols)
    return step


def _fit(
    fit: Callable[..., "_core.StepRecord"], points: Points, where: Reading, *arguments: object
) -> Step:
    step = _adopt(fit(_open(points, **where), *arguments))
    return dataclasses.replace(
        step, columns=columns_used(points.input) or given_names(points.named)
    )


def fit_impute(X: Array, **where: Unpack[Reading]) -> Step:
    """Fills missing values with their column's mean."""
    return _fit(_core.fit_impute, _read(X, where), where)


def fit_clip(X: Array, low: float = 0.01, high: float = 0.99, **where: Unpack[Reading]) -> Step:
    """Caps each column at its quantiles `low` and `high`."""
    return _fit(_core.fit_clip, _read(X, where), where, low, high)


def fit_standard(
    X: Array, *, center: bool = True, scale: bool = True, **where: Unpack[Reading]
) -> Step:
    """Gives each column mean 0 and variance 1. Statistics: `mean`, `variance` and `count`."""
    return _fit(_core.fit_standard, _read(X, where), where, center, scale)


def fit_minmax(X: Array, low: float = 0.0, high: float = 1.0, **where: Unpack[Reading]) -> Step:
    """Brings each column into the range from `low` to `high`. Statistics: `min` and `max`."""
    return _fit(_core.fit_minmax, _read(X, where), where, low, high)


def fit_robust(
    X: Array,
    low: float = 0.25,
    high: float = 0.75,
    *,
    center: bool = True,
    scale: bool = True,
    **where: Unpack[Reading],
) -> Step:
    """Subtracts each column's median, and divides by the distance between two quantiles."""
    return _fit(_core.fit_robust, _read(X, where), where, center, scale, low, high)


def fit_power(X: Array, *, standardize: bool = True, **where: Unpack[Reading]) -> Step:
    """The Yeo-Johnson transform that makes each column most nearly normal."""
    return _fit(_core.fit_power, _read(X, where), where, standardize)


def fit_unit_length(X: Array, **where: Unpack[Reading]) -> Step:
    """Scales each row to length 1, and leaves a row of zeros as it is."""
    return _fit(_core.fit_unit_length, _read(X, where), where)


def fit_pca(
    X: Array,
    n_components: int | float | None = None,
    whiten: bool = False,
    **where: Unpack[Reading],
) -> Step:
    """Projects onto the principal axes.

    `n_components` is a count, or between 0 and 1 the share of the variance to exceed. None keeps
    all. Statistics: `explained_variance`, `explained_variance_ratio` and `total_variance`.
    """
    points = _read(X, where)
    count, share = 0, 1.0
    if isinstance(n_components, float | np.floating) and 0 < n_components < 1:
        share = float(n_components)
    elif n_components is not None:
        count = Checker("PCA").count("n_components", n_components, ", a float in (0, 1) or None")
        if count > (most := min(points.rows, points.cols)):
            raise ValueError(
                f"n_components={count} must be between 1 and min(n_samples, n_features)={most}."
            )
    step = _fit(_core.fit_pca, points, where, count, share, whiten)
    found = step.statistics
    found["explained_variance_ratio"] = found["explained_variance"] / (found["total_variance"] or 1)
    return step
