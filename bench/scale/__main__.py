"""Times streamed rows and ranks, as Markdown tables. Each timing is a process of its own."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .worker import CALLS

_LOCAL_RANKS = Path(__file__).resolve().parents[2] / "scripts/local-ranks"
_COLS, _GROUPS, _PIECE = 16, 8, 1 << 20
_DEFAULT_ROWS = {"map": 47_000_000, "ranks": 4_000_000, "parquet": 4_000_000, "stream": 4_000_000}
_DEFAULT_CALLS = {"map": ["fit", "sweep"], "ranks": list(CALLS), "parquet": ["lloyd", "fit"]}

Row = Sequence[object]


def write_rows(path: Path, rows: int) -> None:
    """Overlapping Gaussian groups in float32."""
    random = np.random.default_rng(0)
    centers = random.standard_normal((_GROUPS, _COLS), np.float32)
    X = np.lib.format.open_memmap(path, "w+", np.float32, (rows, _COLS))
    for first in range(0, rows, _PIECE):
        piece = X[first : first + _PIECE]
        groups = random.integers(_GROUPS, size=len(piece))
        piece[:] = centers[groups] + random.standard_normal(piece.shape, np.float32)
    X.flush()


def measure(
    call: str, form: str, path: Path, repeats: int, ranks: int = 0, data_limit: int = 0
) -> dict[str, Any]:
    """The quickest of `repeats` runs."""

    def limit_memory() -> None:
        if data_limit:
            resource.setrlimit(resource.RLIMIT_DATA, (data_limit, data_limit))

    launcher = [str(_LOCAL_RANKS), str(ranks)] if ranks else []
    command = [*launcher, sys.executable, "-m", "scale.worker", call, form, str(path)]
    runs = (subprocess.check_output(command, preexec_fn=limit_memory) for _ in range(repeats))
    return min(map(json.loads, runs), key=lambda run: run["seconds"])


def compared(first: dict[str, Any], second: dict[str, Any]) -> Row:
    if first["digest"] != second["digest"]:
        sys.exit("bench scale: the two runs gave different results")
    return f"{first['seconds']:.2f} s", f"{second['seconds']:.2f} s"


def map_table(path: Path, options: argparse.Namespace) -> Iterator[Row]:
    """A cached memory map under RLIMIT_DATA, against the same rows in memory without a limit."""
    yield "Call", "In memory", f"Mapped, in {options.limit} MiB", "Ratio"
    for call in options.calls or _DEFAULT_CALLS["map"]:
        loaded = measure(call, "loaded", path, options.repeats)
        mapped = measure(call, "mapped", path, options.repeats, data_limit=options.limit << 20)
        yield call, *compared(loaded, mapped), f"{mapped['seconds'] / loaded['seconds']:.2f}"


def stream_table(path: Path, options: argparse.Namespace) -> Iterator[Row]:
    """Weighted rows that are streamed within a fifth of their size, against resident ones."""
    yield "Call", "Resident", "Streamed", "Ratio"
    for call in [call for call in options.calls or CALLS if call != "sweep"]:
        resident = measure(call, "weighted", path, options.repeats)
        streamed = measure(call, "streamed", path, options.repeats)
        ratio = streamed["seconds"] / resident["seconds"]
        yield call, *compared(resident, streamed), f"{ratio:.2f}"


def ranks_table(path: Path, options: argparse.Namespace) -> Iterator[Row]:
    """Ranks of one thread each, against one process of one thread without a communicator."""
    yield "Call", "One process", f"{options.ranks} ranks", "Speedup"
    for call in options.calls or _DEFAULT_CALLS["ranks"]:
        one = measure(call, "one-thread", path, options.repeats)
        several = measure(call, "shard", path, options.repeats, ranks=options.ranks)
        yield call, *compared(one, several), f"{one['seconds'] / several['seconds']:.2f}"


def parquet_table(path: Path, options: argparse.Namespace) -> Iterator[Row]:
    """A Parquet file that is decoded once into a temporary file, against the rows in memory."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    X = np.load(path, mmap_mode="r")
    file = path.with_suffix(".parquet")
    pq.write_table(pa.table({str(col): X[:, col] for col in range(_COLS)}), file)
    yield "Call", "In memory", "From Parquet", "Of which decoding"
    for call in options.calls or _DEFAULT_CALLS["parquet"]:
        loaded = measure(call, "loaded", path, options.repeats)
        decoded = measure(call, "spooled", file, options.repeats)
        yield call, *compared(loaded, decoded), f"{decoded['reading']:.2f} s"


TABLES = {"map": map_table, "ranks": ranks_table, "parquet": parquet_table, "stream": stream_table}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench scale", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    parser.add_argument("--rows", type=int, help=f"of 16 columns; by default {_DEFAULT_ROWS}")
    parser.add_argument("--calls", nargs="+", choices=CALLS, help="time only these")
    parser.add_argument("--limit", type=int, default=1024, help="RLIMIT_DATA for map, in MiB")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest run counts")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the rows")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"there is no table named {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables or TABLES:
            rows = options.rows or _DEFAULT_ROWS[name]
            path = (options.keep or Path(scratch)) / f"rows-{rows}.npy"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_rows(path.with_suffix(".draft"), rows)
                path.with_suffix(".draft").rename(path)
            print(f"\n{name}, {rows:,} x {_COLS} float32: {TABLES[name].__doc__}\n")
            for index, row in enumerate(TABLES[name](path, options)):
                print("|", " | ".join(map(str, row)), "|", flush=True)
                if index == 0:
                    print("|" + "---|" * len(row))


main()
