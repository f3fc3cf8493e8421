"""Counts and means per cluster, for display. Rows are gone through a block at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import steps
from ._input.blocks import Floats, Integers, Matrix, row_blocks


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
    """The index of a contingency table: 1 for equal partitions, and about 0 for unrelated ones."""

    def pairs(groups: Any) -> int:
        return sum(math.comb(size, 2) for size in np.ravel(groups).tolist())

    both, everyone = pairs(counts), pairs(counts.sum())
    first, second = pairs(counts.sum(axis=1)), pairs(counts.sum(axis=0))
    scale = everyone * (first + second) - 2 * first * second
    return 2 * (everyone * both - first * second) / scale if scale else 1.0
