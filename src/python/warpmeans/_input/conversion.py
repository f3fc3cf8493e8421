"""Brings arrays into a type that the extension reads."""

import datetime
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._text.wording import listing
from .libraries import NUMPY, Array, Library

_IN_PLACE = frozenset({"float32", "float64", "float16", "bfloat16", "uint8"})
_COMMON = (np.dtype(np.float64), np.dtype(np.float32))


def dtype_name(array: Array) -> str:
    return str(array.dtype).rpartition(".")[2]


def refuse_sparse(array: Array, name: str) -> None:
    # SciPy, CuPy and JAX have sparse types; PyTorch has one tensor type with several layouts.
    kind = type(array)
    if hasattr(kind, "todense") or (hasattr(kind, "to_dense") and "sparse" in str(array.layout)):
        raise TypeError(
            f"Sparse data was passed for {name}, but dense data is required. Convert it with "
            "'.toarray()' or '.to_dense()', or reduce it with TruncatedSVD first."
        )


def is_masked(array: Array) -> bool:
    """Whether `array` is a masked array, or a list of such rows."""
    # NumPy loads this module on first use, which takes longer than a small fit.
    masked = sys.modules.get("numpy.ma")
    items = array if isinstance(array, list | tuple) else [array]
    return masked is not None and any(map(masked.is_masked, items))


def _refuse_dates(array: NDArray[Any], name: str) -> None:
    """NumPy would convert them to counts of their unit, and NaT to the lowest integer."""
    dated = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
    kinds = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    if any(issubclass(kind, dated) for kind in kinds):
        columns = array.reshape(len(array), -1).T if array.ndim else array.reshape(1, 1)
        found = [
            str(at)
            for at, cells in enumerate(columns)
            if any(isinstance(cell, dated) for cell in cells)
        ]
        raise ValueError(
            f"{name} holds dates or durations in column {listing(found)}, but numbers are "
            "required. Leave them out, or convert them to a unit of your choice."
        )


def _to_numpy(array: Array) -> NDArray[Any]:
    if is_masked(array):
        masked = np.ma.asarray(array)
        if masked.dtype.kind in "biufO":
            single = masked.dtype in (np.float32, np.float16)
            floats = masked.astype(masked.dtype if single else np.float64)
            return np.asarray(np.ma.filled(floats, np.nan))
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(array, pandas.DataFrame):
        dtypes = set(array.dtypes)
        # Nullable columns, and booleans beside numbers, would become one object per cell.
        plain = all(isinstance(dtype, np.dtype) for dtype in dtypes)
        if (len(dtypes) > 1 or not plain) and all(dtype.kind in "biuf" for dtype in dtypes):
            narrow = plain and np.result_type(*dtypes) == np.float32
            target = np.float32 if narrow else np.float64
            return np.asarray(array.to_numpy(dtype=target, na_value=np.nan))
    if hasattr(type(array), "__dlpack__") and not hasattr(array, "__array__"):
        return np.from_dlpack(array)
    return np.asarray(array)


def has_readable_type(array: Array) -> bool:
    """Whether the extension can read an array of NumPy or of a DLPack library in place."""
    if isinstance(array, np.ndarray) and not (array.dtype.isnative and array.flags.aligned):
        return False
    return dtype_name(array) in _IN_PLACE


def readable(array: Array, library: Library, name: str) -> Array:
    """`array`, or if its type or alignment cannot be read in place, a copy where it lives."""
    if type(array) is not np.ndarray:
        refuse_sparse(array, name)
        if library is NUMPY:
            array = _to_numpy(array)
    if library is NUMPY:
        # Naming a NumPy type takes microseconds, which count on a small table.
        if array.dtype in _COMMON and array.flags.aligned:
            return array
        if not (array.dtype.isnative and array.flags.aligned):
            array = array.astype(array.dtype.newbyteorder("="))
    dtype = dtype_name(array)
    if dtype in _IN_PLACE:
        return array
    if "complex" in dtype:
        raise ValueError(f"Complex data not supported: {name} has type {dtype}.")
    if library is NUMPY:
        _refuse_dates(array, name)
    return library.astype(array, library.widest_float())
