import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import decomposition, impute, preprocessing
from sklearn.utils import estimator_checks

import warpmeans
from warpmeans import steps

PEERS = {"PCA": decomposition, "SimpleImputer": impute}
SETTINGS = [
    ("SimpleImputer", {}),
    ("StandardScaler", {}),
    ("StandardScaler", {"with_mean": False}),
    ("StandardScaler", {"with_std": False}),
    ("MinMaxScaler", {}),
    ("MinMaxScaler", {"feature_range": (-3, 2), "clip": True}),
    ("RobustScaler", {}),
    ("RobustScaler", {"quantile_range": (10, 70), "unit_variance": True}),
    ("RobustScaler", {"with_centering": False}),
    ("PowerTransformer", {}),
    ("PowerTransformer", {"standardize": False}),
    ("Normalizer", {}),
    ("PCA", {}),
    ("PCA", {"n_components": 2, "whiten": True}),
    ("PCA", {"n_components": 0.9}),
]
NAMES = sorted({name for name, _ in SETTINGS} | {"QuantileClipper"})


def skewed(rows, seed=0):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(rows, 5))
    return np.c_[
        np.exp(normal[:, 0]),
        2 * normal[:, 1] + normal[:, 0],
        -3 * np.exp(normal[:, 2] / 2),
        rng.poisson(3, rows),
        normal[:, 4] ** 3 + 1,
    ]


@estimator_checks.parametrize_with_checks([getattr(warpmeans, name)() for name in NAMES])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:.*feature names")
@pytest.mark.parametrize("name", NAMES)
def test_column_names(name):
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check(name, getattr(warpmeans, name)())


@pytest.mark.parametrize(("name", "parameters"), SETTINGS)
def test_matches_scikit_learn(name, parameters):
    X, new = skewed(700), skewed(300, 1)
    if name not in ("PCA", "Normalizer"):
        X[::7, 1] = X[:400, 3] = new[5] = np.nan
    ours = getattr(warpmeans, name)(**parameters).fit(X)
    theirs = getattr(PEERS.get(name, preprocessing), name)(**parameters).fit(X)
    tolerance = 1e-5 if name == "PowerTransformer" else 1e-11
    close = {"rtol": tolerance, "atol": tolerance}

    Z = ours.transform(new)
    assert_allclose(Z, theirs.transform(new), **close)
    if hasattr(ours, "inverse_transform"):
        assert_allclose(ours.inverse_transform(Z), theirs.inverse_transform(Z), **close)
    for attribute, value in vars(theirs).items():
        if attribute.endswith("_") and attribute[0] != "_" and attribute != "indicator_":
            mine = getattr(ours, attribute)
            assert mine is None if value is None else np.allclose(mine, value, **close), attribute
    assert_array_equal(pickle.loads(pickle.dumps(ours)).transform(new), Z)


@pytest.mark.parametrize("rows", [1, 2, 5, 3000])
def test_caps_are_numpys_quantiles(rows):
    X = skewed(rows)
    X[1::3, 0] = np.nan
    X[:, 1].sort()
    clipper = warpmeans.QuantileClipper((3, 100)).fit(X)
    low, high = np.nanpercentile(X, [3, 100], axis=0)
    assert_allclose(clipper.transform(X), np.clip(X, low, high), rtol=1e-14)


@pytest.mark.parametrize("order", ["shuffled", "sorted", "missing first"])
@pytest.mark.parametrize(
    ("offset", "unit"), [(2.0**40, 2.0**-10), (0, 2.0**-900), (0, 2.0**480), (-(2.0**60), 2.0**10)]
)
def test_offsets_and_magnitudes_cost_no_digits(offset, unit, order):
    whole = np.random.default_rng(0).integers(-1000, 1000, 5000).astype(float)
    if order == "sorted":
        whole.sort()
    if order == "missing first":
        whole[:1000] = np.nan
    step = steps.fit_standard((offset + unit * whole)[:, None])
    assert_allclose(step.parameters["scale"], unit * np.nanstd(whole), rtol=1e-13)
    assert_allclose(step.parameters["center"], offset + unit * np.nanmean(whole), rtol=1e-13)


@pytest.mark.parametrize(
    "name", ["StandardScaler", "MinMaxScaler", "RobustScaler", "PowerTransformer"]
)
def test_columns_without_spread_are_not_enlarged(name):
    X = np.c_[np.full(100, 7.31), np.zeros(100), np.resize([0.3, 0.1 + 0.2], 100)]
    assert np.abs(getattr(warpmeans, name)().fit_transform(X)).max() < 1e-9


