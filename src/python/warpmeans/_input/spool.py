"""Joins blocks of rows into one array, in a temporary file if memory is short."""

import contextlib
import errno
import itertools
import mmap
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core

Block: TypeAlias = NDArray[Any]
"""Consecutive rows, C-contiguous."""

PIECE_BYTES = 1 << 24
"""How much is converted or decoded at a time."""

# Spooled rows may take this share. The rest is for the call's working memory and results.
_SHARE_OF_MEMORY = 0.25


def bytes_of(block: Block) -> NDArray[np.uint8]:
    return block.reshape(-1).view(np.uint8)


@contextlib.contextmanager
def _mapping(size: int) -> Iterator[None]:
    """A block that maps a file, which takes no memory but does count against RLIMIT_AS."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
        raise MemoryError(
            f"out of memory: {size} bytes of address space are needed to map the rows. Raise "
            "RLIMIT_AS (ulimit -v), or pass rows that are read by slices, such as a .npy path."
        ) from error


def spool(blocks: Iterable[Block], memory_limit: int) -> NDArray[Any]:
    """`blocks` agree in type and columns. A `memory_limit` is all left to the call."""
    blocks = iter(blocks)
    first = next(blocks, None)
    if first is None:
        return np.empty((0, 0))
    budget = PIECE_BYTES if memory_limit else _core.available_memory() * _SHARE_OF_MEMORY
    pieces = (bytes_of(block).data for block in itertools.chain([first], blocks))
    held = bytearray()
    for piece in pieces:
        if len(held) + len(piece) > budget:
            whole: bytearray | mmap.mmap = _mapped(itertools.chain([held, piece], pieces))
            break
        held += piece
    else:
        whole = held
    return np.frombuffer(whole, first.dtype).reshape(-1, *first.shape[1:])


def _mapped(pieces: Iterable[bytearray | memoryview]) -> mmap.mmap:
    """The file has no name, so it goes with the mapping, however the process ends."""
    written = 0

    @contextlib.contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(
                error.errno,
                f"The rows do not fit in memory, and a temporary file in {tempfile.gettempdir()} "
                f"failed after {written:,} bytes: {error.strerror}. Set TMPDIR to a folder with "
                "more room.",
            ) from error

    # Writes are unbuffered calls, not stores to a mapping, where a full disk would be a SIGBUS.
    with tempfile.TemporaryFile(buffering=0) as file:
        for piece in pieces:
            rest = memoryview(piece)
            with explained():
                while rest:
                    count = file.write(rest)
                    written, rest = written + count, rest[count:]
        with explained(), _mapping(written):
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
