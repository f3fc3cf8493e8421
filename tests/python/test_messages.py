"""Each interface words an error with its own names, not with those of C++."""

import numpy as np
import pytest

from warpmeans import KMeans, ModelFileError, SavedModel, kmeans_plusplus

X = np.arange(12.0).reshape(6, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmeans_plusplus(X, 2, n_local_trials=2000), "^n_local_trials must be from 1 to"),
        (lambda: KMeans(3).fit(X, sample_weight=[1, 1, 0, 0, 0, 0]), "^n_clusters asks for 3"),
        (lambda: KMeans(2, n_threads=5000).fit(X), "^n_threads must be from"),
        (lambda: KMeans(1, init=[[0, 1e200]]).fit(X), "row 0, column 1 of init"),
        (lambda: KMeans(2).fit(X * 1e200), "row 0, column 1 of X is"),
        (lambda: KMeans(2).fit(np.broadcast_to(1.0, (2**39, 1))), "^X must have from 1 to"),
    ],
)
def test_the_parameter_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (np.nan, "^Input X contains NaN: row 1, column 0 of X is NaN$"),
        (-np.inf, "^Input X contains infinity: row 1, column 0 of X is -infinity$"),
    ],
)
def test_scikit_learns_words_for_a_bad_cell(cell, message):
    with pytest.raises(ValueError, match=message):
        KMeans(1).fit([[0.0], [cell]])


def test_the_command_and_python_give_their_own_advice(command, tmp_path):
    model, table = SavedModel(["a", "b"], [], X), tmp_path / "new.csv"
    model.save(tmp_path / "model.json")
    table.write_text("a,b\n" + "1,2\n" * 30 + "oops,3\n")
    assert "pass --missing oops" in command("predict", tmp_path / "model.json", table, fails=True)
    with pytest.raises(ValueError, match=r"holds 'oops'.*numbers\. In Python") as caught:
        model.predict(table)
    assert "--missing" not in str(caught.value)


def test_a_cell_that_looks_like_an_option_gets_no_advice(tmp_path):
    (tmp_path / "new.csv").write_text("a,x --y\n1,2\n")
    with pytest.raises(ValueError, match="has no column 'b'") as caught:
        SavedModel(["a", "b"], [], X).predict(tmp_path / "new.csv")
    assert "In Python" not in str(caught.value)


def test_the_command_names_its_option(command, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    said = command("cluster", tmp_path / "rows.npy", "--device", "abacus", fails=True)
    assert said.startswith("warpmeans: --device must be 'auto', ")


def test_a_model_file_error_has_the_systems_reason(tmp_path):
    with pytest.raises(ModelFileError, match="cannot be read: No such file") as caught:
        SavedModel.load(tmp_path / "a: b.json")
    assert caught.value.problem == "cannot be read"
    assert caught.value.strerror == "No such file or directory"
