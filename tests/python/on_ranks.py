"""`comm=` against one process on the rows in rank order. Every rank runs every test."""

import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import warpmeans
from support import examples, fit

WORLD = MPI.COMM_WORLD
LAST = WORLD.rank == WORLD.size - 1
ROWS = 900
GROUPS = np.arange(ROWS) * 4 // ROWS
# Exact in every element type.
X = (50 * np.eye(4)[GROUPS] + np.random.default_rng(0).integers(0, 40, (ROWS, 4))).astype("f4")
# Where each rank's rows begin.
SHARDS = {
    "even": [ROWS * rank // WORLD.size for rank in range(WORLD.size)],
    "uneven": [0, 1, 1, 700][: WORLD.size],
    "only last": [0] * WORLD.size,
}

several = pytest.mark.skipif(WORLD.size < 2, reason="takes two ranks")


def part(shards):
    return slice(*[*SHARDS[shards], ROWS][WORLD.rank : WORLD.rank + 2])


EVEN = part("even")


@pytest.fixture(params=SHARDS)
def own(request):
    return part(request.param)


def assert_same_part(actual, expected, own):
    assert_array_equal(actual.cluster_centers_, expected.cluster_centers_, strict=True)
    assert_array_equal(actual.labels_, expected.labels_[own], strict=True)
    assert (actual.inertia_, actual.n_iter_) == (expected.inertia_, expected.n_iter_)


@pytest.fixture(autouse=True)
def ranks_stay_in_step():
    yield
    assert_same_part(fit(X[EVEN], init=X[:3], comm=WORLD), fit(X, init=X[:3]), EVEN)


@pytest.mark.parametrize("parameters", [{}, {"init": "random"}, {"metric": "cosine"}])
def test_estimator(own, parameters):
    model, expected = fit(X[own], comm=WORLD, **parameters), fit(X, **parameters)
    assert_same_part(model, expected, own)
    assert_array_equal(model.predict(X[own]), expected.labels_[own], strict=True)
    assert_array_equal(model.transform(X[own]), expected.transform(X)[own], strict=True)
    assert model.score(X[own]) == expected.score(X)


def test_weights(own):
    weights = np.arange(ROWS) % 3
    assert_same_part(fit(X[own], weights[own], comm=WORLD), fit(X, weights), own)


def test_mini_batches(own):
    def model(**comm):
        return warpmeans.MiniBatchKMeans(5, batch_size=128, random_state=0, **comm)

    shared, alone = model(comm=WORLD).fit(X[own]), model().fit(X)
    assert_same_part(shared, alone, own)
    assert_same_part(shared.partial_fit(X[own]), alone.partial_fit(X), own)
    assert_same_part(model(comm=WORLD).partial_fit(X[own]), model().partial_fit(X), own)


def test_functions(own):
    centers, labels, inertia = warpmeans.k_means(X[own], 5, random_state=1, comm=WORLD)
    expected = warpmeans.k_means(X, 5, random_state=1)
    np.testing.assert_equal(
        (centers, labels, inertia), (expected[0], expected[1][own], expected[2])
    )
    seeds = warpmeans.kmeans_plusplus(X[own], 9, random_state=1, comm=WORLD)
    for actual, wanted in zip(seeds, warpmeans.kmeans_plusplus(X, 9, random_state=1), strict=True):
        assert_array_equal(actual, wanted, strict=True)


def test_sweep(own):
    curve = warpmeans.sweep(X[own], range(1, 7), random_state=0, comm=WORLD)
    expected = warpmeans.sweep(X, range(1, 7), random_state=0)
    assert (curve.suggested_k, curve.strength) == (expected.suggested_k, expected.strength)
    assert_array_equal(curve.inertia, expected.inertia)
    assert_allclose(curve.silhouette, expected.silhouette, atol=1e-6)
    assert_same_part(curve.model(4), expected.model(4), own)
    assert pickle.loads(pickle.dumps(curve)).model(4).comm is None


# A rank sees only some of the groups, so names must be numbered together.
@pytest.mark.parametrize("labels", [GROUPS, np.array(["d", "bb", "a", "c"])[GROUPS]])
def test_scores(own, labels):
    mine = (X[own], labels[own])
    for score in (warpmeans.calinski_harabasz_score, warpmeans.davies_bouldin_score):
        assert score(*mine, comm=WORLD) == score(X, labels)
    for sample in ({}, {"sample_size": 100, "random_state": 2}):
        expected = pytest.approx(warpmeans.silhouette_score(X, labels, **sample), abs=1e-6)
        assert warpmeans.silhouette_score(*mine, comm=WORLD, **sample) == expected
    samples = warpmeans.silhouette_samples(*mine, comm=WORLD)
    assert_allclose(samples, warpmeans.silhouette_samples(X, labels)[own], atol=1e-5)


def test_a_drawn_seed_is_rank_0s():
    def seeded(rows, random_state, **comm):
        return fit(rows, n_clusters=20, refine=False, random_state=random_state, **comm)

    expected = seeded(X, np.random.RandomState(0))
    assert_same_part(seeded(X[EVEN], np.random.RandomState(WORLD.rank), comm=WORLD), expected, EVEN)
    np.random.seed(WORLD.rank)
    assert_same_part(seeded(X[EVEN], None, comm=WORLD), expected, EVEN)


@several
@pytest.mark.parametrize(("odd", "common"), [("u1", "f4"), ("f8", "f8"), ("i8", "f8")])
def test_types_that_differ_are_widened(odd, common):
    rows = X[EVEN].astype(odd) if LAST else X[EVEN]
    assert_same_part(fit(rows, comm=WORLD), fit(X.astype(common)), EVEN)


@pytest.mark.parametrize("nothing", [list, lambda: np.empty((0, 9), int), lambda: iter([])])
def test_an_empty_shard_needs_no_type_or_columns(nothing):
    model = fit(X if LAST else nothing(), comm=WORLD)
    assert_same_part(model, fit(X), part("only last"))


def test_files_and_chunks(tmp_path):
    np.save(tmp_path / "rows.npy", X[EVEN])
    rows = tmp_path / "rows.npy" if LAST else iter(np.array_split(X[EVEN], 3))
    assert_same_part(fit(rows, comm=WORLD), fit(X), EVEN)


def test_predict_needs_no_other_rank():
    model = fit(X[EVEN], comm=WORLD)
    if LAST:
        assert_array_equal(model.predict(X), fit(X).labels_)


def test_groups_of_ranks_clones_and_pickles():
    alone = WORLD.Split(WORLD.rank)
    model = fit(X, n_clusters=2 + WORLD.rank, comm=alone)
    twin, loaded = clone(model), pickle.loads(pickle.dumps(model))
    assert (twin.comm, model.comm, loaded.comm) == (alone, alone, None)
    assert_same_part(twin.fit(X), loaded, slice(None))
    alone.Free()
    with pytest.raises(ValueError, match="must be an mpi4py intracommunicator"):
        model.fit(X)


class Lost:
    shape, dtype = X[EVEN].shape, X.dtype

    def __getitem__(self, rows):
        if rows.stop > 1:
            raise PermissionError("a lost block")
        return X[rows]


@pytest.mark.parametrize(
    ("spoiled", "error", "message"),
    [
        ({"X": X[EVEN] + 1j}, ValueError, "Complex data"),
        ({"X": X[EVEN] * np.nan}, ValueError, "NaN"),
        ({"X": "absent.npy"}, FileNotFoundError, "absent.npy"),
        ({"X": Lost()}, PermissionError, "a lost block"),
        ({"X": pd.DataFrame(X[EVEN], columns=["a", "b", 2, 3])}, TypeError, "Feature names"),
        ({"sample_weight": [1.0]}, ValueError, "sample_weight.shape"),
        ({"n_clusters": 0}, ValueError, "'n_clusters' parameter"),
        ({"device": "abacus"}, ValueError, "'device' parameter"),
        ({"init": lambda X, k, **_: X[:k]}, ValueError, "a callable would see one rank's rows"),
        ({"memory_limit": 16}, MemoryError, "bytes are needed"),
    ],
)
def test_an_error_on_one_rank_is_raised_on_all(spoiled, error, message):
    with pytest.raises(error, match=message):
        fit(**{"X": X[EVEN], "comm": WORLD, **(spoiled if LAST else {})})


def test_other_ranks_hear_the_whole_error_in_pythons_words():
    prefix = "" if LAST else f"On rank {WORLD.size - 1}: "
    with pytest.raises(ValueError, match=f"^{prefix}n_local_trials must be from"):
        trials = 2000 if LAST else 2
        warpmeans.kmeans_plusplus(X[EVEN], 3, n_local_trials=trials, random_state=0, comm=WORLD)

    def chunks():
        yield X[EVEN]
        if LAST:
            raise LookupError("x" * 5000)

    with pytest.raises(LookupError if LAST else warpmeans.RankError, match=r"x{5000}$"):
        fit(chunks(), comm=WORLD)


@several
def test_a_rank_in_python_and_one_in_the_library_are_out_of_step():
    model = fit(X[EVEN], comm=WORLD)
    with pytest.raises(warpmeans.RankError, match="out of step"):
        (model.fit if LAST else model.score)(X[EVEN])


@several
@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"X": X[EVEN, :3]}, r"3 features on rank \d, but 4 on rank 0"),
        ({"X": pd.DataFrame(X[EVEN], columns=list("abdc"))}, "X has the columns"),
        ({"n_clusters": 4}, "n_clusters must be the same on every rank"),
        ({"random_state": 1}, "random_state must be the same on every rank"),
    ],
)
def test_ranks_that_disagree(odd, message):
    rows = pd.DataFrame(X[EVEN], columns=list("abcd"))
    with pytest.raises(ValueError, match=message):
        fit(**{"X": rows, "comm": WORLD, **(odd if LAST else {})})


