"""Decides which columns to cluster on, and how to encode each."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._input.blocks import Matrix, row_blocks
from .._input.columnar import list_length, list_matrix
from .._text.names import fold
from .._text.wording import counted, listing
from .categories import Categories, by_frequency
from .codes import Codes, find_codes
from .columns import Column, Summary, summarize
from .dates import readings_as_dates
from .encoding import Encoding, Recipe, count_missing, encode
from .faults import missing_option
from .identifiers import (
    are_codes,
    are_dates,
    are_short_dates,
    is_always_an_id,
    is_amount,
    is_identifier,
    looks_issued,
)
from .margins import drop_totals
from .memory import Work
from .ordinals import in_rank_order
from .parsing import are_surely_words, parse_columns
from .table import InputError, Table, as_arrow, check_shape, holds_lists, holds_text

# A column with more values has its rarest pooled, which bounds the width of the matrix.
_MOST_FEATURES = 100

_EARLIER_RUN = re.compile(r"(previous_)?(cluster|distance_to_center)(_[0-9]+)?")


@dataclass(frozen=True)
class Request:
    """The options that concern columns, as the user typed them."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    ordinal: Sequence[str] = ()
    # The values of --missing. With None, codes for a missing value are detected.
    missing: Sequence[str] | None = None
    compare: str | None = None
    decimal: str | None = None
    work: Work = field(default_factory=Work)


@dataclass
class Choice:
    recipe: Recipe
    # NaN marks the missing cells.
    matrix: Matrix
    # The count of missing cells of each feature, and of rows that have only missing cells.
    missing: list[int]
    blank_rows: int
    # Why each unused column was left out.
    left_out: dict[str, str]
    # Those of the columns left out that hold numbers.
    other_numbers: dict[str, Column]
    notes: list[str] = field(default_factory=list)


def _is_text(table: Table, found: Summary) -> bool:
    """A few stray cells among numbers are mistakes. Many different ones make a column text."""
    if found.strays >= found.count:
        return found.strays > 0
    cells = table.cells(found.column.name)
    if 10 * found.strays <= found.count or not holds_text(cells):
        return False
    return len(cells.filter(np.isinf(found.column.numbers)).unique()) > 3


def _why_left_out(table: Table, found: Summary, present: Summary) -> str | None:
    """`present` is without the codes."""
    name = found.column.name
    if _EARLIER_RUN.fullmatch(fold(name)):
        return "from an earlier run"
    if name in table.index:
        return "identifier"
    if _is_text(table, found):
        if 10 * present.count < table.rows:
            head = table.cells(name)[found.first_stray :][:100]
            return "dates" if readings_as_dates(head) else "text"
        return f"numbers mixed with text: {table.locate(name, found.first_stray)}"
    if not present.count:
        return "empty"
    if is_always_an_id(name, present):
        return "identifier"
    if are_dates(table, name, present):
        return "dates"
    if are_short_dates(table, name, present):
        return "short dates"
    if found.strays:
        return None  # Encoding it names the stray cell.
    if 2 * present.count < table.rows:
        return f"{1 - present.count / table.rows:.0%} missing"
    if present.low == present.high:
        return "constant"
    if is_identifier(table, name, present):
        return "identifier"
    return "codes" if are_codes(table, name, present) else None


def _list_encoding(table: Table, name: str, demanded: bool) -> Encoding | str:
    """Or why a column of lists is left out."""
    cells, lengths, distinct = table.cells(name), set[int | None](), set[bytes]()
    for rows in row_blocks(table.rows, 64):
        lists = as_arrow(cells[rows])
        lengths.add(length := list_length(lists))
        if length and len(distinct) < 2:
            items = list_matrix(lists.drop_null(), length)
            distinct |= {items.min(axis=0).tobytes(), items.max(axis=0).tobytes()}
            distinct |= {b""} if np.isnan(items).any() else set()
    lengths.discard(0)
    if len(lengths) == 1 and (length := next(iter(lengths))):
        usable = demanded or len(distinct) > 1
        return Encoding(name, "list", length=length) if usable else "constant"
    if demanded:
        raise InputError(f"Column {name!r} of {table.source} has no lists of one length.")
    return "lists of different lengths" if lengths else "empty"


