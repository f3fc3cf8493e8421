"""Sets up a call of the extension: its rows, ranks, device, threads and memory limit."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .. import _core
from .._input.libraries import Array
from .parameters import Checker
from .points import Points
from .ranks import Comm, together
from .threads import default_threads

Listener: TypeAlias = Callable[[_core.Stage, int, int, int], None]

_CUDA = re.compile(r"cuda(?::([0-9]{1,9}))?")


def _named_card(device: object, default: int = 0) -> int | None:
    """The ordinal in "cuda:1", `default` for "cuda", and None for any other device."""
    match = _CUDA.fullmatch(str(device))
    return int(match[1] or default) if match else None


def device_after_loading(device: str) -> str:
    """The device of an unpickled model: "auto" in place of a card that this machine lacks."""
    card = _named_card(device)
    return "auto" if card is not None and _core.why_no_gpu(card) else device


def _device(check: Checker, device: object, points: Points) -> _core.Device:
    name = str(device)
    if name == "auto":
        return _core.Device.best(points.stream.handle)
    if name in ("cpu", "reference"):
        if points.library.card is not None:
            raise _core.DeviceError(
                f"X is on cuda:{points.library.card}, but device={name!r} was named. "
                "Use device='auto', or move X to the host."
            )
        return _core.Device.cpu() if name == "cpu" else _core.Device.reference()
    card = _named_card(name, points.library.card or 0)
    if card is None:
        check.refuse("device", device, "'auto', 'cpu', 'cuda', 'cuda:N' or 'reference'")
    return _core.Device.cuda(card, points.stream.handle)


def _threads(check: Checker, n_threads: object) -> int:
    """0 means every core."""
    if n_threads is None:
        return default_threads()
    return 0 if n_threads == -1 else check.count("n_threads", n_threads, ", -1 or None")


@contextlib.contextmanager
def reading(check: Checker, X: Array, memory_limit: object, comm: Comm) -> Iterator[Points]:
    """The block in which a function checks its parameters and calls the extension.

    An error in it is raised on every rank, so nothing that can fail belongs before it.
    """
    with together(check, comm) as ranks:
        yield Points(X, check.memory_limit(memory_limit), ranks)


def open_call(
    check: Checker,
    points: Points,
    device: object,
    n_threads: object,
    metric: _core.Metric = _core.Metric.euclidean,
    sample_weight: Array = None,
    listener: Listener | None = None,
) -> _core.Call:
    where = _device(check, device, points).with_threads(_threads(check, n_threads))
    return _core.Call(
        points.view,
        points.weights(sample_weight),
        metric,
        points.memory_limit,
        where.with_link(points.ranks.link) if points.ranks.link else where,
        points.stream.owner,
        listener,
    )
