"""Reads a column as categories."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._input.blocks import Integers, row_blocks
from .._text.names import fold
from . import spelling
from .table import Cells, InputError, Table, as_text

_MAX_SPELLINGS = 100_000


def _blocks(cells: Cells) -> Iterable[slice]:
    # A cell of text takes the memory of several numbers.
    return row_blocks(len(cells), 8)


def _missing_test(missing_words: Iterable[str], real: Collection[str]) -> Callable[[str], bool]:
    """`real` holds the folded markers that are categories in this column."""
    words = set(map(fold, missing_words))
    # "None" is a fair answer to many questions.
    real = {*real, "none"}
    return lambda text: (
        fold(text) in words or (spelling.is_missing(text) and fold(text) not in real)
    )


def by_frequency(cells: Cells, missing_words: Iterable[str]) -> list[str]:
    """A column's categories from the commonest. Of very many, the rarest are forgotten."""
    spellings = Counter[str]()
    for rows in _blocks(cells):
        texts, counts = as_text(cells[rows]).value_counts().flatten()
        spellings.update(dict(zip(texts.to_pylist(), counts.to_pylist(), strict=True)))
        if len(spellings) > _MAX_SPELLINGS:
            spellings = Counter(dict(spellings.most_common(_MAX_SPELLINGS // 2)))
    is_missing = _missing_test(missing_words, spelling.markers_with_a_meaning(spellings))
    first: dict[str, str] = {}
    totals = Counter[str]()
    for text, count in spellings.items():
        if not is_missing(text):
            totals[first.setdefault(fold(text), text.strip())] += count
    return sorted(totals, key=lambda text: (-totals[text], fold(text)))


def pooled_indices(
    index_of: Mapping[str, int], pool: int, missing_words: Iterable[str]
) -> Callable[[Cells], Integers]:
    """Looks cells up by their folded text. Missing ones give -1, and all others `pool`."""
    is_missing = _missing_test(missing_words, index_of)

    @lru_cache(_MAX_SPELLINGS)
    def index(text: str) -> int:
        return -1 if is_missing(text) else index_of.get(fold(text), pool)

    def indices(cells: Cells) -> Integers:
        encoded = as_text(cells).dictionary_encode()
        found = np.fromiter(map(index, encoded.dictionary.to_pylist()), np.intp)
        return np.asarray(found[encoded.indices.to_numpy()])

    return indices


class Categories:
    """A column's distinct `texts`, in order of appearance.

    Spellings that differ in letter case, spacing or Unicode form count as one. Where the
    categories are `known`, they say whether a marker such as NA is one. Otherwise the cells do.
    """

    def __init__(
        self, table: Table, name: str, missing_words: Iterable[str], known: Collection[str] = ()
    ) -> None:
        self._cells: Cells = table.cells(name)
        self._spellings = pa.array([], pa.large_string())
        for rows in _blocks(self._cells):
            found = as_text(self._cells[rows]).unique()
            self._spellings = pa.concat_arrays([self._spellings, found]).unique()
            if len(self._spellings) > _MAX_SPELLINGS:
                raise InputError(
                    f"Column {name!r} of {table.source} has over {_MAX_SPELLINGS:,} different "
                    "values, which cannot be categories."
                )
        spellings = self._spellings.to_pylist()
        real = set(map(fold, known)) or spelling.markers_with_a_meaning(spellings)
        markers = map(fold, filter(_missing_test(missing_words, real), spellings))
        self.texts: list[str] = []
        index_of = dict.fromkeys(markers, -1)
        indices = []
        for text in spellings:
            indices.append(index_of.setdefault(fold(text), len(self.texts)))
            if indices[-1] == len(self.texts):
                self.texts.append(text.strip())
        self._indices = np.array(indices, np.intp)

    def indices(self, rows: slice) -> Integers:
        """Each row's index among `texts`, or -1 if its cell is missing."""
        positions = pc.index_in(as_text(self._cells[rows]), self._spellings)
        return np.asarray(self._indices[positions.to_numpy()])

    def first_row(self, index: int) -> int:
        blocks = ((rows.start, self.indices(rows) == index) for rows in _blocks(self._cells))
        return next(int(first + found.argmax()) for first, found in blocks if found.any())
