"""`warpmeans predict`."""

import itertools
import sys
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from .._input.blocks import Floats, Integers, Matrix, row_blocks
from .._saved_model import SavedModel
from .._summaries import center_distances
from .._table.applying import Encoder, parts_for
from .._table.choosing import split_missing
from .._table.encoding import Recipe, count_missing
from .._table.reading import names_text
from .._table.table import InputError, Table
from .._table.writing import labeled_csv
from .._text.wording import counted, printable
from ..steps import Step
from .activity import working
from .files import check_outputs, replacing, write_pieces
from .preparing import placement, read_options, work_of


def _load(options: Namespace) -> tuple[SavedModel, Recipe]:
    model = SavedModel.load(options.model)
    recipe = Recipe.from_json(model.table, model.columns, options.model)
    words, codes = split_missing(options.missing or ())
    recipe.missing_words += words
    for column in recipe.columns:
        column.missing_codes = [] if options.missing == ["none"] else column.missing_codes + codes
    # The recipe makes the matrix, so the model is not to go over its codes again.
    model.table = {}
    return model, recipe


class _Labeler:
    """Labels a table's parts, and keeps what is to be said of them."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._model, recipe = _load(options)
        self.encoder = Encoder(recipe, options.decimal, work_of(options))
        self.rows = self.incomplete = 0

    def _distances(self, matrix: Matrix, labels: Integers) -> Floats:
        model, found = self._model, []
        for rows in row_blocks(*matrix.shape):
            points, centers = (
                model.transform(matrix[rows], **placement(self._options)),
                model.centers,
            )
            if model.metric == "cosine":
                points, centers = map(
                    Step("unit_length", points.shape[1]).transform, (points, centers)
                )
            found.append(center_distances(points, centers, labels[rows]))
        return np.concatenate(found)

    def labeled(self, table: Table) -> Iterator[bytes]:
        matrix = self.encoder.matrix(table)
        labels = self._model.predict(matrix, **placement(self._options))
        if not self._options.encoding and table.encoding != "utf-8":
            self.encoder.notes.append(f"Read the text as {table.encoding}, as in training.")
        is_first = self.rows == 0
        self.rows += table.rows
        self.incomplete += count_missing(matrix)[1]
        distances = self._distances(matrix, labels) if self._options.distances else None
        return labeled_csv(table, labels, is_first, distances)


def run(options: Namespace) -> int:
    if options.out and not names_text(options.out):
        raise InputError(f"predict writes CSV, so --out cannot end in {options.out.suffix}.")
    check_outputs([options.out] if options.out else [], [options.model, options.file])
    labeler = _Labeler(options)
    with working("Labeling the rows"):
        recipe = labeler.encoder.recipe
        parts = map(labeler.labeled, parts_for(options.file, recipe, read_options(options, recipe)))
        # Most faults show in the first part, before anything is written.
        pieces = itertools.chain(next(parts), itertools.chain.from_iterable(parts))
        if options.out:
            with replacing([options.out]) as (draft,):
                write_pieces(draft, pieces)
    if not options.out:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.flush()

    notes = list(dict.fromkeys(labeler.encoder.notes + labeler.encoder.warnings))
    if labeler.incomplete:
        rows = counted(labeler.incomplete, "row")
        notes.append(f"Filled the missing cells of {rows}, as in training.")
    if options.out:
        notes.append(f"Wrote {counted(labeler.rows, 'labeled row')} to {options.out}")
    for note in notes:
        print(printable(note), file=sys.stderr)
    return 0
