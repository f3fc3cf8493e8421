"""Frames and files are read alike in Python and in the command, and names mean columns."""

import datetime
import os
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import warpmeans
from support import assert_same_model, fit
from warpmeans import KMeans, MiniBatchKMeans, SavedModel
from warpmeans._input.parquet import ParquetTable

NAMES = list("abcd")


@pytest.fixture
def frame(blobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return pd.DataFrame(blobs, columns=NAMES)


def as_path(frame):
    frame.to_parquet("t.parquet")
    return "t.parquet"


def as_lazy(frame):
    return pl.from_pandas(frame).lazy()


each_form = pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.from_pandas, as_lazy, pa.table, as_path]
)


def labeled():
    return pd.read_csv("out/labeled.csv")["cluster"]


@each_form
def test_every_column_that_is_no_number_is_named_with_a_fix(frame, blobs, form):
    day = datetime.datetime(2024, 1, 31)
    X = form(frame.assign(city="Oslo", day=day, wait=datetime.timedelta(3)))
    with pytest.raises(ValueError, match=r"'city'.*'day'.*'wait'.*columns=\['a', 'b', 'c', 'd'\]"):
        fit(X)
    model = KMeans(3, random_state=0).fit(X, columns=NAMES)
    assert_same_model(model, fit(blobs))
    assert_array_equal(model.predict(form(frame[NAMES[::-1]].assign(x="y"))), model.labels_)


@each_form
def test_a_model_finds_its_columns_by_name(frame, cluster, form, no_report):
    frame["plan"], frame["member"] = np.repeat(["x", "y", "z"], 60), frame["a"] > 50
    frame.loc[::7, "b"] = -999
    cluster(as_path(frame), "--columns", *frame, "-k", 5, "--out", "out")
    model = SavedModel.load("out/model.json")
    assert_array_equal(model.predict(form(frame[frame.columns[::-1]])), labeled())
    assert_array_equal(model.predict([form(frame[:50]), frame[50:]]), labeled())
    assert_array_equal(model.predict("out/labeled.csv"), labeled())
    encoded = pd.get_dummies(frame, prefix_sep="=")[model.columns].astype(float)
    for X in (form(encoded), encoded.to_numpy(), encoded.to_numpy().tolist()):
        assert_array_equal(model.predict(X), labeled())
    with pytest.raises(ValueError, match="no column 'a', 'c'"):
        model.predict(form(frame.drop(columns=["a", "c"])))


def test_chunks_paths_and_centers_are_paired_by_name(frame, blobs):
    backward, expected = frame[NAMES[::-1]], fit(blobs)
    assert_same_model(fit(iter([frame[:70], backward[70:]])), expected)
    assert_array_equal(fit(frame).predict(as_path(backward)), expected.labels_)
    assert_same_model(fit(frame, init=backward[::60]), fit(blobs, init=blobs[::60]))
    stream = MiniBatchKMeans(3, random_state=0).partial_fit(frame.assign(x="y"), columns=NAMES)
    assert (np.bincount(stream.partial_fit(backward.assign(x="y")).labels_) == 60).all()
    with pytest.raises(ValueError, match="chunk 1 of X has the columns"):
        fit([frame, frame.rename(columns={"a": "e"})])


@pytest.mark.parametrize("name", ["parts", "parts/*.parquet"])
def test_parts_are_one_table(frame, blobs, cluster, command, tmp_path, name, no_report):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    for part in range(12):
        rows = frame[15 * part :][:15]
        rows[NAMES[:: -1 if part % 2 else 1]].to_parquet(f"parts/part.{part}.parquet")
    assert_same_model(fit(name), fit(blobs))
    cluster(name, "-k", 3, "--out", "out")
    assert_array_equal(pd.read_csv("out/labeled.csv")[NAMES], blobs)
    assert command("predict", "out/model.json", name) == (tmp_path / "out/labeled.csv").read_text()
    assert "among the input's parts" in command("cluster", "parts", "--out", "parts", fails=True)


