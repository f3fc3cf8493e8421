"""The C++ source includes only from its own layer and from those below it."""

import re

import pytest

from support import ROOT

# From the top down. The public headers may be included by all.
LAYERS = ["src/python", "src/algorithms", "src/data", "src/backends", "src/runtime", "kernels"]
BACKENDS = ["reference", "cpu", "cuda"]


def includes_of(file):
    names = re.findall(r'^#include "(.+)"', file.read_text("utf-8"), re.MULTILINE)
    found = (path for name in names for path in (ROOT / "src" / name, ROOT / name) if path.exists())
    return [path.relative_to(ROOT).as_posix() for path in found]


EDGES = [
    (file.relative_to(ROOT).as_posix(), included)
    for folder in ("include", "kernels", "src")
    for file in (ROOT / folder).rglob("*")
    if file.suffix in {".cpp", ".hpp", ".cu", ".cuh"}
    for included in includes_of(file)
]


def depth_of(path):
    return next((i for i, layer in enumerate(LAYERS) if path.startswith(layer)), len(LAYERS))


def belongs_to(path, backend):
    return path.startswith((f"src/backends/{backend}/", f"kernels/{backend}/"))


def test_includes_are_found():
    assert ("src/data/batch.cpp", "src/data/batch.hpp") in EDGES
    assert ("src/data/batch.cpp", "kernels/common/distance.hpp") in EDGES


def test_no_file_includes_from_a_layer_above_it():
    assert [edge for edge in EDGES if depth_of(edge[1]) < depth_of(edge[0])] == []


@pytest.mark.parametrize("backend", BACKENDS)
def test_only_a_backend_includes_its_files_and_kernels(backend):
    """So algorithms work on any backend, and the reference uses no kernel of the others."""
    assert [(a, b) for a, b in EDGES if belongs_to(b, backend) and not belongs_to(a, backend)] == []
