"""Checks parameters, in scikit-learn's words but without importing it."""

import math
import numbers
from collections.abc import Mapping
from typing import NoReturn, TypeAlias, TypeVar

import numpy as np

from .. import _core

# The alias is a string, so that numpy.random is not imported before it is needed.
Seed: TypeAlias = "int | np.random.RandomState | None"

_T = TypeVar("_T")
_INT32_MAX = 2**31 - 1
_RANDOM_INIT_RESTARTS = 10

INITS = {"k-means++": _core.Init.kmeans_plusplus, "random": _core.Init.random_rows}
CLUSTERING_METRICS = {"euclidean": _core.Metric.euclidean, "cosine": _core.Metric.cosine}


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. On the rank that refused it, these are set."""

    name: str
    value: object
    expected: str


class Checker:
    """Each method returns a parameter of `caller` as the extension takes it, or raises."""

    def __init__(self, caller: str) -> None:
        self.caller = caller

    def refuse(self, name: str, value: object, expected: str) -> NoReturn:
        error = InvalidParameterError(
            f"The {name!r} parameter of {self.caller} must be {expected}. Got {value!r} instead."
        )
        error.name, error.value, error.expected = name, value, expected
        raise error

    def count(self, name: str, value: object, otherwise: str = "", limit: int = _INT32_MAX) -> int:
        """A positive integer. One above `limit` is as good as endless, and is lowered to it."""
        if not isinstance(value, int | numbers.Integral) or int(value) < 1:
            self.refuse(name, value, f"an int in the range [1, inf){otherwise}")
        return min(int(value), limit)

    def choice(
        self, name: str, value: object, choices: Mapping[str, _T], otherwise: str = ""
    ) -> _T:
        if not isinstance(value, str) or value not in choices:
            self.refuse(name, value, f"a str among {{{', '.join(map(repr, choices))}}}{otherwise}")
        return choices[value]

    def flag(self, name: str, value: object) -> bool:
        if not isinstance(value, bool | np.bool_):
            self.refuse(name, value, "an instance of 'bool'")
        return bool(value)

    def verbose(self, value: object) -> bool:
        if not isinstance(value, int | np.integer | np.bool_) or value < 0:
            self.refuse("verbose", value, "an int in the range [0, inf) or an instance of 'bool'")
        return bool(value)

    def tol(self, value: object, name: str = "tol") -> float:
        if not isinstance(value, float | numbers.Real) or not 0 <= float(value) < math.inf:
            self.refuse(name, value, "a float in the range [0.0, inf)")
        return float(value)

    def memory_limit(self, value: object) -> int:
        """0 leaves the choice to the library."""
        return 0 if value is None else self.count("memory_limit", value, " or None", 2**63)

    def n_init(self, value: object, init: object, restarts: int = _RANDOM_INIT_RESTARTS) -> int:
        if isinstance(value, str) and value == "auto":
            at_random = callable(init) or (isinstance(init, str) and init == "random")
            return restarts if at_random else 1
        return self.count("n_init", value, " or 'auto'")

    def seed(self, random_state: object) -> int:
        """An integer is the seed itself, as in C++. A generator is drawn from once."""
        if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**32:
            return int(random_state)
        if random_state is None:
            return int(np.random.randint(2**63))
        if not isinstance(random_state, np.random.RandomState):
            expected = "an int in the range [0, 4294967295], a numpy.random.RandomState or None"
            self.refuse("random_state", random_state, expected)
        return int(random_state.randint(2**63))
