"""Default calls on real tables give the CPU's results on a card, or on the CUDA emulator."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emulated_arrays
import warpmeans

DATA = Path(os.environ.get("WARPMEANS_DATA_DIR", Path(__file__).parents[3] / "shared/data"))
MALL = DATA / "examples/Mall_Customers.csv"
IMAGES = Path(os.environ.get("WARPMEANS_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
FASHION_MNIST = IMAGES / "t10k-images-idx3-ubyte.gz"


@pytest.fixture
def emulated(gpu):
    return warpmeans._core.list_cards()[0].name.startswith("Emulated")


@pytest.fixture(params=["host", "dlpack"])
def place(request, emulated):
    if request.param == "host":
        return np.asarray
    return emulated_arrays.asarray if emulated else pytest.importorskip("cupy").asarray


def to_numpy(array):
    return array.get() if hasattr(array, "get") else np.asarray(array)


@pytest.mark.skipif(not MALL.exists(), reason="the Mall table is absent")
def test_sweep_of_the_mall_customers(place):
    X = np.loadtxt(MALL, delimiter=",", skiprows=1, usecols=(3, 4))
    expected = warpmeans.sweep(X, random_state=0, device="cpu")
    actual = warpmeans.sweep(place(X), random_state=0, device="cuda")
    assert actual.suggested_k == expected.suggested_k == 5
    assert_array_equal(actual.inertia, expected.inertia)
    assert_allclose(actual.silhouette, expected.silhouette, atol=2e-6)
    assert_array_equal(to_numpy(actual.centers(5)), expected.centers(5))
    assert_array_equal(to_numpy(actual.model(5).labels_), expected.model(5).labels_)


@pytest.mark.skipif(not FASHION_MNIST.exists(), reason="Fashion-MNIST is absent")
def test_fit_of_fashion_mnist(place, emulated):
    images = np.frombuffer(gzip.decompress(FASHION_MNIST.read_bytes()), np.uint8, offset=16)
    X = images.reshape(-1, 28 * 28)[: 300 if emulated else None] / np.float32(255)
    expected = warpmeans.KMeans(10, random_state=0, device="cpu").fit(X)
    points = place(X)
    actual = warpmeans.KMeans(10, random_state=0, device="cuda").fit(points)
    assert type(actual.labels_) is type(points)
    assert (actual.inertia_, actual.n_iter_) == (expected.inertia_, expected.n_iter_)
    assert_array_equal(to_numpy(actual.cluster_centers_), expected.cluster_centers_)
    assert_array_equal(to_numpy(actual.labels_), expected.labels_)
    assert_array_equal(to_numpy(actual.predict(points)), expected.labels_)
