"""Reads .npy files, Parquet and frames, whose cells keep their type. A file may exceed memory."""

import dataclasses
import datetime
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from .._input.columnar import arrow_table, decoded, is_list, is_number
from .._input.frames import index_names
from .._input.npy import NpyFile, array_in
from .._input.spool import Block, spool
from .memory import Work
from .table import Cells, InputError, Table, as_text, check_shape

if TYPE_CHECKING:
    from .._input.parquet import ParquetTable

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
    # A workbook's error cell has its text, such as #DIV/0!, as its value.
    return "" if value is None else str(getattr(value, "value", value))


def _check_size(source: str, rows: int, columns: int, work: Work, whole: bool) -> None:
    check_shape(source, rows if whole else 0, columns)
    if whole:
        work.check_labels(source, rows)


def _rows_per_part(columns: int) -> int:
    return max(_PART_CELLS // max(columns, 1), 1)


def _plain(column: Any) -> Cells:
    """Numbers and lists of them as they are, and any other type as text."""
    column = decoded(column)
    kind = column.type
    if is_number(kind) or is_list(kind):
        return column
    # Arrow would write a duration as a bare count of its unit.
    if pa.types.is_duration(kind):
        column = column.cast(pa.duration("us"), safe=False)
    elif pa.types.is_temporal(kind) or "string" in str(kind).partition("<")[0]:
        return as_text(column)
    return pa.array(map(cell_text, column.to_pylist()), pa.large_string())


def _batches(file: "ParquetTable", positions: Sequence[int]) -> Iterator[Any]:
    for batch in file.batches(positions, _PART_CELLS):
        yield pa.record_batch(list(map(_plain, batch.columns)), batch.column_names)


def _column_groups(names: Sequence[str], size: int) -> list[list[int]]:
    """Positions. Columns of one name are together, since the reader finds them by name."""
    places: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        places.setdefault(name, []).append(position)
    each = list(places.values())
    return [list(itertools.chain(*each[at : at + size])) for at in range(0, len(each), size)]


def _whole_columns(file: "ParquetTable", work: Work) -> list[Cells]:
    """Chunked arrays, which are views of a temporary file if memory is short."""
    groups = _column_groups(file.schema.names, max(_COLUMNS_AT_ONCE, _PART_CELLS // file.rows))
    # One Arrow stream for each group of each part, and where the stream begins.
    streams: list[tuple[list[int], int]] = []

    def messages() -> Iterator[Block]:
        written = 0
        for part, group in ((part, group) for part in file.parts() for group in groups):
            for index, batch in enumerate(_batches(part, group)):
                if not index:
                    streams.append((group, written))
                for piece in [batch] if index else [batch.schema, batch]:
                    message = np.frombuffer(piece.serialize(), np.uint8)
                    written += len(message)
                    yield message

    data = pa.py_buffer(spool(messages(), work.limit))
    ends = [*(start for _, start in streams[1:]), len(data)]
    chunks: list[list[Cells]] = [[] for _ in file.schema]
    for (group, start), end in zip(streams, ends, strict=True):
        columns = pa.ipc.open_stream(data[start:end]).read_all().columns
        for position, column in zip(group, columns, strict=True):
            chunks[position] += column.chunks
    return list(map(pa.chunked_array, chunks))


def _arrow_rows(source: str, schema: Any, columns: list[Cells], first: int = 1) -> Table:
    numbers = range(first, first + (len(columns[0]) if columns else 0))
    return Table(source, schema.names, columns, numbers, index=index_names(schema))


def frame_table(source: str, frame: Any, by_position: bool = False) -> Table:
    table = arrow_table(frame)
    found = _arrow_rows(source, table.schema, list(map(_plain, table.columns)))
    return dataclasses.replace(found, header=None) if by_position else found


def parquet_parts(source: str, data: Path | bytes, work: Work, whole: bool) -> Iterator[Table]:
    from .._input.parquet import ParquetTable

    try:
        file = ParquetTable(data, source)
        _check_size(source, file.rows, len(file.schema), work, whole)
        if whole or not file.rows:
            yield _arrow_rows(source, file.schema, _whole_columns(file, work) if file.rows else [])
            return
        first = 1
        for batch in _batches(file, range(len(file.schema))):
            yield _arrow_rows(source, file.schema, batch.columns, first)
            first += len(batch)
    except ValueError as error:
        raise InputError(str(error)) from error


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
