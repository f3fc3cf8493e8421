"""Finds the separator, the header and the first row of data among a file's first rows."""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from .._text.names import fold, letters_of
from .._text.wording import counted, listing, shorten
from . import spelling
from .memory import Work
from .table import InputError

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 400
# A row is judged by this many columns, however wide it is.
_JUDGED_COLUMNS = 64
_INTEGER = re.compile(r"\s*[0-9]{1,9}\s*")
_DASHES = re.compile(r"[\s:]*[-=\N{EN DASH}\N{EM DASH}]+[\s:]*")
_YEAR = re.compile(r"((?:18|19|20|21)[0-9]{2})(\.0+|\.[1-4])?")

_is_number = functools.lru_cache(maxsize=4096)(spelling.is_number)


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    # Counted from 1. It is 0 if there is no header, and None if the header is to be detected.
    header_row: int | None = None
    sheet: str | None = None
    missing_words: Sequence[str] = ()
    # A model's columns, and where its training was told to look. A new file may differ.
    names: Sequence[str] = ()
    usual_header_row: int | None = None
    usual_sheet: str | None = None
    work: Work = field(default_factory=Work)


@dataclass
class Layout:
    header: list[str] | None
    width: int
    # The index of the first row of data.
    start: int
    notes: list[str]
    # The indices of columns that hold numbers.
    numeric: Sequence[int] = ()


