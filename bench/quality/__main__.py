"""Prints the quality of default fits, mini-batches and the suggested k, as Markdown tables."""

import argparse
from pathlib import Path

from . import choosing, minibatch, refinement

TABLES = {
    table.__name__: table
    for table in (
        refinement.hits,
        refinement.restarts,
        refinement.shapes,
        refinement.sweeps,
        choosing.known,
        choosing.families,
        choosing.noise,
        minibatch.minibatch,
        minibatch.chunks,
        minibatch.orders,
        minibatch.codebook,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench quality", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(__file__).parents[3] / "shared/data",
        help="the folder of public data sets, which hits, restarts and known need",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table named {', '.join(sorted(unknown))}")
    for name in arguments.tables or TABLES:
        print(f"\n{name}: {TABLES[name].__doc__}\n")
        for index, row in enumerate(TABLES[name](arguments.data)):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            if index == 0:
                print("|" + "---|" * len(row))


main()
