"""Ctrl-C, `kill` and a closed terminal, at the moments when they could do harm."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


@contextlib.contextmanager
def _handled_by(handler: Callable[[int, object], None]) -> Iterator[None]:
    # A signal that is ignored, as under nohup, stays ignored.
    heeded = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


def raising_on_signals() -> contextlib.AbstractContextManager[None]:
    """Within this block a signal raises Stopped, so that there is time to tidy up."""

    def stop(number: int, _: object) -> None:
        raise Stopped(number)

    return _handled_by(stop)


@contextlib.contextmanager
def deferring_signals() -> Iterator[None]:
    arrived: list[int] = []
    try:
        with _handled_by(lambda number, _: arrived.append(number)):
            yield
    finally:
        for number in arrived:
            signal.raise_signal(number)


def end_by(number: int) -> NoReturn:
    """Dies of the signal itself, since a shell's loop goes on after any exit status."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)
