"""The package as a guest in a process: imports, threads, signals and forks."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import warpmeans
from support import assert_same_model, fit, run_python


def test_only_an_estimator_imports_scikit_learn():
    loaded = run_python("""
        import sys, warpmeans
        def heavy():
            return sorted({"sklearn", "scipy", "pandas", "rich"} & set(sys.modules))
        rows = [[0], [1], [7], [8]]
        warpmeans.silhouette_score(rows, warpmeans.sweep(rows, [2]).labels(2))
        warpmeans.kmeans_plusplus(rows, 2)
        print(heavy(), "KMeans" in dir(warpmeans), hasattr(warpmeans, "absent"))
        warpmeans.KMeans
        print("sklearn" in heavy())
    """)
    assert loaded.splitlines() == ["[] True False", "True"]


def test_import_loads_no_cuda_library():
    maps = run_python("import warpmeans; print(open('/proc/self/maps').read())")
    assert "/_core." in maps
    assert "libcu" not in maps


def noise(rows, seed=0):
    return np.random.default_rng(seed).random((rows, 16), np.float32)


LONG_CALLS = {
    "fit": lambda X: fit(X[:200_000], n_clusters=5000, n_init=50, tol=0, device="cpu"),
    "sweep": lambda X: warpmeans.sweep(X[:200_000], range(5000, 5050), device="cpu"),
    "silhouette": lambda X: warpmeans.silhouette_score(X, np.arange(len(X)) % 3, device="cpu"),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_another_thread_runs_during_a_call_and_ctrl_c_ends_it(name):
    X = noise(1_000_000)
    fit(X[:10])
    ctrl_c = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    # A process that a shell started in the background ignores SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    ctrl_c.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            LONG_CALLS[name](X)
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, previous)


def fit_noise(seed):
    return fit(noise(20_000, seed), n_clusters=8, max_iter=5, n_threads=2, device="cpu")


def test_fits_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(fit_noise, range(8)))
    for seed, model in enumerate(models):
        assert_same_model(model, fit_noise(seed))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fit_after_a_fork():
    expected = fit_noise(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same_model(pool.apply_async(fit_noise, [0]).get(timeout=60), expected)


DAEMON_CALLS = {
    "short calls": "warpmeans.kmeans_plusplus(X[:50], 2)",
    "a long call": "warpmeans.sweep(X, range(2000, 2020))",
    "a source": "warpmeans.sweep(Slow(), [3])",
    "a .npy file": "warpmeans.sweep(sys.argv[1], [3], memory_limit=2**20)",
    "a step": "warpmeans.steps.fit_power(X)",
    "a question": "warpmeans.why_no_gpu()",
}


@pytest.mark.parametrize("name", DAEMON_CALLS)
def test_python_exits_while_a_daemon_thread_is_in(name, tmp_path):
    code = f"""
        import sys, threading, time, numpy as np, warpmeans

        X = np.random.default_rng(0).random((50_000, 8))
        np.save(sys.argv[1], X)

        class Slow:
            shape = X.shape

            def __getitem__(self, rows):
                time.sleep(0.1 * (rows.stop > 1))
                return X[rows]

        class Lingering:
            # Shutdown lasts long enough for the other thread to want the GIL.
            def __del__(self, sleep=time.sleep):
                sleep(0.25)

        def work():
            while True:
                {DAEMON_CALLS[name]}

        sys.modules["lingering"] = Lingering()
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert run_python(code, tmp_path / "rows.npy") == "done"


several_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")

COUNTING_THREADS = """
        import os, resource, sys, numpy as np, warpmeans

        X = np.random.default_rng(0).random((20_000, 8))

        def sweep(**options):
            before = len(os.listdir("/proc/self/task"))
            inertia = warpmeans.sweep(X, [8], silhouette=False, random_state=0, **options).inertia
            return inertia[0], len(os.listdir("/proc/self/task")) > before
"""


@several_cores
@pytest.mark.parametrize(
    ("limits", "variable", "threaded"),
    [
        ("1", "", False),
        ("1, 'openmp'", "", False),
        ("{'openmp': 1}", "2", False),
        ("1, 'blas'", "", True),
        ("2", "1", True),
        ("None", "1", False),
        ("None", " 1,4", False),
    ],
)
def test_openmps_limits_are_obeyed(limits, variable, threaded):
    code = f"""{COUNTING_THREADS}
        import threadpoolctl

        before = threadpoolctl.threadpool_info()
        with threadpoolctl.threadpool_limits({limits}):
            print(sweep(device="cpu")[1])
        print(threadpoolctl.threadpool_info() == before)
    """
    assert run_python(code, OMP_NUM_THREADS=variable).split() == [str(threaded), "True"]


@several_cores
@pytest.mark.parametrize(("limit", "usage"), [("RLIMIT_AS", "VmSize:"), ("RLIMIT_DATA", "VmData:")])
def test_a_call_runs_alone_until_there_is_room_for_threads(limit, usage):
    code = f"""{COUNTING_THREADS}
        expected = sweep(device="cpu", n_threads=1)[0]
        used = int(open("/proc/self/status").read().split("{usage}")[1].split()[0]) * 1024
        for room in (4 << 20, 1 << 30):
            resource.setrlimit(resource.{limit}, (used + room, resource.RLIM_INFINITY))
            inertia, threaded = sweep(device="cpu", n_threads=2)
            print(inertia == expected, threaded)
    """
    assert run_python(code).splitlines() == ["True False", "True True"]
