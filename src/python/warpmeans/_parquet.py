"""Decodes a Parquet file of numbers, a batch of rows at a time."""

import contextlib
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow.parquet import ParquetFile

from ._libraries import Array
from ._spool import PIECE_BYTES

# Without a buffer, the reader loads all of a column's row group at once.
_BUFFER_BYTES = 1 << 16
# What Arrow's default allocator reserves, if it can, and keeps until the process ends.
_RESERVATION = 1 << 30


def _can_reserve(size: int) -> bool:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def _without_reservation() -> Iterator[None]:
    """Keeps Arrow from reserving most of what RLIMIT_DATA or RLIMIT_AS leaves.

    Parquet's pages come from the default allocator whatever pool the reader is given. Where its
    reservation fails, it takes just what it needs. So untouched mappings take up the room that
    would let it succeed.
    """
    with contextlib.ExitStack() as held:
        for _ in range(0 if _can_reserve(2 * _RESERVATION) else 8):
            if _can_reserve(_RESERVATION):
                held.enter_context(mmap.mmap(-1, _RESERVATION // 8, mmap.MAP_PRIVATE))
        yield


def _is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _feature_columns(schema: Any, path: Path) -> list[str]:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = [field for field in schema if field.name not in index]
    for field in fields:
        kind = field.type.value_type if _is_list(field.type) else field.type
        if not (
            pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
        ):
            raise ValueError(
                f"Column {field.name!r} of {path} holds {field.type}, but numbers are required. "
                "Pass pyarrow.parquet.ParquetFile(path).iter_batches(columns=...) to leave it out."
            )
    return [field.name for field in fields]


def _as_matrix(column: Any, name: str) -> NDArray[Any]:
    """A column of lists, such as embeddings, gives one column for each item."""
    if not _is_list(column.type):
        return np.asarray(column)[:, None]
    if column.null_count or len(pc.unique(pc.list_value_length(column))) > 1:
        raise ValueError(f"Column {name!r} has lists that are missing or differ in length.")
    return np.asarray(column.flatten()).reshape(len(column), -1)


def _chunk(batch: Any) -> Array:
    if not any(map(_is_list, batch.schema.types)):
        return pa.Table.from_batches([batch])
    return np.hstack(list(map(_as_matrix, batch.columns, batch.column_names)))


def _rows_per_batch(file: Any) -> int:
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    cells = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    return max(PIECE_BYTES * int(file.metadata.num_rows) // max(8 * int(cells), 1), 1)


def parquet_chunks(path: Path) -> Iterator[Array]:
    """Every column but the index that pandas stores."""
    try:
        with (
            _without_reservation(),
            ParquetFile(
                path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            ) as file,
        ):
            columns = _feature_columns(file.schema_arrow, path)
            # Threads would each reserve memory, which counts against the process's limits.
            batches = file.iter_batches(_rows_per_batch(file), columns=columns, use_threads=False)
            yield from map(_chunk, batches)
    except (pa.ArrowInvalid, OSError) as error:
        # Arrow reports a damaged page as an OSError too, but without the system's number.
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"Cannot read {path} as Parquet: {error}") from error
