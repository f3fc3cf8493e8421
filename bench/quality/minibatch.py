"""Inertia and time of mini-batch fits. Each function yields the rows of one table."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.cluster
from peers.data import FASHION, FASHION_SHAPE, fashion, make_rows
from peers.jobs import Array
from threadpoolctl import threadpool_limits

import warpmeans

from .data import labeled_sets, real_tables
from .refinement import Table, mean_fit, times

CODEBOOK = (1_000_000, 128, 4096)
SHAPES = ((1000, 8, 8), (15_000, 32, 64), (50_000, 16, 64), (200_000, 2, 8), (200_000, 128, 256))


def patches(n: int) -> Array:
    """Random 8 x 16 windows of the Fashion-MNIST images."""
    images = fashion(*FASHION_SHAPE).reshape(-1, 28, 28)
    windows = np.lib.stride_tricks.sliding_window_view(images, (8, 16), axis=(1, 2))
    places = np.random.default_rng(0).integers(windows.shape[:3], size=(n, 3))
    return windows[tuple(places.T)].reshape(n, -1)


def codebook_sets() -> Iterator[tuple[str, Array]]:
    for kind in ("blobs", "gaussian"):
        yield kind, make_rows(kind, *CODEBOOK)
    if FASHION.exists():
        yield "patches", patches(CODEBOOK[0])


def codebook(_: Path) -> Table:
    """1M x 128, k=4096: inertia above that of 25 Lloyd iterations from k-means++; one thread."""
    yield "Data", "Method", "Passes", "Inertia", "CPU seconds"
    k = CODEBOOK[2]
    ours: dict[str, Any] = {"random_state": 0, "n_threads": 1}
    for name, rows in codebook_sets():
        models = {
            "Lloyd": warpmeans.KMeans(k, max_iter=25, tol=0, refine=False, **ours),
            "MiniBatchKMeans": warpmeans.MiniBatchKMeans(k, **ours),
            "scikit-learn's": sklearn.cluster.MiniBatchKMeans(k, random_state=0),
        }
        for method, model in models.items():
            start = time.process_time()
            with threadpool_limits(1):
                model.fit(rows)
            seconds = time.process_time() - start
            excess = model.inertia_ / models["Lloyd"].inertia_ - 1
            yield name, method, model.n_iter_, f"{excess:+.2%}", f"{seconds:.1f}"


def mixed_sets(folder: Path) -> Iterator[tuple[str, Array, int]]:
    for n, d, k in SHAPES:
        for kind in ("blobs", "gaussian"):
            yield kind, make_rows(kind, n, d, k), k
    for kind in ("heavy", "tight", "duplicates"):
        yield kind, make_rows(kind, 100_000, 32, 256), 256
    if folder.exists():
        yield from ((case.name, case.rows, case.k) for case in labeled_sets(folder))
        yield from ((name, rows, ks[-1]) for name, rows, ks in real_tables(folder))


def minibatch(folder: Path) -> Table:
    """Default mini-batch fits beside scikit-learn's: mean inertia and median time of some seeds."""
    yield "Data", "k", "Inertia", "Ours, ms", "scikit-learn, ms", "Ratio"
    for name, rows, k in mixed_sets(folder):
        seeds = 10 if rows.size < 10**6 else 3
        ours, ours_time = mean_fit("warpmeans:MiniBatchKMeans", rows, k, seeds)
        theirs, peer_time = mean_fit("sklearn.cluster:MiniBatchKMeans", rows, k, seeds)
        shape = f"{name} {len(rows)} x {rows.shape[1]}"
        yield shape, k, f"{ours / theirs - 1:+.2%}", *times(ours_time, peer_time)


def hard_sets() -> Iterator[tuple[str, Array, int]]:
    rng = np.random.default_rng(0)
    groups = rng.normal(0, 10, (10, 8))[rng.integers(10, size=100_000)]
    groups += rng.standard_normal(groups.shape)
    yield "10 groups", groups, 10
    yield "10 groups and 3 far rows", np.vstack([groups, rng.normal(0, 1000, (3, 8))]), 13
    yield "Student's t(2)", rng.standard_t(2, (100_000, 1)), 256
    yield "Gaussian", rng.standard_normal((100_000, 2)), 64


def orders(_: Path) -> Table:
    """Inertia above that of KMeans: fit, and partial_fit on chunks of 2,000 rows."""
    yield "Data", "k", "fit", "Shuffled chunks", "Sorted by a column"
    for name, rows, k in hard_sets():
        models = [warpmeans.MiniBatchKMeans(k, random_state=0).fit(rows)]
        for order in (np.random.default_rng(0).permutation(len(rows)), np.argsort(rows[:, 0])):
            models.append(warpmeans.MiniBatchKMeans(k, random_state=0))
            for chunk in np.array_split(rows[order], 50):
                models[-1].partial_fit(chunk)
        full = warpmeans.KMeans(k, random_state=0).fit(rows).inertia_
        shape = f"{name}, {len(rows)} x {rows.shape[1]}"
        yield shape, k, *(f"{-model.score(rows) / full - 1:+.1%}" for model in models)


def chunks(_: Path) -> Table:
    """One pass of partial_fit over 200k x 128 rows with k=256, beside scikit-learn's."""
    yield "Data", "Rows a call", "Inertia", "Ours, ms", "scikit-learn, ms", "Ratio"
    n, d, k = SHAPES[-1]
    for kind in ("blobs", "gaussian"):
        rows = make_rows(kind, n, d, k)
        for size in (1000, 20_000):
            inertias, seconds = [], []
            for library in (warpmeans, sklearn.cluster):
                model = library.MiniBatchKMeans(k, random_state=0)
                time.sleep(0.2)  # The other library's idle threads spin for a while.
                start = time.perf_counter()
                for first in range(0, n, size):
                    model.partial_fit(rows[first : first + size])
                seconds.append(time.perf_counter() - start)
                inertias.append(-model.score(rows))
            yield kind, size, f"{inertias[0] / inertias[1] - 1:+.2%}", *times(*seconds)
