"""Each segment's most typical and most unusual rows."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from .._input.blocks import Floats, Integers, row_blocks
from .._summaries import center_distances
from .._table.choosing import Choice
from .._table.table import Table, as_arrow, as_text, holds_text
from .._text.wording import shorten
from .preparing import Prepared

_EACH = 3
_JUDGED_ROWS = 4096


@dataclass
class Example:
    # The row's number as a spreadsheet shows it.
    row: int
    id: str | None
    distance: float

    def __str__(self) -> str:
        return shorten(self.id, 30) if self.id else f"row {self.row}"


@dataclass
class Examples:
    # The column that names the rows, if any does.
    identifier: str | None
    # One list for each segment.
    typical: list[list[Example]]
    unusual: list[list[Example]]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def _identifier(table: Table, choice: Choice) -> str | None:
    """The first column left out whose cells mostly differ: a key, or else a name."""

    def tells_rows_apart(name: str) -> bool:
        cells = as_arrow(table.cells(name)[:_JUDGED_ROWS])
        return bool(pc.count_distinct(cells).as_py() >= 0.7 * len(cells))

    others = [name for name in table.names if choice.left_out.get(name, "dates") != "dates"]
    keys = [name for name in others if choice.left_out[name] == "identifier"]
    texts = [name for name in others if holds_text(table.cells(name))]
    texts = [name for name in texts if name not in choice.other_numbers]
    return next(filter(tells_rows_apart, keys + texts), None)


def _lowest(keys: Floats, labels: Integers, k: int) -> Integers:
    """The positions of each segment's few lowest keys, in order. Ties go to the first row."""
    keys, picked = keys.copy(), []
    for _ in range(_EACH):
        least = np.full(k, np.inf)
        np.minimum.at(least, labels, keys)
        ties = np.flatnonzero((keys == least[labels]) & (keys < np.inf))
        picked.append(ties[np.unique(labels[ties], return_index=True)[1]])
        keys[picked[-1]] = np.inf
    return np.concatenate(picked)


def find_examples(prepared: Prepared, centers: Floats, labels: Integers) -> Examples:
    """Filling makes a row seem typical, and capping hides that it is unusual. Neither counts."""
    table, choice, k = prepared.table, prepared.choice, len(centers)
    # For each kind, the candidates' rows, ranks and distances.
    kept: list[list[tuple[Integers, Floats, Floats]]] = [[], []]
    for rows in row_blocks(*prepared.points.shape):
        own, cells = labels[rows], choice.matrix[rows]
        distances = center_distances(prepared.points[rows], centers, own)
        # Distances are mapped below 1, so that a flag of 1 outranks any of them.
        ranks = np.arctan(distances / (np.abs(centers).max() or 1)) / 2
        wild = prepared.scaling.wild(cells).any(axis=1)
        doubtful = wild | np.isnan(cells).any(axis=1) if any(choice.missing) else wild
        for found, keys in zip(kept, (doubtful + ranks, -ranks - wild), strict=True):
            best = _lowest(keys, own, k)
            found.append((rows.start + best, keys[best], distances[best]))

    identifier = _identifier(table, choice)

    def chosen(found: list[tuple[Integers, Floats, Floats]]) -> list[list[Example]]:
        rows, keys, distances = map(np.concatenate, zip(*found, strict=True))
        examples: list[list[Example]] = [[] for _ in range(k)]
        for at in _lowest(keys, labels[rows], k):
            row, name = rows[at], None
            if identifier is not None:
                name = as_text(table.cells(identifier)[row : row + 1])[0].as_py().strip()
            examples[labels[row]].append(
                Example(int(table.row_numbers[row]), name, float(distances[at]))
            )
        return examples

    return Examples(identifier, *map(chosen, kept))