def split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    """Each row's cells, without the spaces that follow a separator. `strict` checks the quotes."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def _body(rows: Sequence[Row]) -> list[Row]:
    """Rows that are sure to be data: those of the later half that have its usual width."""
    later = [row for row in rows if any(map(str.strip, row))]
    later = later[len(later) // 2 :]
    widths = Counter(map(len, later))
    width = max(widths, key=widths.__getitem__, default=0)
    return [row for row in later if len(row) == width]


def _only_numbers(rows: Iterable[Row]) -> bool:
    cells = (cell for row in rows for cell in row[:_JUDGED_COLUMNS])
    return all(_is_number(cell) or spelling.is_missing(cell) for cell in cells)


def find_separator(lines: Sequence[str]) -> str:
    """The one that cuts the most lines alike. A file of one column gets one that it lacks."""
    lines = [line for line in lines if line.strip()]
    # A lone column of "1,5" would otherwise be two columns under a title.
    lone_numbers = all(len(line.split()) == 1 and _only_numbers([[line]]) for line in lines[1:])
    if lines and lone_numbers and "," not in lines[0]:
        return ";" if any("," in line for line in lines) else ","
    agreeing: dict[str, int] = {}
    for separator in "\t;|, ":
        rows = list(split(lines, separator))
        body = _body(rows)
        if body and len(body[0]) > 1:
            # Spaces also occur inside cells, so they win only where nothing else does the job.
            if separator == " " and agreeing and not _only_numbers(body):
                continue
            count = sum(len(row) == len(body[0]) for row in rows)
            if 2 * count >= len(rows):
                agreeing[separator] = count
    # Decimal commas cut lines alike too, so the comma comes last among equals.
    return max(
        agreeing, key=lambda mark: (agreeing[mark], mark not in ", ", mark != ","), default=","
    )


def _numeric_columns(body: Sequence[Row]) -> list[int]:
    def mostly_numbers(index: int) -> bool:
        cells = [row[index] for row in body[-40:] if not spelling.is_missing(row[index])]
        return 2 * sum(map(_is_number, cells)) > len(cells)

    return list(itertools.islice(filter(mostly_numbers, range(len(body[0]))), _JUDGED_COLUMNS))


def _tally(row: Row, numeric: Sequence[int]) -> tuple[int, int]:
    """How many numbers, and how many words, `row` has where the data has numbers."""
    cells = [row[index] for index in numeric if index < len(row)]
    numbers = sum(map(_is_number, cells))
    return numbers, sum(not spelling.is_missing(cell) for cell in cells) - numbers


def _rising_integers(row: Row) -> list[int]:
    """The integers that end `row` if they rise, as names like 0, 1, 2 do."""
    tail = itertools.takewhile(_INTEGER.fullmatch, reversed(_filled(row)))
    values = [int(cell) for cell in tail][::-1]
    return values if len(values) > 1 and values == sorted(set(values)) else []


def _year(cell: str) -> int | None:
    """The year in 2020, a provisional 2020*, a float's 2020.0 or a quarter's 2020.3."""
    found = _YEAR.fullmatch(spelling.bare(cell)) if cell.lstrip().startswith(("1", "2")) else None
    return int(found[1]) if found else None


def _years(row: Row) -> dict[int, int]:
    """The numbers of `row` by position, if all are years."""
    years = {}
    for at, cell in enumerate(row[:_JUDGED_COLUMNS]):
        if year := _year(cell):
            years[at] = year
        elif _is_number(cell):
            return {}
    return years


def _header_or_data(row: Row, number: int) -> InputError:
    return InputError(
        f"Row {number} ({shorten(', '.join(row))}) could be the header or data.",
        f"Pass --header {number} if it is the header, or --header 0 if there is none.",
    )


def _is_header_of_years(row: Row, number: int, below: Sequence[Row]) -> bool:
    """Years above other numbers are a header. Where they only may be one, the user decides."""
    years = _years(row)
    if not years or 2 * sum(len(_years(other)) >= len(years) for other in below) >= len(below):
        return False
    cells = [other[at] for other in below for at in years if at < len(other)]
    alike = sum(bool(_year(cell)) for cell in cells)
    steps = {later - year for year, later in itertools.pairwise(years.values())}
    regular = len(steps) == 1 and 0 not in steps and len(years) > 2
    if steps and (10 * alike <= len(cells) or regular):
        return True
    if steps or not alike:
        raise _header_or_data(row, number)
    return False


def _refuse_numbers_as_names(row: Row, number: int, below: Sequence[Row]) -> None:
    values = _rising_integers(row)
    # Among many rows of data, a few rise by chance.
    rising = sum(len(_rising_integers(other)) >= len(values) for other in below)
    if not values or not below or rising > len(below) // 50:
        return
    integers_below = sum(bool(_INTEGER.fullmatch(_filled(other)[-1])) for other in below)
    fractions_below = len(below) >= 10 * (integers_below + 1)
    if values[:2] == [0, 1] or len(values) >= 5 or fractions_below:
        raise _header_or_data(row, number)


def _is_remark(row: Row) -> bool:
    return "".join(row).startswith(("#", "%", "@"))


def _could_be_header(row: Row, numeric: Sequence[int], width: int) -> bool:
    numbers, words = _tally(row, numeric)
    if len(row) != width:
        # NumPy writes the names as a remark, which gives them one cell more.
        if (_is_remark(row) and len(row) != width + 1) or len(_filled(row)) < min(2, width - 1):
            return False
    elif len(_filled(row)) < min(2, len(numeric)):
        return False
    return words > numbers


def _most_like_names(rows: Sequence[Row], candidates: Iterable[int], width: int) -> int | None:
    def merit(index: int) -> tuple[bool, int, bool]:
        # Titles, units and names for groups of columns have fewer distinct cells than the header.
        row = rows[index]
        return len(row) == width, len(set(_filled(row))), not _is_remark(row)

    return max(candidates, key=merit, default=None)


def _names_each(row: Row, numeric: Sequence[int], width: int) -> bool:
    """Whether `row` has a different name for every column of numbers, bar one of row numbers."""
    names = set(_filled([row[at] for at in numeric if at < len(row)]))
    return len(row) != width or len(names) >= len(numeric) - (len(numeric) > 2)


def _header_above_numbers(rows: Sequence[Row], numeric: Sequence[int], width: int) -> int | None:
    """Of the rows above the data that have words where it has numbers, the one most like names."""
    candidates: list[int] = []
    for index, row in enumerate(rows):
        full = 2 * len(_filled(row)) > width and (len(row) == width or not _is_remark(row))
        if full and 2 * _tally(row, numeric)[0] > len(numeric):
            below = [other for other in rows[index + 1 :] if any(map(str.strip, other))]
            # A caption above years, such as "Year" in one cell or in each, gives no names.
            named = any(_names_each(rows[above], numeric, width) for above in candidates)
            if not named and _is_header_of_years(row, index + 1, below):
                return index
            if not candidates:
                _refuse_numbers_as_names(row, index + 1, below)
            break
        if _could_be_header(row, numeric, width):
            candidates.append(index)
    return _most_like_names(rows, candidates, width)


def _header_above_text(rows: Sequence[Row], width: int) -> int | None:
    """The first row that spans the table, unless most of its cells recur below it, as data does."""
    for index, row in enumerate(rows):
        # R gives the column of row names no cell in the header.
        fits = len(row) == width or (len(row) == width - 1 > 1)
        if fits and (2 * len(_filled(row)) > width or row[-1].strip()):
            below = [other[width - len(row) :] for other in rows[index + 1 :]]
            recur = sum(
                any(cell in other[at : at + 1] for other in below)
                for at, cell in enumerate(row)
                if cell.strip()
            )
            return None if 2 * recur > len(_filled(row)) else index
    return None


def _header_with(rows: Sequence[Row], names: Sequence[str], width: int) -> int | None:
    """The row that holds all of `names`. Names like 0 and 1 tell nothing: data has them too."""
    if all(_is_number(name) and not _year(name) for name in names):
        return None
    wanted = set(map(letters_of, names[:_JUDGED_COLUMNS]))
    words = (at for at, row in enumerate(rows) if not _only_numbers([row]) or _years(row))
    return _most_like_names(
        rows, (i for i in words if wanted <= set(map(letters_of, rows[i]))), width
    )


def _header_index(
    rows: Sequence[Row], options: ReadOptions, numeric: Sequence[int], width: int
) -> int | None:
    number = options.header_row
    if number is None:
        if (index := _header_with(rows, options.names, width)) is not None:
            return index
        number = options.usual_header_row
    if number is None:
        if numeric:
            return _header_above_numbers(rows, numeric, width)
        return _header_above_text(rows, width)
    if number > len(rows):
        raise InputError(f"--header {number} is past the first {len(rows)} rows of the file.")
    return number - 1 if number else None


def _is_preamble(row: Row, numeric: Sequence[int], width: int) -> bool:
    """Whether a row above the first one with numbers is a title or a remark, and not data."""
    filled = _filled(row)
    if len(row) != width:
        return _is_remark(row) or 2 * sum(map(_is_number, filled)) <= len(filled)
    return not filled or (len(filled) == 1 < width and _tally(row, numeric) == (0, 1))


def _is_rule(row: Row) -> bool:
    """Whether `row` is dashes only, which underline the names or say that there are no units."""
    filled = _filled(row)
    return len(filled) > 1 and all(_DASHES.fullmatch(cell) for cell in filled)


def _is_units(rows: Sequence[Row], numeric: Sequence[int], missing_words: Collection[str]) -> bool:
    """Whether the first of `rows` is. A word that recurs in its column stands for a value."""
    row, *below = rows
    if _is_rule(row):
        return not any(map(_is_rule, below))
    numbers, words = _tally(row, numeric)
    cells = [cell.strip() for cell in row if not spelling.is_missing(cell)]
    symbols = all(re.fullmatch(rf"{spelling.UNIT}|[(\[].*", cell) for cell in cells)
    if numbers > 0 or words < (1 if symbols else 2):
        return False
    return not any(
        fold(cell) in map(fold, missing_words) or any(cell in other[at : at + 1] for other in below)
        for at, cell in enumerate(row)
        if at in numeric and not spelling.is_missing(cell)
    )


def _fitted(header: Row, width: int, data: Sequence[Row]) -> list[str]:
    """`header` with one name per column of the data."""
    names = list(header)
    if len(names) == width + 1 and names[0] == "#":
        del names[0]
    if len(names) == width - 1 and any(row[-1].strip() for row in data) and _are_row_names(data):
        return ["", *names]
    while len(names) > width and not names[-1].strip():
        names.pop()
    if len(names) > width or any(_filled(row[len(names) :]) for row in data):
        raise InputError(
            f"The header has {counted(len(names), 'cell')}, but the rows below it have {width}. "
            "A cell that holds the separator, as a decimal comma may, needs quotes around it.",
            "If that row is no header, pass --header with the header's row, or 0 for none.",
        )
    return names + [""] * (width - len(names))


def _are_row_names(data: Sequence[Row]) -> bool:
    """R writes a column of words or of row numbers first, and gives it no name."""
    first = [row[0] for row in data]
    if all(map(str.isdecimal, first)):
        return all(int(b) == int(a) + 1 for a, b in itertools.pairwise(first))
    return len(set(first)) == len(first) and not any(map(_is_number, first))


def find_layout(rows: Sequence[Row], options: ReadOptions) -> Layout:
    body = _body(rows)
    if not body:
        return Layout(None, 0, len(rows), [])
    width, numeric = len(body[0]), _numeric_columns(body)
    index = _header_index(rows, options, numeric, width)
    if index is None:
        preamble = itertools.takewhile(lambda row: _is_preamble(row, numeric, width), rows)
        start, header = len(list(preamble)), None
    else:
        start, header = index + 1, _fitted(rows[index], width, body)
        start += start < len(rows) - 1 and _is_units(rows[start:], numeric, options.missing_words)
    skipped = [str(i + 1) for i in range(start) if i != index and _filled(rows[i])]
    notes = []
    if skipped:
        notes.append(f"Skipped as a title or remark: row {listing(skipped, 5)}.")
    if header is None:
        notes.append("There is no header, so the columns are called column1, column2 and so on.")
    return Layout(header, width, start, notes, numeric)
