"""Goes through a matrix in blocks of rows, or a sample of them, so that temporaries stay small."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
# Rows of real numbers in any type, which may be a mapped file.
Matrix: TypeAlias = NDArray[Any]

_BLOCK_CELLS = 1 << 19
# Each block costs a few calls per column, so a block of a wide table needs this many rows.
_LEAST_BLOCK_ROWS = 64


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """The blocks depend on the shape alone, so sums over them do not depend on the memory."""
    step = max(_BLOCK_CELLS // max(columns, 1), _LEAST_BLOCK_ROWS)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def sampled_rows(rows: int, count: int) -> Integers:
    """At most `count` of so many rows, ascending, and the same in every run."""
    if rows <= count:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False, shuffle=False))
