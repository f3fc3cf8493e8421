"""Times one call in this process: python -m scale.worker CALL FORM PATH."""

import hashlib
import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import warpmeans


def _fit(X: Any, weights: Any = None, **parameters: Any) -> list[Any]:
    model = warpmeans.KMeans(random_state=0, **parameters).fit(X, sample_weight=weights)
    return [model.cluster_centers_, model.inertia_, model.n_iter_]


def lloyd(X: Any, **where: Any) -> list[Any]:
    """25 iterations at k = 64."""
    start = np.random.default_rng(1).standard_normal((64, 16), np.float32)
    return _fit(X, n_clusters=len(start), init=start, max_iter=25, tol=0, **where)


def fit(X: Any, **where: Any) -> list[Any]:
    """Default options, with k = 8."""
    return _fit(X, **where)


def sweep(X: Any, **where: Any) -> list[Any]:
    """Default options, with k = 1..12."""
    curve = warpmeans.sweep(X, random_state=0, **where)
    return [*map(curve.centers, curve.ks), curve.inertia, curve.suggested_k]


CALLS = {call.__name__: call for call in (lloyd, fit, sweep)}


def main(call: str, form: str, path: str) -> None:
    where: dict[str, Any] = {"device": "cpu"}
    report: dict[str, Any] = {}
    if call != "sweep":
        warpmeans.KMeans()  # imports scikit-learn

    def timed_chunks() -> Iterator[str]:
        yield path
        report["reading"] = time.perf_counter() - started

    X: Any = path
    if form == "mapped":
        X = np.load(path, mmap_mode="r")
    if form in ("loaded", "one-thread", "weighted", "streamed"):
        X = np.load(path)
    if form in ("one-thread", "shard"):
        where["n_threads"] = 1
    if form in ("weighted", "streamed"):
        where["weights"] = np.random.default_rng(2).uniform(1, 3, len(X))
    if form == "streamed":
        where["memory_limit"] = X.nbytes // 5
    if form == "spooled":
        # With any limit, even one that holds all the working memory, the rows go to a file.
        X, where["memory_limit"] = timed_chunks(), 1 << 40
    if form == "shard":
        from mpi4py.MPI import COMM_WORLD as world

        X = np.array(np.array_split(np.load(path, mmap_mode="r"), world.size)[world.rank])
        where["comm"] = world
        world.Barrier()

    started = time.perf_counter()
    results = CALLS[call](X, **where)
    report["seconds"] = time.perf_counter() - started
    values = b"".join(np.asarray(result, np.float64).tobytes() for result in results)
    report["digest"] = hashlib.sha256(values).hexdigest()
    if form != "shard" or world.rank == 0:
        print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
