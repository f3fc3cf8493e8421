import json
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from support import ROOT, fit, run_python
from warpmeans import ModelFileError, SavedModel, steps
from warpmeans.steps import Step

VERSION_1 = ROOT / "tests" / "fixtures" / "model-v1.json"


def test_a_saved_model_gives_the_training_labels(blobs, tmp_path):
    blobs[::11, 1] = np.nan
    chain, Z = [], blobs
    for fit_step in (
        steps.fit_impute,
        steps.fit_clip,
        steps.fit_robust,
        steps.fit_power,
        lambda X: steps.fit_pca(X, 3, whiten=True),
        steps.fit_unit_length,
    ):
        chain.append(fit_step(Z))
        Z = chain[-1].transform(Z)
    kmeans = fit(Z, n_clusters=7)
    table = {"z": [1, 0.1, None, True], "a": {"naïve": 'a "b"\n'}}
    path = tmp_path / "model.json"
    SavedModel(list("abcé"), chain, kmeans.cluster_centers_, table=table).save(path)

    model = SavedModel.load(path)
    assert (model.columns, json.dumps(model.table)) == (list("abcé"), json.dumps(table))
    assert_array_equal(model.centers, kmeans.cluster_centers_, strict=True)
    for device in ("cpu", "reference"):
        assert_array_equal(model.transform(blobs, device=device), Z, strict=True)
        assert_array_equal(model.predict(blobs, device=device), kmeans.labels_, strict=True)
    assert list(tmp_path.iterdir()) == [path]


def test_a_model_without_steps(blobs, tmp_path):
    X = blobs.astype(np.float32)
    kmeans = fit(X, metric="cosine")
    SavedModel(list("abcd"), [], kmeans.cluster_centers_, "cosine").save(tmp_path / "m")
    model = SavedModel.load(tmp_path / "m")
    assert model.metric == "cosine"
    assert_array_equal(model.predict(X), kmeans.labels_)
    assert_array_equal(model.transform(X), blobs, strict=True)


