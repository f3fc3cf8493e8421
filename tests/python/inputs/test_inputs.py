import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import warpmeans
from support import assert_same_model, fit

NAMES = list("abcd")


def polars_frame(X):
    return pytest.importorskip("polars").DataFrame(X, schema=NAMES)


def misaligned(X):
    records = np.zeros(len(X), [("flag", np.uint8), ("row", X.dtype, X.shape[1])])
    records["row"] = X
    return records["row"]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


IN_PLACE = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
}
CONVERTED = {
    "big-endian": lambda X: X.astype(">f8"),
    "misaligned": misaligned,
    "int64": lambda X: X.astype(np.int64),
    "int8": lambda X: X.astype(np.int8),
    "long double": lambda X: X.astype(np.longdouble),
    "objects": lambda X: X.astype(object),
    "lists": lambda X: X.tolist(),
    "pandas, mixed": lambda X: pd.DataFrame(X, columns=NAMES).astype({"a": int, "b": "float32"}),
    "pandas, nullable": lambda X: pd.DataFrame(X, columns=NAMES).convert_dtypes(),
    "pandas, Arrow": lambda X: pd.DataFrame(X, columns=NAMES).astype("float64[pyarrow]"),
    "polars": polars_frame,
    "Arrow table": lambda X: pa.table(list(X.T), names=NAMES),
    "Arrow batch": lambda X: pa.record_batch(list(X.T), names=NAMES),
}


@pytest.mark.parametrize("form", IN_PLACE | CONVERTED)
def test_every_form_gives_the_same_bits(blobs, form):
    X = (IN_PLACE | CONVERTED)[form](blobs)
    model = fit(X)
    assert_same_model(model, fit(blobs))
    assert_array_equal(model.predict(X), model.labels_)
    if form.startswith(("pandas", "polars", "Arrow table")):
        assert list(model.feature_names_in_) == NAMES


@pytest.mark.parametrize("dtype", [np.float16, np.uint8])
def test_narrow_types_give_the_float32_result(blobs, dtype):
    narrow, wide = blobs.astype(dtype), blobs.astype(np.float32)
    assert_same_model(fit(narrow), fit(wide))
    assert_array_equal(fit(narrow).transform(narrow), fit(wide).transform(wide), strict=True)
    seeds = [warpmeans.kmeans_plusplus(X, 3, random_state=0)[0] for X in (narrow, wide)]
    assert_array_equal(*seeds, strict=True)


def python_peak_during_fit(X):
    """NumPy reports its allocations to tracemalloc; the extension's own are not counted."""
    fit(X, max_iter=1)
    tracemalloc.start()
    try:
        fit(X, max_iter=1)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
@pytest.mark.parametrize("form", IN_PLACE)
def test_input_is_not_copied(blobs, form, dtype):
    X = np.tile(blobs, (200, 1)).astype(dtype)
    assert python_peak_during_fit(IN_PLACE[form](X)) < X.size / 2


def test_memory_map_is_not_copied(blobs, tmp_path):
    X = np.tile(blobs, (200, 1))
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert python_peak_during_fit(mapped) < X.size / 2
    assert_same_model(fit(mapped), fit(X))


@pytest.mark.parametrize("container", [list, pd.Series, pa.array, lambda w: w.astype(np.uint8)])
def test_weights_in_any_container(blobs, container):
    weights = np.arange(len(blobs)) % 4
    assert_same_model(fit(blobs, container(weights)), fit(blobs, weights.astype(np.float64)))


def test_scalar_weight_scales_the_inertia(blobs):
    assert fit(blobs, 2).inertia_ == 2 * fit(blobs).inertia_


@pytest.mark.parametrize(
    ("other", "common"), [(bool, np.float32), (np.int8, np.float32), (np.int32, np.float64)]
)
def test_mixed_columns_take_the_type_that_holds_them_all(blobs, other, common):
    frame = pd.DataFrame(blobs, columns=NAMES, dtype=np.float32).astype({"a": other})
    assert_same_model(fit(frame), fit(frame.to_numpy(common)))


def with_cell(X, value):
    X = X.copy()
    X[5, 2] = value
    return X


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (scipy.sparse.csr_array, TypeError, "Sparse data was passed for X"),
        (scipy.sparse.coo_matrix, TypeError, "Sparse data was passed for X"),
        (lambda X: with_cell(X, np.nan), ValueError, "Input X contains NaN: row 5, column 2"),
        (lambda X: with_cell(X, -np.inf), ValueError, "Input X contains infinity: row 5, column 2"),
        (lambda X: with_cell(X, 1e200), ValueError, "row 5, column 2 .* overflow"),
        (lambda X: pd.DataFrame(with_cell(X, np.nan)).convert_dtypes(), ValueError, "row 5, col"),
        (lambda X: pd.DataFrame(X).assign(name="Ada"), ValueError, "'name' of X holds .*string"),
        (lambda X: pd.DataFrame(X).assign(day=pd.Timestamp(0)), ValueError, "'day' of X holds"),
        (lambda X: X + 1j, ValueError, "Complex data not supported"),
        (lambda X: X[0], ValueError, "Expected 2D array, got 1D array"),
        (lambda X: None, ValueError, "Expected 2D array, got scalar array"),
        (lambda X: X[None], ValueError, "Found array with dim 3"),
        (lambda X: X[:0], ValueError, r"0 sample\(s\)"),
        (lambda X: X[:2], ValueError, "n_samples=2 should be >= n_clusters=3"),
    ],
)
def test_bad_input_names_its_cause(blobs, spoil, error, message):
    with pytest.raises(error, match=message):
        fit(spoil(blobs))


def test_results_are_writable_and_outlive_the_model(blobs):
    expected = fit(blobs).labels_.copy()
    labels = fit(blobs).labels_
    fit(blobs[::-1])
    labels += 1
    assert_array_equal(labels, expected + 1)


def test_float32_rows_meet_float64_centers_unrounded():
    # In float32 both centers are 1e8.
    centers = np.array([[1e8 - 3], [1e8 + 1]])
    model = fit(centers, n_clusters=2, init=centers)
    row = np.array([[1e8]], np.float32)
    assert (model.predict(row).tolist(), model.transform(row).tolist()) == ([1], [[3, 1]])
