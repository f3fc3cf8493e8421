"""Reads .npy files by ranges of rows, and refuses a file that changes while it is in use.

A file is never mapped: touching a map of a file that was cut is a SIGBUS, and the library relies on
seeing the same values in every pass.
"""

import io
import math
import os
import tokenize
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from .. import _core
from .changed_files import ChangedFileError, stamp
from .spool import PIECE_BYTES, Block, bytes_of, spool

# More than the longest header that NumPy accepts.
_HEAD_BYTES = 1 << 16
# NumPy parses a header as a Python literal, and lets the parser's errors through.
_PARSER_ERRORS = (tokenize.TokenError, SyntaxError, TypeError, LookupError, RecursionError)


class _Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Literal["C", "F"]
    # Where the values begin.
    offset: int


def _read_header(name: str, file: BinaryIO) -> _Header:
    stream = io.BytesIO(file.read(_HEAD_BYTES))
    try:
        version = npy_format.read_magic(stream)
        if version not in ((1, 0), (2, 0), (3, 0)):
            raise ValueError(f"there is no version {version[0]}.{version[1]} of the format")
        # Version 3 differs from 2 only in how it encodes the names of fields.
        first = version == (1, 0)
        read = npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0
        shape, fortran, dtype = read(stream)
        if min(shape, default=0) < 0 or dtype.shape or not dtype.itemsize:
            raise ValueError(f"no array has shape {shape} and type {dtype}")
    except (ValueError, *_PARSER_ERRORS) as error:
        # NumPy gives the cause only as text, which may go on to quote the whole header.
        cause = str(error).partition("\n")[0][:100] if type(error) is ValueError else "bad syntax"
        raise ValueError(
            f"The header of {name} is damaged, or this is not a .npy file: {cause}"
        ) from error
    if dtype.hasobject:
        raise ValueError(f"{name} holds Python objects, but numbers are required.")
    needed = stream.tell() + math.prod(shape) * dtype.itemsize
    size = file.seek(0, os.SEEK_END)
    if size < needed:
        raise ValueError(
            f"{name} is cut short: it has {size:,} bytes, but its header calls for {needed:,}."
        )
    # np.save can append further arrays. Anything else means a wrong shape, type or offset.
    file.seek(needed)
    if file.read(len(npy_format.MAGIC_PREFIX)) not in (b"", npy_format.MAGIC_PREFIX):
        raise ValueError(
            f"The header of {name} is damaged: it calls for {needed:,} bytes, but the file has "
            f"{size:,}."
        )
    return _Header(tuple(map(int, shape)), dtype, "F" if fortran else "C", stream.tell())


def array_in(content: bytes, name: str) -> NDArray[Any]:
    """A view of a .npy file that is already in memory."""
    shape, dtype, order, offset = _read_header(name, io.BytesIO(content))
    return np.ndarray(shape, dtype, content, offset, order=order)


class _Opened(NamedTuple):
    descriptor: int
    stamp: tuple[int, int]
    header: _Header


class NpyFile:
    """An array whose slices of rows are read from a file, which is opened on first use.

    The file stays open, so one that is deleted, or replaced by a rename, keeps its rows.
    """

    def __init__(self, path: Path, name: str | None = None) -> None:
        self._path = path
        self._name = name or str(path)

    @cached_property
    def _opened(self) -> _Opened:
        with self._path.open("rb", buffering=0) as file:
            first_stamp = stamp(file.fileno())
            header = _read_header(self._name, file)
            descriptor = os.dup(file.fileno())
        # A daemon thread may still be reading when Python exits.
        weakref.finalize(self, os.close, descriptor).atexit = False
        return _Opened(descriptor, first_stamp, header)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._opened.header.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._opened.header.dtype

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        shape, dtype, order, offset = self._opened.header
        first, end, _ = rows.indices(shape[0])
        block = np.empty((end - first, *shape[1:]), dtype, order)
        if order == "C":
            whole = self._fill(block, offset + first * math.prod(shape[1:]) * dtype.itemsize)
        else:
            columns = block.T.reshape(math.prod(shape[1:]), len(block))
            whole = all(
                self._fill(column, offset + (index * shape[0] + first) * dtype.itemsize)
                for index, column in enumerate(columns)
            )
        self._check_unchanged(whole)
        return block

    def stored_as(self, dtype: np.dtype[Any]) -> _core.StoredRows | None:
        """Where the rows lie, if they are consecutive and of `dtype`."""
        descriptor, _, header = self._opened
        if (header.dtype, header.order) != (dtype, "C"):
            return None
        return _core.StoredRows(descriptor, header.offset, self._check_unchanged)

    def _check_unchanged(self, read_whole: bool = True) -> None:
        if not read_whole or stamp(self._opened.descriptor) != self._opened.stamp:
            raise ChangedFileError(self._name)

    def _fill(self, block: Block, offset: int) -> bool:
        """False if the file ends first."""
        rest = bytes_of(block).data
        while rest and (count := os.preadv(self._opened.descriptor, [rest], offset)):
            rest, offset = rest[count:], offset + count
        return not rest

    def snapshot(self, memory_limit: int) -> NDArray[Any]:
        """All rows as one array, in a temporary file if memory is short."""
        if not math.prod(self.shape):
            return self[:]
        step = max(PIECE_BYTES // (math.prod(self.shape[1:]) * self.dtype.itemsize), 1)
        blocks: Iterator[Block] = (
            np.ascontiguousarray(self[first : first + step])
            for first in range(0, self.shape[0], step)
        )
        return spool(blocks, memory_limit)
