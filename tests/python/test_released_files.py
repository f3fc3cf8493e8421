"""Model files and pickles that a release saved go on opening, and give the labels that they gave.

Each folder of fixtures/released is from the commit that names it. Its labels.csv has a column for
each file: the labels of table.csv. The files are never regenerated.
"""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import warpmeans
from support import ROOT
from warpmeans._cli import main

RELEASED = ROOT / "tests" / "fixtures" / "released"
PICKLED_COLUMNS = ["age", "visits", "latitude", "longitude"]

# Whether scikit-learn's own Pipeline crosses its versions is for scikit-learn to say.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def each(pattern):
    paths = sorted(RELEASED.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(RELEASED)))


def labels_of(path):
    return pd.read_csv(path.with_name("labels.csv"))[path.name]


def rows_of(path):
    return pd.read_csv(path.with_name("table.csv"))[PICKLED_COLUMNS].to_numpy(np.float64)


@each("*.json")
def test_a_model_file_labels_the_table(path, capsysbinary):
    assert main(["predict", str(path), str(path.with_name("table.csv"))]) == 0
    labeled = pd.read_csv(io.BytesIO(capsysbinary.readouterr().out))
    assert_array_equal(labeled.iloc[:, -1], labels_of(path))


@each("*.json")
def test_a_model_file_loses_nothing(path, tmp_path):
    warpmeans.SavedModel.load(path).save(tmp_path / "again.json")
    before, after = (json.loads(file.read_bytes()) for file in (path, tmp_path / "again.json"))
    for section in ("columns", "table", "steps", "metric", "centers"):
        assert after[section] == before[section]


@each("*.pickle")
def test_a_pickle_labels_the_table(path):
    model = pickle.loads(path.read_bytes())
    for opened in (model, pickle.loads(pickle.dumps(model))):
        if isinstance(opened, warpmeans.Sweep):
            opened = opened.model(4)
        assert_array_equal(opened.predict(rows_of(path)), labels_of(path))


@each("*.pickle")
def test_a_pickle_has_what_a_new_object_has(path):
    old, X = pickle.loads(path.read_bytes()), rows_of(path)
    if isinstance(old, warpmeans.Sweep):
        pairs = [(old, warpmeans.sweep(X, old.ks))]
    else:
        new = clone(old).fit(X)
        pairs = zip(old, new, strict=True) if hasattr(old, "steps") else [(old, new)]
    for opened, made in pairs:
        public = [name for name in vars(made) if not name.startswith("_")]
        assert [name for name in public if not hasattr(opened, name)] == []


@each("minibatch.pickle")
def test_a_pickled_minibatch_model_goes_on_learning(path):
    model = pickle.loads(path.read_bytes())
    steps = model.n_steps_
    model.partial_fit(rows_of(path))
    assert model.n_steps_ > steps
    assert np.mean(model.labels_ == labels_of(path)) > 0.9