def _issued(table: Table, columns: Sequence[Summary]) -> list[str]:
    """Identifiers under any name. Long integers of like size are coordinates or amounts."""
    digits = {
        each.column.name: len(f"{each.largest:.0f}")
        for each in columns
        if each.whole and each.largest >= 1e5 and not is_amount(each.column)
    }
    counts = Counter(digits.values())
    alike = {name for name, n in digits.items() if counts[n - 1] + counts[n] + counts[n + 1] > 1}
    judged = [each for each in columns if each.column.name not in alike]
    return [each.column.name for each in judged if columns[1:] and looks_issued(table, each)]


def _find_all(table: Table, names: Sequence[str]) -> list[str]:
    """Takes "a,b" as two names, unless it is one."""
    found = []
    for name in names:
        match = table.match(name)
        found += [name] if match and fold(match) == fold(name) else name.split(",")
    return list(dict.fromkeys(table.find_all(found)))


def _ordinal_orders(table: Table, specs: Sequence[str]) -> dict[str, list[str]]:
    """Each ordinal column, with its order if that was given as NAME=LOW,MIDDLE,HIGH."""
    orders = {}
    for spec in specs:
        name, _, order = (spec, "", "") if spec in table else spec.partition("=")
        ranks = [category.strip() for category in order.split(",") if category.strip()]
        if len(set(map(fold, ranks))) < len(ranks):
            raise InputError(f"--ordinal {spec!r} lists a category twice.")
        orders[table.find(name)] = ranks
    return orders


def _encoding(
    table: Table, found: Summary, codes: list[float], order: list[str] | None, words: list[str]
) -> Encoding:
    column, name = found.column, found.column.name
    if not order and not _is_text(table, found):
        return Encoding(
            name, "number", missing_codes=codes, decimal=column.decimal, unit=column.unit
        )
    if order is None:
        categories = by_frequency(table.cells(name), words)
        kept = sorted(categories[:_MOST_FEATURES], key=fold)
        return Encoding(name, "one_hot", kept, pooled=len(kept) < len(categories))
    ranks = order or in_rank_order(name, Categories(table, name, words).texts)
    return Encoding(name, "ordinal", ranks)


def split_missing(values: Sequence[str]) -> tuple[list[str], list[float]]:
    """The words that --missing names, and those of them that are numbers, to match -200,0 too."""
    words = [value for value in values if value != "none"]
    number = re.compile(r"[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]{1,2})?")
    return words, [float(word) for word in words if number.fullmatch(word)]


def _refuse_ambiguous(table: Table, codes: Codes, used: Collection[str]) -> None:
    asked = {code: names for code, names in codes.ambiguous.items() if set(names) & set(used)}
    if not asked:
        return
    places = [f"{code:.15g} in {listing([*map(repr, names)])}" for code, names in asked.items()]
    sure = sorted({code for found in codes.by_column.values() for code in found})

    def option(values: Sequence[float]) -> str:
        return missing_option([f"{code:.15g}" for code in values] or ["none"])

    raise InputError(
        f"{table.source} has {' and '.join(places)}, far outside their other values.",
        f"Pass {option([*sure, *asked])} if that stands for a missing value, or {option(sure)} if "
        "it is real.",
    )


def _code_notes(recipe: Recipe, codes: Codes) -> list[str]:
    cells, columns = Counter[float](), Counter[float]()
    for column in recipe.columns:
        for code in column.missing_codes:
            if count := codes.by_column[column.name][code]:
                cells[code] += count
                columns[code] += 1
    return [
        f"{code:.15g} is a code for a missing value, in {counted(count, 'cell')} of "
        f"{counted(columns[code], 'column')}. Pass --missing none if it is real."
        for code, count in cells.items()
    ]


