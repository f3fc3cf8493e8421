"""Columns of latitude and longitude."""

from typing import NamedTuple

import numpy as np

from .._input.blocks import Floats, Integers, Matrix, row_blocks
from .._input.spool import spool
from .._summaries import cluster_means
from .._table.choosing import Choice
from .._text.names import coordinate_pairs
from ..steps import Step
from .taming import too_few

EARTH_RADIUS_KM = 6371.0088


class Place(NamedTuple):
    """The positions of two features."""

    latitude: int
    longitude: int


def degrees_of(rows: Matrix, place: Place) -> Floats:
    """Latitudes and longitudes. Both are NaN in a row where either is missing or impossible."""
    degrees = rows[:, list(place)].astype(np.float64)
    degrees[~(np.abs(degrees) <= (90, 360)).all(axis=1)] = np.nan
    return degrees


def _are_degrees(X: Matrix, place: Place) -> bool:
    """A few may be mistyped."""
    blocks = (np.abs(X[rows][:, list(place)]) > (90, 360) for rows in row_blocks(*X.shape))
    return bool(sum(block.any(axis=1).sum() for block in blocks) <= too_few(len(X)))


def find_places(choice: Choice) -> list[Place]:
    """The pairs of used columns that are named as coordinates, and hold degrees."""
    numbers = [(c.name, span.start) for c, span in choice.recipe.spans() if c.kind == "number"]
    pairs = coordinate_pairs([name for name, _ in numbers])
    places = (Place(numbers[north][1], numbers[east][1]) for east, north in pairs)
    return [place for place in places if _are_degrees(choice.matrix, place)]


def coordinates_of(choice: Choice, places: list[Place], limit: int) -> tuple[Matrix, Place] | None:
    """A matrix with the table's first latitude and longitude, whether or not they were used."""
    if places:
        return choice.matrix, places[0]
    columns = list(choice.other_numbers.values())
    for east, north in coordinate_pairs(list(choice.other_numbers)):
        pair = [columns[north], columns[east]]
        runs = (np.arange(rows.start, rows.stop) for rows in row_blocks(len(choice.matrix), 2))
        matrix = spool((np.column_stack([each.at(rows) for each in pair]) for rows in runs), limit)
        if _are_degrees(matrix, Place(0, 1)):
            return matrix, Place(0, 1)
    return None


def on_sphere(rows: Matrix, place: Place) -> Floats:
    return np.asarray(sphere_step(2, Place(0, 1)).transform(degrees_of(rows, place), device="cpu"))


def sphere_step(cols: int, place: Place) -> Step:
    return Step("sphere", cols, {"columns": np.array(place, np.float64)})


def mean_places(X: Matrix, place: Place, labels: Integers, k: int) -> Floats:
    """Each cluster's latitude and longitude. Degrees would put the mean of 179 and -179 at 0."""
    x, y, z = cluster_means(X, labels, k, lambda rows: on_sphere(rows, place)).T
    return np.asarray(np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T)
