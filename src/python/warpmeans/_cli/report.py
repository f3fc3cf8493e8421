"""report.html: one page that needs no other file and runs no script."""

import html
from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import resources

import numpy as np

from .. import plots
from .._core import __version__
from .._text.wording import counted, percent, printable, shorten
from .context import Context
from .examples import Example
from .figures import SCATTER_POINTS, draw_scatter, report_style, row_silhouettes, svg
from .segments import Segments

_MAX_FEATURES = 24
_MAX_CATEGORIES = 6
_HALF_WIDTH = (5.2, 3.2)
_HALF_SQUARE = (5.2, 4.4)


def _text(text: str) -> str:
    return html.escape(printable(text))


def _section(title: str, *parts: str) -> str:
    return f"<section><h2>{_text(title)}</h2>\n" + "\n".join(parts) + "</section>"


def _figure(image: str, title: str = "", caption: str = "") -> str:
    heading = f"<h3>{_text(title)}</h3>" if title else ""
    below = f"<figcaption>{_text(caption)}</figcaption>" if caption else ""
    return f"<figure>{heading}{image}{below}</figure>"


def _grid(kind: str, items: Iterable[str]) -> str:
    return f'<div class="{kind}">{"".join(items)}</div>'


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], marked: int = -1) -> str:
    """The headings and cells are HTML."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(
        ('<tr class="marked">' if index == marked else "<tr>")
        + "".join(f"<td>{cell}</td>" for cell in row)
        + "</tr>"
        for index, row in enumerate(rows)
    )
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _badge(segment: int) -> str:
    return f'<span class="badge" style="background:{plots.cluster_color(segment)}">{segment}</span>'


def _by_segment(segments: Segments, rows: Iterable[Sequence[str]]) -> str:
    return _table(["", *map(_badge, range(segments.k)), "All"], rows)


def _share(share: float) -> str:
    """A share, with a bar behind it."""
    return f'<span class="share" style="--share:{share:.0%}">{_text(percent(share))}</span>'


def _header(segments: Segments) -> str:
    prepared, position = segments.prepared, segments.position
    explained = np.nan_to_num(segments.sweep.explained_variance[position])
    figures = {
        "rows": f"{prepared.table.rows:,}",
        "columns used": f"{len(prepared.choice.recipe.columns):,}",
        "of the variance explained": f"{explained:z.0%}",
        "mean silhouette": segments.silhouette_text(position),
        "strength of the choice of k": segments.suggestion.strength,
    }
    tiles = [f"<div><b>{value}</b>{name}</div>" for name, value in figures.items() if value]
    title = f"{counted(segments.k, 'segment')} in {prepared.table.source}"
    return f"<header><h1>{_text(title)}</h1>{_grid('tiles', tiles)}</header>"


def _overview(segments: Segments, options: Namespace) -> str:
    cards = [
        f"<div>{_badge(index)} <b>{counted(size, 'row')}</b> "
        f"<small>{_text(segments.share(index))}</small><p>{_text(segments.traits(index))}</p></div>"
        for index, size in enumerate(segments.sizes)
    ]
    rows = len(segments.labels)
    caption = "Each dot is a row, and each ring a segment's center."
    if rows > SCATTER_POINTS:
        caption += f" About {SCATTER_POINTS:,} of the {rows:,} rows are drawn."
    if segments.suggestion.set_aside or segments.prepared.scaling.fences:
        caption += " Outliers may be left out."
    figures = [_figure(svg(partial(draw_scatter, segments), _HALF_SQUARE), "The rows", caption)]
    if segments.silhouette_text(segments.position):
        values, labels = row_silhouettes(segments, options)
        caption = "Near 1, a row sits deep in its segment; below 0, it is closer to another."
        if len(values) < rows:
            caption += f" A sample of {len(values):,} rows, each scored against all."
        image = svg(partial(plots.silhouettes, values, labels), _HALF_SQUARE)
        figures.append(_figure(image, "How well each row fits", caption))
    return _section("The segments", _grid("cards", cards), _grid("pair", figures))


def _tinted(text: str, score: float) -> str:
    """Red above the mean of all rows and blue below it, the deeper the farther."""
    color, depth = "209 73 91" if score > 0 else "47 111 189", 0.7 * min(abs(score) / 2, 1)
    return (
        f'<span class="tint" style="background:rgb({color} / {depth:.0%})" '
        f'title="{score:+.1f} standard deviations">{text}</span>'
    )


def _differences(segments: Segments, shown: list[int]) -> str:
    names = segments.prepared.features
    lead = (
        "Means in the original units. Red is above the mean of all rows and blue below it, with "
        "the deepest shade at two standard deviations."
    )
    if len(shown) < len(names):
        lead += f" These {len(shown)} of {len(names):,} columns differ most."
    rows = []
    for index in shown:
        *means, overall = segments.profile_texts(index)
        tinted = map(_tinted, means, segments.scores[:, index])
        rows.append([_text(shorten(names[index])), *tinted, overall])
    return _section("What sets each segment apart", f"<p>{lead}</p>", _by_segment(segments, rows))


def _context_rows(context: Context) -> list[list[str]]:
    name, values = f"<b>{_text(shorten(context.column, 40))}</b>", context.values()
    if context.kind == "numbers":
        return [[f"{name} mean", *context.texts()]]
    shown = list(range(len(values)))
    if context.kind == "categories":
        # Show the categories that are most overrepresented in some segment.
        excess = np.nan_to_num(context.figures - context.figures[:, -1:]).max(axis=1)
        shown = sorted(np.argsort(-excess, kind="stable")[:_MAX_CATEGORIES].tolist())
    written = _share if context.kind == "categories" else str
    rows = [
        [
            _text(shorten(context.measures[at], 40)),
            *("" if x is None else written(x) for x in values[at]),
        ]
        for at in shown
    ]
    return [[name, *[""] * len(values[0])], *rows]


def _context(segments: Segments) -> str:
    if not segments.contexts:
        return ""
    lead = (
        f"These columns played no part in finding the segments. Up to {_MAX_CATEGORIES} values of "
        "a category are shown, as shares of a segment. profiles.csv has all."
    )
    # Dates are wide, so each kind has a table of its own.
    kinds: dict[str, list[list[str]]] = {}
    for context in segments.contexts:
        kinds.setdefault(context.kind, []).extend(_context_rows(context))
    tables = (_by_segment(segments, rows) for rows in kinds.values())
    return _section("The other columns", f"<p>{lead}</p>", *tables)


def _examples(segments: Segments) -> str:
    examples = segments.examples

    def line(kind: str, some: list[Example]) -> str:
        names = ", ".join(f"<span>{_text(str(example))}</span>" for example in some)
        return f"<p><small>{kind}</small> {names}</p>"

    cards = [
        f"<div>{_badge(index)}{line('Typical', typical)}{line('Unusual', unusual)}</div>"
        for index, (typical, unusual) in enumerate(
            zip(examples.typical, examples.unusual, strict=True)
        )
    ]
    by = f", by {shorten(examples.identifier)}" if examples.identifier else ""
    lead = f"The rows nearest to each segment's center and farthest from it{by}."
    return _section("Rows to look at", f"<p>{_text(lead)}</p>", _grid("cards", cards))


def _spread(segments: Segments, shown: list[int]) -> str:
    prepared = segments.prepared
    wide = segments.k > 12
    figures = []
    sample, labels = (
        prepared.choice.matrix[segments.sample[:, None], shown],
        segments.labels[segments.sample],
    )
    for index, values in zip(shown, sample.T, strict=True):
        draw = partial(plots.boxes, values, labels, name=prepared.features[index])
        figures.append(_figure(svg(draw, (10.6 if wide else 3.4, 2.2), (0.65, 0.3, 0.35))))
    legend = (
        "A box holds the middle half of a segment's values, and its line is the median. "
        "Whiskers run from the 5th to the 95th percentile. Filled cells are left out."
    )
    if len(sample) < len(segments.labels):
        legend += f" They are taken from a sample of {len(sample):,} rows."
    return _section(
        "The spread within each segment",
        f"<p>{legend}</p>",
        _grid("wide scroll" if wide else "small", figures),
    )


def _choice(segments: Segments) -> str:
    sweep, k = segments.sweep, segments.k
    elbow = svg(partial(plots.elbow, sweep, k=k), _HALF_WIDTH)
    figures = [_figure(elbow, "Elbow", "The sum of squared distances from rows to their centers.")]
    if not np.isnan(sweep.silhouette).all():
        curve = svg(partial(plots.silhouette_curve, sweep, k=k), _HALF_WIDTH)
        figures.append(_figure(curve, "Silhouette", "Higher means better separated segments."))
    headings = ["k", "Inertia", "Variance explained", "Silhouette", ""]
    table = _table(headings, segments.sweep_rows(), marked=segments.position)
    verdict = f"<p>{_text(segments.verdict())}</p>"
    numbers = f"<details><summary>The numbers</summary>{table}</details>"
    return _section("How many segments", verdict, _grid("pair", figures), numbers)


def _comparison(segments: Segments) -> str:
    if segments.known is None:
        return ""
    column = shorten(segments.known.column)
    rows = [
        [_text(shorten(name)), *(f"{count:,}" for count in counts)]
        for name, counts in zip(segments.known.names, segments.contingency.tolist(), strict=True)
    ]
    figures = [
        _figure(svg(partial(draw_scatter, segments, by_known_groups=known), _HALF_SQUARE), title)
        for known, title in ((False, "By segment"), (True, f"By {column}"))
    ]
    return _section(
        f"Compared with {column}",
        f"<p>{segments.agreement()}</p>",
        _table([_text(column), *map(_badge, range(segments.k))], rows),
        _grid("pair", figures),
    )


def _method(segments: Segments) -> str:
    entries = (f"<dt>{heading}</dt><dd>{_text(text)}</dd>" for heading, text in segments.account())
    return _section("How the table was prepared", f"<dl>{''.join(entries)}</dl>")


def render_report(segments: Segments, options: Namespace) -> str:
    shown = segments.telling_features(_MAX_FEATURES)
    with report_style():
        sections = [
            _overview(segments, options),
            _differences(segments, shown),
            _context(segments),
            _examples(segments),
            _comparison(segments),
            _choice(segments),
            _spread(segments, shown),
            _method(segments),
        ]
    style = (resources.files(__package__) / "report.css").read_text("utf-8")
    body = "\n".join(sections)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Segments of {_text(segments.prepared.table.source)}</title>
<style>{style}</style>
</head>
<body>
{_header(segments)}
{body}
<footer>warpmeans {__version__}, seed {options.seed}</footer>
</body>
</html>
"""
