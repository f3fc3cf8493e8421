"""Reads each kind of file into a Table. Cells of text stay exactly as the file has them."""

import csv
import gzip
import io
import itertools
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._input.frames import PARQUET_SUFFIXES, names_parquet
from .._text.names import fold, words_of
from .._text.wording import listing
from .layout import HEAD_ROWS, Layout, ReadOptions, Row, find_layout, find_separator, split
from .margins import Ragged, without_margins
from .memory import Work
from .spelling import is_missing, is_number
from .table import Cells, InputError, Table, as_text, check_shape
from .typed import cell_text, npy_parts, parquet_parts

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# Arrow's reader needs each row to lie within one block.
_BLOCK_BYTES = 1 << 24
# Arrow reserves a whole block for each column of text, which fragments the heap of a wide table
# by gigabytes. Columns of dictionaries reserve nothing, but take longer to read.
_WIDE = 32
# A sheet of many words holds notes, if another has this many times its numbers.
_MAIN_SHEET = 10
# A sheet with one of these names holds notes, if another has more numbers.
_NOTES_SHEET = re.compile(
    r"\b(about|code ?book|codes|contents|cover|definitions?|descriptions?|dictionary|glossary|info"
    r"|legend|meta ?data|notes?|read ?me|sources?|summary|variables)\b"
)
# A table's bytes, its cells and their float64 copies take at least this many times the file.
_MEMORY_PER_BYTE = 4


def names_text(path: Path) -> bool:
    """Whether a file of this name is read as uncompressed text."""
    return path.suffix.lower() not in {".gz", ".npy", *PARQUET_SUFFIXES, *_WORKBOOKS}


def standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise InputError("Standard input is closed. Name a file, or pipe one in.")
    return sys.stdin.buffer


def _contents(source: str, stream: BinaryIO | gzip.GzipFile, work: Work) -> bytes:
    """Refuses a file that is too large before reading it, and a pipe as soon as it proves so."""
    work.check_held(source, _MEMORY_PER_BYTE * os.fstat(stream.fileno()).st_size, "at least")
    data = io.BytesIO()
    while data.write(stream.read(_BLOCK_BYTES)) == _BLOCK_BYTES:
        work.check_held(source, (_MEMORY_PER_BYTE - 1) * data.tell(), "at least a further")
    return data.getvalue()


def read_table(file: str, options: ReadOptions) -> Table:
    """`file` is a path, whose extension gives the format, or "-" for text on standard input.

    A folder or a glob holds the parts of a Parquet table.
    """
    return next(read_parts(file, options, whole=True))


def read_parts(file: str, options: ReadOptions, *, whole: bool = False) -> Iterator[Table]:
    """Consecutive rows of a .npy or Parquet file, a few at a time. Other files are one part."""
    path = Path(file)
    source = "standard input" if file == "-" else path.name
    zipped = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if zipped else path).suffix.lower()

    def contents() -> bytes:
        if file == "-":
            return _contents(source, standard_input(), options.work)
        with gzip.open(path) if zipped else path.open("rb") as stream:
            return _contents(source, stream, options.work)

    try:
        if file != "-" and not path.is_file() and not path.is_fifo() and names_parquet(path):
            yield from parquet_parts(file, path, options.work, whole)
        elif suffix in _WORKBOOKS:
            yield _read_workbook(source, contents(), options)
        elif suffix in PARQUET_SUFFIXES or suffix == ".npy":
            read = npy_parts if suffix == ".npy" else parquet_parts
            data = contents() if zipped or not path.is_file() else path
            yield from read(source, data, options.work, whole)
        else:
            yield _read_text(source, contents(), options)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zlib.error, csv.Error, pa.ArrowException) as error:
        raise InputError(f"Cannot read {file}: {getattr(error, 'strerror', 0) or error}") from error


