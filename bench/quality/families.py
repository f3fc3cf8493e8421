"""Synthetic data for checking the rule for k. Each function returns rows and their planted k.

The rule's thresholds were set on families of the same kinds with other shapes, sizes and seeds.
After a change to the rule, check it on new ones too.
"""

from collections.abc import Callable

import numpy as np
from peers.jobs import Array

Generator = np.random.Generator
Draw = tuple[Array, int]
Family = Callable[[Generator], Draw]


def spaced_means(rng: Generator, k: int, d: int, gap: float) -> Array:
    """Random means, each at least `gap` from the rest, in a region that grows until they fit."""
    means = [np.zeros(d)]
    scale = gap / np.sqrt(d) / 2
    while len(means) < k:
        mean = scale * rng.standard_normal(d)
        scale *= 1.01
        if np.linalg.norm(np.array(means) - mean, axis=1).min() >= gap:
            means.append(mean)
    return np.array(means)


def groups(rng: Generator, d: int, gap: float, sizes: Array) -> Draw:
    """Gaussians of deviation 1."""
    means = np.repeat(spaced_means(rng, len(sizes), d, gap), sizes, axis=0)
    return means + rng.standard_normal(means.shape), len(sizes)


def equal_sizes(rng: Generator, rows: int, most: int = 12) -> Array:
    return np.full(rng.integers(2, most + 1), rows)


def apart(rng: Generator) -> Draw:
    """3 columns, gap 6"""
    return groups(rng, 3, 6, equal_sizes(rng, 150))


def touching(rng: Generator) -> Draw:
    """3 columns, gap 4"""
    return groups(rng, 3, 4, equal_sizes(rng, 150))


def overlapping(rng: Generator) -> Draw:
    """3 columns, gap 3"""
    return groups(rng, 3, 3, equal_sizes(rng, 300))


def one_column(rng: Generator) -> Draw:
    """1 column, gap 6"""
    return groups(rng, 1, 6, equal_sizes(rng, 120, 8))


def wide(rng: Generator) -> Draw:
    """100 columns, gap 7"""
    return groups(rng, 100, 7, equal_sizes(rng, 120))


def few_rows(rng: Generator) -> Draw:
    """12 rows a group, 6 columns, gap 6"""
    return groups(rng, 6, 6, equal_sizes(rng, 12))


def many_groups(rng: Generator) -> Draw:
    """20 to 30 groups, 7 columns, gap 6"""
    return groups(rng, 7, 6, np.full(rng.integers(20, 31), 60))


def unequal_sizes(rng: Generator) -> Draw:
    """Sizes 30 to 600, 6 columns, gap 7"""
    return groups(
        rng, 6, 7, rng.permutation(np.geomspace(30, 600, rng.integers(3, 11)).astype(int))
    )


def reshaped(rng: Generator, d: int, gap: float, noise: Callable[[], Array]) -> Draw:
    means = spaced_means(rng, int(rng.integers(2, 11)), d, gap)
    return np.concatenate([mean + noise() for mean in means]), len(means)


def unequal_spreads(rng: Generator) -> Draw:
    """Deviations 0.4 to 1.6, 6 columns, gap 7"""
    return reshaped(rng, 6, 7, lambda: rng.uniform(0.4, 1.6) * rng.standard_normal((150, 6)))


def stretched(rng: Generator) -> Draw:
    """Axes 2, 1 and 0.5, turned at random, gap 8"""

    def noise() -> Array:
        turn = np.linalg.qr(rng.standard_normal((3, 3)))[0]
        rows: Array = rng.standard_normal((150, 3)) * [2, 1, 0.5] @ turn
        return rows

    return reshaped(rng, 3, 8, noise)


def heavy_tails(rng: Generator) -> Draw:
    """Student's t(4), 6 columns, gap 8"""
    return reshaped(rng, 6, 8, lambda: rng.standard_t(4, (150, 6)))


