"""Input that may be larger than memory: files, iterables of chunks, and arrays read by slices."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .changed_files import refuse_cut_map
from .conversion import has_readable_type, is_masked, readable, refuse_sparse
from .frames import column_names, given_names, holds_only_numbers, is_frame, is_lazy, names_parquet
from .libraries import NUMPY, Array, Library, library_of, to_host
from .npy import NpyFile
from .spool import PIECE_BYTES, Block, bytes_of, spool

_ARRAY_PROTOCOLS = ("shape", "__array__", "__array_interface__", "__dlpack__")
# The widest type that the extension reads.
_CELL_BYTES = 8

Columns: TypeAlias = Sequence[str] | None
"""The names of the columns to use, or None for all."""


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
        """All rows as one array, for a caller that cannot read them on demand."""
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
    """The number of cells, or None for an array that has no rows to slice."""
    shape = getattr(array, "shape", None)
    if not (isinstance(shape, tuple) and shape and hasattr(array, "__getitem__")):
        return None
    known = all(isinstance(extent, int | np.integer) for extent in shape)
    return math.prod(map(int, shape)) if known else None


def readable_or_sliced(array: Array, library: Library, name: str) -> Array | Slices:
    """`array` itself if it can be read in place, a converted copy if it is small, else Slices."""
    refuse_cut_map(array)
    cells = _cells_to_slice(array)
    convertible = library is not NUMPY or hasattr(array, "__array__")
    if (
        cells is None
        or library.card is not None
        or (convertible and cells * _CELL_BYTES <= PIECE_BYTES)
    ):
        return readable(array, library, name)
    refuse_sparse(array, name)
    if is_masked(array):
        # The first row may have no masked cell, and so not show the type that the rest need.
        return Slices(array, name, array.dtype if array.dtype.kind == "f" else np.float64)
    if library is NUMPY and (isinstance(array, np.ndarray) or column_names(array)):
        # A frame refuses copy=False unless its columns already form one matrix.
        with contextlib.suppress(ValueError, RuntimeError):
            array = np.asarray(array, copy=False)
    in_place = (library is not NUMPY or isinstance(array, np.ndarray)) and has_readable_type(array)
    return array if in_place else Slices(array, name)


class Chunks:
    """Consecutive chunks of rows. They are gone through once, when the rows are first needed.

    Attributes
    ----------
    columns : the names of those that are used. Unless given, they are the first named chunk's.
    header : the features' names, as a frame without rows.
    """

    def __init__(
        self,
        chunks: Iterable[Array],
        columns: Columns = None,
        *,
        demanded: bool = False,
        name: str = "chunk {} of X",
    ) -> None:
        """Unless the `columns` are `demanded`, a chunk without names is taken as it is."""
        self._chunks, self._name = chunks, name
        self._rows: NDArray[Any] | None = None
        self._chosen, self._demanded = columns is not None, demanded
        self.columns = columns
        self.header: Array = None

    def rows(self, memory_limit: int) -> NDArray[Any]:
        if self._rows is None:
            if self._demanded:
                self.columns = _checked_columns(self.columns)
            self._rows = spool(self._blocks(), memory_limit)
        return self._rows

    def _blocks(self) -> Iterator[Block]:
        first: Slices | None = None
        for index, chunk in enumerate(self._chunks):
            name = self._name.format(index)
            for part, header in self._parts(chunk, name):
                slices = _chunk_slices(part, name)
                if not slices.shape[0]:
                    continue
                if first is None:
                    first, self.header = slices, header
                _check_like(first, slices, name)
                yield from (block.astype(first.dtype, copy=False) for block in slices.blocks())

    def _parts(self, chunk: Array, name: str) -> Iterable[tuple[Array, Array]]:
        """A chunk's features in pieces, each with a frame that has their names, or None."""
        if is_path(chunk) and names_parquet(Path(chunk)):
            return self._parquet_parts(Path(chunk))
        if is_lazy(chunk):
            chunk = chunk.collect()
        if is_frame(chunk):
            return self._frame_parts(chunk, name)
        if self._demanded:
            raise ValueError(f"columns= needs a frame or Parquet, but {name} has no column names.")
        return [(_npy_file(chunk) if is_path(chunk) else chunk, None)]

    def _use(self, offered: list[str], name: str) -> list[str]:
        """The names to take from a chunk that offers these."""
        if self.columns is None:
            self.columns = offered
        if not self._chosen and sorted(offered) != sorted(self.columns):
            raise ValueError(f"{name} has the columns {offered}, the first had {self.columns}.")
        return list(self.columns)

    def _parquet_parts(self, path: Path) -> Iterator[tuple[Array, Array]]:
        from .columnar import check_types, feature_columns, features_of, positions_of
        from .parquet import ParquetTable

        source = str(path)
        table = ParquetTable(path, source)
        names = self._use(feature_columns(table.schema), source)
        positions = positions_of(table.schema.names, names, source)
        check_types([table.schema.field(position) for position in positions], source)
        return (features_of(batch, source) for batch in table.batches(positions))

    def _frame_parts(self, frame: Array, name: str) -> Iterable[tuple[Array, Array]]:
        names = column_names(frame) or []
        if not frame.shape[0] or (holds_only_numbers(frame) and self._use(names, name) == names):
            return [(frame, frame[:0])]
        from .columnar import (
            arrow_table,
            check_types,
            feature_columns,
            features_of,
            positions_of,
            with_text_as_numbers,
        )

        if self._chosen:
            positions_of(names, self.columns or (), name)
        table = arrow_table(frame, set(self.columns or ()) if self._chosen else None)
        used = self._use(feature_columns(table.schema), name)
        table = with_text_as_numbers(table.select(positions_of(table.column_names, used, name)))
        check_types(list(table.schema), name)
        rows = max(PIECE_BYTES * len(table) // max(table.nbytes, _CELL_BYTES * len(table)), 1)
        parts = (features_of(batch, name) for batch in table.to_batches(rows))
        return ((values, header if given_names(frame) else None) for values, header in parts)


def _checked_columns(columns: object) -> list[str]:
    given = [columns] if isinstance(columns, str) else columns
    names = list(given) if isinstance(given, Iterable) else []
    all_text = all(isinstance(name, str) for name in names)
    if not (names and all_text and len(set(names)) == len(names)):
        raise ValueError(f"columns must be one or more different names, not {columns!r}.")
    return list(map(str, names))


def _chunk_slices(chunk: Array, name: str) -> Slices:
    refuse_sparse(chunk, name)
    refuse_cut_map(chunk)
    if not hasattr(chunk, "shape"):
        chunk = readable(chunk, NUMPY, name)
    if len(chunk.shape) != 2 or (chunk.shape[0] and not chunk.shape[1]):
        raise ValueError(
            f"Expected a 2D array of rows, but {name} has shape {tuple(chunk.shape)}. An iterable "
            "must give chunks of rows, each with at least one feature."
        )
    return Slices(readable(chunk, NUMPY, name) if is_masked(chunk) else chunk, name)


def _check_like(first: Slices, later: Slices, name: str) -> None:
    if later.shape[1] != first.shape[1]:
        raise ValueError(f"{name} has {later.shape[1]} features, the first had {first.shape[1]}.")
    if not np.can_cast(later.dtype, first.dtype):
        raise ValueError(
            f"{name} is read as {later.dtype}, which the first one's {first.dtype} cannot hold. "
            "Give all chunks one type, and no missing values."
        )


def is_path(X: object) -> bool:
    return isinstance(X, str | os.PathLike)


def _npy_file(file: str | os.PathLike[str]) -> NpyFile:
    path = Path(file)
    if path.suffix.lower() != ".npy":
        raise ValueError(f"Expected an array or the path of a .npy or .parquet file, got {file!r}.")
    return NpyFile(path)


def holds_chunks(X: object) -> bool:
    if isinstance(X, list | tuple):
        return any(len(getattr(x, "shape", ())) == 2 or is_path(x) or is_lazy(x) for x in X[:1])
    if any(hasattr(X, protocol) for protocol in _ARRAY_PROTOCOLS):
        return False
    return isinstance(X, Iterable) and not isinstance(X, Sequence | Mapping | Set)


def rereadable(X: Array, columns: Columns = None, *, demanded: bool = True) -> Array:
    """X, or those `columns` of it, in a form that several calls can read.

    This reads nothing, so it cannot fail. Unless the columns are `demanded`, X may have no names.
    """
    demanded &= columns is not None
    if not isinstance(X, NpyFile) and holds_chunks(X):
        return Chunks(X, columns, demanded=demanded)
    if is_frame(X):
        reordered = (
            columns is not None and given_names(X) and (demanded or given_names(X) != list(columns))
        )
        if not (demanded or reordered) and holds_only_numbers(X):
            return X
        return Chunks([X], columns if demanded or reordered else None, demanded=demanded, name="X")
    if demanded or is_lazy(X) or (is_path(X) and Path(X).suffix.lower() != ".npy"):
        return Chunks([X], columns, demanded=demanded, name="X")
    return NpyFile(Path(X)) if is_path(X) else X


def columns_used(X: Array) -> list[str] | None:
    """The names of the columns that were taken from `rereadable(X)`, once it has been read."""
    return list(X.columns) if isinstance(X, Chunks) and X.columns else None
