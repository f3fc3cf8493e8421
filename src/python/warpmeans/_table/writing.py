"""Writes a table again, with each row's cluster."""

import codecs
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from .._input.blocks import Floats, Integers, row_blocks
from .._text.names import fold
from . import spelling
from .table import Cells, Table, as_text, holds_lists, holds_text, large_text, unique_names

# A spreadsheet runs a cell that starts with one of these signs, unless it is a number or a dash.
_FORMULA = r"^\s*([=@].|[+-].*([^0-9.-]|[0-9.]-))"
_SIGNED_NUMBER = (
    rf"^\s*[+-](nan|[0-9.,]|{spelling.SPACER}|{spelling.UNIT}|\p{{Zs}}|[0-9.][eE][+-]?)*\s*$"
)
# A spreadsheet that splits on other separators also ignores quotes, so a cell may begin after any.
_INNER_FORMULA = r"""([;\t\r\n][ "]*|,"*)([=@]|[+-][0-9., ]*[^0-9., ;\t\r\n])"""

DISTANCE = "distance_to_center"


def _wrapped(cells: Cells, where: Cells, before: str, after: str) -> Cells:
    pieces = (large_text(before), cells, large_text(after))
    return pc.if_else(where, pc.binary_join_element_wise(*pieces, large_text("")), cells)


def as_inert_text(cells: Cells) -> Cells:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    risky = pc.match_substring_regex(cells, f"(?s){_FORMULA}")
    numbers = pc.match_substring_regex(cells, _SIGNED_NUMBER)
    cells = pc.replace_substring_regex(cells, _INNER_FORMULA, r"\1'\2")
    return _wrapped(cells, pc.and_not(risky, numbers), "'", "")


def _as_csv(cells: Cells, separator: str) -> Cells:
    """Arrow's own writer quotes all text or none, and here numbers are text too."""
    if not (holds_text(cells) or holds_lists(cells)):
        return as_text(cells)
    cells = as_text(cells)
    needs_quotes = f'["\r\n{separator}]'
    special = f"(?s){needs_quotes}|{_FORMULA}|{_INNER_FORMULA}"
    if not pc.any(pc.match_substring_regex(cells, special)).as_py():
        return cells
    cells = as_inert_text(cells)
    quoted = pc.match_substring_regex(cells, needs_quotes)
    return _wrapped(pc.replace_substring(cells, '"', '""'), quoted, '"', '"')


def joined(pieces: Sequence[Cells], between: str, end: str) -> str:
    """Each row's `pieces` of text, with `between` them, and `end` between the rows."""
    lines = pc.binary_join_element_wise(*pieces, large_text(between))
    together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return str(pc.binary_join(together, large_text(end))[0].as_py())


def output_header(table: Table, added: Sequence[str] = ("cluster",)) -> list[str]:
    """The table's own header, in which an earlier run's columns give way to the new ones."""
    header = list(table.header or table.names)
    for index, name in enumerate(header):
        if fold(name) in added:
            header[index] = unique_names([*header, f"previous_{fold(name)}"])[-1]
    return [*header, *added]


def _separator(table: Table) -> str:
    return ";" if table.separator == ";" else ","


def _line(table: Table, cells: Sequence[str]) -> str:
    written = _as_csv(pa.array(cells, pa.large_string()), _separator(table))
    return _separator(table).join(written.to_pylist()) + "\n"


def _encoded(table: Table, text: Iterable[str]) -> Iterator[bytes]:
    return codecs.iterencode(text, table.encoding)


def csv_beside(table: Table, rows: Iterable[Sequence[str | float]]) -> Iterator[bytes]:
    """Other rows, for the spreadsheet that `table` came from. NaN is an empty cell."""

    def text(cell: str | float) -> str:
        if isinstance(cell, str):
            return cell
        return "" if math.isnan(cell) else f"{cell:.10g}".replace(".", table.decimal)

    lines = (_line(table, list(map(text, row))) for row in rows)
    return _encoded(table, itertools.chain(["\ufeff" * table.byte_order_mark], lines))


def labeled_csv(
    table: Table, labels: Integers, with_header: bool = True, distances: Floats | None = None
) -> Iterator[bytes]:
    """Pieces of a file. Semicolons and the encoding stay, as they suit the user's spreadsheet."""
    separator = _separator(table)
    header = output_header(table, ["cluster"] + [DISTANCE] * (distances is not None))

    def text() -> Iterator[str]:
        if with_header:
            yield "\ufeff" * table.byte_order_mark + _line(table, header)
        items = sum(cells[:1].nbytes for cells in table.columns if holds_lists(cells)) // 4
        # A cell of text takes the memory of several numbers.
        for rows in row_blocks(table.rows, 2 * (len(header) + items)):
            pieces = [_as_csv(cells[rows], separator) for cells in (*table.columns, labels)]
            if distances is not None:
                numbers = as_text(distances[rows])
                pieces.append(pc.replace_substring(numbers, ".", table.decimal))
            yield joined(pieces, separator, "\n") + "\n"

    return _encoded(table, text())
