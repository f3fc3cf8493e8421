"""`warpmeans cluster`."""

import json
from argparse import Namespace

from .._input.blocks import row_blocks
from .._input.spool import spool
from .._saved_model import SavedModel
from .._summaries import center_distances
from .._table.table import InputError
from .._table.writing import labeled_csv
from .._text.wording import printable
from .activity import working
from .files import check_outputs, replacing, write_pieces
from .places import coordinates_of
from .preparing import placement, prepare, read_input
from .segments import KnownGroups, Segments
from .suggesting import suggest

_OUTPUTS = ("labeled.csv", "model.json", "report.html", "profiles.csv")
_MAP = "segments.geojson"


def _find_segments(options: Namespace) -> Segments:
    with working("Reading the table"):
        table = read_input(options)
        prepared = prepare(table, options, placement(options))
    known = None
    if options.compare is not None:
        known = KnownGroups.read(table, options.compare, prepared.choice.recipe.missing_words)
    suggestion = suggest(prepared, options)
    centers, labels = suggestion.partition(prepared.points, placement(options))
    return Segments(prepared, suggestion, centers, labels, known)


def _write(segments: Segments, options: Namespace) -> list[str]:
    """Returns the names of the files."""
    from .exports import geojson, is_earlier_geojson, profiles_csv
    from .report import render_report

    prepared, labels, centers = segments.prepared, segments.labels, segments.centers
    recipe, points, distances = prepared.choice.recipe, prepared.points, None
    if options.distances:
        blocks = (
            center_distances(points[r], centers, labels[r]) for r in row_blocks(*points.shape)
        )
        distances = spool(blocks, options.memory_limit or 0)
    coordinates = coordinates_of(prepared.choice, prepared.places, options.memory_limit or 0)
    names = [*_OUTPUTS, _MAP] if coordinates else list(_OUTPUTS)
    outputs = [options.out / name for name in names]
    with replacing(outputs) as (labeled, model, report, profiles, *places):
        write_pieces(labeled, labeled_csv(prepared.table, labels, distances=distances))
        SavedModel(recipe.features, prepared.steps, centers, table=recipe.to_json()).save(model)
        write_pieces(report, [render_report(segments, options).encode()])
        write_pieces(profiles, profiles_csv(segments))
        if coordinates:
            write_pieces(places[0], geojson(segments, *coordinates))
    if not coordinates and is_earlier_geojson(options.out / _MAP):
        (options.out / _MAP).unlink()
    return names


def run(options: Namespace) -> int:
    if options.distances and not options.out:
        raise InputError("--distances adds a column to labeled.csv, so it needs --out DIR.")
    check_outputs([options.out / name for name in (*_OUTPUTS, _MAP) if options.out], [options.file])
    segments = _find_segments(options)
    names = list(_OUTPUTS)
    if options.out:
        with working("Writing the results"):
            names = _write(segments, options)
    if options.json:
        print(json.dumps(segments.to_json(), allow_nan=False))
        return 0
    from .terminal import open_console, print_segments

    console = open_console()
    print_segments(console, segments)
    files = ", ".join(names)
    ending = f"Wrote {files} to {options.out}" if options.out else f"Add --out DIR for {files}."
    console.print("\n" + printable(ending), style="dim", soft_wrap=True)
    return 0
