"""What a run found, in the form that the terminal, JSON and the report share."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import steps
from .._input.blocks import Floats, Integers, row_blocks
from .._summaries import (
    adjusted_rand_index,
    cluster_means,
    cluster_sizes,
    contingency,
    standard_scores,
)
from .._sweep import Sweep
from .._table.categories import Categories
from .._table.table import InputError, Table
from .._text.wording import aligned_numbers, counted, listing, percent, shorten
from .context import MOST_ROWS, Context, describe
from .examples import Examples, find_examples
from .places import mean_places
from .preparing import Prepared
from .scaling import sample_of
from .suggesting import Suggestion

MAX_COMPARED_GROUPS = 100
# A segment's trait differs from the mean by at least this many standard deviations.
_NOTABLE = 0.4
_MOST_REMARKS = 12
_SAMPLE_CELLS = 1 << 21
_SAMPLE_ROWS = (5000, 100_000)
_SAMPLE_PER_SEGMENT = 200

_STRENGTHS = {
    "clear": "The segments are clear: the rows thin out between them.",
    "weak": "The evidence is weak, so other k may describe the data as well.",
    "none": "Nothing sets these segments apart, so they are slices of one cloud.",
}


@dataclass
class KnownGroups:
    """The --compare column."""

    column: str
    names: list[str]
    # -1 where the cell is missing. A byte holds MAX_COMPARED_GROUPS.
    indices: Integers

    @staticmethod
    def read(table: Table, column: str, missing_words: list[str]) -> "KnownGroups":
        column = table.find(column)
        found = Categories(table, column, missing_words)
        names = found.texts
        if not 0 < len(names) <= MAX_COMPARED_GROUPS:
            raise InputError(
                f"--compare takes a column of 1 to {MAX_COMPARED_GROUPS} groups, but {column!r} "
                f"has {len(names):,} different values."
            )
        # Numbers sort as such if the shorter come first.
        numeric = all(map(str.isdecimal, names))
        ordered = sorted(names, key=lambda name: (len(name) * numeric, name))
        places = np.array([*map(ordered.index, names), -1], np.int8)
        blocks = [places[found.indices(rows)] for rows in row_blocks(table.rows, len(table.names))]
        return KnownGroups(column, ordered, np.concatenate(blocks))


def _number_or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


@dataclass
class Segments:
    prepared: Prepared
    suggestion: Suggestion
    centers: Floats
    labels: Integers
    known: KnownGroups | None

    @property
    def sweep(self) -> Sweep:
        return self.suggestion.sweep

    @property
    def k(self) -> int:
        return self.suggestion.k

    @property
    def position(self) -> int:
        """The index of k in the sweep's arrays."""
        return int(np.searchsorted(self.sweep.ks, self.k))

    @cached_property
    def sizes(self) -> list[int]:
        """Unlike the sweep's, they count the rows that were set aside."""
        return list(map(int, cluster_sizes(self.labels, self.k)))

    @cached_property
    def means(self) -> Floats:
        """Each segment's means in the original units, then those of all rows. NaN if none exist."""
        values, places = self.prepared.values, self.prepared.places * self.prepared.is_auto
        overall = steps.fit_impute(values).parameters["fill"]
        means = np.vstack([cluster_means(values, self.labels, self.k), overall])
        as_one = np.broadcast_to(0, len(values))
        for place in places:
            means[:-1, list(place)] = mean_places(values, place, self.labels, self.k)
            means[-1, list(place)] = mean_places(values, place, as_one, 1)[0]
        return means

    @cached_property
    def profiles(self) -> Floats:
        """A segment that has no value in a column gets the mean of all rows."""
        return np.where(np.isnan(self.means[:-1]), self.means[-1], self.means[:-1])

    @cached_property
    def scores(self) -> Floats:
        values, means, scaling = self.prepared.values, self.profiles, self.prepared.scaling
        if scaling.fences:
            # One wild cell would widen its column's deviation until no segment stood out.
            means = cluster_means(values, self.labels, self.k, scaling.fenced)
            values = np.vstack([scaling.fenced(sample_of(values)), scaling.fenced(self.means[-1:])])
        scores = standard_scores(values, means)
        for _, east in self.prepared.places * self.prepared.is_auto:
            # Degrees east of the middle, whichever side of the 180th meridian they lie.
            offsets = [
                (degrees - self.means[-1, east] + 180) % 360 - 180
                for degrees in (self.profiles[:, east], self.prepared.values[self.sample, east])
            ]
            scores[:, east] = offsets[0] / (np.nanstd(offsets[1]) or np.inf)
        return scores

    @cached_property
    def contexts(self) -> list[Context]:
        return describe(self.prepared.table, self.prepared.choice, self.labels, self.k)

    @cached_property
    def examples(self) -> Examples:
        return find_examples(self.prepared, self.centers, self.labels)

    @cached_property
    def sample(self) -> Integers:
        """The rows that the report's plots are made from, with many of even a small segment.

        Outliers are not among them, as they would squeeze the others into a corner.
        """
        wanted = np.clip(_SAMPLE_CELLS // len(self.prepared.features), *_SAMPLE_ROWS)
        shares = np.maximum(
            wanted / len(self.labels), _SAMPLE_PER_SEGMENT / np.maximum(self.sizes, 1)
        )
        random, drawn = np.random.default_rng(0), []
        for rows in row_blocks(len(self.labels), 1):
            share = shares[self.labels[rows]]
            drawn.append(rows.start + np.flatnonzero(random.random(len(share)) < share))
        sample = np.concatenate(drawn)
        wild = self.prepared.scaling.wild(self.prepared.choice.matrix[sample]).any(axis=1)
        usual = sample[~wild & ~np.isin(sample, self.suggestion.set_aside)]
        # A plot needs some of every segment.
        return usual if cluster_sizes(self.labels[usual], self.k).all() else sample

    @cached_property
    def contingency(self) -> Integers:
        """Rows are the known groups, and columns the segments."""
        assert self.known is not None
        return contingency(self.known.indices, self.labels, (len(self.known.names), self.k))

    def agreement(self) -> str:
        index = adjusted_rand_index(self.contingency)
        return f"Adjusted Rand index {index:.3f} (1 is the same grouping, 0 is chance)."

    def telling_features(self, limit: int) -> list[int]:
        """The `limit` features in which the segments differ most, in the table's order."""
        between = np.average(self.scores**2, axis=0, weights=self.sizes)
        return sorted(np.argsort(-between, kind="stable")[:limit].tolist())

    def profile_texts(self, feature: int) -> list[str]:
        """Each segment's mean, and last that of all rows."""
        digits = 5 if any(feature in place for place in self.prepared.places) else 3
        return aligned_numbers(self.means[:, feature].tolist(), digits)

    def share(self, segment: int) -> str:
        return percent(self.sizes[segment] / len(self.labels))

    def traits(self, segment: int) -> str:
        """The three largest differences from the mean of all rows."""
        scores, names = self.scores[segment], self.prepared.features
        traits = [
            f"{'high' if scores[index] > 0 else 'low'} {shorten(names[index], 40)}"
            for index in np.argsort(-np.abs(scores), kind="stable")[:3]
            if abs(scores[index]) >= _NOTABLE
        ]
        return ", ".join(traits) or "near the average"

    def silhouette_text(self, position: int) -> str:
        value, error = self.sweep.silhouette, self.sweep.silhouette_standard_error
        if math.isnan(value[position]):
            return ""
        estimated = self.sweep.silhouette_estimated[position]
        return f"{value[position]:.3f}" + (f" ± {error[position]:.3f}" if estimated else "")

    def sweep_rows(self) -> list[list[str]]:
        """k, inertia, explained variance, silhouette and a remark."""
        sweep = self.sweep
        inertias = aligned_numbers([*sweep.inertia.tolist(), 0.0], digits=5)
        remarks = dict.fromkeys(self.suggestion.alternatives, "alternative") | {self.k: "chosen"}
        return [
            [
                str(k),
                inertias[position],
                f"{np.nan_to_num(sweep.explained_variance[position]):z.1%}",
                self.silhouette_text(position),
                remarks.get(k, "") if len(sweep.ks) > 1 else "",
            ]
            for position, k in enumerate(sweep.ks.tolist())
        ]

    def verdict(self) -> str:
        sweep, found = self.sweep, self.suggestion
        if len(sweep.ks) == 1:
            return f"k = {self.k}."
        if sweep.suggested_k is None:
            return f"k = {self.k}. These few k show no bend, so the silhouette decided, if known."
        sentences = [f"k = {self.k} is suggested.", _STRENGTHS.get(found.strength or "", "")]
        if found.alternatives:
            others = " and ".join(f"-k {k}" for k in found.alternatives)
            sentences.append(f"Also worth a look: {others}.")
        if sweep.inertia[-1] == 0 and self.k < (last := sweep.ks[-1]) < len(self.labels):
            sentences.append(f"Only {last} rows are distinct, and -k {last} fits them exactly.")
        if found.range_too_short:
            sentences.append(f"The range seems too short: try -k 1..{2 * sweep.ks[-1]}.")
        return " ".join(filter(None, sentences))

    def filled_cells(self) -> dict[str, int]:
        """How many cells were missing, for each column that had any."""
        choice = self.prepared.choice
        counts = {column.name: choice.missing[span.start] for column, span in choice.recipe.spans()}
        return {name: count for name, count in counts.items() if count}

    def notes(self) -> list[str]:
        contexts, table = self.contexts, self.prepared.table
        notes = [*table.notes, *self.prepared.choice.notes, *self.suggestion.notes]
        if contexts and table.rows > MOST_ROWS:
            notes.append(f"The columns left out are described from {MOST_ROWS:,} sampled rows.")
        if blank := self.prepared.choice.blank_rows:
            notes.append(f"No used column has a value in {counted(blank, 'row')}.")
        return notes

    def account(self) -> list[tuple[str, str]]:
        """What was used, left out, filled and done, under a heading each."""
        choice = self.prepared.choice
        used = []
        for column in choice.recipe.columns:
            pool = " and a pool of the rarer ones" * column.pooled
            how = {
                "number": "",
                "list": f" (lists of {column.length:,})",
                "one_hot": f" (one-hot, {counted(len(column.categories), 'value')}{pool})",
                "ordinal": f" (ranks: {shorten(' < '.join(column.categories), 400)})",
            }
            used.append(shorten(column.name) + how[column.kind])
        by_reason: dict[str, list[str]] = {}
        for name, reason in choice.left_out.items():
            by_reason.setdefault(reason, []).append(shorten(name))
        left_out = [f"{listing(names, 30)} ({reason})" for reason, names in by_reason.items()]
        filled = [f"{count:,} in {shorten(name)}" for name, count in self.filled_cells().items()]
        source = "from the most similar rows" if self.prepared.is_auto else "with the column's mean"
        by_remark: dict[str, list[str]] = {}
        for name, remark in self.prepared.scaling.remarks.items():
            by_remark.setdefault(remark, []).append(shorten(name))
        scaled = [f"{listing(names, 30)}: {remark}" for remark, names in by_remark.items()]
        lines = [
            ("Used", listing(used, 30)),
            ("Left out", "; ".join(left_out)),
            ("Filled", f"{source}: {listing(filled, 30)}" if filled else ""),
            *(("Scaled", text) for text in scaled[:_MOST_REMARKS]),
            ("Scaled", "and more, which --json lists" * (len(scaled) > _MOST_REMARKS)),
            ("Prepared", ", then ".join(self.prepared.treatment)),
            *(("Note", note) for note in self.notes()),
        ]
        return [(heading, text) for heading, text in lines if text]

    def to_json(self) -> dict[str, Any]:
        sweep, prepared = self.sweep, self.prepared
        result = {
            "rows": prepared.table.rows,
            "columns": [column.name for column in prepared.choice.recipe.columns],
            "features": prepared.features,
            "k": self.k,
            "inertia": float(sweep.inertia[self.position]),
            "centers": self.centers.tolist(),
            "profiles": self.profiles.tolist(),
            **self._silhouette_json(self.position),
            "sizes": self.sizes,
            "strength": self.suggestion.strength,
            "alternatives": self.suggestion.alternatives,
            "range_too_short": self.suggestion.range_too_short,
            "sweep": [
                {"k": k, "inertia": float(sweep.inertia[at]), **self._silhouette_json(at)}
                for at, k in enumerate(sweep.ks.tolist())
            ],
            "left_out": prepared.choice.left_out,
            "filled": self.filled_cells(),
            "scaled": prepared.scaling.remarks,
            "left_out_profiles": {each.column: each.to_json() for each in self.contexts},
            **self.examples.to_json(),
            "notes": self.notes(),
        }
        if self.known is not None:
            result["compare"] = {
                "column": self.known.column,
                "groups": self.known.names,
                "contingency": self.contingency.tolist(),
                "adjusted_rand_index": adjusted_rand_index(self.contingency),
            }
        return result

    def _silhouette_json(self, position: int) -> dict[str, float | None]:
        fields = {"silhouette": _number_or_none(self.sweep.silhouette[position])}
        if self.sweep.silhouette_estimated[position]:
            error = self.sweep.silhouette_standard_error[position]
            fields["silhouette_standard_error"] = _number_or_none(error)
        return fields
