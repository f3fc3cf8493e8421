"""The package's imports point one way, and no folder of the repository is too full to survey."""

import ast
import graphlib
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import ROOT

PACKAGE = ROOT / "src/python/warpmeans"
MOST_FILES = 25

# From the top down. A module imports only from its own layer and from those below it.
LAYERS = [
    "__main__",
    "_cli",  # the command
    "",  # the other modules of the package itself: estimators, functions, steps and plots
    "_table",  # tables of mixed columns, for the command and for saved models
    "_calls",  # parameters, points, ranks and threads of one call of the extension
    "_input",  # arrays, frames, files and chunks
    "_text",
    "_core",  # the extension
]


def name_of(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts)


FILES = {name_of(file): file for pattern in ("*.py", "*.pyi") for file in PACKAGE.rglob(pattern)}


def imported_by(module):
    """The package's modules that `module` imports, also within functions or only for types."""
    names = []
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = ["warpmeans", *module.split(".")][: -node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            names += [[*base, alias.name] for alias in node.names]
    found = set()
    for package, *parts in names:
        if package == "warpmeans":
            # The last part is a module, a subpackage, or something that one of those defines.
            candidates = (parts, [*parts, "__init__"], parts[:-1], [*parts[:-1], "__init__"])
            found.add(next(name for name in map(".".join, candidates) if name in FILES))
    return found


IMPORTS = {module: imported_by(module) for module in FILES}


def depth_of(module):
    first, *rest = module.split(".")
    return LAYERS.index(first if rest or first in LAYERS else "")


def test_imports_are_found_wherever_they_stand():
    assert {"_core", "_calls.call", "_kmeans", "plots"} <= IMPORTS["_sweep"]
    assert "_cli.__init__" in IMPORTS["__main__"]


def test_no_module_imports_from_a_layer_above_it():
    upward = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if depth_of(other) < depth_of(module)
    ]
    assert not upward


def test_imports_have_no_cycle():
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_no_folder_has_too_many_files():
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    counts = Counter(str(Path(file).parent) for file in listed.split("\0") if file)
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}
