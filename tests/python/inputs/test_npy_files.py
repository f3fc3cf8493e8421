"""A .npy file that is damaged, or that changes while it is in use, gives an error that says so."""

import gzip
import itertools
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpmeans
from support import fit
from warpmeans._cli import main
from warpmeans._input import npy


def overwrite_in_place(path):
    with path.open("r+b") as file:
        file.seek(-8, os.SEEK_END)
        file.write(np.float64(np.nan).tobytes())


CHANGES = {
    "cut": lambda path: os.truncate(path, 200),
    "fewer rows": lambda path: np.save(path, np.zeros((3, 4))),
    "as many rows": lambda path: np.save(path, np.load(path) * 1e30),
    "in place": overwrite_in_place,
}


@pytest.fixture
def path(blobs, tmp_path):
    np.save(tmp_path / "rows.npy", np.tile(blobs, (200, 1)))
    # Where time stamps are coarse, a change must not fall into the tick of the first write.
    os.utime(tmp_path / "rows.npy", (1, 1))
    return tmp_path / "rows.npy"


def change_at_read(monkeypatch, number, change):
    """Makes the change between two reads."""
    reads, check = itertools.count(1), npy.NpyFile._check_unchanged

    def check_and_change(*arguments):
        check(*arguments)
        if next(reads) == number:
            change()

    monkeypatch.setattr(npy.NpyFile, "_check_unchanged", check_and_change)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_during_a_streamed_fit(path, change, monkeypatch):
    change_at_read(monkeypatch, 40, lambda: CHANGES[change](path))
    with pytest.raises(OSError, match=r"rows\.npy was changed while it was in use"):
        fit(path, memory_limit=600_000)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_a_sweep(path, change):
    curve = warpmeans.sweep(path, [3], silhouette=False)
    CHANGES[change](path)
    with pytest.raises(OSError, match="was changed"):
        curve.labels(3)


def test_a_change_between_the_halves_of_fit_transform(path):
    def init(X, k, random_state):
        CHANGES["as many rows"](path)
        return X[::60][:k]

    with pytest.raises(OSError, match="was changed"):
        warpmeans.KMeans(3, init=init).fit_transform(path)


def test_a_file_that_is_replaced_by_a_rename_keeps_its_rows(path):
    curve = warpmeans.sweep(path, [3], silhouette=False)
    labels = curve.labels(3)
    np.save(path.with_name("new.npy"), np.zeros((3, 4)))
    path.with_name("new.npy").replace(path)
    assert_array_equal(curve.labels(3), labels)


def test_a_map_of_a_file_that_was_cut(path):
    rows = np.asarray(np.load(path, mmap_mode="r"))[::2]
    curve = warpmeans.sweep(rows, [3], silhouette=False)
    CHANGES["fewer rows"](path)
    for call in (lambda: curve.labels(3), lambda: fit(rows), lambda: fit([rows])):
        with pytest.raises(OSError, match=r"rows\.npy was changed"):
            call()


def test_a_file_of_several_arrays_gives_the_first(blobs, path):
    with path.open("ab") as file:
        np.save(file, blobs)
    assert_array_equal(npy.NpyFile(path)[:], np.load(path))


def test_a_call_leaves_no_file_open(path):
    before = os.listdir("/proc/self/fd")
    fit(path).predict(path)
    assert os.listdir("/proc/self/fd") == before


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_while_the_command_reads(path, change, monkeypatch, capsys):
    monkeypatch.setattr(npy, "PIECE_BYTES", 1 << 16)
    change_at_read(monkeypatch, 3, lambda: CHANGES[change](path))
    assert main(["cluster", str(path), "-k", "3"]) == 1
    assert "rows.npy was changed while it was in use" in capsys.readouterr().err


def test_a_change_after_the_command_has_read(path, monkeypatch, capsys):
    arguments = ["cluster", str(path), "-k", "3", "--silhouette", "none", "--json"]
    expected = main(arguments), capsys.readouterr()
    snapshot = npy.NpyFile.snapshot

    def snapshot_and_cut(*arguments):
        rows = snapshot(*arguments)
        os.truncate(path, 0)
        return rows

    monkeypatch.setattr(npy.NpyFile, "snapshot", snapshot_and_cut)
    assert (main(arguments), capsys.readouterr()) == expected


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
def test_slices_are_numpys(blobs, tmp_path, version, order):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asarray(blobs, ">f4", order), version)
    for rows in (slice(None), slice(7, 90), slice(170, 999), slice(0, 0)):
        assert_array_equal(npy.NpyFile(tmp_path / "a.npy")[rows], blobs[rows])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b")", b" ", "header of .* is damaged.*bad syntax"),
        (b"NUMPY", b"NUMPI", "not a .npy file"),
        (b"Y\x01", b"Y\x07", "no version 7.0"),
        (b"<f8", b"<q9", "header of .* is damaged.*<q9"),
        (b"(36000", b"(-3600", r"no array has shape \(-3600, 4\)"),
        (b", 4)", b", 3)", "header of .* is damaged: it calls for 864,128 bytes"),
        (b"<f8", b"<f4", "header of .* is damaged: it calls for 576,128 bytes"),
        (b"(36000", b"(96000", "cut short: it has 1,152,128 bytes"),
    ],
)
def test_a_damaged_header(path, old, new, message, capsys):
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(ValueError, match=message):
        fit(path)
    zipped = path.with_suffix(".npy.gz")
    zipped.write_bytes(gzip.compress(path.read_bytes(), 0))
    for file in (path, zipped):
        assert main(["cluster", str(file)]) == 1
        assert "rows.npy" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore")
def test_any_changed_byte_of_a_header_is_refused_or_leaves_an_array(blobs, tmp_path):
    np.save(tmp_path / "a.npy", blobs)
    whole, refused = (tmp_path / "a.npy").read_bytes(), 0
    for at in range(128):
        for byte in b"\0\n\xff'(),:[{}9-b\\":
            try:
                array = npy.array_in(whole[:at] + bytes([byte]) + whole[at + 1 :], "a.npy")
                assert array.nbytes == blobs.nbytes
            except ValueError as error:
                assert "a.npy" in str(error)
                refused += 1
    assert refused > 1000
