"""The DLPack exchange, against small stand-ins for the array libraries.

A stand-in can claim to be on a card while its capsule points to host memory. The package then takes
every step that it takes for a card, and the CPU does the arithmetic.
"""

import contextlib
import gc
import pickle
import sys
import types
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpmeans
from support import assert_same_model, fit

HOST, CARD, PINNED, METAL = (1, 0), (2, 3), (3, 0), (8, 0)


class Producer:
    """DLPack and nothing else."""

    def __init__(self, values, device=HOST):
        self.values, self.device = np.asarray(values), device
        self.shape, self.dtype = self.values.shape, self.values.dtype
        self.streams = []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, **options):
        self.streams.append(stream)
        return self.values.__dlpack__(**options)


class Standard(Producer):
    """An array of the array API standard, as JAX has."""

    def __array_namespace__(self):
        return types.SimpleNamespace(
            __array_namespace_info__=np.__array_namespace_info__,
            float32=np.float32,
            from_dlpack=lambda result: Standard(np.from_dlpack(result), self.device),
            asarray=Standard,
            astype=lambda array, dtype: Standard(array.values.astype(dtype), array.device),
        )

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, rows):
        return Standard(self.values[rows.values], self.device)


class SideStream:
    ptr = cuda_stream = 0xBEEF


@pytest.fixture(params=["torch", "cupy"])
def tensor_type(request, monkeypatch):
    """A stand-in for either library, whose current stream is a side stream."""
    selected = []

    @contextlib.contextmanager
    def select(card):
        selected.append(card)
        yield
        selected.pop()

    class Tensor(Producer):
        def detach(self):
            return self

        def __dlpack__(self, **options):
            assert selected == [self.device[1]]
            return super().__dlpack__(**options)

    Tensor.streams_alive = weakref.WeakSet()

    def current_stream(card=None):
        stream = SideStream()
        Tensor.streams_alive.add(stream)
        return stream

    library = types.SimpleNamespace(
        Tensor=Tensor,
        ndarray=Tensor,
        from_dlpack=lambda result: Tensor(np.from_dlpack(result), CARD),
        cuda=types.SimpleNamespace(
            device=select,
            Device=select,
            current_stream=current_stream,
            get_current_stream=current_stream,
        ),
    )
    monkeypatch.setitem(sys.modules, request.param, library)
    return Tensor


@pytest.mark.parametrize(("device", "stream"), [(HOST, None), (PINNED, None), (CARD, 1)])
def test_stream_follows_the_protocol(blobs, device, stream):
    X = Standard(blobs, device)
    fit(X)
    assert X.streams == [stream]


def test_every_input_is_ordered_on_the_current_stream(blobs, tensor_type):
    X, init = tensor_type(blobs, CARD), tensor_type(blobs[::60], CARD)
    weights = Standard(np.ones(len(blobs)), CARD)
    points = warpmeans._calls.points.Points(X)
    points.weights(weights)
    points.initial_centers(init, 3)
    assert X.streams == init.streams == weights.streams == [SideStream.ptr]


def test_results_keep_their_stream_alive(blobs, tensor_type):
    labels = fit(tensor_type(blobs, CARD)).labels_
    assert isinstance(labels, tensor_type)
    assert len(tensor_type.streams_alive) == 1
    del labels
    gc.collect()
    assert len(tensor_type.streams_alive) == 0


@pytest.mark.parametrize("device", [HOST, CARD])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int64])
def test_results_come_in_the_callers_type(blobs, dtype, device):
    def results(X):
        model = fit(X)
        curve = warpmeans.sweep(X, [2, 3], random_state=0)
        return [
            model.cluster_centers_,
            model.labels_,
            model.predict(X),
            model.transform(X),
            warpmeans.silhouette_samples(X, model.labels_),
            *warpmeans.kmeans_plusplus(X, 3, random_state=0),
            curve.centers(2),
            curve.model(3).labels_,
        ]

    X = blobs.astype(dtype)
    for actual, expected in zip(results(Standard(X, device)), results(X), strict=True):
        assert (type(actual), actual.device) == (Standard, device)
        assert_array_equal(actual.values, expected, strict=True)


def test_model_from_a_card_predicts_host_rows(blobs):
    model = fit(Standard(blobs, CARD))
    assert_array_equal(model.predict(blobs), model.labels_.values, strict=True)
    assert model.cluster_centers_.streams == []


def test_pickle_holds_only_numpy_arrays(blobs):
    X = Standard(blobs, CARD)
    saved = pickle.dumps([fit(X, init=Standard(blobs[::60], CARD)), warpmeans.sweep(X, [3])])
    assert b"Standard" not in saved
    assert_same_model(pickle.loads(saved)[0], fit(blobs, init=blobs[::60]))


def test_either_version_of_the_protocol(blobs):
    class Unversioned(Standard):
        def __dlpack__(self, stream=None):
            return self.values.__dlpack__()

    assert_same_model(fit(Unversioned(blobs)), fit(blobs))
    blobs.flags.writeable = False
    assert_same_model(fit(Standard(blobs)), fit(blobs))


def test_input_is_released(blobs):
    X = blobs.copy()
    alive = weakref.ref(X)
    model = fit(Standard(X))
    del X
    assert alive() is None
    assert model.labels_.shape == (len(blobs),)


def test_bare_host_producer_gets_numpy_results(blobs):
    assert_same_model(fit(Producer(blobs)), fit(blobs), to_numpy=lambda result: result)


@pytest.mark.parametrize(
    ("kind", "device", "parameters", "error", "message"),
    [
        (Standard, METAL, {}, TypeError, "DLPack device type 8"),
        (Producer, CARD, {}, TypeError, "no __array_namespace__"),
        (Standard, CARD, {"device": "cpu"}, warpmeans.DeviceError, "X is on cuda:3"),
    ],
)
def test_refusals(blobs, kind, device, parameters, error, message):
    with pytest.raises(error, match=message):
        fit(kind(blobs, device), **parameters)