def choose_columns(table: Table, request: Request) -> Choice:
    orders = _ordinal_orders(table, request.ordinal)
    named = _find_all(table, request.columns)
    left_out = dict.fromkeys(_find_all(table, request.exclude), "excluded")
    if request.compare is not None and (compare := table.find(request.compare)) not in named:
        left_out[compare] = "compared with"
    wanted = dict.fromkeys([*(named or table.names), *orders])
    candidates = [name for name in wanted if name not in left_out]

    words, given_codes = split_missing(request.missing or ())
    wordy = {
        name
        for name, cells in zip(table.names, table.columns, strict=True)
        if are_surely_words(cells, words)
    }
    needed = dict.fromkeys(candidates)
    parsed = parse_columns(table, needed, words, request.decimal, request.work, wordy)
    summaries = summarize(list(parsed.values()))
    if drop_totals(table, summaries):
        return choose_columns(table, request)
    # Words that are named as missing say nothing about the numbers.
    finds_codes = not given_codes and "none" not in (request.missing or ())
    # Other columns are evidence too, so that a code does not depend on which are used.
    found = find_codes(summaries) if finds_codes else Codes()
    codes = {name: list(found.by_column.get(name, given_codes)) for name in parsed}
    present = summaries | summarize(
        [parsed[name].without(codes[name]) for name in parsed if codes[name]]
    )

    recipe = Recipe([], words, None if table.header else len(table.names))
    for name in table.names:
        if name not in needed:
            left_out.setdefault(name, "not in --columns")
    if not named:
        judged = [name for name in candidates if name in parsed and name not in orders]
        reasons = {name: _why_left_out(table, summaries[name], present[name]) for name in judged}
        issued = _issued(table, [present[name] for name in judged if not reasons[name]])
        reasons |= dict.fromkeys(issued, "identifier")
        left_out |= {name: why for name, why in reasons.items() if why}
    for name in (name for name in candidates if name not in left_out):
        if holds_lists(table.cells(name)):
            column = _list_encoding(table, name, demanded=bool(named) or name in orders)
        else:
            column = _encoding(table, summaries[name], codes[name], orders.get(name), words)
        if isinstance(column, str):
            left_out[name] = column
            continue
        column.repeated = table.is_repeated(name)
        recipe.columns.append(column)
        if column.kind == "number":
            recipe.largest[name] = present[name].largest
    if not recipe.columns:
        causes = listing([f"{name} ({why})" for name, why in left_out.items()])
        raise InputError(
            f"{table.source} has no column to cluster on. Left out: {causes}.",
            "Name columns with --columns to use them anyway.",
        )

    check_shape(f"Once encoded, {table.source}", table.rows, len(recipe.features))
    _refuse_ambiguous(table, found, recipe.largest)
    matrix = encode(table, recipe, present, request.work.limit)
    missing, _, blank_rows = count_missing(matrix)
    counts = zip(recipe.features, missing, strict=True)
    if empty := [repr(feature) for feature, count in counts if count == table.rows]:
        raise InputError(f"Column {listing(empty)} of {table.source} has no values.")
    others = {
        name: present[name].column
        for name in left_out
        if name in parsed and present[name].count and not _is_text(table, summaries[name])
    }
    choice = Choice(recipe, matrix, missing, blank_rows, left_out, others)
    if flagged := [name for name in recipe.largest if parsed[name].flagged]:
        cells = counted(sum(parsed[name].flagged for name in flagged), "number")
        choice.notes.append(f"Dropped the flag, such as p or *, of {cells} in {listing(flagged)}.")
    choice.notes += [
        f"NA is a category of {column.name}. Pass --missing NA if it stands for a missing value."
        for column in recipe.columns
        if "NA" in column.categories
    ]
    if finds_codes:
        choice.notes += _code_notes(recipe, found)
        choice.notes += [
            f"{code:.15g} repeats far outside the rest of {name} and is taken as real. "
            f"Pass --missing {code:.15g} if it stands for a missing value."
            for name, code in found.doubtful.items()
            if name not in left_out
        ]
    return choice
