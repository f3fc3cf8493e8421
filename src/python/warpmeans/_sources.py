"""Input that may be larger than memory: files, iterables of chunks, and arrays read by slices."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._conversion import has_readable_type, readable, refuse_sparse
from ._libraries import NUMPY, Array, Library, library_of, to_host
from ._npy import NpyFile
from ._spool import PIECE_BYTES, Block, bytes_of, spool

_PARQUET = (".parquet", ".pq")
_ARRAY_PROTOCOLS = ("shape", "__array__", "__array_interface__", "__dlpack__")
# The widest type that the extension reads.
_CELL_BYTES = 8


def column_names(array: Array) -> list[str] | None:
    names = getattr(array, "column_names", None) or getattr(array, "columns", None)
    return None if names is None else list(map(str, names))


class Slices:
    """An array whose rows are sliced out and converted a piece at a time."""

    def __init__(self, array: Array, name: str, dtype: DTypeLike | None = None) -> None:
        self.library = library_of(array)
        self.shape: tuple[int, ...] = tuple(map(int, array.shape))
        self.original = array
        self._rows: Array = getattr(array, "iloc", array)
        self._name = name
        self._piece = max(PIECE_BYTES // max(_CELL_BYTES * math.prod(self.shape[1:]), 1), 1)
        self.dtype: np.dtype[Any] = np.dtype(dtype or self._slice(0, min(self.shape[0], 1)).dtype)
        self._whole: NDArray[Any] | None = None

    def _slice(self, first: int, count: int) -> NDArray[Any]:
        rows = self._rows[first : first + count]
        values: NDArray[Any] = to_host(readable(rows, self.library, self._name))
        if values.shape != (count, *self.shape[1:]):
            raise ValueError(
                f"{self._name} has shape {self.shape}, but {self._name}[{first}:{first + count}] "
                f"has shape {values.shape}."
            )
        return values

    def read(self, first: int, count: int) -> Block:
        """`count` rows from `first` on, or fewer if that is more than a piece."""
        values = self._slice(first, min(count, self._piece))
        # Arrow and Polars give a column of integers as floats only where it has a missing value.
        if not np.can_cast(values.dtype, self.dtype):
            raise ValueError(
                f"Rows {first} to {first + len(values) - 1} of {self._name} are read as "
                f"{values.dtype}, which the first row's {self.dtype} cannot hold. Give all rows "
                "one type, and no missing values."
            )
        return np.ascontiguousarray(values, self.dtype)

    def blocks(self) -> Iterator[Block]:
        rows = self.shape[0]
        return (self.read(first, rows - first) for first in range(0, rows, self._piece))

    def whole(self, memory_limit: int) -> NDArray[Any]:
        """For what cannot read on demand."""
        if self._whole is None:
            self._whole = spool(self.blocks(), memory_limit).reshape(self.shape)
        return self._whole

    def view(self) -> _core.View:
        rows, cols = self.shape
        return _core.View.source(
            lambda first, count: bytes_of(self.read(first, count)),
            _core.ElementType[self.dtype.name],
            rows,
            cols,
            cols * self.dtype.itemsize,
            self.original.stored_as(self.dtype) if isinstance(self.original, NpyFile) else None,
        )


def _cells_to_slice(array: Array) -> int | None:
    """None for an array that has no rows to slice."""
    shape = getattr(array, "shape", None)
    if not (isinstance(shape, tuple) and shape and hasattr(array, "__getitem__")):
        return None
    known = all(isinstance(extent, int | np.integer) for extent in shape)
    return math.prod(map(int, shape)) if known else None


def readable_or_sliced(array: Array, library: Library, name: str) -> Array | Slices:
    """`array` itself if it can be read in place, a converted copy if it is small, else Slices."""
    cells = _cells_to_slice(array)
    convertible = library is not NUMPY or hasattr(array, "__array__")
    if (
        cells is None
        or library.card is not None
        or (convertible and cells * _CELL_BYTES <= PIECE_BYTES)
    ):
        return readable(array, library, name)
    refuse_sparse(array, name)
    if library is NUMPY and (isinstance(array, np.ndarray) or column_names(array)):
        # A frame refuses unless its columns already form one matrix.
        with contextlib.suppress(ValueError, RuntimeError):
            array = np.asarray(array, copy=False)
    in_place = (library is not NUMPY or isinstance(array, np.ndarray)) and has_readable_type(array)
    return array if in_place else Slices(array, name)


class Chunks:
    """Consecutive chunks of rows. They are gone through once, when the rows are first needed."""

    def __init__(self, chunks: Iterable[Array]) -> None:
        self._chunks = chunks
        self._rows: NDArray[Any] | None = None
        # The first chunk's column names, as a frame without rows.
        self.header: Array = None

    def rows(self, memory_limit: int) -> NDArray[Any]:
        if self._rows is None:
            self._rows = spool(self._blocks(), memory_limit)
        return self._rows

    def _blocks(self) -> Iterator[Block]:
        first: Slices | None = None
        for index, chunk in enumerate(self._chunks):
            name = f"chunk {index} of X"
            for part in _file_chunks(chunk) if _is_path(chunk) else [chunk]:
                slices = _chunk_slices(part, name)
                if not slices.shape[0]:
                    continue
                if first is None:
                    first = slices
                    self.header = part[:0] if column_names(part) else None
                _check_like(first, slices, name)
                yield from (block.astype(first.dtype, copy=False) for block in slices.blocks())


def _chunk_slices(chunk: Array, name: str) -> Slices:
    refuse_sparse(chunk, name)
    if not hasattr(chunk, "shape"):
        chunk = readable(chunk, NUMPY, name)
    if len(chunk.shape) != 2 or (chunk.shape[0] and not chunk.shape[1]):
        raise ValueError(
            f"Expected a 2D array of rows, but {name} has shape {tuple(chunk.shape)}. An iterable "
            "must give chunks of rows, each with at least one feature."
        )
    return Slices(chunk, name)


def _check_like(first: Slices, later: Slices, name: str) -> None:
    if later.shape[1] != first.shape[1]:
        raise ValueError(f"{name} has {later.shape[1]} features, the first had {first.shape[1]}.")
    names, expected = column_names(later.original), column_names(first.original)
    if names and expected and names != expected:
        raise ValueError(f"{name} has the columns {names}, the first had {expected}.")
    if not np.can_cast(later.dtype, first.dtype):
        raise ValueError(
            f"{name} is read as {later.dtype}, which the first one's {first.dtype} cannot hold. "
            "Give all chunks one type, and no missing values."
        )


def _is_path(X: object) -> bool:
    return isinstance(X, str | os.PathLike)


def _file_chunks(file: str | os.PathLike[str]) -> Iterable[Array]:
    path = Path(file)
    if path.suffix.lower() in _PARQUET:
        from ._parquet import parquet_chunks

        return parquet_chunks(path)
    if path.suffix.lower() != ".npy":
        raise ValueError(f"Expected an array or the path of a .npy or .parquet file, got {file!r}.")
    return [NpyFile(path)]


def _holds_chunks(X: object) -> bool:
    if isinstance(X, list | tuple):
        return any(len(getattr(item, "shape", ())) == 2 or _is_path(item) for item in X[:1])
    if any(hasattr(X, protocol) for protocol in _ARRAY_PROTOCOLS):
        return False
    return isinstance(X, Iterable) and not isinstance(X, Sequence | Mapping | Set)


def rereadable(X: Array) -> Array:
    """X in a form that several calls can read. This reads nothing, so it cannot fail."""
    if _is_path(X):
        return NpyFile(Path(X)) if Path(X).suffix.lower() == ".npy" else Chunks([X])
    return Chunks(X) if not isinstance(X, NpyFile) and _holds_chunks(X) else X
