"""Turns a new table into a saved model's matrix, for the command and for Python alike."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from .._input.blocks import Matrix
from .._text.wording import counted
from .columns import Summary, summarize
from .encoding import Encoding, Recipe, encode
from .layout import ReadOptions
from .margins import drop_totals
from .memory import Work
from .parsing import parse_columns
from .reading import read_parts, read_table
from .spelling import is_number
from .table import InputError, Table, holds_lists, holds_text


def trained_options(recipe: Recipe) -> ReadOptions:
    """How a model's training file was read, which a new file may share."""
    return ReadOptions(
        encoding=recipe.encoding or "utf-8",
        missing_words=recipe.missing_words,
        names=[column.name for column in recipe.columns],
        usual_header_row=recipe.header_row,
        usual_sheet=recipe.sheet,
    )


def _as_offered(table: Table, column: Encoding) -> list[Encoding]:
    """A typed table may have a column's features already: its ranks, or one column per category."""
    numbered = column.kind == "ordinal" and any(map(is_number, column.categories))
    if column.kind == "number" or numbered:
        return [column]
    for name in column.features:
        if name not in table or holds_text(table.cells(name)) or holds_lists(table.cells(name)):
            return [column]
    return [Encoding(name, "number") for name in column.features]


def _match_columns(table: Table, recipe: Recipe) -> dict[str, Encoding]:
    if table.header is None and recipe.headerless_width not in (None, len(table.names)):
        raise InputError(
            f"{table.source} has {counted(len(table.names), 'column')} and no header to match them "
            f"by, but the model was made from {recipe.headerless_width}."
        )
    wanted = [each for column in recipe.columns for each in _as_offered(table, column)]
    names = table.find_all([column.name for column in wanted])
    columns = dict(zip(names, wanted, strict=True))
    if len(columns) < len(names):
        raise InputError(f"{table.source} has one column for two that the model tells apart.")
    for name, column in columns.items():
        if table.is_repeated(name) and not column.repeated:
            raise InputError(
                f"{table.source} has several columns named {name!r}. "
                "Rename those that the model should not use."
            )
        if column.kind == "number" and holds_lists(table.cells(name)):
            raise InputError(f"Column {name!r} of {table.source} holds lists, but had numbers.")
    return columns


def parts_for(file: str, recipe: Recipe, options: ReadOptions) -> Iterator[Table]:
    """A file in parts that can be labeled one by one."""
    parts = read_parts(file, options)
    first = next(parts)
    columns = _match_columns(first, recipe).items()
    spelled = any(
        column.kind == "number" and holds_text(first.cells(name)) for name, column in columns
    )
    # How numbers that are stored as text are spelled is judged from all of their column.
    if spelled and next(parts, None) is not None:
        return iter([read_table(file, options)])
    return itertools.chain([first], parts)


def _are_fractions(plain: float, percent: float) -> bool | None:
    """Whether numbers up to `plain` are to percentages up to `percent` as 0.12 is to 12%.

    They may also be as 12 is to 12%. None if their sizes do not tell.
    """
    if plain <= 1 < percent or (10 if plain <= 10 else 70) * plain < percent:
        return True
    return False if plain > 1 and percent < (3 if plain <= 10 else 20) * plain else None


@dataclass
class Encoder:
    """Encodes a table's parts as a model's training table was.

    Attributes
    ----------
    notes, warnings : what is to be said of them. A warning casts doubt on the labels.
    """

    recipe: Recipe
    decimal: str | None = None
    work: Work = field(default_factory=Work)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _factors: dict[str, float] = field(default_factory=dict)

    def matrix(self, table: Table) -> Matrix:
        """Text and workbooks lose their rows of totals. Typed tables keep every row."""
        columns, words = _match_columns(table, self.recipe), self.recipe.missing_words
        marks = {name: column.decimal for name, column in columns.items()}
        parsed = parse_columns(table, marks, words, self.decimal, self.work)
        numeric = {name: column for name, column in columns.items() if column.kind == "number"}
        for name, column in numeric.items():
            parsed[name] = parsed[name].without(column.missing_codes)
        published = not isinstance(table.row_numbers, range)
        numbers = summarize([parsed[name] for name in (parsed if published else numeric)])
        if published and drop_totals(table, numbers):
            return self.matrix(table)
        for name, column in numeric.items():
            found = numbers[name]
            if found.column.unit != column.unit and found.nonzero and name not in self._factors:
                self._factors[name] = self._factor(table, found, column)
            found.column = replace(found.column, factor=self._factors.get(name, 1))
        self.notes += table.notes
        recipe = replace(self.recipe, columns=list(columns.values()))
        return encode(table, recipe, numbers, self.work.limit)

    def _factor(self, table: Table, found: Summary, trained: Encoding) -> float:
        """A workbook, Parquet and pandas hold 0.12 where text has 12%."""
        unit, largest = found.column.unit, self.recipe.largest.get(trained.name)
        difference = (
            f"Column {found.column.name!r} has {unit or 'no unit'} here, but had "
            f"{trained.unit or 'no unit'} in training."
        )
        if unit and trained.unit:
            raise InputError(f"{difference} Convert its numbers.")
        fractions: bool | None = False
        if largest and {unit, trained.unit} == {"%", ""}:
            sizes = (largest, found.largest) if unit else (found.largest, largest)
            fractions = _are_fractions(*sizes)
        if fractions is None:
            raise InputError(
                f"{difference} Its numbers do not show whether 1% is 0.01 or 1. Write them in "
                f"{table.source} as they were in training."
            )
        if not fractions:
            self.warnings.append(f"{difference} Its numbers were not converted.")
            return 1
        self.notes.append(f"{difference} 1% was taken for 0.01.")
        return 0.01 if unit else 100
