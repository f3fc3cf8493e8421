"""`warpmeans bench`."""

import time
from argparse import Namespace

import numpy as np

from .._core import why_no_gpu
from .._input.blocks import Matrix
from .._sweep import Sweep, sweep
from .._text.wording import counted, printable
from .activity import working
from .preparing import prepare, read_input
from .suggesting import feasible_ks
from .terminal import open_console, print_table

# The reference is plain serial code, so it gets a sample of about this many cells.
_REFERENCE_CELLS = 8000


def _generated() -> Matrix:
    random = np.random.default_rng(0)
    centers = random.normal(scale=3, size=(8, 16))
    return centers[random.integers(len(centers), size=200_000)] + random.normal(size=(200_000, 16))


def _timed(points: Matrix, device: str, options: Namespace) -> tuple[Sweep, float]:
    # The first call starts the threads, or the card.
    sweep(points[:1], [1], device=device)
    ks = feasible_ks(points, options.k)
    with working(f"Sweeping on {device}"):
        started = time.perf_counter()
        result = sweep(
            points, ks, random_state=options.seed, device=device, memory_limit=options.memory_limit
        )
        return result, time.perf_counter() - started


def are_equal(first: Sweep, second: Sweep) -> bool:
    """Whether two sweeps of the same k agree in every bit of their models, and in their choice."""
    return (
        first.suggested_k == second.suggested_k
        and np.array_equal(first.inertia, second.inertia)
        and all(np.array_equal(first.centers(k), second.centers(k)) for k in first.ks)
        and all(np.array_equal(first.labels(k), second.labels(k)) for k in first.ks)
    )


def run(options: Namespace) -> int:
    if options.file is None:
        source, points = "Generated data", _generated()
    else:
        table = read_input(options)
        source, points = table.source, prepare(table, options, {"device": "cpu"}).points
    console = open_console()
    shape = f"{counted(len(points), 'row')}, {counted(points.shape[1], 'column')}"
    console.print(f"{printable(source)}: a sweep of {shape}", style="bold")

    # Each list is run on one matrix, and its results are compared.
    trials = [(points, ["cpu", options.device])]
    if options.device == "cuda" and (reason := why_no_gpu()):
        console.print(f"No GPU is used: {reason}. The CPU is checked against the reference.")
        wanted = max(_REFERENCE_CELLS // points.shape[1], 2 * max(options.k or [12]))
        sample = points[:: max(1, len(points) // wanted)]
        trials = [(points, ["cpu"])] if len(sample) < len(points) else []
        trials.append((sample, ["cpu", "reference"]))

    times = [["device", "rows", "seconds", "speed against cpu"]]
    for matrix, devices in trials:
        runs = [_timed(matrix, device, options) for device in devices]
        for device, (_, seconds) in zip(devices, runs, strict=True):
            speed = f"{runs[0][1] / seconds:.2f}x"
            times.append([device, f"{len(matrix):,}", f"{seconds:.3f}", speed])
    print_table(console, times, left=[0])
    console.print()
    if not are_equal(runs[0][0], runs[1][0]):
        console.print("The results DIFFER. That is a fault in warpmeans.", style="bold red")
        return 1
    console.print("The results are equal: labels, centers, inertia and suggested k.", style="green")
    return 0