def test_typed_columns_mean_the_same_to_both(frame, blobs, cluster, no_report):
    columns = {
        "price": [Decimal(int(value)) / 10 for value in blobs[:, 0]],
        "member": blobs[:, 1] > 50,
        "embedding": blobs[:, 2:].tolist(),
        "wait": pa.array(np.arange(180) % 7, pa.duration("s")),
        "day": pa.array(np.arange(180, dtype=np.int32), pa.date32()),
        "tags": [[1] * (row % 3) for row in range(180)],
    }
    pq.write_table(pa.table(columns), "t.parquet")
    result = cluster("t.parquet", "-k", 3, "--scale", "none", "--out", "out")
    model = KMeans(3, random_state=0).fit("t.parquet", columns=result["columns"])
    assert result["features"] == ["price", "member", "embedding[0]", "embedding[1]"]
    assert result["features"] == list(model.feature_names_in_)
    assert result["centers"] == model.cluster_centers_.tolist()
    assert_array_equal(SavedModel.load("out/model.json").predict("t.parquet"), labeled())
    assert pd.read_csv("out/labeled.csv")["embedding"][0] == "[{:g}, {:g}]".format(*blobs[0, 2:])


def test_masked_cells_and_dates_are_no_numbers(blobs):
    masked = np.ma.masked_greater(blobs.astype(int), 94)
    scaled = warpmeans.StandardScaler().fit_transform(masked)
    assert_array_equal(np.isnan(scaled), masked.mask)
    with pytest.raises(ValueError, match="NaN"):
        fit(masked)
    with pytest.raises(ValueError, match="dates or durations"):
        fit(blobs.astype(int).astype("datetime64[D]"))


@pytest.mark.parametrize("trained", ["text", "fractions"])
def test_a_percentage_is_a_hundredth(frame, cluster, command, trained, no_report):
    forms = {"text": frame.map("{:g}%".format), "fractions": frame / 100}
    forms[trained].to_csv("t.csv", index=False)
    cluster("t.csv", "-k", 3, "--out", "out")
    model = SavedModel.load("out/model.json")
    for other in forms.values():
        assert_array_equal(model.predict(other), labeled())
        assert_array_equal(model.predict(other[:1]), labeled()[:1])
    if trained == "text":
        with pytest.warns(UserWarning, match="not converted"):
            assert_array_equal(model.predict(frame), labeled())
    else:
        with pytest.raises(ValueError, match=r"whether 1% is 0\.01 or 1"):
            model.predict(forms["text"][:1].assign(a="0.5%"))


@each_form
def test_a_step_reads_a_table_by_the_names_that_it_was_fitted_on(frame, blobs, form):
    step = warpmeans.steps.fit_standard(form(frame))
    assert_array_equal(step.transform(form(frame[NAMES[::-1]])), step.transform(blobs))
    with pytest.raises(ValueError, match="no column 'a'"):
        step.transform(form(frame.rename(columns={"a": "z"})))


def test_a_saved_model_says_what_to_do_in_python(frame, cluster, no_report):
    cluster(as_path(frame), "-k", 3, "--out", "out")
    model, X = SavedModel.load("out/model.json"), frame.astype(object)
    X.loc[0, "a"] = "unknown"
    with pytest.raises(ValueError, match=r"'unknown'.*In Python.*None"):
        model.predict(X)
    X.loc[0, "a"] = None
    assert_array_equal(model.predict(X), labeled())


@pytest.mark.parametrize("rows_after", [10, 40_000])
def test_a_parquet_file_that_is_saved_over_while_it_is_read(tmp_path, rows_after):
    path = tmp_path / "rows.parquet"

    def save(values):
        pq.write_table(pa.table({"x": values}), path, compression="none", use_dictionary=False)

    save(np.arange(40_000.0))
    os.utime(path, (1, 1))
    batches = ParquetTable(path, path.name).batches([0], 1000)
    next(batches)
    save(-np.arange(float(rows_after)))
    with pytest.raises(OSError, match=r"rows\.parquet was changed while it was in use"):
        list(batches)
