"""Runs a call on all ranks of a communicator. The protocol is that of src/runtime/ranks.hpp."""

import contextlib
import functools
import pickle
import sys
from collections.abc import Iterator
from typing import Any, TypeAlias, TypeVar

from .. import _core
from .parameters import Checker, InvalidParameterError

Comm: TypeAlias = Any
"""An mpi4py intracommunicator, or None."""

_T = TypeVar("_T")

# An error keeps the first of these types that it has, so that every rank takes the same `except`.
_SHARED_TYPES = (
    KeyboardInterrupt,
    InvalidParameterError,
    ValueError,
    TypeError,
    MemoryError,
    FileNotFoundError,
    PermissionError,
    OSError,
    _core.DeviceError,
    _core.RankError,
)


class Ranks:
    """The processes that make a call together. Without a link, this one is alone."""

    def __init__(self, link: _core.Link | None = None) -> None:
        self.link = link
        self.rank = link.rank if link else 0

    def gather(self, subject: str, value: _T) -> list[_T]:
        """Every rank's value, in rank order."""
        if self.link is None:
            return [value]
        messages = list(map(pickle.loads, self.link.exchange(pickle.dumps((subject, value)))))
        for rank, (theirs, _) in enumerate(messages):
            if theirs != subject:
                raise _core.RankError(
                    f"The ranks made different calls: this one has come to {subject}, and rank "
                    f"{rank} to {theirs}."
                )
        return [value for _, value in messages]

    def seed(self, check: Checker, random_state: object) -> int:
        """A seed that had to be drawn is rank 0's. The library refuses integers that differ."""
        own = check.seed(random_state)
        first = self.gather("the seed", own)[0]
        return own if hasattr(random_state, "__index__") else first


ALONE = Ranks()


@functools.cache
def _attribute_key() -> int:
    return int(sys.modules["mpi4py.MPI"].Comm.Create_keyval())


def _link(check: Checker, comm: Comm) -> _core.Link:
    mpi = sys.modules.get("mpi4py.MPI")
    if not (mpi and isinstance(comm, mpi.Intracomm) and comm != mpi.COMM_NULL):
        check.refuse("comm", comm, "an mpi4py intracommunicator or None")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise _core.RankError("MPI is not initialized, or has been finalized.")
    if mpi.Query_thread() < mpi.THREAD_SERIALIZED and not mpi.Is_thread_main():
        raise _core.RankError("At this thread level, only MPI's main thread may use comm.")
    # Links between cards are slow to set up, so they last as long as the communicator does.
    link: _core.Link | None = comm.Get_attr(_attribute_key())
    if link is None:
        link = _core.Link(mpi.Intracomm(comm))
        comm.Set_attr(_attribute_key(), link)
    return link


def _serialized(error: BaseException) -> bytes:
    for kind in _SHARED_TYPES:
        if isinstance(error, kind):
            return pickle.dumps((kind, str(error) or type(error).__name__))
    return pickle.dumps((_core.RankError, f"{type(error).__name__}: {error}"))


def _raise_reported(report: tuple[int, bytes] | None) -> None:
    if report:
        kind, message = pickle.loads(report[1])
        raise kind(f"On rank {report[0]}: {message}") from None


@contextlib.contextmanager
def together(check: Checker, comm: Comm) -> Iterator[Ranks]:
    """A block that every rank finishes, or that raises on every rank."""
    if comm is None:
        yield ALONE
        return
    link = _link(check, comm)
    try:
        yield Ranks(link)
    except BaseException as error:
        _raise_reported(link.finish(_serialized(error)))
        raise
    _raise_reported(link.finish(None))