@several
def test_ranks_that_make_different_calls():
    with pytest.raises(warpmeans.RankError, match="different calls"):
        if LAST:
            warpmeans.silhouette_score(X[EVEN], GROUPS[EVEN], comm=WORLD)
        else:
            fit(X[EVEN], comm=WORLD)


def test_too_few_rows_on_all_ranks():
    with pytest.raises(ValueError, match=r"0 sample\(s\) on all ranks"):
        fit([], comm=WORLD)
    with pytest.raises(ValueError, match=f"n_samples={WORLD.size} should be >= n_clusters=9"):
        fit(X[:1], n_clusters=9, comm=WORLD)


def test_minibatch(own):
    def both_calls(rows, **where):
        model = warpmeans.MiniBatchKMeans(5, batch_size=90, init_size=50, random_state=0, **where)
        return model.fit(rows).partial_fit(rows)

    assert_same_part(both_calls(X[own], comm=WORLD), both_calls(X), own)


@pytest.fixture
def ctrl_c():
    # A process that was started in the background ignores SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_on_one_rank_while_it_reads(ctrl_c):
    def chunks():
        yield X[EVEN]
        if LAST:
            ctrl_c()

    with pytest.raises(KeyboardInterrupt):
        fit(chunks(), comm=WORLD)


def test_ctrl_c_on_one_rank_during_a_long_fit(ctrl_c):
    noise = np.random.default_rng(WORLD.rank).random((50_000, 16), np.float32)
    WORLD.Barrier()
    if LAST:
        threading.Timer(0.5, ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        fit(noise, n_clusters=2000, n_init=200, tol=0, device="cpu", comm=WORLD)


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X[EVEN], columns=list("abcd")).to_parquet(f"part-{WORLD.rank}.parquet")
    names = {}
    exec(examples("docs/scale.md")[2], names)
    assert len(names["model"].labels_) == len(X[EVEN])
    assert len(set(WORLD.allgather(names["model"].inertia_))) == 1
