"""Brings what is passed to a saved model into the model's columns."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ._input.frames import given_names, holds_only_numbers, is_frame, is_lazy
from ._input.libraries import NUMPY, Array, library_of
from ._input.sources import Slices, holds_chunks, is_path, rereadable

if TYPE_CHECKING:
    from ._table.encoding import Recipe


def _is_table(X: Array) -> bool:
    """Whether X says which column is which."""
    if is_path(X):
        return Path(X).suffix.lower() != ".npy"
    return is_frame(X) and given_names(X) is not None


def _has_any(section: dict[str, Any], key: str) -> bool:
    columns = section.get("columns")
    return isinstance(columns, list) and any(isinstance(c, dict) and c.get(key) for c in columns)


def _recipe(columns: Sequence[str], section: dict[str, Any]) -> "Recipe":
    from ._table.encoding import Recipe

    return Recipe.from_json(section, columns)


def _without_codes(X: Array, recipe: "Recipe") -> Iterator[Array]:
    """A matrix in blocks, with NaN in place of each column's codes for a missing value."""
    rows = rereadable(X)
    coded = [(span, column.missing_codes) for column, span in recipe.spans()]
    for block in Slices(rows if hasattr(rows, "shape") else np.asarray(rows), "X").blocks():
        block = block.astype(np.promote_types(block.dtype, np.float32))
        for span, codes in coded if block.ndim == 2 else ():
            block[:, span][np.isin(block[:, span], codes)] = np.nan
        yield block


def _encoded(X: Array, recipe: "Recipe", by_position: bool) -> Iterator[Array]:
    from ._table.applying import Encoder, parts_for, trained_options
    from ._table.table import InputError
    from ._table.typed import frame_table

    encoder = Encoder(recipe)
    try:
        if is_path(X):
            yield from map(encoder.matrix, parts_for(os.fspath(X), recipe, trained_options(recipe)))
        elif len(X):
            yield encoder.matrix(frame_table("X", X, by_position))
    except InputError as error:
        if not error.remedy:
            raise
        raise InputError(
            f"{error.problem} In Python, pass a frame with numbers as numbers, and None in the "
            "cells that are to be filled."
        ) from None
    for text in encoder.warnings:
        warnings.warn(text, stacklevel=2)


def _blocks(X: Array, columns: Sequence[str], section: dict[str, Any]) -> Iterator[Array] | None:
    """Blocks of the model's matrix, or None if X is that matrix already."""
    if is_lazy(X):
        X = X.collect()
        return _blocks(X, columns, section) or iter([X])
    if _is_table(X):
        names = None if is_path(X) else given_names(X)
        plain = not (_has_any(section, "missing_codes") or _has_any(section, "unit"))
        ranked = _has_any(section, "categories")
        if names == list(columns) and plain and not ranked and holds_only_numbers(X):
            return None
        recipe = _recipe(columns, section)
        # A model from a file without a header has no names to match.
        unnamed = names is not None and recipe.headerless_width == len(names)
        return _encoded(X, recipe, unnamed and not set(names or ()) & set(columns))
    if _has_any(section, "missing_codes"):
        return _without_codes(X, _recipe(columns, section))
    return None


def model_rows(X: Array, columns: Sequence[str], section: dict[str, Any]) -> Array:
    """X as rows of `columns`, by the model's table `section`. Nothing is imported for a matrix."""
    if holds_chunks(X):
        return (block for chunk in X for block in _blocks(chunk, columns, section) or [chunk])
    blocks = _blocks(X, columns, section)
    if blocks is None:
        return X
    library = library_of(X)
    if library is NUMPY:
        return blocks
    return library.from_host(np.concatenate(list(blocks)), X)