def _read_text(source: str, data: bytes, options: ReadOptions) -> Table:
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), options.encoding, newline="")
        return _parse_text(source, stream, data.count(b"\n"), options)
    except UnicodeError as error:
        raise InputError(
            f"{source} is not {options.encoding} text ({error}).",
            "Name its encoding, as in --encoding utf-8, --encoding cp1252 or --encoding utf-16. "
            "If it is no text at all, save it as CSV, .xlsx or .parquet.",
        ) from error


def _parse_text(source: str, stream: TextIO, line_count: int, options: ReadOptions) -> Table:
    csv.field_size_limit(_BLOCK_BYTES)
    first = next(stream, "")
    lines = [first.removeprefix("\ufeff"), *itertools.islice(stream, HEAD_ROWS - 1)]
    separator = find_separator(lines)
    layout = find_layout(list(split(lines, separator)), options)
    check_shape(source, 0, layout.width)
    options.work.check_text(source, line_count, layout.width)

    head = iter(lines)
    remaining = itertools.chain(head, stream)
    list(itertools.islice(split(remaining, separator), layout.start))
    ragged = Ragged(layout)
    if separator == " " or any(f'{separator} "' in line for line in lines):
        # Arrow's reader knows neither runs of spaces nor a space before a quote.
        columns, numbers = _columns_of_rows(split(remaining, separator, strict=True), ragged)
    else:
        columns, numbers = _columns_of_text("".join(head) + stream.read(), separator, ragged)
    _refuse_quoted_rows(columns, numbers, separator, layout)
    table = without_margins(source, columns, numbers, ragged)
    table.separator, table.encoding = separator, options.encoding
    table.byte_order_mark = first != lines[0]
    return table


def _refuse_quoted_rows(columns: list[Cells], numbers: Any, separator: str, layout: Layout) -> None:
    """Two stray quotes in one column, such as ditto marks, make one cell of the rows between."""

    def holds_rows(text: str, column: int) -> bool:
        lines = re.split("[\r\n]+", text)
        cells = separator.join(lines).split(separator)
        if len(cells) != layout.width * (len(lines) - 1) + 1:
            return False
        places = enumerate(cells[1:-1], column + 1)
        due = [cell for at, cell in places if at % layout.width in layout.numeric]
        return any(map(is_number, due)) and all(is_number(cell) or is_missing(cell) for cell in due)

    for index, column in enumerate(columns):
        # Searching all of a column's bytes at once is many times faster than cell by cell.
        text = column.buffers()[2].to_pybytes()
        if b"\n" not in text and b"\r" not in text:
            continue
        for row in pc.indices_nonzero(pc.match_substring_regex(column, "[\r\n]")).to_pylist():
            if holds_rows(column[row].as_py(), index):
                raise InputError(
                    f"Row {numbers[row]} opens a quote that takes in the rows below it. "
                    'Remove the quote, or double it inside a quoted cell, as in """a".'
                )


def _columns_of_text(text: str, separator: str, ragged: Ragged) -> tuple[list[Cells], Any]:
    layout = ragged.layout
    if not text.strip():
        return [], []
    skipped: list[int] = []

    def on_odd_row(row: Any) -> str:
        skipped.append(row.number)
        cells = next(split([row.text], separator))
        return "skip" if ragged.add(layout.start + row.number, cells, row.text) else "error"

    kind = (
        pa.dictionary(pa.int32(), pa.large_string()) if layout.width > _WIDE else pa.large_string()
    )
    names = [str(index) for index in range(layout.width)]
    # An open quote would swallow every row after it in silence. It cannot swallow this one unseen.
    sentinel = "\n" + separator.join(["end"] * layout.width)
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer((text.rstrip("\r\n") + sentinel + "\n").encode()),
            # Only the serial reader numbers its rows.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, kind)),
        )
    except pa.ArrowInvalid as error:
        # Arrow tells a row that overruns its block from other faults only by the text.
        if not ragged.rows and "straddl" in str(error):
            raise InputError(
                f"A row is longer than {_BLOCK_BYTES >> 20} MiB, or has an unclosed quote."
            ) from None
        raise (ragged.error() if ragged.rows else error) from None
    numbers = np.arange(1, len(cells) + len(skipped) + 1)
    numbers = layout.start + np.setdiff1d(numbers, skipped, assume_unique=True)
    if not len(cells) or cells.column(layout.width - 1)[-1].as_py() != "end":
        if ragged.rows:
            raise ragged.error()
        raise InputError(f"Row {numbers[-1]} opens a quote that is never closed.")
    return [as_text(column.cast(pa.large_string()))[:-1] for column in cells.columns], numbers[:-1]


