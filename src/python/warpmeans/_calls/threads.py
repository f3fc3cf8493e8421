"""The threads of a call whose `n_threads` is None: what OpenMP would give scikit-learn."""

import functools
import os
import threading

import threadpoolctl

from .. import _core

# As in OpenMP, a limit holds for the thread that set it.
_limit = threading.local()


def _variable(name: str) -> int:
    """0 if it is not set. Of a list such as "4,2", the first count is that of the outer level."""
    count = os.environ.get(name, "").partition(",")[0].strip()
    return int(count) if count.isdecimal() else 0


@functools.cache
def _cores() -> int:
    return _core.cpu_info().threads


def _capped(threads: int) -> int:
    """`threads`, where 0 means any number, capped at those that the process may have."""
    limits = (threads, _variable("OMP_THREAD_LIMIT"), _cores())
    return min(filter(None, limits))


def _unlimited() -> int:
    # joblib shares the cores among its workers through this variable.
    return _capped(_variable("OMP_NUM_THREADS"))


def default_threads() -> int:
    return getattr(_limit, "threads", 0) or _unlimited()


class _Controller(threadpoolctl.LibController):
    # Programs limit scikit-learn's KMeans with user_api="openmp".
    user_api = "openmp"
    internal_api = "warpmeans"
    filename_prefixes = ("_core.",)
    check_symbols = ("warpmeans_extension",)

    def get_num_threads(self) -> int:
        return default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        threads = _capped(max(num_threads, 1))
        # threadpoolctl lifts a limit by setting the count that it found.
        _limit.threads = 0 if threads == _unlimited() else threads

    def get_version(self) -> str:
        return _core.__version__


threadpoolctl.register(_Controller)
