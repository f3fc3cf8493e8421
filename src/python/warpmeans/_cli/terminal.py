"""What the commands print."""

import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from .._text.wording import counted, printable, shorten

if TYPE_CHECKING:
    from .segments import Segments

_MAX_FEATURES = 24
_PIPED_WIDTH = 100


def open_console() -> Console:
    # Users' text is never markup.
    width = None if sys.stdout.isatty() else _PIPED_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def print_facts(console: Console, facts: Iterable[tuple[str, str]]) -> None:
    facts = list(facts)
    indent = max(len(heading) for heading, _ in facts) + 2
    for heading, text in facts:
        lines = textwrap.wrap(
            printable(text), max(console.width - indent, 20), break_on_hyphens=False
        )
        body = ("\n" + " " * indent).join(lines)
        console.print(Text.assemble((heading.ljust(indent), "cyan"), body), soft_wrap=True)


def print_table(
    console: Console, rows: Iterable[Sequence[str]], left: Collection[int] = (), marked: int = -1
) -> None:
    """The first row holds the headings. Columns are aligned right, except those at `left`.

    Rich's own tables take longer to lay out than a small table takes to cluster.
    """
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - cell_len(cell))
        return cell + gap if at in left else gap + cell

    head, *body = ("  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells)
    rule = "─" if console.encoding.startswith("utf") else "-"
    text = Text.assemble(
        "\n", (head, "bold"), "\n", rule * min(sum(widths) + 2 * len(widths) - 2, console.width)
    )
    for index, line in enumerate(body):
        text.append("\n" + line, "bold green" if index == marked else None)
    console.print(text, soft_wrap=True)


def _print_columns(console: Console, first: list[str], columns: list[list[str]]) -> None:
    """Each list is a heading and its cells. What does not fit continues in another table."""

    def width(column: list[str]) -> int:
        return max(cell_len(printable(cell)) for cell in column) + 2

    pages: list[list[list[str]]] = []
    for column in columns:
        if not pages or sum(map(width, pages[-1])) + width(column) > console.width:
            pages.append([first])
        pages[-1].append(column)
    for page in pages:
        print_table(console, zip(*page, strict=True))


def _print_sweep(console: Console, segments: "Segments") -> None:
    rows = [
        [*cells, remark.replace("chosen", "<- chosen")] for *cells, remark in segments.sweep_rows()
    ]
    headings = ["k", "inertia", "explained", "silhouette", ""]
    print_table(console, [headings, *rows], left=[4], marked=segments.position if rows[1:] else -1)
    console.print()
    console.print(segments.verdict(), style="bold")


def _print_profiles(console: Console, segments: "Segments") -> None:
    rows = [
        [str(index), f"{size:,}", segments.share(index), " " + segments.traits(index)]
        for index, size in enumerate(segments.sizes)
    ]
    print_table(console, [["cluster", "rows", "share", " what sets it apart"], *rows], left=[3])

    names = segments.prepared.features
    shown = segments.telling_features(_MAX_FEATURES)
    columns = [[shorten(names[index], 30), *segments.profile_texts(index)] for index in shown]
    _print_columns(console, ["mean of", *map(str, range(segments.k)), "all"], columns)
    if len(shown) < len(names):
        console.print(f"These {len(shown)} of {len(names):,} columns differ most. --json has all.")


def _print_context(console: Console, segments: "Segments") -> None:
    columns = [[each.heading, *each.texts()] for each in segments.contexts]
    _print_columns(console, ["left out", *map(str, range(segments.k)), "all"], columns)
    examples = segments.examples
    by = f" ({shorten(examples.identifier, 20)})" if examples.identifier else ""
    rows = [
        [str(index), *(" " + ", ".join(map(str, some)) for some in lists)]
        for index, lists in enumerate(zip(examples.typical, examples.unusual, strict=True))
    ]
    headings = ["cluster", f" most typical{by}", f" most unusual{by}"]
    print_table(console, [headings, *rows], left=[1, 2])


def print_segments(console: Console, segments: "Segments") -> None:
    table = segments.prepared.table
    shape = f"{counted(table.rows, 'row')}, {counted(len(table.names), 'column')}"
    console.print(f"{printable(table.source)}: {shape}", style="bold")
    print_facts(console, segments.account())
    _print_sweep(console, segments)
    _print_profiles(console, segments)
    _print_context(console, segments)
    if known := segments.known:
        counts = enumerate(segments.contingency.T.tolist())
        columns = [[f"in {index}", *(f"{n:,}" for n in column)] for index, column in counts]
        first = [shorten(name, 30) for name in (known.column, *known.names)]
        _print_columns(console, first, columns)
        console.print(segments.agreement())
