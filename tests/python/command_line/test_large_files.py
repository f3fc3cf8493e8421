"""The command on files that strain memory."""

import json
import os
import resource
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warpmeans._cli import main
from warpmeans._table.layout import ReadOptions
from warpmeans._table.reading import read_table


@pytest.fixture
def command(capsysbinary):
    def run(*arguments):
        return main(list(map(str, arguments))), *capsysbinary.readouterr()

    return run


def saved(X, path, **more):
    if path.suffix == ".npy":
        np.save(path, X)
    else:
        pq.write_table(pa.table(dict(zip("abcd", X.T, strict=True)) | more), path, 70)
    return path


@pytest.mark.parametrize("name", ["rows.npy", "rows.parquet"])
def test_parts_give_the_output_of_the_whole(command, blobs, tmp_path, monkeypatch, name):
    blobs[[3, 170], 1] = np.nan
    file = saved(blobs, tmp_path / name, city=["Oslo", "Rome"] * 90)
    assert command("cluster", file, "-k", 3, "--out", tmp_path)[0] == 0
    whole = command("predict", tmp_path / "model.json", file)
    monkeypatch.setattr("warpmeans._table.typed._PART_CELLS", 100)
    assert command("predict", tmp_path / "model.json", file) == whole
    assert whole[1] == (tmp_path / "labeled.csv").read_bytes()
    assert b"missing cells of 2 rows" in whole[2]

    blobs[150, 2] = np.inf
    saved(blobs, file, city=["Oslo", "Rome"] * 90)
    status, _, message = command("predict", tmp_path / "model.json", file, "--out", tmp_path / "o")
    assert status == 1 and b"row 151 " in message and not (tmp_path / "o").exists()


def test_numbers_stored_as_text_are_judged_together(command, blobs, tmp_path, monkeypatch):
    # Only the last row shows that the comma marks decimals.
    file = saved(blobs, tmp_path / "rows.parquet", e=["1,250"] * 179 + ["1,5"])
    assert command("cluster", file, "-k", 3, "--out", tmp_path)[0] == 0
    saved(blobs, file, e=["90.000"] * 179 + ["1.5"])
    whole = command("predict", tmp_path / "model.json", file)
    monkeypatch.setattr("warpmeans._table.typed._PART_CELLS", 100)
    assert whole[0] == 0 and command("predict", tmp_path / "model.json", file) == whole


def test_a_memory_limit_changes_nothing(command, blobs, tmp_path):
    file = saved(np.tile(blobs, (300, 1)), tmp_path / "rows.npy")
    arguments = ("cluster", file, "-k", "2..3", "--silhouette", "none", "--json")
    assert command(*arguments, "--memory-limit", "1M") == command(*arguments)


@pytest.mark.parametrize("name", ["rows.npy", "rows.parquet"])
@pytest.mark.parametrize("steps", [[], ["--clip", 0.02, "--scale", "robust", "--pca", 3]])
def test_blocks_and_spools_change_nothing(command, blobs, tmp_path, monkeypatch, name, steps):
    blobs[[3, 170], 1], blobs[[70, 179], 2] = np.nan, -999
    more = {
        "city": ["Oslo", None, "Rome"] * 60,
        "size": ["low"] * 100 + ["high"] * 80,
        "order_no": np.arange(180) * 3,
        "price": [Decimal(row % 7) / 10 for row in range(179)] + [None],
    }
    file = saved(blobs.astype(np.float32), tmp_path / name, **more)
    named = ["--ordinal", "size", "--compare", "city"] if name == "rows.parquet" else []
    monkeypatch.setattr("warpmeans._cli.report.render_report", lambda *_: "")

    def results(*options):
        arguments = ("-k", "2..4", "--json", "--out", tmp_path, *steps, *named, *options)
        found = json.loads(command("cluster", file, *arguments)[1])
        files = [(tmp_path / output).read_bytes() for output in ("labeled.csv", "model.json")]
        return found.pop("profiles"), found, files

    profiles, *whole = results()
    assert list(whole[0]["filled"].values())[:2] == [2, 2]
    assert command("predict", tmp_path / "model.json", file)[1] == whole[1][0]
    for constant in (
        "_input.blocks._BLOCK_CELLS",
        "_table.typed._PART_CELLS",
        "_input.spool.PIECE_BYTES",
    ):
        monkeypatch.setattr(f"warpmeans.{constant}", 100)
    profiles_of_blocks, *of_blocks = results("--memory-limit", "64M")
    assert of_blocks == whole
    np.testing.assert_allclose(profiles_of_blocks, profiles, rtol=1e-13)


