"""Reads a column as categories."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._summaries import Integers, row_blocks
from .._wording import fold
from . import spelling
from .table import Cells, InputError, Table, as_text

_MAX_SPELLINGS = 100_000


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
        for rows in self._blocks():
            found = as_text(self._cells[rows]).unique()
            self._spellings = pa.concat_arrays([self._spellings, found]).unique()
            if len(self._spellings) > _MAX_SPELLINGS:
                raise InputError(
                    f"Column {name!r} of {table.source} has over {_MAX_SPELLINGS:,} different "
                    "values, which cannot be categories."
                )
        spellings = self._spellings.to_pylist()
        real = set(map(fold, known)) or spelling.markers_with_a_meaning(spellings)
        # "None" is a fair answer to many questions.
        real.add("none")
        markers = set(map(fold, missing_words))
        markers |= {fold(text) for text in spellings if spelling.is_missing(text)} - real
        self.texts: list[str] = []
        index_of = dict.fromkeys(markers, -1)
        indices = []
        for text in spellings:
            indices.append(index_of.setdefault(fold(text), len(self.texts)))
            if indices[-1] == len(self.texts):
                self.texts.append(text.strip())
        self._indices = np.array(indices, np.intp)

    def _blocks(self) -> Iterable[slice]:
        # A cell of text takes the memory of several numbers.
        return row_blocks(len(self._cells), 8)

    def indices(self, rows: slice) -> Integers:
        """Each row's index among `texts`, or -1 if its cell is missing."""
        positions = pc.index_in(as_text(self._cells[rows]), self._spellings)
        return np.asarray(self._indices[positions.to_numpy()])

    def first_row(self, index: int) -> int:
        blocks = ((rows.start, self.indices(rows) == index) for rows in self._blocks())
        return next(int(first + found.argmax()) for first, found in blocks if found.any())
