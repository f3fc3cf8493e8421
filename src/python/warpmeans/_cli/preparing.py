"""From the options to the matrix that is clustered."""

from argparse import Namespace
from dataclasses import dataclass, field, replace

import numpy as np

from .. import steps
from .._input.blocks import Matrix, row_blocks
from .._input.spool import spool
from .._saved_model import SavedModel
from .._table.applying import trained_options
from .._table.choosing import Choice, Request, choose_columns
from .._table.encoding import Recipe
from .._table.layout import ReadOptions
from .._table.memory import Work
from .._table.reading import read_table
from .._table.table import InputError, Table
from .._text.wording import counted
from ..steps import Step
from .places import Place, find_places
from .scaling import Scaling, fit_auto, fit_nearest_fill, sample_of

# Each scaling's step and description.
_SCALES = {
    "standard": (steps.fit_standard, "scaled to mean 0 and variance 1"),
    "minmax": (steps.fit_minmax, "scaled from 0 to 1"),
    "robust": (steps.fit_robust, "scaled by median and interquartile range"),
    "power": (steps.fit_power, "Yeo-Johnson scaled"),
    "l2": (steps.fit_unit_length, "rows scaled to unit length"),
}


@dataclass
class Prepared:
    table: Table
    choice: Choice
    is_auto: bool
    places: list[Place]
    # The matrix in its original units. Only an explicit --scale fills the missing cells here.
    values: Matrix
    points: Matrix
    steps: list[Step] = field(default_factory=list)
    # What was done to all columns, in words.
    treatment: list[str] = field(default_factory=list)
    scaling: Scaling = field(default_factory=lambda: Scaling([]))

    @property
    def features(self) -> list[str]:
        return self.choice.recipe.features


def placement(options: Namespace) -> steps.Placement:
    return {"device": options.device, "memory_limit": options.memory_limit}


def work_of(options: Namespace) -> Work:
    reports = options.command == "cluster" and options.out is not None
    return Work(options.memory_limit or 0, reports)


def read_options(options: Namespace, trained: Recipe) -> ReadOptions:
    """A model's recipe stands in for the options that are not given."""
    usual = trained_options(trained)
    return replace(
        usual,
        encoding=options.encoding or usual.encoding,
        header_row=options.header,
        sheet=options.sheet,
        missing_words=[*usual.missing_words, *(options.missing or ())],
        work=work_of(options),
    )


def read_input(options: Namespace) -> Table:
    return read_table(options.file, read_options(options, Recipe([], [])))


def _fit_clip(choice: Choice, X: Matrix, share: float, where: steps.Placement) -> steps.Step:
    step = steps.fit_clip(X, share, 1 - share, **where)
    # A rare category is no outlier, and capping would erase it.
    text = [column.kind != "number" for column in choice.recipe.columns for _ in column.features]
    if any(text):
        found = steps.fit_minmax(X, **where).statistics
        step.parameters["low"][text] = found["min"][text]
        step.parameters["high"][text] = found["max"][text]
    return step


def _transformed(chain: list[Step], X: Matrix, where: steps.Placement) -> Matrix:
    """X after `chain`: in float64, as a saved model works, and spooled if memory is short."""
    if not chain:
        return X
    model = SavedModel([""] * X.shape[1], chain, np.zeros((1, chain[-1].cols_out)))
    blocks = (model.transform(X[rows], **where) for rows in row_blocks(*X.shape))
    return spool(blocks, where.get("memory_limit") or 0)


def _apply(prepared: Prepared, chain: list[Step], words: str, where: steps.Placement) -> None:
    prepared.steps += chain
    prepared.treatment += [words] * bool(words)
    prepared.points = _transformed(chain, prepared.points, where)


def _scale_automatically(prepared: Prepared, saves: bool, where: steps.Placement) -> None:
    choice, recipe = prepared.choice, prepared.choice.recipe
    is_matrix = prepared.table.is_matrix or [each.kind for each in recipe.columns] == ["list"]
    if not is_matrix:
        prepared.scaling = fit_auto(prepared.points, recipe, prepared.places, where)
    chain, filling = list(prepared.scaling.steps), []
    if any(choice.missing) or (saves and not is_matrix):
        filling = [fit_nearest_fill(_transformed(chain, sample_of(prepared.points), where), where)]
    elif saves:
        # Without a step that needs the host, the model labels embeddings on a card in place.
        filling = [steps.fit_impute(prepared.points, **where)]
    if any(choice.missing):
        chain, filling = chain + filling, []
    _apply(prepared, chain, "not scaled, as it is a matrix" * is_matrix, where)
    # A filling step that these rows did not need is saved for later tables.
    prepared.steps += filling


def prepare(table: Table, options: Namespace, where: steps.Placement) -> Prepared:
    """Chooses the columns, then clips, scales, fills and projects them."""
    named = (options.columns or (), options.exclude or (), options.ordinal or ())
    request = Request(*named, options.missing, options.compare, options.decimal, work_of(options))
    choice = choose_columns(table, request)
    recipe = choice.recipe
    recipe.encoding, recipe.header_row, recipe.sheet = (
        options.encoding,
        options.header,
        options.sheet,
    )
    places = find_places(choice)
    prepared = Prepared(
        table, choice, options.scale == "auto", places, choice.matrix, choice.matrix
    )
    if not prepared.is_auto:
        prepared.steps.append(steps.fit_impute(choice.matrix, **where))
        if any(choice.missing):
            prepared.values = prepared.points = _transformed(prepared.steps, choice.matrix, where)

    if options.clip is not None:
        caps = f"capped at the quantiles {options.clip:g} and {1 - options.clip:g}"
        _apply(prepared, [_fit_clip(choice, prepared.points, options.clip, where)], caps, where)

    if prepared.is_auto:
        _scale_automatically(prepared, work_of(options).reports, where)
    elif options.scale == "none":
        prepared.treatment.append("not scaled")
    else:
        fit, description = _SCALES[options.scale]
        _apply(prepared, [fit(prepared.points, **where)], description, where)  # type: ignore[operator]

    if options.pca is not None:
        if not 1 <= options.pca <= min(shape := prepared.points.shape):
            raise InputError(
                f"--pca must be from 1 to {min(shape)}, as there are "
                f"{counted(shape[0], 'row')} of {counted(shape[1], 'column')}."
            )
        pca = steps.fit_pca(prepared.points, options.pca, **where)
        share = pca.statistics["explained_variance_ratio"].sum()
        components = counted(options.pca, "principal component")
        _apply(prepared, [pca], f"reduced to {components} ({share:.0%} of the variance)", where)
    return prepared
