"""Refuses work that cannot fit in memory before it begins, and says what would do.

The figures are peaks that were measured on tables of numbers, rounded up.
"""

from dataclasses import dataclass

from .._core import available_memory
from .table import InputError

# A cell of text, and its copies while the file is split into columns.
_PER_TEXT_CELL = 36
# Row numbers, and the temporaries of parsing one column.
_PER_TEXT_ROW = 64
# Threads, blocks of rows, and the libraries that are loaded later.
_FIXED = 64 << 20

_SAVE_AS_NUMBERS = "Numbers in a .npy or Parquet file need not fit in memory, so save it as that."
_SAMPLE = "Cluster a sample of it: predict labels a .npy or Parquet file of any size."


@dataclass(frozen=True)
class Work:
    """What a command goes on to do with a table, and in how much memory."""

    # The bytes of --memory-limit, or 0.
    limit: int = 0
    reports: bool = False

    def _check(self, source: str, needed: int, estimate: str, advice: str, fixed: int = 0) -> None:
        if needed + fixed > (available := available_memory()):
            needed, shortage = needed + fixed, f"{available / 2**20:,.0f} MiB are available"
        elif needed > self.limit > 0:
            shortage = f"--memory-limit is {self.limit / 2**20:,.3g} MiB"
        else:
            return
        size = f"{-(-needed >> 20):,} MiB"
        raise InputError(f"{source} needs {estimate} {size} of memory, but {shortage}. {advice}")

    def check_held(self, source: str, needed: int, estimate: str) -> None:
        """Checks the memory for text, or for whatever else is read whole."""
        self._check(source, needed, estimate, _SAVE_AS_NUMBERS)

    def check_text(self, source: str, rows: int, columns: int) -> None:
        needed = rows * (_PER_TEXT_ROW + columns * _PER_TEXT_CELL)
        self._check(source, needed, "about", _SAVE_AS_NUMBERS, _FIXED * (1 + self.reports))

    def check_labels(self, source: str, rows: int) -> None:
        """Labels are always in memory, and the report's silhouettes number them once more."""
        copies = 1 + self.reports
        self._check(source, 4 * rows * copies, "about", _SAMPLE, _FIXED * copies)

    def check_counting(self, name: str, values: int) -> None:
        """A sorted float64 copy, and where its neighbors differ."""
        source = f"Counting the distinct values of {name!r}"
        self._check(source, 9 * values, "a further", "Leave it out with --exclude.")