@pytest.mark.parametrize(
    "column",
    [
        2020 - np.random.default_rng(0).exponential(5, 500),
        1990 + np.random.default_rng(0).exponential(5, 500),
        -1990 - np.random.default_rng(0).exponential(5, 500),
        1.7e9 + np.random.default_rng(0).normal(0, 1e4, 500),
        np.exp(np.random.default_rng(0).normal(0, 60, 500)),
        np.random.default_rng(0).exponential(1e-12, 500),
    ],
)
def test_power_neither_overflows_nor_collapses(column):
    power = warpmeans.PowerTransformer()
    Z = power.fit_transform(column[:, None])
    assert_allclose([Z.mean(), Z.std()], [0, 1], atol=1e-6)
    assert abs(stats.skew(Z[:, 0])) < abs(stats.skew(column / np.abs(column).max())) + 1e-3
    assert_allclose(power.inverse_transform(Z)[:, 0], column, rtol=1e-4, atol=1e-13)


def test_pca_signs_do_not_follow_rounding():
    # The axes of two standardized columns have entries of equal size.
    for seed in range(10):
        Z = warpmeans.StandardScaler().fit_transform(skewed(50, seed)[:, :2])
        assert (warpmeans.PCA().fit(Z).components_[:, 0] > 0).all()


def test_whitening_leaves_empty_directions_alone():
    X = skewed(100)[:, :2]
    Z = warpmeans.PCA(whiten=True).fit_transform(np.c_[X, X.sum(axis=1)])
    assert_allclose(Z.std(axis=0, ddof=1), [1, 1, 0], atol=1e-9)


def test_wide_pca():
    X = np.random.default_rng(0).normal(size=(40, 300))
    pca = warpmeans.PCA().fit(X)
    expected = decomposition.PCA().fit(X).explained_variance_
    assert_allclose(pca.explained_variance_, expected, atol=1e-12)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-12)
    expected = decomposition.PCA(3, svd_solver="full").fit(X).components_
    assert_allclose(warpmeans.PCA(3).fit(X).components_, expected, atol=1e-12)


@pytest.mark.parametrize("unit", [1, 1e-160, 1e140, 0])
@pytest.mark.parametrize("shape", [(9, 10), (10, 9)])
def test_components_are_orthonormal_at_any_rank(shape, unit):
    rng = np.random.default_rng(0)
    X = unit * (rng.normal(size=(shape[0], 3)) * [1, 1e-3, 1e-6]) @ rng.normal(size=(3, shape[1]))
    axes = warpmeans.PCA().fit(X).components_
    assert_allclose(axes @ axes.T, np.eye(9), atol=1e-14)


def test_frames_and_narrow_types():
    X = np.arange(60).reshape(20, 3) % 17
    expected = warpmeans.StandardScaler().fit_transform(X.astype(np.float64))
    assert_array_equal(warpmeans.StandardScaler().fit_transform(pd.DataFrame(X)), expected)
    for dtype in (np.float32, np.float16, np.uint8):
        result = warpmeans.StandardScaler().fit_transform(X.astype(dtype))
        assert_array_equal(result, expected.astype(np.float32), strict=True)


def with_cell(value):
    X = skewed(20)
    X[13, 2] = value
    return X


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: steps.fit_standard(with_cell(np.inf)), "row 13, column 2 of X is infinity"),
        (lambda: steps.fit_pca(with_cell(np.nan)), "row 13, column 2 of X is NaN"),
        (lambda: steps.fit_impute([[1, np.nan]]), "column 1 of X has only missing values"),
        (lambda: steps.fit_clip(skewed(9), 0.9, 0.1), "0 <= low <= high <= 1"),
        (lambda: steps.fit_minmax(skewed(9), 1, 1), "low must be less than high"),
        (lambda: steps.fit_pca(skewed(9), 6), r"between 1 and min\(n_samples, n_features\)=5"),
        (lambda: steps.fit_pca(skewed(9), 1.5), "'n_components' parameter of PCA"),
        (lambda: steps.fit_clip(skewed(9)).inverse_transform(skewed(9)), "clip step has none"),
        (lambda: steps.fit_pca(skewed(9), 2).inverse_transform(skewed(9)), "have 2 columns.*not 5"),
        (lambda: warpmeans.Normalizer("l1").transform(skewed(9)), "'norm' parameter"),
        (lambda: warpmeans.PowerTransformer("box-cox").fit(skewed(9)), "'method' parameter"),
        (lambda: warpmeans.RobustScaler(quantile_range=5).fit(skewed(9)), "two rising numbers"),
    ],
)
def test_errors(action, message):
    with pytest.raises(ValueError, match=message):
        action()
