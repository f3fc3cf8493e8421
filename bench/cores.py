"""Times the CPU path on 1 to 16 cores, and fails unless all give the same bits."""

import os
import sys
import time
from collections.abc import Callable

import numpy as np
from peers.data import make_rows

import warpmeans


def lloyd(threads: int) -> bytes:
    rows = make_rows("blobs", 500_000, 64, 256)
    model = warpmeans.KMeans(256, init=rows[:256], max_iter=10, device="cpu", n_threads=threads)
    return model.fit(rows).cluster_centers_.tobytes()


def default_fit(threads: int) -> bytes:
    model = warpmeans.KMeans(50, random_state=0, device="cpu", n_threads=threads)
    return model.fit(make_rows("blobs", 200_000, 32, 50)).cluster_centers_.tobytes()


def default_sweep(threads: int) -> bytes:
    rows = make_rows("blobs", 200_000, 8, 6)
    curve = warpmeans.sweep(rows, random_state=0, device="cpu", n_threads=threads)
    return np.asarray(curve.inertia).tobytes()


def timed(job: Callable[[int], bytes], threads: int) -> tuple[float, bytes]:
    start = time.perf_counter()
    result = job(threads)
    return time.perf_counter() - start, result


def main() -> int:
    counts = [count for count in (1, 2, 4, 8, 16) if count <= len(os.sched_getaffinity(0))]
    print(f"Seconds, and the gain over one core, on {warpmeans._core.cpu_info().instruction_set}")
    agree = True
    for job in (lloyd, default_fit, default_sweep):
        expected = job(counts[-1])  # also makes the rows
        runs = [timed(job, threads) for threads in counts]
        agree &= all(result == expected for _, result in runs)
        cells = [
            f"{threads}: {seconds:.3f} ({runs[0][0] / seconds:.1f})"
            for threads, (seconds, _) in zip(counts, runs, strict=True)
        ]
        print(f"{job.__name__:14}", "  ".join(cells))
    print(f"{'the same' if agree else 'DIFFERENT'} bits on 1 to {counts[-1]} cores")
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