def _columns_of_rows(rows: Iterable[Row], ragged: Ragged) -> tuple[list[Cells], Any]:
    kept = {}
    for number, row in enumerate(rows, ragged.layout.start + 1):
        if len(row) == ragged.layout.width and any(row):
            kept[number] = row
        elif not ragged.add(number, row, " ".join(row)):
            raise ragged.error()
    columns = zip(*kept.values(), strict=True)
    return [pa.array(column, pa.large_string()) for column in columns], list(kept)


def _choose_sheet(source: str, sheets: Mapping[str, Any], options: ReadOptions) -> str:
    """Unless one is named, the model's, or else the only one with numbers to speak of."""

    def numbers_in(name: str) -> tuple[float, bool]:
        """About how many, if two rows have any, and whether a third of its cells are words."""
        rows = sheets[name].to_python(nrows=HEAD_ROWS)
        counts = [sum(is_number(cell_text(cell)) for cell in row[:_WIDE]) for row in rows]
        words = sum(bool(cell_text(cell)) for row in rows for cell in row[:_WIDE]) - sum(counts)
        if sum(map(bool, counts)) < 2:
            return 0, True
        return float(sum(counts) * sheets[name].height / len(rows)), 2 * words >= sum(counts)

    wanted = options.sheet
    if wanted is None and fold(options.usual_sheet or "") in map(fold, sheets):
        wanted = options.usual_sheet
    if wanted is None:
        filled = [name for name, sheet in sheets.items() if sheet.height] or list(sheets)[:1]
        found = {name: numbers_in(name) for name in filled} if filled[1:] else {}
        most = max((count for count, _ in found.values()), default=0)
        notes = {
            name
            for name, (count, wordy) in found.items()
            if (wordy and _MAIN_SHEET * count < most)
            or (count < most and _NOTES_SHEET.search(" ".join(words_of(name))))
        }
        matches = [name for name in filled if name not in notes]
    else:
        matches = [name for name in sheets if fold(name) == fold(wanted)]
    if len(matches) != 1:
        problem = f"no sheet {wanted!r}" if wanted is not None else "several sheets"
        names = listing([repr(name) for name in matches or sheets])
        raise InputError(f"{source} has {problem}.", f"Choose with --sheet among {names}.")
    return matches[0]


def _read_workbook(source: str, data: bytes, options: ReadOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # A hidden sheet is read only by name.
        named = fold(options.sheet or options.usual_sheet or "")
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible or fold(sheet.name) == named
        }
    except CalamineError as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}") from error
    name = _choose_sheet(source, sheets, options)
    values = sheets[name].to_python(skip_empty_area=False, preserve_errors=True)
    rows: Sequence[Row] = [list(map(cell_text, row)) for row in values]
    top, _ = sheets[name].start or (0, 0)
    layout = find_layout(rows[: top + HEAD_ROWS], options)
    if len(sheets) > 1:
        layout.notes.append(f"Read the sheet {name!r}.")
    ragged = Ragged(layout)
    table = without_margins(source, *_columns_of_rows(rows[layout.start :], ragged), ragged)
    table.typed_numbers = [
        index
        for index, column in enumerate(zip(*values, strict=True))
        if any(isinstance(cell, float) and not cell.is_integer() for cell in column)
    ]
    return table
