"""profiles.csv and segments.geojson."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._input.blocks import Floats, Matrix, row_blocks
from .._table.table import Cells, as_text, large_text, unique_names
from .._table.writing import csv_beside, joined
from ..plots import cluster_color
from .places import Place, degrees_of, mean_places
from .segments import Segments

_GEOJSON_HEAD = b'{"type":"FeatureCollection","name":"warpmeans segments","features":[\n'


def profiles_csv(segments: Segments) -> Iterator[bytes]:
    """One row for each segment, and one for all rows."""
    total, examples = len(segments.labels), segments.examples
    columns: list[tuple[str, list[str | float]]] = [
        ("cluster", [*map(str, range(segments.k)), "all"]),
        ("rows", [*segments.sizes, total]),
        ("share", [size / total for size in (*segments.sizes, total)]),
        *zip(segments.prepared.features, segments.means.T.tolist(), strict=True),
    ]
    for context in segments.contexts:
        between = "=" if context.kind == "categories" else " "
        for measure, values in zip(context.measures, context.values(), strict=True):
            cells = [math.nan if value is None else value for value in values]
            columns.append((f"{context.column}{between}{measure}", cells))
    for name, lists in (("most_typical", examples.typical), ("most_unusual", examples.unusual)):
        firsts = [(some[0].id or f"row {some[0].row}") if some else "" for some in lists]
        columns.append((name, [*firsts, ""]))
    header = unique_names([name for name, _ in columns])
    rows = zip(*(cells for _, cells in columns), strict=True)
    return csv_beside(segments.prepared.table, [header, *rows])


def _json_strings(cells: Cells) -> Cells:
    texts = as_text(cells)
    if pc.any(pc.match_substring_regex(texts, r'["\\\x00-\x1f]')).as_py():
        return pa.array(map(json.dumps, texts.to_pylist()), pa.large_string())
    return pc.binary_join_element_wise(large_text('"'), texts, large_text('"'), large_text(""))


def _features(places: Floats, properties: dict[str, Cells]) -> bytes:
    """Points at latitudes and longitudes. A property is a column of JSON values."""
    latitude, longitude = places.T
    longitude = np.where(np.abs(longitude) > 180, (longitude + 180) % 360 - 180, longitude)
    point = ['{"type":"Point","coordinates":[', as_text(longitude), ",", as_text(latitude), "]}"]

    def texts(pieces: list[Cells]) -> list[Cells]:
        return [large_text(piece) if isinstance(piece, str) else piece for piece in pieces]

    geometry = pc.binary_join_element_wise(*texts(point), large_text(""))
    geometry = pc.if_else(np.isnan(places).any(axis=1), large_text("null"), geometry)
    pieces = ['{"type":"Feature","geometry":', geometry, ',"properties":{']
    for index, (name, values) in enumerate(properties.items()):
        pieces += ["," * bool(index) + f'"{name}":', values]
    return joined(texts([*pieces, "}}"]), "", ",\n").encode()


def geojson(segments: Segments, matrix: Matrix, place: Place) -> Iterator[bytes]:
    """RFC 7946: a point for each segment's center, and then one for each row."""
    prepared, labels, k = segments.prepared, segments.labels, segments.k
    table, identifier = prepared.table, segments.examples.identifier
    colors = pa.array([f'"{cluster_color(index)}"' for index in range(k)], pa.large_string())
    centers = {"cluster": as_text(np.arange(k)), "rows": as_text(np.array(segments.sizes))}
    yield _GEOJSON_HEAD + _features(
        mean_places(matrix, place, labels, k),
        {"kind": '"center"', **centers, "marker-color": colors},
    )
    for rows in row_blocks(table.rows, 32):
        properties = {
            "kind": '"row"',
            "cluster": as_text(labels[rows]),
            "row": as_text(np.asarray(table.row_numbers[rows])),
            "marker-color": colors.take(labels[rows]),
        }
        if identifier is not None:
            properties["id"] = _json_strings(table.cells(identifier)[rows])
        yield b",\n" + _features(degrees_of(matrix[rows], place), properties)
    yield b"\n]}\n"


def is_earlier_geojson(path: Path) -> bool:
    """Whether an earlier run wrote this file, which would not match the new labels."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_GEOJSON_HEAD)) == _GEOJSON_HEAD
