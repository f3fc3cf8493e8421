"""Counts and means per cluster, for display. Rows are gone through a block at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import steps

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
# Rows of real numbers in any type, which may be a mapped file.
Matrix: TypeAlias = NDArray[Any]

_BLOCK_CELLS = 1 << 19
# A block costs some calls for each column.
_LEAST_BLOCK_ROWS = 64


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """They depend on the shape alone, so sums over them do not depend on the memory."""
    step = max(_BLOCK_CELLS // max(columns, 1), _LEAST_BLOCK_ROWS)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def sampled_rows(rows: int, count: int) -> Integers:
    """At most `count` of so many rows, ascending, and the same in every run."""
    if rows <= count:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False, shuffle=False))


def cluster_sizes(labels: Integers, k: int) -> Integers:
    blocks = [np.bincount(labels[rows], minlength=k) for rows in row_blocks(len(labels), 1)]
    return np.asarray(np.sum(blocks, axis=0))


def cluster_means(
    X: Matrix, labels: Integers, k: int, convert: Callable[[Matrix], Matrix] = np.asarray
) -> Floats:
    """Of the converted rows' cells that are not NaN. It is NaN where a cluster has none."""
    columns = convert(X[:1]).shape[1]
    sums, counts = np.zeros((2, k, columns))
    for rows in row_blocks(*X.shape):
        values = convert(X[rows]).ravel()
        cells = (labels[rows, None] * np.intp(columns) + np.arange(columns)).ravel()
        counts += np.bincount(labels[rows], minlength=k)[:, None]
        # A missing cell goes to a bin beyond the others.
        missing = np.flatnonzero(np.isnan(values))
        counts -= np.bincount(cells[missing], minlength=sums.size).reshape(k, columns)
        cells[missing] = sums.size
        sums += np.bincount(cells, values, sums.size)[: sums.size].reshape(k, columns)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def center_distances(X: Matrix, centers: Floats, labels: Integers) -> Floats:
    differences = np.asarray(centers, np.float64)[labels]
    differences -= X
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", differences, differences)))


def standard_scores(X: Matrix, means: Floats) -> Floats:
    """How many of each column's standard deviations `means` lie above the mean of all rows."""
    found = steps.fit_standard(X).statistics
    deviation = np.where(found["variance"] > 0, np.sqrt(found["variance"]), np.inf)
    return np.asarray(np.nan_to_num((means - found["mean"]) / deviation))


def contingency(first: Integers, second: Integers, shape: tuple[int, int]) -> Integers:
    """Rows that are negative in `first` do not count."""
    counts = np.zeros(math.prod(shape), np.int64)
    for rows in row_blocks(len(first), 2):
        given = first[rows] >= 0
        cells = np.ravel_multi_index((first[rows][given], second[rows][given]), shape)
        counts += np.bincount(cells, minlength=len(counts))
    return counts.reshape(shape)


def adjusted_rand_index(counts: Integers) -> float:
    """Of a contingency table: 1 for equal partitions, and about 0 for unrelated ones."""

    def pairs(groups: Any) -> int:
        return sum(math.comb(size, 2) for size in np.ravel(groups).tolist())

    both, everyone = pairs(counts), pairs(counts.sum())
    first, second = pairs(counts.sum(axis=1)), pairs(counts.sum(axis=0))
    room = everyone * (first + second) - 2 * first * second
    return 2 * (everyone * both - first * second) / room if room else 1.0
