"""An array library for the CUDA emulator's memory, with just enough of the array API standard."""

import ctypes
import types
import weakref

import numpy as np

CUDA, COPY_BY_ADDRESS = 2, 4


class Tensor(ctypes.Structure):
    """DLPack's DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    )


def tensor_in(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.POINTER(Tensor), ctypes.py_object, ctypes.c_char_p)
    return signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor").contents


def call(name, *arguments):
    """The extension has loaded the emulator, so its bare name finds it."""
    runtime = ctypes.CDLL("libcuda_emulator.so")
    assert getattr(runtime, name)(*map(ctypes.c_size_t, arguments)) == 0, name


class Array:
    device = "cuda:0"

    def __init__(self, address, shape, dtype, owner=None):
        self.address, self.shape, self.dtype, self.owner = address, shape, np.dtype(dtype), owner
        self.ndim = len(shape)

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, stream=None):
        """NumPy describes a host array of this shape, and the description is then redirected."""
        capsule = np.empty(self.shape, self.dtype).__dlpack__()
        tensor = tensor_in(capsule)
        tensor.data, tensor.device_type = self.address, CUDA
        return capsule

    def __array__(self, dtype=None, copy=None):
        values = np.empty(self.shape, self.dtype)
        call("cudaMemcpy", values.ctypes.data, self.address, values.nbytes, COPY_BY_ADDRESS)
        return values

    def __len__(self):
        return self.shape[0]

    def __array_namespace__(self):
        return types.SimpleNamespace(
            __array_namespace_info__=np.__array_namespace_info__,
            asarray=asarray,
            from_dlpack=from_dlpack,
        )


def asarray(values, device=None):
    values = np.ascontiguousarray(values)
    pointer = ctypes.c_void_p()
    call("cudaMalloc", ctypes.addressof(pointer), values.nbytes)
    call("cudaMemcpy", pointer.value, values.ctypes.data, values.nbytes, COPY_BY_ADDRESS)
    array = Array(pointer.value, values.shape, values.dtype)
    weakref.finalize(array, call, "cudaFree", pointer.value)
    return array


def from_dlpack(producer):
    """The capsule is kept and not consumed, so it frees the result when the array goes."""
    capsule = producer.__dlpack__()
    tensor = tensor_in(capsule)
    assert tensor.device_type == CUDA
    dtype = f"{'iuf'[tensor.code]}{tensor.bits // 8}"
    return Array(tensor.data, tuple(tensor.shape[: tensor.ndim]), dtype, capsule)
