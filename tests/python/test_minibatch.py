import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

from support import assert_same_model
from warpmeans import KMeans, MiniBatchKMeans


@pytest.fixture(scope="module")
def cloud():
    return np.random.default_rng(0).standard_normal((20_000, 12), dtype=np.float32)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@estimator_checks.parametrize_with_checks([MiniBatchKMeans()])
def test_check_estimator(estimator, check):
    check(estimator)


def test_takes_every_parameter_of_scikit_learn(cloud):
    theirs = sklearn.cluster.MiniBatchKMeans(30, random_state=0).fit(cloud)
    ours = MiniBatchKMeans(**theirs.get_params()).fit(cloud)
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
    assert 3 <= ours.n_iter_ < 100
    assert ours.inertia_ < theirs.inertia_


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_and_inertia_are_those_of_the_centers(cloud, metric):
    weights = np.arange(len(cloud)) % 7
    model = MiniBatchKMeans(30, metric=metric, random_state=0).fit(cloud, sample_weight=weights)
    assert (model.n_iter_, model.n_steps_) == (3, 24)
    assert_array_equal(model.labels_, model.predict(cloud))
    assert model.inertia_ == -model.score(cloud, sample_weight=weights)
    if metric == "cosine":
        assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("where", [{"device": "reference"}, {"n_threads": 1}, {"n_threads": 3}])
def test_same_bits_anywhere(cloud, where):
    expected = MiniBatchKMeans(30, random_state=1).fit(cloud)
    assert_same_model(MiniBatchKMeans(30, random_state=1, **where).fit(cloud), expected)


def test_a_streamed_file_gives_the_same_bits(cloud, tmp_path):
    np.save(tmp_path / "rows.npy", cloud)
    streamed = MiniBatchKMeans(9, random_state=1, memory_limit=900_000).fit(tmp_path / "rows.npy")
    assert_same_model(streamed, MiniBatchKMeans(9, random_state=1).fit(cloud))


def test_one_batch_of_all_rows_is_lloyd(cloud):
    common = {"n_clusters": 9, "max_iter": 7, "tol": 0, "random_state": 0}
    lloyd = KMeans(refine=False, **common).fit(cloud)
    assert_same_model(MiniBatchKMeans(batch_size=len(cloud), **common).fit(cloud), lloyd)


@pytest.mark.parametrize(
    ("rows", "cols", "k"), [(300, 2, 15), (2000, 24, 30), (8000, 1, 5), (17_000, 1, 15)]
)
def test_misplaced_centers_are_moved(rows, cols, k):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        group = rng.integers(0, k, rows)
        noise = rng.normal(size=(rows, cols)) * rng.lognormal(0, 0.7, (k, 1))[group]
        X = rng.normal(0, 40 / cols**0.7, (k, cols))[group] + noise
        full = KMeans(k, random_state=seed).fit(X)
        assert MiniBatchKMeans(k, random_state=seed).fit(X).inertia_ < 1.1 * full.inertia_, seed


def test_a_short_stream_leaves_few_centers_starved():
    rng = np.random.default_rng(0)
    X = rng.normal(0, 0.7, (30, 128))[rng.integers(0, 30, 3072)] + rng.normal(size=(3072, 128))
    model = MiniBatchKMeans(256, random_state=0)
    for chunk in np.split(X, 12):
        model.partial_fit(chunk)
    assert (np.bincount(model.predict(X), minlength=256) <= 1).sum() <= 4


