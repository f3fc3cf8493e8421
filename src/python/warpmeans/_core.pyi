import enum
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

__version__: str

class DeviceError(RuntimeError): ...
class RankError(RuntimeError): ...

class ElementType(enum.Enum):
    float32 = 0
    float64 = 1
    float16 = 2
    bfloat16 = 3
    uint8 = 4

class Metric(enum.Enum):
    euclidean = 0
    cosine = 1
    manhattan = 2

class Init(enum.Enum):
    kmeans_plusplus = 0
    random_rows = 1

class StopReason(enum.Enum):
    converged = 0
    tolerance = 1
    max_iter = 2

class SilhouetteMode(enum.Enum):
    automatic = 0
    exact = 1
    none = 2

class Strength(enum.Enum):
    none = 0
    weak = 1
    clear = 2

class Stage(enum.Enum):
    preparing = 0
    seeding = 1
    iterating = 2
    refining = 3
    labeling = 4
    silhouette = 5
    judging = 6

@type_check_only
class Model(TypedDict):
    k: int
    centers: Any
    inertia: float
    iterations: int
    stop_reason: StopReason
    sizes: list[int]

@type_check_only
class Fit(Model):
    labels: Any

@type_check_only
class SweepModel(Model):
    silhouette: float
    silhouette_estimated: bool
    silhouette_standard_error: float
    explained_variance: float
    calinski_harabasz: float
    davies_bouldin: float
    elbow: float

@type_check_only
class Sweep(TypedDict):
    models: list[SweepModel]
    suggested_k: int | None
    alternatives: list[int]
    strength: Strength | None
    range_too_short: bool

class Link:
    rank: int
    def __init__(self, comm: object, /) -> None: ...
    def exchange(self, own: bytes, /) -> list[bytes]: ...
    def finish(self, error: bytes | None, /) -> tuple[int, bytes] | None: ...

class Device:
    @staticmethod
    def best(stream: int, /) -> Device: ...
    @staticmethod
    def cpu() -> Device: ...
    @staticmethod
    def cuda(ordinal: int, stream: int, /) -> Device: ...
    @staticmethod
    def reference() -> Device: ...
    def with_threads(self, threads: int, /) -> Device: ...
    def with_link(self, link: Link, /) -> Device: ...

class CpuInfo:
    instruction_set: str
    threads: int

class CardInfo:
    name: str
    compute_capability: int
    memory_bytes: int

def available_memory() -> int: ...
def cpu_info() -> CpuInfo: ...
def has_cuda_backend() -> bool: ...
def list_cards() -> list[CardInfo]: ...

class StoredRows:
    def __init__(self, descriptor: int, offset: int, check: Callable[[], None], /) -> None: ...

class View:
    def __init__(self, array: object, bfloat16: bool = False) -> None: ...
    @staticmethod
    def source(
        read: Callable[[int, int], object] | None,
        type: ElementType,
        rows: int,
        cols: int,
        row_bytes: int,
        stored: StoredRows | None = None,
        /,
    ) -> View: ...

class Call:
    def __init__(
        self,
        points: View,
        weights: View | None,
        metric: Metric,
        memory_limit: int,
        device: Device,
        stream_owner: object,
        listener: Callable[[Stage, int, int, int], None] | None,
    ) -> None: ...
    def fit(
        self,
        k: int,
        seed: int,
        init: Init,
        centers: View | None,
        n_init: int,
        max_iter: int,
        tol: float,
        refine: bool,
    ) -> Fit: ...
    def sweep(
        self,
        ks: Sequence[int],
        seed: int,
        init: Init,
        n_init: int,
        max_iter: int,
        tol: float,
        refine: bool,
        silhouette: SilhouetteMode,
        strength: bool,
    ) -> Sweep: ...
    def kmeans_plusplus(self, k: int, seed: int, trials: int | None) -> list[int]: ...
    def predict(self, centers: View) -> object: ...
    def inertia(self, centers: View) -> float: ...
    def transform(self, centers: View) -> object: ...
    def sampled_silhouettes(
        self, labels: View, sample_size: int, seed: int
    ) -> tuple[list[int], object]: ...
    def silhouette_score(self, labels: View, sample_size: int, seed: int) -> float: ...
    def silhouette_samples(self, labels: View) -> object: ...
    def calinski_harabasz(self, labels: View) -> float: ...
    def davies_bouldin(self, labels: View) -> float: ...

# The means, weights and spreads, the rows and the steps, and the drifts.
MiniBatchState: TypeAlias = tuple[Any, Any, Any, int, int, Any]

@type_check_only
class MiniBatchFit(Fit):
    state: MiniBatchState

class MiniBatchOptions:
    k: int
    seed: int
    init_size: int
    batch_size: int
    max_iter: int
    tol: float
    max_no_improvement: int
    reassignment_ratio: float
    compute_labels: bool

def minibatch_fit(
    call: Call, options: MiniBatchOptions, init: Init, centers: View | None, n_init: int
) -> MiniBatchFit: ...
def partial_fit(
    call: Call,
    options: MiniBatchOptions,
    state: MiniBatchState | None,
    init: Init,
    centers: View | None,
    n_init: int,
) -> MiniBatchFit: ...
def find_elbow(ks: Sequence[int], inertias: Sequence[float], /) -> int | None: ...
def why_no_gpu(ordinal: int = 0) -> str | None: ...

@type_check_only
class Step(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def cols_in(self) -> int: ...
    @property
    def parameters(self) -> dict[str, NDArray[np.float64]]: ...

# A step's kind, the columns that it reads, its parameters and its statistics.
StepRecord: TypeAlias = tuple[str, int, dict[str, NDArray[np.float64]], dict[str, Any]]

def fit_impute(call: Call, /) -> StepRecord: ...
def fit_clip(call: Call, low: float, high: float, /) -> StepRecord: ...
def fit_standard(call: Call, center: bool, scale: bool, /) -> StepRecord: ...
def fit_minmax(call: Call, low: float, high: float, /) -> StepRecord: ...
def fit_robust(call: Call, center: bool, scale: bool, low: float, high: float, /) -> StepRecord: ...
def fit_power(call: Call, standardize: bool, /) -> StepRecord: ...
def fit_unit_length(call: Call, /) -> StepRecord: ...
def fit_pca(call: Call, components: int, variance_share: float, whiten: bool, /) -> StepRecord: ...
def apply_step(call: Call, step: Step, inverse: bool, /) -> object: ...

class ModelFileError(ValueError):
    problem: str
    strerror: str | None

class SavedModel:
    def __init__(
        self, columns: Sequence[str], table: str, steps: list[Step], metric: Metric, centers: Any, /
    ) -> None: ...
    def save(self, path: bytes, /) -> None: ...
    def transform(self, call: Call, /) -> object: ...
    def predict(self, call: Call, /) -> object: ...

def load_model(
    path: bytes, /
) -> tuple[list[str], str, list[StepRecord], Metric, NDArray[np.float64], int]: ...
