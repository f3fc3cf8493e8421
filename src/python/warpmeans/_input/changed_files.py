"""Refuses a file that changes while it is in use."""

import mmap
import os

import numpy as np


class ChangedFileError(OSError):
    """Its argument is the file's name."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} was changed while it was in use. Try again once it is written, or "
            "save new rows under another name and rename that."
        )


def stamp(descriptor: int) -> tuple[int, int]:
    """A write stamps a file before it changes it, so a comparison after each read misses none."""
    status = os.fstat(descriptor)
    return status.st_size, status.st_mtime_ns


def refuse_cut_map(array: object) -> None:
    """Touching a np.memmap, or a view of one, past the end of its file is a SIGBUS."""
    while isinstance(array, np.ndarray):
        # A device has no size, so only a regular file can be seen to be cut.
        if (
            isinstance(array, np.memmap)
            and isinstance(array.base, mmap.mmap)
            and array.base.size() < array.offset + array.nbytes
            and os.path.isfile(array.filename or "")
        ):
            raise ChangedFileError(array.filename)
        array = array.base
