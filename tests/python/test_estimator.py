import inspect
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import warpmeans
from support import assert_same_model, fit
from warpmeans import KMeans


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@estimator_checks.parametrize_with_checks([KMeans()])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:.*feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_feature_names_and_set_output(check):
    check("KMeans", KMeans(3))


@pytest.mark.parametrize("name", ["KMeans", "k_means", "kmeans_plusplus"])
def test_signature_extends_scikit_learns(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(p.name, p.kind, p.default) for p in signature.parameters.values()]

    theirs = parameters(sklearn.cluster)
    assert parameters(warpmeans)[: len(theirs)] == theirs


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_clusters", 2.0),
        ("init", "kmeans++"),
        ("init", None),
        ("n_init", 0),
        ("n_init", "many"),
        ("max_iter", 0),
        ("tol", -1e-3),
        ("tol", float("nan")),
        ("verbose", -1),
        ("random_state", -1),
        ("random_state", "0"),
        ("copy_x", 1),
        ("algorithm", "full"),
        ("metric", "manhattan"),
        ("device", "gpu"),
        ("device", "cuda:-1"),
        ("n_threads", 0),
        ("memory_limit", "1G"),
    ],
)
def test_bad_parameter_is_named(blobs, name, value):
    with pytest.raises(ValueError, match=f"The '{name}' parameter of KMeans must be .* Got"):
        fit(blobs, **{name: value})


def test_init_needs_only_the_array_protocol(blobs):
    class Centers:
        def __array__(self, dtype=None, copy=None):
            return blobs[:3]

    assert_same_model(fit(blobs, init=Centers()), fit(blobs, init=blobs[:3]))


def test_failed_fit_leaves_the_model_unfitted(blobs):
    model = KMeans(3)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(pd.DataFrame(blobs * np.nan, columns=list("abcd")))
    with pytest.raises(NotFittedError):
        model.predict(blobs)


@pytest.mark.parametrize(
    "parameters",
    [
        {"device": "reference"},
        {"device": "cpu", "n_threads": 1},
        {"n_threads": 5},
        {"n_threads": -1},
        {"max_iter": 2**70},
        {"n_clusters": np.int64(3), "random_state": np.uint8(0), "tol": np.float32(1e-4)},
    ],
)
def test_parameters_that_change_no_result(blobs, parameters):
    assert_same_model(fit(blobs, **parameters), fit(blobs))


def test_memory_limit_is_a_memory_error():
    with pytest.raises(MemoryError, match="memory_limit is 16"):
        fit(np.random.default_rng(0).random((5000, 4)), memory_limit=16)


def test_absent_card_is_a_device_error(blobs):
    with pytest.raises(warpmeans.DeviceError, match="cannot use GPU 99"):
        fit(blobs, device="cuda:99")


def test_generators_are_drawn_from():
    X = np.random.default_rng(0).random((300, 2))
    generator = np.random.RandomState(1)
    first, second = (fit(X, n_clusters=20, random_state=generator) for _ in range(2))
    assert first.inertia_ != second.inertia_
    np.random.seed(1)
    assert_same_model(fit(X, n_clusters=20, random_state=None), first)


def test_best_restart_of_a_callable_init_wins(blobs):
    starts = iter([blobs[:3], blobs[::60], blobs[3:6]])

    def init(X, n_clusters, random_state):
        assert X is blobs
        assert isinstance(random_state, np.random.RandomState)
        return next(starts)

    assert_same_model(
        fit(blobs, init=init, n_init=3, max_iter=1), fit(blobs, init=blobs[::60], max_iter=1)
    )


def test_kmeans_plusplus_is_the_start_of_a_fit():
    X = np.random.default_rng(0).random((300, 2))
    centers, _ = warpmeans.kmeans_plusplus(X, 10, random_state=0)
    assert_allclose(
        fit(X, n_clusters=10, max_iter=1).inertia_,
        fit(X, n_clusters=10, max_iter=1, init=centers).inertia_,
    )


def test_cosine_ignores_the_length_of_rows(blobs):
    model = fit(blobs, metric="cosine")
    lengths = 2.0 ** np.random.default_rng(0).integers(-8, 8, (len(blobs), 1))
    assert_same_model(fit(blobs * lengths, metric="cosine"), model)
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert_array_equal(model.predict(blobs * lengths), model.labels_)


def test_cosine_refuses_a_zero_row(blobs):
    blobs[7] = 0
    with pytest.raises(ValueError, match=r"row 7 .* length zero"):
        fit(blobs, metric="cosine")


def test_grid_search_over_a_pipeline_in_worker_processes(blobs):
    def silhouette(pipeline, X, y=None):
        return warpmeans.silhouette_score(X, pipeline.predict(X))

    search = GridSearchCV(
        make_pipeline(StandardScaler(), KMeans(random_state=0)),
        {"kmeans__n_clusters": [2, 3, 5]},
        scoring=silhouette,
        cv=KFold(2, shuffle=True, random_state=0),
        n_jobs=2,
        error_score="raise",
    )
    assert search.fit(blobs).best_params_ == {"kmeans__n_clusters": 3}


def test_model_predicts_from_a_read_only_memory_map(blobs, tmp_path):
    model = fit(blobs)
    joblib.dump(model, tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model", mmap_mode="r").predict(blobs), model.labels_)


def test_only_a_fitted_model_gives_up_an_absent_card_on_loading(blobs):
    model = fit(blobs).set_params(device="cuda:99")
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(blobs), model.labels_)
    assert pickle.loads(pickle.dumps(KMeans(device="cuda:99"))).device == "cuda:99"


def test_verbose_draws_a_bar_for_each_stage(blobs, capsys):
    assert_same_model(fit(blobs, verbose=1), fit(blobs))
    lines = capsys.readouterr().err.splitlines()
    assert {"seeding", "iterating"} <= {line.split()[0] for line in lines if "100%" in line}


@pytest.mark.parametrize("kind", [warpmeans.KMeans, warpmeans.MiniBatchKMeans])
def test_centers_may_be_assigned_as_lists(blobs, kind):
    centers = blobs[::60].astype(int)
    model, expected = kind(3), kind(3)
    model.cluster_centers_, expected.cluster_centers_ = centers.tolist(), centers.astype(float)
    assert_array_equal(model.predict(blobs), np.arange(180) // 60)
    assert_array_equal(model.transform(blobs), expected.transform(blobs), strict=True)
    assert model.score(blobs) == expected.score(blobs)
    with pytest.raises(ValueError, match="is expecting 4 features"):
        model.predict(blobs[:, :3])
    model.cluster_centers_ = [1, 2, 3, 4]
    with pytest.raises(ValueError, match="1D array instead for cluster_centers_"):
        model.predict(blobs)