def test_version_1_means_what_the_documentation_says():
    X = np.random.default_rng(0).normal([40, 60, 1.7], [20, 40, 0.2], (200, 3))
    X[::9, 0] = np.nan
    file = json.loads(VERSION_1.read_text(encoding="utf-8"))
    impute, clip, scale, power, pca, _ = file["steps"]
    Z = np.clip(np.where(np.isnan(X), impute["fill"], X), clip["low"], clip["high"])
    Z = (Z - scale["center"]) / scale["scale"]
    Z = np.transpose(list(map(stats.yeojohnson, Z.T, power["lambda"])))
    Z = (Z - power["center"]) / power["scale"]
    Z = (Z - pca["mean"]) @ np.transpose(pca["components"]) / pca["scale"]
    Z /= np.linalg.norm(Z, axis=1, keepdims=True)

    model = SavedModel.load(VERSION_1)
    assert_allclose(model.transform(X), Z, atol=1e-13)
    assert_array_equal(model.predict(X), np.square(Z[:, None] - file["centers"]).sum(2).argmin(1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "has version 3.*upgrade"),
        ('"version": 1', '"version": "1"', "version must be a positive integer"),
        ('"version": 1', '"version": 0', "version must be a positive integer"),
        ("warpmeans-model", "other", "does not hold a warpmeans model"),
        ('"centers"', '"centres"', "centers is missing"),
        ('"age", ', "", "impute step must be for 2 columns, not 3"),
        ('"age"', "7", "each name in columns must be text"),
        ('"clip"', '"cap"', "'cap' names no step"),
        ('"fill"', '"full"', "fill of the impute step is missing"),
        ('"unit_length"', '"unit_length", "p": [1]', "p of the unit_length step is not a known"),
        ("[18.0,", "[80.0,", "low of the clip step is above high in column 0"),
        ("[0.9,", "[0.0,", "scale of the power step must be finite and positive"),
        ("[0.9,", "[", "scale of the power step must have 3 values, not 2"),
        ("[0.9,", "[null,", "scale must be made of numbers"),
        ("[0.9,", "[1e999,", "not valid JSON"),
        ("[0.6, 0.8, 0.0], ", "", "components of the pca step must have 6 values, not 3"),
        ("[0.8, 0.1]", "[0.8]", "centers must be rows of 2 numbers"),
        ("1e-300", "1e300", "centers must be finite and within"),
        ('"euclidean"', '"manhattan"', "metric must be euclidean or cosine"),
        ('{"note"', '{"a": ' + "[" * 99 + "]" * 99 + ', "note"', "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_explained(old, new, message, tmp_path):
    text = VERSION_1.read_text(encoding="utf-8")
    assert text.count(old) == 1
    (tmp_path / "bad.json").write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(ModelFileError, match=f"bad.json.*{message}"):
        SavedModel.load(tmp_path / "bad.json")


def test_files_that_are_not_models(tmp_path):
    (tmp_path / "binary").write_bytes(b'"\xff\xfe\x00')
    (tmp_path / "list").write_text("[1]")
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(5 << 30)
    for name, message in [
        ("sparse", "the limit is 4 GiB"),
        ("/dev/zero", "not valid JSON"),
        ("binary", "not valid JSON"),
        ("list", "does not hold"),
        ("absent\udcff", "cannot be read: No such file"),
        (".", "cannot be read: Is a directory"),
    ]:
        with pytest.raises(ModelFileError, match=message):
            SavedModel.load(tmp_path / name)


def test_a_changed_byte_is_refused_or_leaves_a_usable_model(tmp_path):
    whole, path = VERSION_1.read_bytes().rstrip(), tmp_path / "model.json"
    random = np.random.default_rng(0)
    for at in range(len(whole)):
        path.write_bytes(
            whole[:at] + bytes([random.choice(list(b'09-e,]}" \xff'))]) + whole[at + 1 :]
        )
        try:
            model = SavedModel.load(path)
        except ModelFileError:
            continue
        assert 0 <= model.predict([[40, 60, 1.7]])[0] < len(model.centers)


def test_saving_keeps_permissions_and_spares_pipes(tmp_path):
    model, path = SavedModel.load(VERSION_1), tmp_path / ("m" * 255)
    path.touch(0o600)
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ModelFileError, match="cannot be written"):
        model.save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


def test_a_failed_save_changes_nothing(tmp_path):
    model = SavedModel.load(VERSION_1)
    (tmp_path / "folder").mkdir()
    for name in ("folder", "absent/model.json"):
        with pytest.raises(ModelFileError, match="cannot be written"):
            model.save(tmp_path / name)

    path = tmp_path / "model.json"
    path.write_text("old")
    disk_fills = """
        import resource, sys, warpmeans
        model = warpmeans.SavedModel.load(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            model.save(sys.argv[2])
        except warpmeans.ModelFileError as error:
            print(error)
    """
    assert "cannot be written" in run_python(disk_fills, VERSION_1, path)
    model.columns = ["one"]
    with pytest.raises(ValueError, match="step 0 takes 3 columns, but gets 1"):
        model.save(path)
    assert path.read_text() == "old"
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["folder", "model.json"]


def test_steps_and_models_do_not_import_scikit_learn():
    code = """
        import sys, warpmeans
        warpmeans.steps.fit_standard([[1.0], [2.0]]).transform([[3.0]])
        warpmeans.SavedModel.load(sys.argv[1]).predict([[1.0, 2.0, 3.0]])
        print("sklearn" in sys.modules)
    """
    assert run_python(code, VERSION_1) == "False"


def test_a_missing_value_comes_from_the_nearest_donor():
    random = np.random.default_rng(0)
    donors, X = random.normal(size=(37, 5)), random.normal(size=(200, 5))
    X[random.random(X.shape) < 0.3] = np.nan
    nearest = np.nansum(np.square(X[:, None] - donors), axis=2).argmin(axis=1)
    filled = Step("nearest_fill", 5, {"donors": donors}).transform(X)
    assert_array_equal(filled, np.where(np.isnan(X), donors[nearest], X))


def test_the_sphere_and_the_nearest_fill_make_version_2(tmp_path):
    X = np.random.default_rng(0).uniform([-90, -1, -360], [90, 1, 360], (500, 3))
    north, east = np.radians(X[:, [0, 2]]).T
    points = [np.cos(north) * np.cos(east), X[:, 1], np.cos(north) * np.sin(east), np.sin(north)]
    sphere = Step("sphere", 3, {"columns": np.array([0.0, 2.0])})
    assert_allclose(sphere.transform(X), np.transpose(points), atol=2e-15)
    with pytest.raises(ValueError, match="row 1, column 0 of X is a latitude"):
        sphere.transform([[0, 0, 0], [91, 0, 0]])

    donors = np.array([[1.0, -1, 0, 0], [0, 1, 0, 1]])
    fill = Step("nearest_fill", 4, {"donors": donors})
    SavedModel(["lat", "x", "lon"], [sphere, fill], donors).save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    filled = SavedModel.load(tmp_path / "model.json").transform([[np.nan, 0.5, 3], [np.nan] * 3])
    assert filled.tolist() == [[0, 0.5, 0, 1], [1, -1, 0, 0]]
