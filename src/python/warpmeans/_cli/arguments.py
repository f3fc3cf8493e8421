"""The commands' options."""

import argparse
import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._core import __version__

MAX_KS = 1000
SCALES = ("auto", "standard", "minmax", "robust", "power", "l2", "none")

_FILE = "CSV or other text, gzip, xlsx, npy, Parquet or a folder of its parts; - for standard input"
_DISTANCES = "add each row's distance to its center, in the clustered space"


def _ks(text: str) -> list[int]:
    ks: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,9})(?:(?:\.\.|-)([0-9]{1,9}))?\s*", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span.start == 0:
            raise argparse.ArgumentTypeError(f"{text!r} is not like 5, 1..12 or 8,16,64")
        ks.update(span[: MAX_KS + 1])
    if len(ks) > MAX_KS:
        raise argparse.ArgumentTypeError(f"at most {MAX_KS:,} values can be swept at once")
    return sorted(ks)


def _quantile(text: str) -> float:
    """The share to cap at each end, so 0.99 and 0.01 mean the same."""
    if not re.fullmatch(r"0?\.[0-9]+", text) or float(text) in (0, 0.5):
        raise argparse.ArgumentTypeError(f"{text!r} is not a quantile such as 0.01 or 0.99")
    return min(float(text), round(1 - float(text), 15))


def _size(text: str) -> int:
    match = re.fullmatch(r"([0-9]*\.?[0-9]+) ?([kmgt]?)(?:i?b)?", text.lower())
    size = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    if size < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M or 4G")
    return size


def _whole_number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", text) or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a known text encoding") from None
    return codecs.lookup(text).name


def _decimal(text: str) -> str:
    marks = {"point": ".", "comma": ",", ".": ".", ",": ","}
    if text.lower() not in marks:
        raise argparse.ArgumentTypeError(f"{text!r} is neither point nor comma")
    return marks[text.lower()]


def _several(metavar: str) -> dict[str, Any]:
    return {"nargs": "+", "action": "extend", "metavar": metavar}


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the file").add_argument
    add(
        "--missing",
        **_several("VALUE"),
        help="values that mean missing, besides NA, ? and the like; none if codes such as -200 "
        "or 9999 are real",
    )
    add("--header", type=_whole_number, metavar="ROW", help="the header's row, or 0 for none")
    add("--decimal", type=_decimal, metavar="point|comma", help="the decimal mark")
    add("--encoding", type=_encoding, help="of a text file (default: utf-8)")
    add("--sheet", metavar="NAME", help="of a workbook with several")


def _add_preparing(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("preparing the columns").add_argument
    add("--columns", **_several("NAME"), help="use just these; text is one-hot encoded")
    add("--exclude", **_several("NAME"), help="leave these out")
    add("--ordinal", **_several("NAME"), help="use text as ranks; NAME=LOW,MID,HIGH sets the order")
    add("--clip", type=_quantile, metavar="QUANTILE", help="cap both ends, as with 0.01")
    add(
        "--scale",
        type=str.lower,
        choices=SCALES,
        default="auto",
        help="auto, the default, treats each column by its kind, and tames skew and wild cells",
    )
    add("--pca", type=_whole_number, metavar="N", help="keep the first N principal components")
    command.add_argument(
        "-k", type=_ks, help="5, 1..12 or 8,16,64 (default: 1..12, or more if needed)"
    )
    command.add_argument("--seed", type=_whole_number, default=0, metavar="N", help="default: 0")


def _add_device(command: argparse.ArgumentParser, default: str, choices: str) -> None:
    command.add_argument("--device", type=str.lower, default=default, metavar="D", help=choices)
    command.add_argument(
        "--memory-limit", type=_size, metavar="SIZE", help="for the table and the work, such as 4G"
    )


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="warpmeans", description="From a table to segments, with exact, reproducible k-means."
    )
    parser.add_argument("--version", action="version", version=f"warpmeans {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    any_device = "auto (the default), cpu, cuda, cuda:N or reference"

    def add_command(name: str, purpose: str, usage: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, usage=usage)

    cluster = add_command(
        "cluster", "prepare a table, sweep k and show the segments", "%(prog)s FILE [options]"
    )
    cluster.add_argument("file", metavar="FILE", help=_FILE)
    _add_preparing(cluster)
    add = cluster.add_argument
    add("--out", type=Path, metavar="DIR", help="write the labels, a model, a report and profiles")
    add("--distances", action="store_true", help=_DISTANCES)
    add("--json", action="store_true", help="print one JSON object in place of the tables")
    add("--compare", metavar="COLUMN", help="set the segments against known groups")
    add(
        "--silhouette",
        type=str.lower,
        choices=("auto", "exact", "none"),
        default="auto",
        help="auto, the default, estimates it above 20,000 rows",
    )
    _add_device(cluster, "auto", any_device)
    _add_reading(cluster)

    predict = add_command(
        "predict", "label a table with a saved model", "%(prog)s MODEL FILE [options]"
    )
    predict.add_argument("model", type=Path, metavar="MODEL", help="a model.json")
    predict.add_argument("file", metavar="FILE", help=_FILE)
    predict.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    predict.add_argument("--distances", action="store_true", help=_DISTANCES)
    _add_device(predict, "auto", any_device)
    _add_reading(predict)

    bench = add_command(
        "bench",
        "time the CPU against the GPU, and compare the results",
        "%(prog)s [FILE] [options]",
    )
    bench.add_argument("file", nargs="?", metavar="FILE", help="default: generated data")
    bench.set_defaults(compare=None)
    _add_preparing(bench)
    _add_device(bench, "cuda", "what to set against the CPU: cuda (the default), cuda:N, reference")
    _add_reading(bench)

    add_command("info", "show the backends, the instruction set and the cards", "%(prog)s")
    return parser.parse_args(arguments)
