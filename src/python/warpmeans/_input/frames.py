"""Recognizes data frames and Parquet paths, without importing the libraries that read them."""

import glob
import os
import sys
from pathlib import Path
from typing import Any

from .libraries import Array

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")


def is_pattern(path: Path) -> bool:
    """Whether `path` is a glob. A file's own name may hold the same signs."""
    return glob.escape(str(path)) != str(path) and not os.path.exists(path)


def names_parquet(path: Path) -> bool:
    """Whether `path` is read as Parquet: a file of that name, or a folder or glob of parts."""
    in_parts = os.path.isdir(path) or (is_pattern(path) and "*" in path.suffix + path.name[-1:])
    return in_parts or path.suffix.lower() in PARQUET_SUFFIXES


def is_a(value: object, library: str, *kinds: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, kind) for kind in kinds))


def is_frame(X: object) -> bool:
    frames = is_a(X, "pandas", "DataFrame") or is_a(X, "polars", "DataFrame")
    return frames or is_a(X, "pyarrow", "Table", "RecordBatch")


def is_lazy(X: object) -> bool:
    """Whether X is a query, which gives a frame once it is collected."""
    return is_a(X, "polars", "LazyFrame")


def column_names(array: Array) -> list[str] | None:
    names = getattr(array, "column_names", None) or getattr(array, "columns", None)
    return None if names is None else list(map(str, names))


def given_names(array: Array) -> list[str] | None:
    """`column_names`, unless they are only the numbers that pandas gives unnamed columns."""
    numbered = is_a(array, "pandas", "DataFrame") and list(array) == list(range(array.shape[1]))
    return None if numbered else column_names(array)


def index_names(schema: Any) -> set[str]:
    """The columns of an Arrow schema in which pandas has stored its index."""
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    return {name for name in stored if isinstance(name, str)}


def holds_only_numbers(frame: Any) -> bool:
    """Whether NumPy's conversion of a frame gives its features as they are."""
    if is_a(frame, "pandas", "DataFrame"):
        return all(dtype.kind in "biufc" for dtype in set(frame.dtypes))
    if is_a(frame, "polars", "DataFrame"):
        kinds = set(frame.dtypes) - {sys.modules["polars"].Boolean}
        return all(kind.is_integer() or kind.is_float() for kind in kinds)
    types = sys.modules["pyarrow"].types
    plain = all(types.is_integer(kind) or types.is_floating(kind) for kind in frame.schema.types)
    return plain and not index_names(frame.schema)
