"""Runs the manual's Python examples, and follows its links."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from support import ROOT, examples, installed
from warpmeans import SavedModel

PAGES = sorted(
    str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*blocks, **names):
    for block in blocks:
        exec(block, names)
    return names


def test_no_example_is_left_out():
    assert {page: len(examples(page)) for page in PAGES if examples(page)} == {
        "README.md": 1,
        "docs/choosing-k.md": 1,
        "docs/python.md": 3,
        "docs/scale.md": 3,  # on_ranks.py runs the third
    }


def test_readme(blobs):
    names = run(*examples("README.md"), X=blobs)
    assert len(set(names["labels"])) == 5
    assert names["curve"].suggested_k == 3


def test_python():
    names = run(*examples("docs/python.md")[:2])
    assert set(names["model"].labels_) == {0, 1, 2}
    assert_array_equal(names["labels"], names["kmeans"].labels_)


def test_tensors_on_a_card(gpu):
    installed("torch")
    assert str(run(examples("docs/python.md")[2])["model"].labels_.device) == "cuda:0"


def test_choosing_k(capsys):
    run(*examples("docs/choosing-k.md"))
    assert capsys.readouterr().out == "4 clear\n"


def test_minibatch():
    X = np.random.default_rng(0).standard_normal((20_000, 16), dtype=np.float32)
    names = run(examples("docs/scale.md")[1], X=X, chunks=np.split(X, 4))
    assert len(set(names["model"].labels_)) == 256
    assert names["stream"].n_steps_ >= 4


def test_model_format():
    Path("example.json").write_text(*examples("docs/model-format.md", "json"))
    assert list(SavedModel.load("example.json").predict([[25, 20], [np.nan, 90]])) == [0, 1]


def test_streaming(blobs):
    h5py = pytest.importorskip("h5py")
    np.save("embeddings.npy", blobs)
    pd.DataFrame(blobs, columns=list("abcd")).to_parquet("customers.parquet")
    with h5py.File("more.h5", "w") as file:
        file["embeddings"] = blobs
    names = run(examples("docs/scale.md")[0], batches=np.split(blobs, 3), encode=np.sqrt)
    assert len(names["labels"]) == len(names["model"].labels_) == len(blobs)
    assert len(set(names["labels"])) == 64
    assert names["curve"].suggested_k == 3


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    page = ROOT / page
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page for page in PAGES if f"]({page}) |" not in readme] == ["README.md"]
