"""How often the suggested k and its strength are right. Each function yields one table's rows."""

from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from peers.jobs import Array

import warpmeans

from .data import examples, labeled_sets
from .families import GROUPED, NOISE, Family
from .refinement import Table

DRAWS = 40


def kneedle(curve: warpmeans.Sweep) -> int | None:
    locator = import_module("kneed").KneeLocator
    knee = locator(curve.ks, curve.inertia, curve="convex", direction="decreasing").knee
    return None if knee is None else int(knee)


def best_silhouette(curve: warpmeans.Sweep) -> int:
    return int(curve.ks[np.nanargmax(curve.silhouette)])


def sweep_to(rows: Array, last: int, seed: int = 0) -> warpmeans.Sweep:
    return warpmeans.sweep(rows, range(1, last + 1), random_state=seed)


def draws(family: Family) -> Iterator[tuple[int, Array, int]]:
    for seed in range(DRAWS):
        yield seed, *family(np.random.default_rng([seed, *family.__name__.encode()]))


def known(folder: Path) -> Table:
    """Data whose k is known or published."""
    yield (
        "Data",
        "k",
        "Range",
        "Suggested",
        "Alternatives",
        "Strength",
        "Too short",
        "Kneedle",
        "Silhouette",
    )
    cases = [
        (case.name, case.rows, [case.k], range(1, last + 1))
        for case in labeled_sets(folder)
        for last in (case.k + 6, 2 * case.k)
    ] + [(case.name, case.rows, case.textbook_ks, case.ks) for case in examples(folder)]
    for name, rows, true_ks, ks in cases:
        curve = warpmeans.sweep(rows, ks, random_state=0)
        yield (
            name,
            " or ".join(map(str, true_ks)),
            f"{ks[0]}..{ks[-1]}",
            curve.suggested_k,
            ", ".join(map(str, curve.alternatives)),
            curve.strength,
            "yes" if curve.range_too_short else "",
            kneedle(curve),
            best_silhouette(curve),
        )


def families(_: Path) -> Table:
    """Draws, of 40, in which each rule finds the planted k. Sweeps end at k + 6 or 2k + 2."""
    columns = (
        "Suggested",
        "Listed",
        "Kneedle",
        "Silhouette",
        "Clear",
        "Clear but wrong",
        "Too short",
    )
    yield "Family", *columns, "Too short, cut at 2k/3"
    for family in GROUPED:
        counts = np.zeros(len(columns), int)
        cut = []
        for seed, rows, k in draws(family):
            curve = sweep_to(rows, 2 * k + 2 if seed % 2 else k + 6, seed)
            listed = k in (curve.suggested_k, *curve.alternatives)
            clear = curve.strength == "clear"
            counts += [
                curve.suggested_k == k,
                listed,
                kneedle(curve) == k,
                best_silhouette(curve) == k,
                clear,
                clear and curve.suggested_k != k,
                curve.range_too_short,
            ]
            if k >= 6:
                cut.append(sweep_to(rows, 2 * k // 3, seed).range_too_short)
        yield family.__doc__, *counts, f"{sum(cut)} of {len(cut)}"


def noise(_: Path) -> Table:
    """The strength of 40 sweeps of k=1..12 on data without groups."""
    yield "Family", "Clear", "Weak", "None", "Too short"
    for family in NOISE:
        curves = [sweep_to(rows, 12, seed) for seed, rows, _ in draws(family)]
        strengths = Counter(curve.strength for curve in curves)
        short = sum(curve.range_too_short for curve in curves)
        yield family.__doc__, strengths["clear"], strengths["weak"], strengths["none"], short
