"""Reads .npy and Parquet files, whose cells keep their type and need not fit in memory."""

import datetime
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._npy import NpyFile, array_in
from .._spool import Block, spool
from .memory import Work
from .table import Cells, InputError, Table, as_text, check_shape

_PART_CELLS = 1 << 20
# The reader holds a few megabytes of pages for each column that it is reading.
_COLUMNS_AT_ONCE = 16


def cell_text(value: object) -> str:
    """A typed cell as a spreadsheet would export it, but with every digit."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.date):
        return value.isoformat()
    return "" if value is None else str(value)


def _check_size(source: str, rows: int, columns: int, work: Work, whole: bool) -> None:
    check_shape(source, rows if whole else 0, columns)
    if whole:
        work.check_labels(source, rows)


def _rows_per_part(columns: int) -> int:
    return max(_PART_CELLS // max(columns, 1), 1)


def _plain(column: Any) -> Cells:
    """Numbers as they are, and any other type as text."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column
    if pa.types.is_nested(kind) or "binary" in str(kind):
        return pa.array(map(cell_text, column.to_pylist()), pa.large_string())
    return as_text(column)


def _batches(file: Any, names: list[str] | None = None) -> Iterator[Any]:
    rows = _rows_per_part(len(names) if names else file.metadata.num_columns)
    # Each thread's stack and heap would count against the process's limits.
    for batch in file.iter_batches(rows, columns=names, use_threads=False):
        yield pa.record_batch(list(map(_plain, batch.columns)), batch.column_names)


def _whole_columns(file: Any, header: list[str], work: Work) -> list[Cells]:
    """Chunked arrays, which are views of a temporary file if memory is short."""
    names = list(dict.fromkeys(header))
    # Of each group of columns, which is one Arrow stream.
    sizes: list[int] = []

    def messages() -> Iterator[Block]:
        for start in range(0, len(names), _COLUMNS_AT_ONCE):
            batches = _batches(file, names[start : start + _COLUMNS_AT_ONCE])
            first = next(batches)
            sizes.append(0)
            for part in itertools.chain([first.schema, first], batches):
                message = np.frombuffer(part.serialize(), np.uint8)
                sizes[-1] += len(message)
                yield message

    streams = pa.BufferReader(pa.py_buffer(spool(messages(), work.limit)))
    by_name = defaultdict(list)
    for size in sizes:
        group = pa.ipc.open_stream(streams.read_buffer(size)).read_all()
        for name, column in zip(group.column_names, group.columns, strict=True):
            by_name[name].append(column)
    return [by_name[name].pop(0) for name in header]


def parquet_parts(source: str, data: Path | bytes, work: Work, whole: bool) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with data.open("rb") if isinstance(data, Path) else pa.BufferReader(data) as stream:
        # Without a buffer, the reader loads all of a column's row group at once.
        file = ParquetFile(
            stream, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
        )
        rows, header = file.metadata.num_rows, file.schema_arrow.names
        _check_size(source, rows, file.metadata.num_columns, work, whole)
        if whole or not rows:
            columns = _whole_columns(file, header, work) if rows else []
            yield Table(source, header, columns, range(1, rows + 1))
            return
        first = 1
        for batch in _batches(file):
            yield Table(source, header, batch.columns, range(first, first + len(batch)))
            first += len(batch)


def npy_parts(source: str, data: Path | bytes, work: Work, whole: bool) -> Iterator[Table]:
    try:
        array = NpyFile(data, source) if isinstance(data, Path) else array_in(data, source)
        shape = array.shape
    except ValueError as error:
        raise InputError(str(error)) from error
    if array.dtype.kind not in "biuf" or len(shape) not in (1, 2):
        raise InputError(
            f"{source} holds an array of {array.dtype} and shape {shape}, "
            "but a matrix of real numbers is needed."
        )
    count, columns = (*shape, 1)[:2]
    _check_size(source, count, columns, work, whole)
    if whole and isinstance(array, NpyFile):
        array = array.snapshot(work.limit)
    end = max(count, 1)
    part = end if whole else _rows_per_part(columns)
    for first in range(0, end, part):
        rows = array[first : first + part]
        rows = rows.reshape(len(rows), columns)
        yield Table(
            source, None, list(rows.T), range(first + 1, first + 1 + len(rows)), matrix=rows
        )
