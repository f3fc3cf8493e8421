"""Input that need not fit in memory gives the result of the same rows in memory."""

import errno
import pickle
import resource
import tempfile
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import warpmeans
from support import assert_same_model, fit, run_python
from warpmeans import _core
from warpmeans._calls.points import Points

NAMES = list("abcd")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """A few dozen rows count as large."""
    for module in ("sources", "spool", "npy", "parquet"):
        monkeypatch.setattr(f"warpmeans._input.{module}.PIECE_BYTES", 1024)
    monkeypatch.setattr("warpmeans._calls.labels._PIECE", 50)


@pytest.fixture(params=["in memory", "in a file"])
def spooling(request, monkeypatch):
    if request.param == "in a file":
        monkeypatch.setattr(_core, "available_memory", lambda: 8192)


class Dataset:
    """All that h5py's and zarr's arrays are asked for."""

    def __init__(self, values):
        self.values, self.shape, self.dtype = values, values.shape, values.dtype

    def __getitem__(self, rows):
        assert isinstance(rows, slice)
        return self.values[rows].copy()


def npy(X, folder, name="rows.npy"):
    np.save(folder / name, X)
    return folder / name


def parquet(table, folder):
    pq.write_table(table, folder / "rows.parquet", row_group_size=len(table) // 3 + 1)
    return folder / "rows.parquet"


def frame(X):
    return pd.DataFrame(X, columns=NAMES, index=[f"row {i}" for i in range(len(X))])


def arrow(X):
    return pa.table(list(X.T), names=NAMES)


FORMS = {
    "int64": lambda X, _: X.astype(np.int64),
    "big-endian, column-major": lambda X, _: np.asfortranarray(X.astype(">f8")),
    "npy": npy,
    "npy as str": lambda X, folder: str(npy(X, folder)),
    "npy, column-major": lambda X, folder: npy(np.asfortranarray(X.astype(">f8")), folder),
    "npy of int16": lambda X, folder: npy(X.astype(np.int16), folder),
    "sliced": lambda X, _: Dataset(X),
    "sliced int32": lambda X, _: Dataset(X.astype(np.int32)),
    "named: mixed frame": lambda X, _: frame(X).astype({"a": int}),
    "named: Arrow table": lambda X, _: arrow(X),
    "named: Parquet": lambda X, folder: parquet(arrow(X), folder),
    "named: Parquet with an index": lambda X, folder: parquet(pa.table(frame(X)), folder),
    "named: frames": lambda X, _: (frame(part) for part in np.array_split(X, 3)),
    "Parquet of lists": lambda X, folder: parquet(
        pa.table({"first": X[:, 0], "rest": X[:, 1:].tolist()}), folder
    ),
    "list of arrays": lambda X, _: np.array_split(X, 7),
    "generator": lambda X, _: iter([X[:0], X[:1], X[1:99].astype(int), X[99:].tolist()]),
    "files": lambda X, folder: [npy(X[:50], folder), parquet(arrow(X[50:]), folder)],
}


@pytest.mark.parametrize("form", FORMS)
def test_estimator(blobs, form, tmp_path, spooling):
    def make():
        return FORMS[form](blobs, tmp_path)

    model, expected = fit(make()), fit(blobs)
    assert_same_model(model, expected)
    names = NAMES if form.startswith("named") else []
    if form == "Parquet of lists":
        names = ["first", "rest[0]", "rest[1]", "rest[2]"]
    assert list(getattr(model, "feature_names_in_", [])) == names
    assert_array_equal(model.predict(make()), expected.labels_, strict=True)
    assert_array_equal(model.fit_transform(make()), expected.transform(blobs), strict=True)
    assert model.score(make()) == expected.score(blobs)


LABELS = np.arange(180) // 50
FUNCTIONS = {
    "sweep": lambda X: warpmeans.sweep(X, range(1, 5), random_state=0).model(3).labels_,
    "seeds": lambda X: np.column_stack(warpmeans.kmeans_plusplus(X, 5, random_state=0)),
    "callable init": lambda X: fit(X, init=lambda X, k, **_: X[:k], n_init=1).cluster_centers_,
    "silhouette": lambda X: warpmeans.silhouette_samples(X, LABELS).round(4),
    "calinski_harabasz": lambda X: warpmeans.calinski_harabasz_score(X, LABELS),
    "davies_bouldin": lambda X: warpmeans.davies_bouldin_score(X, LABELS),
    "transformer": lambda X: warpmeans.StandardScaler().fit_transform(X),
    "saved model": lambda X: warpmeans.SavedModel(NAMES, [], 50 * np.eye(4)).predict(X),
}


@pytest.mark.parametrize("form", ["npy", "sliced int32", "generator"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(blobs, name, form, tmp_path):
    function = FUNCTIONS[name]
    assert_array_equal(function(FORMS[form](blobs, tmp_path)), function(blobs), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8])
def test_narrow_types_stay_narrow(blobs, dtype):
    X = blobs.astype(dtype)
    assert_same_model(fit(Dataset(X)), fit(X))
    assert_same_model(fit(np.array_split(X, 3)), fit(X))


def test_weights_and_labels_that_need_converting(blobs, spooling):
    weights = np.arange(len(blobs)) % 4
    assert_same_model(fit(blobs, Dataset(weights)), fit(blobs, weights.astype(np.float64)))
    expected = warpmeans.davies_bouldin_score(blobs, LABELS)
    for labels in (LABELS * 2**40, LABELS * 1000 - 7, LABELS.astype(str), LABELS / 2):
        assert warpmeans.davies_bouldin_score(blobs, labels) == expected


def test_a_sliced_shard_may_be_empty(blobs):
    assert Points(Dataset(blobs[:0]), may_be_empty=True).rows == 0


def test_a_pickled_sweep_drops_its_chunks(blobs):
    curve = warpmeans.sweep(iter([blobs]), [3], random_state=0)
    assert_array_equal(pickle.loads(pickle.dumps(curve)).model(3).predict(blobs), curve.labels(3))


@pytest.mark.parametrize("form", ["npy of int16", "sliced", "named: Parquet", "list of arrays"])
def test_nothing_is_copied_whole(blobs, form, tmp_path, monkeypatch):
    for module in ("sources", "spool", "npy", "parquet"):
        monkeypatch.setattr(f"warpmeans._input.{module}.PIECE_BYTES", 1 << 17)
    X = np.tile(blobs, (600, 1))
    rows, expected = FORMS[form](X, tmp_path), fit(X, max_iter=3)
    tracemalloc.start()
    try:
        model = fit(rows, max_iter=3, memory_limit=X.nbytes)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 3
    assert_same_model(model, expected)


def test_a_source_larger_than_the_process_may_be():
    printed = run_python("""
        import resource, numpy as np, warpmeans

        class Computed:
            shape, dtype = (600_000, 64), np.dtype(np.int64)

            def __getitem__(self, rows):
                parity = np.arange(rows.start, rows.stop)[:, None] % 2
                return np.broadcast_to(parity, (len(parity), 64))

        status = open("/proc/self/status").read()
        limit = int(status.split("VmData:")[1].split()[0]) * 1024 + 200 * 2**20
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        print(warpmeans.sweep(Computed(), [1], n_threads=1, device="cpu").inertia[0])
    """)
    # 307 MB of float64, each half a unit from the mean.
    assert float(printed) == 600_000 * 64 / 4


def test_a_npy_file_needs_no_address_space_but_a_spool_does(tmp_path):
    path = tmp_path / "rows.npy"
    np.lib.format.open_memmap(path, "w+", np.float32, (1 << 19, 64))
    printed = run_python(f"""
        import resource, numpy as np, warpmeans

        model = warpmeans.KMeans(1, device="cpu", n_threads=1)
        chunk = np.zeros((1 << 14, 64), np.float32)
        model.fit(chunk[:9])
        status = open("/proc/self/status").read()
        limit = int(status.split("VmSize:")[1].split()[0]) * 1024 + 96 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        print(len(model.predict({str(path)!r})))
        try:
            model.fit([chunk] * 32)
        except MemoryError as error:
            print(str(error).split(" bytes of address space")[0].split()[-1])
    """)
    assert list(map(int, printed.split())) == [1 << 19, 1 << 27]


def test_a_source_is_streamed_to_leave_room_for_the_result():
    printed = run_python("""
        import resource, numpy as np, warpmeans

        X = np.zeros((500_000, 16), np.int8)
        model = warpmeans.KMeans(32, n_threads=1, device="cpu").fit(np.tri(32, 16).cumsum(0))
        status = open("/proc/self/status").read()
        limit = int(status.split("VmData:")[1].split()[0]) * 1024 + 180 * 10**6
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        print(model.transform(X).nbytes)
    """)
    # As float64, the rows would take 64 MB more.
    assert int(printed) == 128 * 10**6


def test_a_full_disk_is_explained(blobs, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    fit(blobs)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, before[1]))
    try:
        with pytest.raises(OSError, match=r"after 3,000 bytes: .* Set TMPDIR") as caught:
            fit([blobs], memory_limit=2**30)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert caught.value.errno == errno.EFBIG
    assert not list(tmp_path.iterdir())


class Broken(Dataset):
    def __getitem__(self, rows):
        if rows.stop > 100:
            raise KeyError("a lost block")
        return super().__getitem__(rows)


class Short(Dataset):
    def __getitem__(self, rows):
        return self.values[:100][rows]


def written(path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda X, _: Broken(X), KeyError, "a lost block"),
        (lambda X, _: Short(X), ValueError, r"X\[96:128\] has shape \(4, 4\)"),
        (lambda X, _: Dataset(X + 1j), ValueError, "Complex data"),
        (lambda X, _: Dataset(X[:, 0]), ValueError, "Expected 2D array"),
        (lambda X, _: iter(X), ValueError, r"chunk 0 of X has shape \(4,\)"),
        (lambda X, _: Dataset(X[:0]), ValueError, r"0 sample\(s\)"),
        (lambda X, _: iter([]), ValueError, r"0 sample\(s\)"),
        (lambda X, _: [X, X[:, :3]], ValueError, "chunk 1 of X has 3 features, the first had 4"),
        (lambda X, _: [X.astype("f4"), X], ValueError, "chunk 1 of X is read as float64"),
        (lambda X, _: [frame(X), frame(X).iloc[:, 1:]], ValueError, "chunk 1 of X has the col"),
        (lambda X, _: [X, X * np.nan], ValueError, "NaN: row 180, column 0"),
        (lambda _, folder: folder / "absent.npy", FileNotFoundError, "absent.npy"),
        (lambda _, folder: folder / "absent.parquet", FileNotFoundError, "absent.parquet"),
        (lambda _, folder: "rows.csv", ValueError, "path of a .npy or .parquet file"),
        (lambda _, folder: written(folder / "a.npy", b""), ValueError, "header of .*a.npy"),
        (lambda _, folder: written(folder / "a.pq", b"1,2"), ValueError, "Cannot read .*a.pq"),
        (lambda X, folder: npy(X.astype(object), folder), ValueError, "Python objects"),
        (
            lambda X, folder: written(folder / "a.npy", npy(X, folder).read_bytes()[:-8]),
            ValueError,
            "a.npy is cut short",
        ),
        (
            lambda _, folder: parquet(pa.table({"name": ["Ada"]}), folder),
            ValueError,
            "Column 'name' .* holds string",
        ),
        (
            lambda _, folder: parquet(pa.table({"v": [[1.0], [1.0, 2.0]]}), folder),
            ValueError,
            "Column 'v' has lists that are missing or differ",
        ),
        (
            lambda _, folder: parquet(pa.table({"a": [1, None, 3]}), folder),
            ValueError,
            "NaN: row 1, column 0",
        ),
        (
            lambda _, folder: parquet(pa.table({"a": pa.array([1, None, 3], "uint8")}), folder),
            ValueError,
            "NaN: row 1, column 0",
        ),
    ],
)
def test_bad_input_names_its_cause(blobs, tmp_path, make, error, message):
    with pytest.raises(error, match=message):
        fit(make(blobs, tmp_path))


def test_a_page_that_fails_its_checksum_is_refused(blobs, tmp_path):
    path, blobs[100, 0] = tmp_path / "rows.parquet", 12.345
    plain = {"compression": "none", "use_dictionary": False}
    pq.write_table(arrow(blobs), path, write_page_checksum=True, **plain)
    assert_same_model(fit(path), fit(blobs))
    path.write_bytes(path.read_bytes().replace(blobs[100, 0].tobytes(), bytes(8)))
    with pytest.raises(ValueError, match=r"rows\.parquet.*checksum"):
        fit(path)


def test_mixed_column_names_are_refused_before_the_fit(blobs):
    def init(*_, **__):
        pytest.fail("the fit began")

    with pytest.raises(TypeError, match="Feature names are only supported if all"):
        fit(pd.DataFrame(blobs, columns=["a", "b", 2, 3]), init=init)
