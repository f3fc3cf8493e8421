"""Preprocessing steps and centers together, and their file."""

import dataclasses
import json
import os
from collections.abc import Callable, Sequence
from typing import Any, Self, Unpack

import numpy as np

from . import _core
from ._calls.parameters import CLUSTERING_METRICS, Checker
from ._input.libraries import Array, to_host
from ._model_input import model_rows
from .steps import Placement, Reading, Step, _adopt, _produce


@dataclasses.dataclass(eq=False)
class SavedModel:
    """All that it takes to label new rows. C++ reads and writes the same file.

    A frame, or the path of any table that the command reads, gives the command's labels: its
    columns are found by name and encoded as in training. A matrix must have `columns`, in order.

    Attributes
    ----------
    columns : list of str
        The name of each column that enters the first step.
    steps : list of Step
        They are applied in order.
    centers : float64 array of shape (n_clusters, n_features)
        In the space that the last step leads to.
    metric : {"euclidean", "cosine"}
    table : dict
        How a table becomes the columns. The command's keys are followed, and others carried along.
    """

    columns: Sequence[str]
    steps: Sequence[Step]
    centers: Array
    metric: str = "euclidean"
    table: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.columns = list(self.columns)
        self.steps = list(self.steps)
        self.centers = np.array(to_host(self.centers), dtype=np.float64, order="C")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file in one step. Raises ModelFileError if it cannot be written."""
        self._compiled(json.dumps(self.table, allow_nan=False)).save(os.fsencode(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises ModelFileError if the file is unreadable, damaged or from a newer release."""
        columns, table, steps, metric, centers, k = _core.load_model(os.fsencode(path))
        adopted = [_adopt(step) for step in steps]
        return cls(columns, adopted, np.reshape(centers, (k, -1)), metric.name, json.loads(table))

    def transform(self, X: Array, **where: Unpack[Placement]) -> Array:
        """The rows after every step, each carried out in float64."""
        return self._apply(X, self._compiled().transform, where)

    def predict(self, X: Array, **where: Unpack[Placement]) -> Array:
        """The center nearest to each of those rows, as int32."""
        return self._apply(X, self._compiled().predict, where)

    def _apply(self, X: Array, compute: Callable[[_core.Call], object], where: Placement) -> Array:
        rows = model_rows(X, self.columns, self.table)
        return _produce(rows, compute, Reading(**where, columns=None), self.steps)

    def _compiled(self, table: str = "{}") -> _core.SavedModel:
        metric = Checker("SavedModel").choice("metric", self.metric, CLUSTERING_METRICS)
        shape = np.shape(self.centers)
        cols = self.steps[-1].cols_out if self.steps else len(self.columns)
        if shape[1:] != (cols,):
            raise ValueError(f"centers must have shape (n_clusters, {cols}), not {shape}.")
        return _core.SavedModel(self.columns, table, list(self.steps), metric, self.centers)
