"""Describes the segments by the columns that were not clustered on."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from .._input.blocks import Floats, Integers, sampled_rows
from .._summaries import contingency
from .._table.categories import Categories
from .._table.choosing import Choice
from .._table.dates import date_text, numbers_as_days, readings_as_dates
from .._table.table import Table, as_text, cells_at, holds_lists
from .._text.wording import aligned_numbers, percent, shorten

# A longer table is described by a sample of so many rows.
MOST_ROWS = 1 << 18
_MOST_COLUMNS = 24
_MOST_CATEGORIES = 300
_SILENT = ("identifier", "empty", "constant", "compared with")


@dataclass
class Context:
    """One column. `figures` has a row for each of `measures`: its segments, and then all rows."""

    column: str
    kind: Literal["categories", "dates", "numbers"]
    measures: list[str]
    # Shares, days from 1970 or means. NaN where a segment has no value.
    figures: Floats

    def values(self) -> list[list[Any]]:
        convert = date_text if self.kind == "dates" else float
        return [[None if np.isnan(x) else convert(x) for x in row] for row in self.figures]

    def texts(self) -> list[str]:
        """The gist for each segment, and then for all rows."""
        if self.kind == "numbers":
            return aligned_numbers(self.figures[0].tolist())
        if self.kind == "dates":
            return list(map(date_text, self.figures[1]))
        tops = np.nan_to_num(self.figures).argmax(axis=0)
        shares = self.figures[tops, np.arange(len(tops))]
        return [
            "" if np.isnan(share) else f"{shorten(self.measures[top], 20)} {percent(share)}"
            for top, share in zip(tops, shares, strict=True)
        ]

    @property
    def heading(self) -> str:
        gist = {"categories": "most common", "dates": "median", "numbers": "mean"}
        return f"{shorten(self.column, 30)} ({gist[self.kind]})"

    def to_json(self) -> dict[str, Any]:
        by_measure = dict(zip(self.measures, self.values(), strict=True))
        return {
            "kind": self.kind,
            "segments": {measure: row[:-1] for measure, row in by_measure.items()},
            "all": {measure: row[-1] for measure, row in by_measure.items()},
        }


def _groups(values: Floats, labels: Integers, k: int) -> list[Floats]:
    """The values that each segment has, and then all."""
    present = ~np.isnan(values)
    values, labels = values[present], labels[present]
    ends = np.cumsum(np.bincount(labels, minlength=k))
    return [*np.split(values[np.argsort(labels, kind="stable")], ends[:-1]), values]


def _of_dates(name: str, days: Floats, labels: Integers, k: int) -> Context:
    figures = [
        np.quantile(group, [0, 0.5, 1], method="lower") if len(group) else np.full(3, np.nan)
        for group in _groups(days, labels, k)
    ]
    return Context(name, "dates", ["first", "median", "last"], np.transpose(figures))


def _of_numbers(name: str, values: Floats, labels: Integers, k: int) -> Context:
    means = [group.mean() if len(group) else np.nan for group in _groups(values, labels, k)]
    return Context(name, "numbers", ["mean"], np.array([means]))


def _of_categories(
    name: str, texts: Any, words: list[str], labels: Integers, k: int
) -> Context | None:
    """None for a column with one value, or with too many."""
    most = min(_MOST_CATEGORIES, len(texts) // 2)
    if pc.count_distinct(texts[:4096]).as_py() > most:
        return None
    encoded = texts.dictionary_encode()
    if len(encoded.dictionary) > most:
        return None
    distinct = Table("", ["text"], [encoded.dictionary], range(len(encoded.dictionary)))
    found = Categories(distinct, "text", words)
    if len(found.texts) < 2:
        return None
    indices = found.indices(slice(None))[encoded.indices.to_numpy()]
    counts = contingency(indices, labels, (len(found.texts), k))
    counts = np.column_stack([counts, counts.sum(axis=1)])
    order = np.argsort(-counts[:, -1], kind="stable")
    with np.errstate(invalid="ignore"):
        shares = counts[order] / counts.sum(axis=0)
    return Context(name, "categories", [found.texts[index] for index in order], shares)


def _contexts(table: Table, choice: Choice, labels: Integers, k: int) -> Iterator[Context]:
    rows = sampled_rows(table.rows, MOST_ROWS)
    # NumPy sorts small integers in linear time.
    labels = labels[rows].astype(np.min_scalar_type(k))
    for name in table.names:
        reason, cells = choice.left_out.get(name, _SILENT[0]), table.cells(name)
        if reason in _SILENT or holds_lists(cells):
            continue
        labels_only = reason in ("codes", "short dates", "from an earlier run")
        if name in choice.other_numbers and not labels_only:
            values = choice.other_numbers[name].at(rows)
            if reason == "dates":
                yield _of_dates(name, numbers_as_days(values), labels, k)
            else:
                yield _of_numbers(name, values, labels, k)
            continue
        texts = as_text(cells if len(rows) == table.rows else cells_at(cells, rows))
        if reason not in ("text", "short dates") and (readings := readings_as_dates(texts)):
            if len(readings) == 1:
                yield _of_dates(name, readings[0], labels, k)
            else:
                choice.notes.append(
                    f"The dates in {name} are not described, as either the day or the month could "
                    "come first. Write them like 2024-01-31."
                )
        elif context := _of_categories(name, texts, choice.recipe.missing_words, labels, k):
            yield context


def describe(table: Table, choice: Choice, labels: Integers, k: int) -> list[Context]:
    return list(itertools.islice(_contexts(table, choice, labels, k), _MOST_COLUMNS))
