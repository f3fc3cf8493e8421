"""Words the cells that cannot be used: all at once, and with an option that deals with them."""

import shlex
from collections.abc import Iterable, Sequence

import numpy as np

from .._input.blocks import row_blocks
from .._text.wording import listing
from .columns import Summary
from .table import InputError, Table, as_text

_LARGEST_VALUE = 1e150
_MOST_WORDS = 12
_MOST_COLUMNS = 30


def missing_option(values: Iterable[str]) -> str:
    """--missing with `values`, quoted for a shell. A value that starts with a dash needs a =."""
    quoted = {value: shlex.quote(value) for value in values}
    plain = [word for value, word in quoted.items() if not value.startswith("-")]
    dashed = [f"--missing={word}" for value, word in quoted.items() if value.startswith("-")]
    return " ".join(["--missing"] * bool(plain) + plain + dashed)


def _stray_words(table: Table, found: Summary) -> list[str]:
    """The different stray cells of a column, or as many as show that there are too many."""
    words: dict[str, None] = {}
    cells = table.cells(found.column.name)
    for rows in row_blocks(table.rows, 8):
        numbers = np.empty(rows.stop - rows.start)
        found.column.read(rows, numbers)
        strays = as_text(cells[rows]).filter(np.isinf(numbers)).unique()
        words |= dict.fromkeys(word.strip() for word in strays[: _MOST_WORDS + 1].to_pylist())
        if len(words) > _MOST_WORDS:
            break
    return list(words)


def _stray_fault(table: Table, columns: Sequence[Summary]) -> InputError:
    def place(found: Summary) -> str:
        more = f" (and {found.strays - 1:,} more of its cells are no numbers)" * (found.strays > 1)
        return table.locate(found.column.name, found.first_stray) + more

    words = dict.fromkeys(word for found in columns for word in _stray_words(table, found))
    advice = f"Correct that, or pass {missing_option(words)} to have such cells filled."
    if len(words) > _MOST_WORDS:
        advice = "Correct that, or cluster without such columns, with --exclude."
    if table.header is None and not table.is_matrix and not all(f.first_stray for f in columns):
        advice += f" If the first row is the header, pass --header {table.row_numbers[0]}."
    places = listing(list(map(place, columns)), _MOST_COLUMNS)
    return InputError(f"In {table.source}, {places}, where the rest are numbers.", advice)


def number_faults(table: Table, columns: Sequence[Summary]) -> list[InputError]:
    """Errors for the cells of `columns` that are no numbers, or too large."""
    faults = []
    if with_strays := [found for found in columns if found.strays]:
        faults.append(_stray_fault(table, with_strays))
    if too_large := [
        table.locate(found.column.name, found.first_beyond(_LARGEST_VALUE))
        for found in columns
        if found.largest > _LARGEST_VALUE
    ]:
        problem = f"In {table.source}, {listing(too_large)}, which is too large to be squared."
        faults.append(InputError(problem))
    return faults