def test_parquet_columns_keep_their_places(tmp_path, monkeypatch):
    monkeypatch.setattr("warpmeans._table.typed._COLUMNS_AT_ONCE", 2)
    names = ["b", "a.b", "", "a", "b", "c"]
    X = np.arange(18).reshape(6, 3)
    pq.write_table(pa.table(list(X), names), tmp_path / "rows.parquet")
    table = read_table(str(tmp_path / "rows.parquet"), ReadOptions())
    assert table.header == names and [cells.to_pylist() for cells in table.columns] == X.tolist()


def test_a_long_column_of_words_is_judged_from_a_sample(command, blobs, tmp_path):
    rows = np.arange(72_000)
    more = {"word": [f"C{row}" for row in rows], "amount": [f"${row % 7}" for row in rows]}
    file = saved(np.tile(blobs, (400, 1)), tmp_path / "rows.parquet", **more)
    found = json.loads(command("cluster", file, "-k", 1, "--json")[1])
    assert found["left_out"] == {"word": "text"} and found["columns"] == [*"abcd", "amount"]
    found = json.loads(command("cluster", file, "--columns", "word", "-k", 1, "--json")[1])
    assert len(found["features"]) == 100


def test_text_is_held_within_the_memory_limit(command, blobs, tmp_path):
    np.savetxt(tmp_path / "rows.csv", np.tile(blobs, (100, 1)), "%d", ",")
    status, _, message = command("cluster", tmp_path / "rows.csv", "--memory-limit", "2M")
    assert status == 1 and b"needs about 4 MiB of memory, but --memory-limit is 2 MiB" in message


def limited(mebibytes, *arguments):
    limit = mebibytes << 20
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
        # Each thread reserves memory, and there is one for each core.
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )


def test_a_table_larger_than_the_data_limit(command, tmp_path):
    # As float64, the rows take 320 MB.
    rows, columns = 1_000_000, 40
    X = np.random.default_rng(0).integers(1, 9, (rows, columns), np.int8)
    X[::4] += 20
    file = tmp_path / "rows.parquet"
    pq.write_table(pa.table(list(X.T), [f"x{index}" for index in range(columns)]), file)
    arguments = ("cluster", file, "-k", 2, "--silhouette", "none", "--json", "--device", "cpu")
    streamed = limited(300, "-m", "warpmeans", *arguments)
    assert streamed.stdout.encode() == command(*arguments)[1], streamed.stderr
    assert json.loads(streamed.stdout)["sizes"] == [750_000, 250_000]


def test_labels_that_cannot_fit_are_refused_unread(tmp_path):
    # A sparse file.
    np.lib.format.open_memmap(tmp_path / "big.npy", "w+", np.float32, (2**30, 16))
    refusal = limited(512, "-m", "warpmeans", "cluster", tmp_path / "big.npy")
    assert refusal.returncode == 1
    assert refusal.stderr.startswith("warpmeans: big.npy needs about 4,160 MiB of memory")


def test_parquet_leaves_python_its_room_under_a_data_limit(blobs, tmp_path):
    script = (
        "import sys, numpy, warpmeans; warpmeans.sweep(sys.argv[1], [3], device='cpu');"
        "numpy.empty(800 << 20, numpy.uint8)"
    )
    run = limited(1400, "-c", script, saved(blobs, tmp_path / "rows.parquet"))
    assert run.returncode == 0, run.stderr
