import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, metrics

import warpmeans
from warpmeans import KMeans, find_elbow, sweep


@pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_score_is_scikit_learns(blobs, name, dtype):
    X = (blobs + 1000).astype(dtype)
    labels = np.array(list("abcde"))[np.arange(len(X)) * 7 % 11 % 5]
    expected = getattr(metrics, name)(X.astype(np.float64) - 1000, labels)
    assert getattr(warpmeans, name)(X, labels) == pytest.approx(expected, rel=1e-9)
    with pytest.raises(ValueError, match="Number of labels is 1"):
        getattr(warpmeans, name)(X, np.zeros(len(X)))


def test_sweep_suggests_the_planted_k(blobs):
    curve = sweep(blobs, range(1, 9), random_state=0)
    assert (curve.suggested_k, curve.alternatives, curve.strength) == (3, [], "clear")
    assert not curve.range_too_short
    assert curve.ks[np.nanargmax(curve.elbow)] == find_elbow(curve.ks, curve.inertia) == 3
    assert "suggested k: 3" in repr(curve)
    assert_allclose(curve.explained_variance, 1 - curve.inertia / curve.inertia[0])
    labels = curve.labels(4)
    X = blobs.astype(np.float64)
    assert curve.calinski_harabasz[3] == pytest.approx(metrics.calinski_harabasz_score(X, labels))
    assert curve.davies_bouldin[3] == pytest.approx(metrics.davies_bouldin_score(X, labels))


@pytest.mark.parametrize("scaled", [False, True])
def test_overlapping_groups_are_not_one_cloud(scaled):
    X = datasets.load_breast_cancer().data
    curve = sweep(X / X.std(axis=0) if scaled else X, range(1, 13), random_state=0)
    assert (curve.suggested_k, curve.strength, curve.range_too_short) == (2, "weak", False)


def test_strength_can_be_switched_off(blobs):
    curve = sweep(blobs, range(1, 9), strength=False, random_state=0)
    assert (curve.suggested_k, curve.strength) == (3, None)


def test_find_elbow_needs_a_bend_and_a_curve():
    assert find_elbow(range(1, 6), [50, 40, 30, 20, 10]) is None
    with pytest.raises(ValueError, match="one value per k"):
        find_elbow([1, 2, 3], [3, 2])
    with pytest.raises(ValueError, match="'ks' parameter of find_elbow"):
        find_elbow([1.5, 2], [3, 2])


def test_equal_partitions_have_equal_labels(blobs):
    first, *others = (KMeans(3, random_state=seed).fit(blobs[:-7]).labels_ for seed in range(5))
    assert_array_equal(np.bincount(first), sorted(np.bincount(first), reverse=True))
    for labels in others:
        assert_array_equal(labels, first)


def test_refinement_lowers_the_inertia_unless_centers_are_given():
    X = np.random.default_rng(0).random((300, 2))
    plain = KMeans(20, refine=False, random_state=0).fit(X)
    refined = KMeans(20, random_state=0).fit(X)
    assert refined.inertia_ < plain.inertia_
    assert refined.n_iter_ == plain.n_iter_
    assert KMeans(20, init=plain.cluster_centers_).fit(X).inertia_ == plain.inertia_


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_as_many_centers_as_weighted_rows(metric):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(24, 3)), random.uniform(size=24)
    curve = sweep(X, range(1, 25), sample_weight=weights, metric=metric, random_state=0)
    assert (np.diff(curve.inertia) <= 0).all()
    model = KMeans(24, metric=metric, random_state=0).fit(X, sample_weight=weights)
    assert sorted(model.labels_) == list(range(24))
