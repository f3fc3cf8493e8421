"""Reads the caller's arrays, in place where the layout allows.

Only shapes and types are checked here. The library checks the values in its first pass over them.
"""

import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._input.conversion import dtype_name, is_masked
from .._input.frames import column_names, given_names, is_frame
from .._input.libraries import NUMPY, Array, Library, Stream, library_of, to_host
from .._input.sources import Chunks, Slices, columns_used, readable_or_sliced, rereadable
from .labels import numbered
from .ranks import ALONE, Ranks


def _view(array: Array, library: Library, stream: Stream) -> _core.View:
    if isinstance(array, Slices):
        return array.view()
    if library is not NUMPY:
        return _core.View(library.export(array, stream))
    if array.itemsize == 2 and array.dtype.name == "bfloat16":
        return _core.View(array.view(np.uint16), bfloat16=True)
    return _core.View(array)


def _check_matrix(shape: tuple[int, ...], name: str) -> None:
    if len(shape) > 2:
        raise ValueError(
            f"Found array with dim {len(shape)}, while dim <= 2 is required of {name}."
        )
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {'1D' if shape else 'scalar'} array instead for {name}. "
            "Reshape your data with array.reshape(-1, 1) if it has a single feature, or with "
            "array.reshape(1, -1) if it holds a single sample."
        )
    for extent, unit in zip(shape, ("sample", "feature"), strict=True):
        if extent == 0:
            raise ValueError(
                f"Found array with 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )


class _Shard(NamedTuple):
    """What the ranks tell each other of their rows."""

    rows: int
    cols: int
    dtype: str
    names: list[str] | None


def _common_form(shards: list[_Shard]) -> tuple[int, str]:
    """The columns and the type of all rows. Ranks without rows are ignored."""
    filled = {rank: shard for rank, shard in enumerate(shards) if shard.rows}
    if not filled:
        raise ValueError("Found 0 sample(s) on all ranks while a minimum of 1 is required.")
    first, expected = next(iter(filled.items()))
    for rank, shard in filled.items():
        if shard.cols != expected.cols:
            raise ValueError(
                f"X has {shard.cols} features on rank {rank}, but {expected.cols} on rank {first}."
            )
        if shard.names and expected.names and shard.names != expected.names:
            raise ValueError(
                f"X has the columns {shard.names} on rank {rank}, but {expected.names} on rank "
                f"{first}."
            )
    dtypes = {shard.dtype for shard in filled.values()}
    if len(dtypes) == 1:
        return expected.cols, expected.dtype
    return expected.cols, "float64" if "float64" in dtypes else "float32"


class Points:
    """The matrix that a call works on. Its library and stream serve the call's other arrays too.

    Attributes
    ----------
    input : X in a form that a later call can read again.
    named : what holds the names of X's columns, if it has any.
    array : an array that is read in place, or Slices.
    memory_limit : that of reading X and of the call, or 0.
    rows, first_row, total_rows : this rank's rows, those of the ranks before it, and those of all.
    """

    def __init__(
        self, X: Array, memory_limit: int = 0, ranks: Ranks = ALONE, *, may_be_empty: bool = False
    ) -> None:
        self.ranks = ranks
        self.memory_limit = memory_limit
        self.input = self.named = X = X if type(X) is np.ndarray else rereadable(X)
        if isinstance(X, Chunks):
            X, self.named = X.rows(memory_limit), X.header
        self.library = X.library if isinstance(X, Slices) else library_of(X)
        self.array: Array = X if isinstance(X, Slices) else readable_or_sliced(X, self.library, "X")
        shape = tuple(self.array.shape)
        if (may_be_empty or ranks.link) and len(shape) in (1, 2) and shape[0] == 0:
            shape = (0, 0)
        else:
            _check_matrix(shape, "X")
        self.rows: int = shape[0]
        self.cols: int = shape[1]
        self.first_row, self.total_rows = 0, self.rows
        self.stream = self.library.stream()
        if ranks.link:
            self._join_ranks()
        elif self.rows:
            self.view = _view(self.array, self.library, self.stream)

    def _join_ranks(self) -> None:
        own = _Shard(self.rows, self.cols, dtype_name(self.array), column_names(self.named))
        shards = self.ranks.gather("the shape of X", own)
        self.first_row = sum(shard.rows for shard in shards[: self.ranks.rank])
        self.total_rows = sum(shard.rows for shard in shards)
        self.cols, dtype = _common_form(shards)
        if self.library.card is not None:
            if dtype != own.dtype:
                self.array = self.library.astype(self.array, getattr(self.library.namespace, dtype))
            if not self.rows:
                self.array = self.array.reshape(0, self.cols)
        elif not self.rows:
            element = _core.ElementType[dtype]
            self.view = _core.View.source(None, element, 0, self.cols, 0)
            return
        elif dtype != own.dtype:
            original = self.array.original if isinstance(self.array, Slices) else self.array
            self.array = Slices(original, "X", dtype)
        self.view = _view(self.array, self.library, self.stream)

    def whole(self) -> Array:
        """The rows as one array of X's library, for what cannot read them on demand."""
        if not isinstance(self.array, Slices):
            return self.array
        return self.from_host(self.array.whole(self.memory_limit))

    def hold_whole(self) -> None:
        """Makes `view` one of memory or of a mapped file."""
        if isinstance(self.array, Slices):
            self.view = _view(self.array.whole(self.memory_limit), NUMPY, self.stream)

    def from_host(self, values: NDArray[Any]) -> Array:
        """`values` in X's library, on its device."""
        return self.library.from_host(values, self.named)

    def check_enough_rows(self, n_clusters: int) -> None:
        if self.total_rows < n_clusters:
            raise ValueError(f"n_samples={self.total_rows} should be >= n_clusters={n_clusters}.")

    def weights(self, sample_weight: Array) -> _core.View | None:
        if sample_weight is None:
            return None
        if isinstance(sample_weight, numbers.Real):
            sample_weight = np.broadcast_to(float(sample_weight), self.rows)
        shape, view = self._read_beside(sample_weight, "sample_weight")
        if len(shape) != 1:
            raise ValueError(f"Sample weights must be 1D array or scalar, got {len(shape)}D array.")
        if shape != (self.rows,):
            raise ValueError(f"sample_weight.shape == {shape}, expected {(self.rows,)}!")
        return view

    def centers(self, centers: Array) -> _core.View:
        return self._read_centers(centers, "cluster_centers_")[1]

    def initial_centers(self, init: Array, n_clusters: int) -> _core.View:
        shape, view = self._read_centers(init, "init")
        mismatch = f"The shape of the initial centers {shape} does not match the number of"
        if shape[0] != n_clusters:
            raise ValueError(f"{mismatch} clusters {n_clusters}.")
        if shape[1] != self.cols:
            raise ValueError(f"{mismatch} features of the data {self.cols}.")
        return view

    def labels(self, labels: Array) -> _core.View:
        """Labels of any type as int32. Those of a fit on the same card stay where they are."""
        library = library_of(labels)
        beside = library.card is not None and library.card == self.library.card
        ready = beside and dtype_name(labels) == "int32" and tuple(labels.shape) == (self.rows,)
        if all(self.ranks.gather("the labels' place", ready)):
            return _view(labels, library, self.stream)
        if is_masked(labels):
            raise ValueError("Input labels has missing values: some are masked.")
        values = np.asarray(to_host(labels))
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise ValueError(f"labels should be a 1d array, got an array of shape {values.shape}.")
        if len(values) != self.rows:
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: "
                f"{[self.rows, len(values)]}"
            )
        return _core.View(numbered(values.reshape(-1), self.total_rows, self.ranks))

    def _read_centers(self, centers: Array, name: str) -> tuple[tuple[int, ...], _core.View]:
        """Where both X and the centers name their columns, the names pair them."""
        if is_frame(centers):
            wanted = columns_used(self.input) or given_names(self.named)
            if given_names(centers) in (None, given_names(self.named)):
                wanted = None
            centers = Chunks([centers], wanted, name=name).rows(self.memory_limit)
        shape, view = self._read_beside(centers, name)
        _check_matrix(shape, name)
        return shape, view

    def _read_beside(self, array: Array, name: str) -> tuple[tuple[int, ...], _core.View]:
        """An array's shape and view. It is copied to the host if its card lacks the points."""
        library = library_of(array)
        if library.card not in (None, self.library.card):
            array, library = library.to_host(array), NUMPY
        array = readable_or_sliced(array, library, name)
        if isinstance(array, Slices):
            array, library = array.whole(self.memory_limit), NUMPY
        return tuple(array.shape), _view(array, library, self.stream)
