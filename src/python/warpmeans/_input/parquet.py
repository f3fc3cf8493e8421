"""Reads a Parquet file, or a folder or glob of parts, a batch of rows at a time."""

import contextlib
import copy
import errno
import glob
import itertools
import mmap
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from .._text.wording import listing
from .changed_files import ChangedFileError, stamp
from .frames import index_names, is_pattern
from .spool import PIECE_BYTES

# Without a buffer, the reader loads all of a column's row group at once.
_BUFFER_BYTES = 1 << 16
# What Arrow's default allocator reserves, if it can, and keeps until the process ends.
_RESERVATION = 1 << 30
_DAMAGE = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OSError, UnicodeError)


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


class _Part(NamedTuple):
    data: Path | bytes
    # The cells that all of its rows have in the columns that the folders name, as in year=2024.
    keys: dict[str, Any]


def _in_counting_order(part: _Part) -> list[str | int]:
    """Dask does not pad its numbers, so the alphabet would put part 10 before part 2."""
    pieces = re.split("([0-9]+)", str(part.data))
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def _find_parts(path: Path) -> tuple[list[_Part], list[Any]]:
    """The files of a table in the order of their rows, and the fields that their folders name."""
    if not (path.is_dir() or is_pattern(path)):
        return [_Part(path, {})], []
    from pyarrow import dataset

    base = next(folder for folder in (path, *path.parents) if not is_pattern(folder))
    matches = map(Path, glob.glob(str(path), recursive=True)) if base != path else []
    # As in a folder, files such as _SUCCESS are no parts.
    files = [str(file) for file in matches if file.is_file() and file.name[0] not in "._"]
    found = dataset.dataset(
        str(path) if base == path else files,
        format="parquet",
        partitioning="hive",
        partition_base_dir=str(base),
    )
    parts = [
        _Part(Path(fragment.path), dataset.get_partition_keys(fragment.partition_expression))
        for fragment in found.get_fragments()
    ]
    if not parts:
        raise FileNotFoundError(errno.ENOENT, "No Parquet file is there", os.fspath(path))
    named = {name for part in parts for name in part.keys}
    return sorted(parts, key=_in_counting_order), [f for f in found.schema if f.name in named]


def parquet_files(path: Path) -> list[Path]:
    with _explained(path):
        return [part.data for part in _find_parts(path)[0] if isinstance(part.data, Path)]


@contextlib.contextmanager
def _explained(source: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        # Arrow reports a damaged page as an OSError too, but without the system's number.
        if getattr(error, "errno", None) or isinstance(error, ChangedFileError):
            raise
        raise ValueError(f"Cannot read {source} as Parquet: {error}") from error


class ParquetTable:
    """One table, whose parts may order their columns differently, or store them in narrower types.

    Attributes
    ----------
    schema : its Arrow schema.
    rows : how many it has.
    """

    def __init__(self, data: Path | bytes, source: str) -> None:
        self._source = source
        self._last: tuple[_Part, Any, Any] | None = None
        self._stamps: dict[Path, tuple[int, int]] = {}
        with _without_reservation(), _explained(source):
            self._parts, keys = (
                _find_parts(data) if isinstance(data, Path) else ([_Part(data, {})], [])
            )
        schemas, self.rows = [], 0
        for part in self._parts:
            with self._opened(part) as file:
                schemas.append(file.schema_arrow)
                self.rows += file.metadata.num_rows
        self.schema = self._joined(schemas, keys) if schemas[1:] or keys else schemas[0]

    def _name_of(self, part: _Part) -> str:
        return str(part.data) if self._parts[1:] else self._source

    @contextlib.contextmanager
    def _opened(self, part: _Part) -> Iterator[Any]:
        """The last file stays open, since opening it takes time for each of its columns."""
        with _without_reservation(), _explained(self._name_of(part)):
            if self._last is None or self._last[0] is not part:
                stream = (
                    pa.OSFile(str(part.data))
                    if isinstance(part.data, Path)
                    else pa.BufferReader(part.data)
                )
                self._check_unchanged(part, stream)
                file = ParquetFile(
                    stream,
                    buffer_size=_BUFFER_BYTES,
                    pre_buffer=False,
                    page_checksum_verification=True,
                )
                self._last = part, stream, file
            _, stream, file = self._last
            try:
                yield file
            finally:
                # A change also explains any error in reading.
                self._check_unchanged(part, stream)

    def _check_unchanged(self, part: _Part, stream: Any) -> None:
        if isinstance(part.data, Path):
            now = stamp(stream.fileno())
            if self._stamps.setdefault(part.data, now) != now:
                raise ChangedFileError(self._name_of(part))

    def _joined(self, schemas: Sequence[Any], keys: Sequence[Any]) -> Any:
        # pandas stores a part's index only where it is no plain range, so others may lack it.
        optional = set().union(*map(index_names, schemas))
        expected = set(schemas[0].names) - optional
        for part, schema in zip(self._parts, schemas, strict=True):
            if odd := sorted(expected ^ (set(schema.names) - optional)):
                raise ValueError(
                    f"The parts of {self._source} differ in their columns: only one of "
                    f"{self._parts[0].data!s} and {part.data!s} has {listing([*map(repr, odd)])}."
                )
        with _explained(self._source):
            joined = pa.unify_schemas(schemas, promote_options="permissive")
        metadata = max(schemas, key=lambda schema: len(index_names(schema))).metadata
        return pa.schema([*joined, *(key for key in keys if key.name not in expected)], metadata)

    def parts(self) -> Iterator["ParquetTable"]:
        """Each file alone, with the whole table's schema."""
        for part in self._parts:
            alone = copy.copy(self)
            alone._parts, alone._source = [part], self._name_of(part)
            yield alone

    def batches(self, positions: Sequence[int], cells: int | None = None) -> Iterator[Any]:
        """Record batches of the columns at `positions`, with about so many `cells` each."""
        schema = pa.schema([self.schema.field(position) for position in positions])
        for part in self._parts:
            with self._opened(part) as file:
                rows = max((cells or PIECE_BYTES // 8) // _cells_per_row(file, schema), 1)
                names = list(dict.fromkeys(schema.names))
                # Threads would each reserve memory, which counts against the process's limits.
                for batch in file.iter_batches(rows, columns=names, use_threads=False):
                    yield _arranged(batch, schema, part.keys)


def _cells_per_row(file: Any, schema: Any) -> int:
    """Each item of a list counts."""
    nested = tuple(f"{field.name}." for field in schema if pa.types.is_nested(field.type))
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups if nested else 0))
    chunks = itertools.chain.from_iterable(map(g.column, range(g.num_columns)) for g in groups)
    items = sum(chunk.num_values for chunk in chunks if chunk.path_in_schema.startswith(nested))
    return len(schema) + int(items // max(file.metadata.num_rows, 1))


def _arranged(batch: Any, schema: Any, keys: dict[str, Any]) -> Any:
    """A part's batch with the columns and types of the whole table."""
    if batch.schema.equals(schema):
        return batch
    stored = defaultdict(list)
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        stored[name].append(column)
    columns = [
        stored[field.name].pop(0).cast(field.type)
        if stored[field.name]
        else pa.repeat(pa.scalar(keys.get(field.name), field.type), len(batch))
        for field in schema
    ]
    return pa.record_batch(columns, schema.names)