def with_background(rng: Generator) -> Draw:
    """10% uniform background, 3 columns, gap 7"""
    rows, k = groups(rng, 3, 7, equal_sizes(rng, 150))
    background = rng.uniform(rows.min(axis=0), rows.max(axis=0), (len(rows) // 10, 3))
    return np.concatenate([rows, background]), k


def skewed(rng: Generator) -> Draw:
    """Log-normal, 4 columns, gap 9"""
    return reshaped(rng, 4, 9, lambda: rng.lognormal(0, 0.7, (200, 4)))


def far_rows(rng: Generator) -> Draw:
    """Student's t(2.5), 3 columns, gap 12"""
    return reshaped(rng, 3, 12, lambda: rng.standard_t(2.5, (200, 3)))


def equicorrelated(rng: Generator, rows: int, d: int, correlation: float = 0.7) -> Array:
    shared = np.sqrt(correlation) * rng.standard_normal((rows, 1))
    return shared + np.sqrt(1 - correlation) * rng.standard_normal((rows, d))


def correlated(rng: Generator) -> Draw:
    """Correlation 0.7, 8 columns, gap 8"""
    return reshaped(rng, 8, 8, lambda: equicorrelated(rng, 150, 8))


def side_by_side(rng: Generator) -> Draw:
    """Parallel, axes 5, 1 and 1, gap 7"""
    k = int(rng.integers(2, 6))
    rows = rng.standard_normal((250 * k, 3)) * [5, 1, 1]
    rows[:, 1] += 7 * np.arange(k).repeat(250)
    return rows, k


def one_giant(rng: Generator) -> Draw:
    """4,000 rows and 1 to 4 groups of 80, 6 columns, gap 10"""
    return groups(rng, 6, 10, np.array([4000] + [80] * int(rng.integers(1, 5))))


def nested(rng: Generator) -> Draw:
    """2 or 3 sets of 2 to 4 groups, 5 columns, gaps 30 and 6"""
    sets = spaced_means(rng, int(rng.integers(2, 4)), 5, 30)
    parts = [groups(rng, 5, 6, equal_sizes(rng, 80, 4)) for _ in sets]
    rows = [mean + part for mean, (part, _) in zip(sets, parts, strict=True)]
    return np.concatenate(rows), sum(k for _, k in parts)


def arc(rng: Generator, rows: int, d: int) -> Array:
    """Half to all of a circle of radius 1, blurred by 0.1."""
    angles = rng.uniform(0, rng.uniform(1, 2) * np.pi, rows)
    values = rng.normal(0, 0.1, (rows, d))
    values[:, :2] += np.column_stack([np.cos(angles), np.sin(angles)])
    return values


SHAPES: dict[str, Callable[[Generator, int, int], Array]] = {
    "Uniform": lambda rng, rows, d: rng.random((rows, d)),
    "Gaussian": lambda rng, rows, d: rng.standard_normal((rows, d)),
    "Exponential": lambda rng, rows, d: rng.exponential(size=(rows, d)),
    "Log-normal": lambda rng, rows, d: rng.lognormal(size=(rows, d)),
    "Pareto(2)": lambda rng, rows, d: rng.pareto(2, (rows, d)),
    "Student's t(2)": lambda rng, rows, d: rng.standard_t(2, (rows, d)),
    "Correlation 0.7": equicorrelated,
    "Correlated log-normal": lambda rng, rows, d: np.exp(equicorrelated(rng, rows, d)),
    "Poisson(3)": lambda rng, rows, d: rng.poisson(3, (rows, d)).astype(float),
    "Arc": arc,
    "Flags": lambda rng, rows, d: (rng.random((rows, d)) < rng.uniform(0.2, 0.6, d)).astype(float),
}


def structureless(name: str, rows: int, d: int, stretch: float = 1) -> Family:
    """Stretched rows are also turned at random."""

    def family(rng: Generator) -> Draw:
        values = SHAPES[name](rng, rows, d)
        turn = np.linalg.qr(rng.standard_normal((d, d)))[0]
        return (values * np.geomspace(1, stretch, d) @ turn if stretch > 1 else values), 1

    family.__doc__ = f"{name}, {rows} x {d}" + (f", axes 1 to {stretch}" if stretch > 1 else "")
    return family


GROUPED: list[Family] = [
    apart,
    touching,
    overlapping,
    one_column,
    wide,
    few_rows,
    many_groups,
    unequal_sizes,
    unequal_spreads,
    stretched,
    heavy_tails,
    with_background,
    skewed,
    far_rows,
    correlated,
    side_by_side,
    one_giant,
    nested,
]
NOISE = [
    *(structureless(name, *size) for name in SHAPES for size in ((150, 2), (2000, 5))),
    *(
        structureless(name, *size)
        for name in ("Uniform", "Gaussian", "Exponential")
        for size in ((400, 3, 10), (900, 50, 4), (25_000, 4))
    ),
]
