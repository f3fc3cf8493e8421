"""What differs between array libraries: streams, conversions and the way to the host."""

import contextlib
import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy or JAX; as input, also a data frame or nested lists."""

# DLPack's device types: CPU and pinned memory; CUDA and managed memory.
_HOST_TYPES = (1, 3)
_CARD_TYPES = (2, 13)


class Stream(NamedTuple):
    """A CUDA stream, and the object that must live for as long as it is used."""

    handle: int = 0
    owner: object = None


class Library:
    """A library that follows the array API standard, such as JAX, on one of its devices."""

    def __init__(self, namespace: Any, card: int | None) -> None:
        self.namespace = namespace
        self.card = card

    def selected(self) -> contextlib.AbstractContextManager[object]:
        """Makes the card the library's current one."""
        return contextlib.nullcontext()

    def stream(self) -> Stream:
        """The stream on which the caller is queuing work. The standard has none to offer."""
        return Stream()

    def export(self, array: Array, stream: Stream) -> object:
        """A DLPack capsule whose contents are ready for work that is queued on `stream`."""
        # DLPack takes no stream for host memory, and calls the legacy default stream 1.
        handle = None if self.card is None else stream.handle or 1
        with self.selected():
            try:
                # Only DLPack 1 can export a read-only array.
                return array.__dlpack__(stream=handle, max_version=(1, 0))
            except TypeError:
                # DLPack has a producer that predates max_version raise TypeError.
                return array.__dlpack__(stream=handle)

    def adopt(self, result: object) -> Array:
        """A result of the extension as this library's array, without a copy."""
        return self.namespace.from_dlpack(result)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def from_host(self, values: NDArray[Any], beside: Array) -> Array:
        return self.namespace.asarray(values, device=beside.device)

    def widest_float(self) -> object:
        # JAX has float64 only if its user has enabled it.
        floats = self.namespace.__array_namespace_info__().dtypes(kind="real floating")
        return floats.get("float64", floats["float32"])

    def astype(self, array: Array, dtype: object) -> Array:
        return self.namespace.astype(array, dtype)


class NumPy(Library):
    def adopt(self, result: object) -> Array:
        return np.asarray(result)

    def from_host(self, values: NDArray[Any], beside: Array) -> Array:
        return values


class PyTorch(Library):
    def selected(self) -> contextlib.AbstractContextManager[object]:
        return super().selected() if self.card is None else self.namespace.cuda.device(self.card)

    def stream(self) -> Stream:
        if self.card is None:
            return Stream()
        current = self.namespace.cuda.current_stream(self.card)
        return Stream(current.cuda_stream, current)

    def export(self, array: Array, stream: Stream) -> object:
        return super().export(array.detach(), stream)

    def to_host(self, array: Array) -> NDArray[Any]:
        if array.dtype == self.namespace.bfloat16:
            array = array.float()
        return np.asarray(array.numpy(force=True))

    def widest_float(self) -> object:
        return self.namespace.float64

    def astype(self, array: Array, dtype: object) -> Array:
        return array.to(dtype)


class CuPy(Library):
    def selected(self) -> contextlib.AbstractContextManager[object]:
        device: contextlib.AbstractContextManager[object] = self.namespace.cuda.Device(self.card)
        return device

    def stream(self) -> Stream:
        with self.selected():
            current = self.namespace.cuda.get_current_stream()
        return Stream(current.ptr, current)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def from_host(self, values: NDArray[Any], beside: Array) -> Array:
        with self.selected():
            return self.namespace.asarray(values)

    def widest_float(self) -> object:
        return self.namespace.float64

    def astype(self, array: Array, dtype: object) -> Array:
        with self.selected():
            return array.astype(dtype)


NUMPY = NumPy(np, None)


def _card_of(array: Array) -> int | None:
    device_type, ordinal = array.__dlpack_device__()
    if device_type in _HOST_TYPES:
        return None
    if device_type in _CARD_TYPES:
        return int(ordinal)
    raise TypeError(
        f"Arrays must be on the host or on a CUDA card, not on DLPack device type {device_type}. "
        "Move the array to the CPU."
    )


def library_of(array: Array) -> Library:
    """The library that reads `array` and receives its results. It imports none."""
    if isinstance(array, np.ndarray) or not hasattr(type(array), "__dlpack__"):
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return PyTorch(torch, _card_of(array))
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return CuPy(cupy, _card_of(array))
    if hasattr(array, "__array_namespace__"):
        return Library(array.__array_namespace__(), _card_of(array))
    if hasattr(array, "__array__") or _card_of(array) is None:
        return NUMPY
    raise TypeError(
        f"{type(array).__name__} has no __array_namespace__, so results cannot be returned in its "
        "type. Wrap it with torch.from_dlpack or cupy.from_dlpack."
    )


def to_host(array: Array) -> Array:
    """A NumPy array in place of another library's. Anything else is returned as it is."""
    library = library_of(array)
    return array if library is NUMPY else library.to_host(array)