@pytest.mark.parametrize("size", [1, 8])
def test_small_groups_may_arrive_a_few_rows_at_a_time(size):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 3, (40, 32))[rng.integers(0, 40, 520)] + rng.normal(size=(520, 32))
    X = X[np.argsort(X[:, 0])]
    model = MiniBatchKMeans(40, random_state=0).partial_fit(X[:40])
    for chunk in np.split(X[40:], 480 // size):
        model.partial_fit(chunk)
    assert -model.score(X) < 1.2 * KMeans(40, random_state=0).fit(X).inertia_


def test_partial_fit_goes_on_after_pickling(cloud):
    first, *later = np.split(cloud, 20)
    model = MiniBatchKMeans(30).partial_fit(first)
    loaded = model
    for chunk in later:
        loaded = pickle.loads(pickle.dumps(loaded)).partial_fit(chunk)
        model.partial_fit(chunk)
    assert_same_model(loaded, model)
    assert model.n_steps_ == 20
    assert_array_equal(model.labels_, model.predict(later[-1]))
    assert -model.score(cloud) < 1.03 * KMeans(30, refine=False).fit(cloud).inertia_


def test_partial_fit_goes_on_from_fit_and_fit_starts_afresh(blobs):
    model = MiniBatchKMeans(3, random_state=0).fit(blobs)
    centers, steps = model.cluster_centers_, model.n_steps_
    model.partial_fit(blobs[:1])
    assert model.n_steps_ == steps + 1
    assert (model.cluster_centers_ != centers).any(axis=1).sum() == 1
    assert_allclose(model.cluster_centers_, centers, atol=0.2)
    assert_array_equal(model.fit(blobs).cluster_centers_, centers)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_partial_fit_goes_on_from_renumbered_centers(cloud, metric):
    first, second = cloud[:2000], cloud[2000:2200]
    plain, edited = (MiniBatchKMeans(3, metric=metric, random_state=0).fit(first) for _ in range(2))
    edited.cluster_centers_ = edited.cluster_centers_[[1, 2, 0]]
    expected = plain.partial_fit(second).cluster_centers_[[1, 2, 0]]
    assert_allclose(edited.partial_fit(second).cluster_centers_, expected, atol=0.02)


def test_partial_fit_goes_on_from_centers_changed_in_place_or_assigned(blobs):
    model = MiniBatchKMeans(3, random_state=0).partial_fit(blobs)
    model.cluster_centers_ += 1000
    assigned = MiniBatchKMeans(3)
    assigned.cluster_centers_ = expected = model.cluster_centers_.copy()
    for each in (model, assigned):
        assert_allclose(each.partial_fit(blobs + 1000).cluster_centers_, expected, atol=1e-3)
    model.cluster_centers_[0, 0] = np.nan
    with pytest.raises(ValueError, match="cluster_centers_ contains NaN"):
        model.partial_fit(blobs)


def test_given_centers_need_no_large_first_chunk(blobs):
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        MiniBatchKMeans(3).partial_fit(blobs[:2])
    model = MiniBatchKMeans(3, init=blobs[::60]).partial_fit(blobs[:2])
    assert_array_equal(model.cluster_centers_, [blobs[:2].mean(axis=0), blobs[60], blobs[120]])


def test_a_refused_chunk_changes_nothing(blobs):
    frame = pd.DataFrame(blobs, columns=list("abcd"))
    model = MiniBatchKMeans(3).partial_fit(frame).partial_fit(frame)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="feature names should match"):
        model.partial_fit(frame[list("dcba")])
    with pytest.raises(ValueError, match="contains NaN"):
        model.partial_fit(frame * np.nan)
    assert pickle.dumps(model) == before
    with pytest.raises(ValueError, match="is 4, but the state has 3 clusters"):
        model.set_params(n_clusters=4).partial_fit(frame)


def test_without_labels(cloud):
    expected = MiniBatchKMeans(random_state=0).fit(cloud)
    model = MiniBatchKMeans(random_state=0).fit(cloud[:99]).set_params(compute_labels=False)
    assert_array_equal(model.fit_predict(cloud), expected.labels_)
    assert model.inertia_ == expected.inertia_
    assert not hasattr(model, "labels_")
    model.partial_fit(cloud)
    assert not hasattr(model, "inertia_")
    assert_array_equal(model.cluster_centers_, expected.partial_fit(cloud).cluster_centers_)


@pytest.mark.parametrize(
    "bad",
    [
        {"batch_size": 0},
        {"batch_size": None},
        {"max_iter": "many"},
        {"init_size": 1.5},
        {"max_no_improvement": -1},
        {"reassignment_ratio": -0.1},
        {"tol": np.nan},
        {"compute_labels": "no"},
    ],
)
def test_a_bad_parameter_is_named(blobs, bad):
    with pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter of MiniBatchKMeans"):
        MiniBatchKMeans(**bad).fit(blobs)
