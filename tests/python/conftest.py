import json
import os

import numpy as np
import pytest

import warpmeans
from warpmeans._cli import main


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests on very large input")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --slow")


def pytest_collection_modifyitems(config, items):
    """Drops slow tests, and the cases that a test's module declares not to apply."""

    def wanted(item):
        if item.get_closest_marker("slow") and not config.getoption("--slow"):
            return False
        applies = getattr(item.module, "applies", None)
        return not (applies and hasattr(item, "callspec")) or applies(item.callspec.params)

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture
def blobs():
    """Three well separated groups of 60 rows in four columns, exact in every element type."""
    centers = np.repeat([[10, 10, 10, 90], [90, 10, 50, 10], [10, 90, 90, 50]], 60, axis=0)
    return (centers + np.random.default_rng(0).integers(-5, 6, centers.shape)).astype(np.float64)


@pytest.fixture
def gpu():
    if reason := warpmeans.why_no_gpu():
        (pytest.fail if os.environ.get("WARPMEANS_REQUIRE_GPU") == "1" else pytest.skip)(reason)


@pytest.fixture
def command(capsys):
    """Runs the command, and returns what it prints, or with `fails` its message."""

    def run(*arguments, fails=False):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        return printed.err if fails else printed.out

    return run


@pytest.fixture
def cluster(command):
    return lambda *arguments: json.loads(command("cluster", *arguments, "--json"))


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes most of a small run's time."""
    monkeypatch.setattr("warpmeans._cli.report.render_report", lambda *_: "")
