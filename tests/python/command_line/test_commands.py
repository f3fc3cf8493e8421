"""The `warpmeans` command, from a file to its outputs."""

import csv
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

import warpmeans
from support import run_python
from warpmeans._cli import main
from warpmeans._cli.bench import are_equal

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def table(tmp_path, blobs):
    rows = [[i + 1, "xyz"[i // 60], "SML"[i % 3], *row] for i, row in enumerate(blobs.tolist())]
    return write_csv(tmp_path / "table.csv", [["id", "kind", "size", *"abcd"], *rows])


def test_defaults_find_the_groups(cluster, table, blobs):
    result = cluster(table, "--compare", "kind")
    assert (result["rows"], result["columns"], result["k"]) == (180, list("abcd"), 3)
    assert (result["sizes"], result["strength"]) == ([60, 60, 60], "clear")
    assert [entry["k"] for entry in result["sweep"]] == list(range(1, 13))
    assert result["sweep"][0] == {"k": 1, "inertia": pytest.approx(720), "silhouette": None}
    assert result["compare"]["adjusted_rand_index"] == 1
    assert_allclose(sorted(result["profiles"]), sorted(blobs.reshape(3, 60, 4).mean(1).tolist()))
    assert_allclose(result["centers"], StandardScaler().fit(blobs).transform(result["profiles"]))
    assert list(table.parent.iterdir()) == [table]


def test_the_terminal_says_what_was_done(command, table):
    printed = command("cluster", table, "--compare", "kind")
    for line in (
        r"Used +a, b, c, d",
        r"Left out .*id \(identifier\)",
        r" 3 .* <- chosen",
        r"0 +60 +33%",
        r"Adjusted Rand index 1\.000",
    ):
        assert re.search(line, printed), line


def test_k_stops_at_the_distinct_rows(command, cluster, tmp_path):
    few = write_csv(tmp_path / "few.csv", [["a"], *[[1.5], [2], [9]] * 4])
    assert [entry["k"] for entry in cluster(few)["sweep"]] == [1, 2, 3]
    assert [entry["k"] for entry in cluster(few, "-k", "2,3,8")["sweep"]] == [2, 3]
    assert "3 distinct rows" in command("cluster", few, "-k", 4, fails=True)


def test_a_matrix_is_not_scaled(cluster, tmp_path, blobs):
    np.save(tmp_path / "m.npy", blobs)
    result = cluster(tmp_path / "m.npy", "-k", 3)
    assert_allclose(result["centers"], result["profiles"])


def test_clipping_spares_rare_categories(cluster, tmp_path):
    rows = [[1000 if i == 0 else i % 10, "rare" if i == 1 else "usual"] for i in range(100)]
    path = write_csv(tmp_path / "t.csv", [["a", "c"], *rows])
    result = cluster(path, "-k", 1, "--columns", "a", "c", "--clip", 0.95, "--scale", "none")
    assert_allclose(result["centers"], [[4.59, 0.01, 0.99]])


@pytest.mark.parametrize(
    "options",
    [
        "--columns a b kind --ordinal size --scale minmax",
        "--clip 0.05 --scale power --pca 2",
        "--scale l2 --missing 10",
        "--scale robust --exclude d --memory-limit 64M --device reference",
    ],
)
def test_predict_repeats_the_training_labels(command, table, tmp_path, options, no_report):
    rows = read_csv(table)
    for row in rows[5::20]:
        row[1], row[3], row[4], row[6] = "", "-999", "-999", "?"
    write_csv(table, rows)
    out = tmp_path / "out"
    command("cluster", table, "-k", 7, "--out", out, *options.split())
    labeled = read_csv(out / "labeled.csv")
    assert [row[:-1] for row in labeled] == rows

    # In a file of one row, only the model can know that -999 is a code.
    for kept in (range(len(rows)), [0, 5]):
        moved = [[cell.upper() for cell in rows[index][::-1]] for index in kept]
        printed = command("predict", out / "model.json", write_csv(tmp_path / "new.csv", moved))
        labels = [row[-1] for row in csv.reader(printed.splitlines())]
        assert labels == [labeled[index][-1] for index in kept]


def test_a_second_run_keeps_and_ignores_the_first(cluster, table, tmp_path, no_report):
    first = cluster(table, "-k", 5, "--out", tmp_path / "one")
    second = cluster(tmp_path / "one" / "labeled.csv", "-k", 5, "--out", tmp_path / "two")
    assert first["centers"] == second["centers"]
    header, *rows = read_csv(tmp_path / "two" / "labeled.csv")
    assert header[-2:] == ["previous_cluster", "cluster"]
    assert all(row[-2] == row[-1] for row in rows)


def test_adjusted_rand_index(cluster, table, tmp_path, no_report):
    result = cluster(table, "-k", 5, "--compare", "kind", "--out", tmp_path / "out")
    _, kinds, *_, labels = zip(*read_csv(tmp_path / "out" / "labeled.csv")[1:], strict=True)
    expected = adjusted_rand_score(kinds, labels)
    assert result["compare"]["adjusted_rand_index"] == pytest.approx(expected)


def test_inputs_are_never_overwritten(command, table, tmp_path, no_report):
    out = tmp_path / "out"
    command("cluster", table, "-k", 2, "--out", out)
    (tmp_path / "link.csv").symlink_to(table)
    before = {path: path.read_bytes() for path in (table, *out.iterdir())}
    model = out / "model.json"
    for arguments in (
        ["cluster", out / "labeled.csv", "--out", out],
        ["predict", model, table, "--out", tmp_path / "link.csv"],
        ["predict", model, table, "--out", model],
        ["predict", model, table, "--out", tmp_path / "new" / ".." / "out" / "model.json"],
    ):
        assert "is an input" in command(*arguments, fails=True)
    assert {path: path.read_bytes() for path in before} == before


def test_a_failed_write_leaves_the_earlier_results(
    command, table, tmp_path, monkeypatch, no_report
):
    out = tmp_path / "out"
    command("cluster", table, "-k", 2, "--out", out)
    before = {path: path.read_bytes() for path in out.iterdir()}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("warpmeans._cli.report.render_report", full_disk)
    assert "No space left" in command("cluster", table, "-k", 3, "--out", out, fails=True)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_predict_refuses_what_it_cannot_label(command, table, tmp_path, no_report):
    command("cluster", table, "-k", 2, "--columns", "a", "kind", "--out", tmp_path)
    model, new = tmp_path / "model.json", tmp_path / "new.csv"
    for rows, message in (
        ([["a", "kinds"], [1, "x"]], "Did you mean 'kinds'"),
        ([["a", "kind"], [1, "x"], [2, "w"]], "row 3 of column 'kind' holds 'w'"),
    ):
        assert message in command("predict", model, write_csv(new, rows), fails=True)
    text = model.read_text()
    for damaged in (text[:-30], text.replace("one_hot", "hot"), text.replace('"z"', '"w"')):
        model.write_text(damaged)
        assert "model.json" in command("predict", model, table, fails=True)


@pytest.mark.parametrize("thousand", ["{}.100", "{},100"])
def test_predict_reads_numbers_as_training_did(command, tmp_path, thousand, no_report):
    point = "." in thousand
    cells = [thousand.format(1), thousand.format(9)] if point else ["1,25", "9,25"]
    old, new, model = tmp_path / "old.tsv", tmp_path / "new.tsv", tmp_path / "model.json"
    old.write_text("a\tb\n" + f"{cells[0]}\t1,5\n" * 3 + f"{cells[1]}\t2,5\n" * 2)
    command("cluster", old, "-k", 2, "--columns", "a", "--out", tmp_path)
    rows = [["a", "b"], [thousand.format(1), "1"], [thousand.format(9), "2"]]
    new.write_text("".join("\t".join(row) + "\n" for row in rows))
    assert [line[-1] for line in command("predict", model, new).splitlines()[1:]] == ["0", "1"]
    # Commas between cells speak for a decimal point, against the model.
    assert "--decimal" in command("predict", model, write_csv(new, rows), fails=True)


def test_predict_refuses_a_newly_repeated_name(command, tmp_path, no_report):
    once = write_csv(tmp_path / "once.csv", [["a"], [10], [12], [80]])
    twice = write_csv(tmp_path / "twice.csv", [["a", "a"], [10, 70], [12, 5], [80, 6]])
    model = tmp_path / "model.json"
    command("cluster", once, "-k", 2, "--out", tmp_path)
    assert "several columns named 'a'" in command("predict", model, twice, fails=True)
    command("cluster", twice, "-k", 2, "--columns", "a", "--out", tmp_path)
    assert [line[-1] for line in command("predict", model, twice).splitlines()[1:]] == list("001")


def test_predict_points_out_another_unit(command, capsys, tmp_path, no_report):
    old = write_csv(tmp_path / "old.csv", [["a"], ["$10"], ["$12"], ["$80"]])
    command("cluster", old, "-k", 2, "--out", tmp_path)
    new = write_csv(tmp_path / "new.csv", [["a"], [80]])
    assert main(["predict", str(tmp_path / "model.json"), str(new)]) == 0
    assert "has no unit here, but had $ in training" in capsys.readouterr().err
    write_csv(new, [["a"], ["€80"]])
    assert "Convert" in command("predict", tmp_path / "model.json", new, fails=True)


def test_predict_takes_a_model_with_its_own_table_section(command, tmp_path):
    model, new = tmp_path / "model.json", write_csv(tmp_path / "new.csv", [["a"], [8]])
    warpmeans.SavedModel(["a"], [], [[0], [9]], table={"note": "mine"}).save(model)
    assert command("predict", model, new) == "a,cluster\n8,1\n"


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv.gz"])
def test_predict_writes_no_csv_under_another_formats_name(command, table, tmp_path, name):
    assert "writes CSV" in command("predict", "m.json", table, "--out", tmp_path / name, fails=True)


def test_a_sweep_that_ends_in_an_exact_fit_is_not_too_short(command, tmp_path):
    file = write_csv(tmp_path / "t.csv", [["a", "b"], *[[1, 1], [5, 9], [9, 2]] * 30])
    printed = " ".join(command("cluster", file).split())
    assert "k = 3 is suggested" in printed
    assert "too short" not in printed


def test_without_names_the_widths_must_agree(command, tmp_path, blobs, no_report):
    np.save(tmp_path / "narrow.npy", blobs[:, :3])
    np.save(tmp_path / "wide.npy", blobs)
    command("cluster", tmp_path / "narrow.npy", "-k", 3, "--out", tmp_path)
    model = tmp_path / "model.json"
    printed = command("predict", model, tmp_path / "narrow.npy")
    assert printed == (tmp_path / "labeled.csv").read_text()
    assert "made from 3" in command("predict", model, tmp_path / "wide.npy", fails=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 0", "not like 5"),
        ("-k 9..2", "not like 5"),
        ("-k 1..999999999", "at most 1,000"),
        ("--pca 5", "from 1 to 4"),
        ("--clip 5", "not a quantile"),
        ("--memory-limit lots", "not a size"),
        ("--device tpu", "'cuda:N'"),
        ("--compare id", "180 different values"),
        ("--columns knid", "Did you mean 'kind'"),
    ],
)
def test_bad_options(command, table, options, message):
    assert message in command("cluster", table, *options.split(), fails=True)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_shows_text_as_text(command, table, tmp_path):
    names = ["<script>x</script>", r"$\bad{$ to $5", "[/bold] :smile: 济", "\x1b[31mred"]
    header, *rows = read_csv(table)
    rows = [[row[0], f"_<i>${row[1]}$", *row[2:]] for row in rows]
    write_csv(table, [header[:3] + names, *rows])
    printed = command("cluster", table, "--compare", "kind", "--out", tmp_path)
    page = Page(tmp_path / "report.html")
    # Two for the rows, two to compare, two curves and four of boxes.
    assert page.tags.count("svg") == 10
    assert not {"script", "i", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert "\x1b" not in printed
    for name in (*names[:3], r"\x1b[31mred"):
        assert name in printed
        assert page.texts.count(name) == 2
    assert page.texts.count("_<i>$x$") == 2


@pytest.mark.parametrize("options", ["-k 1 --columns a", "-k 60 --pca 1 --silhouette none"])
def test_the_report_at_the_extremes(command, table, tmp_path, options):
    command("cluster", table, "--out", tmp_path, "--exclude", "d", *options.split())
    assert Page(tmp_path / "report.html").tags.count("svg") >= 3


def test_estimates_are_marked(cluster, tmp_path):
    random = np.random.default_rng(0)
    np.save(
        tmp_path / "m.npy", random.normal(size=(21_000, 1)) + random.choice([0, 9], (21_000, 1))
    )
    result = cluster(tmp_path / "m.npy", "-k", 2, "--out", tmp_path)
    assert 0 < result["silhouette_standard_error"] < 0.01
    assert "A sample of 2,048 rows" in (tmp_path / "report.html").read_text("utf-8")


def test_a_process_reads_standard_input(table):
    done = subprocess.run(
        [sys.executable, "-m", "warpmeans", "cluster", "-", "-k", "3"],
        input=table.read_bytes().replace(b",a,", ",größe,".encode()),
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"standard input: 180 rows" in done.stdout


def test_slow_imports_wait_for_the_report(table):
    code = """
        import atexit, sys
        from warpmeans._cli import run
        atexit.register(lambda: print({"sklearn", "matplotlib", "pandas"} & set(sys.modules)))
        run()
    """
    assert run_python(code, "cluster", table).endswith("set()")


def test_info(command):
    printed = " ".join(command("info").split())
    assert re.search(r"[1-9][0-9]* threads?, instruction set \w+", printed)
    assert (warpmeans.why_no_gpu() or "cuda:0") in printed


def test_bench_compares_two_devices(command, table, blobs):
    assert "The results are equal" in command("bench", table, "-k", "1..4")
    assert not are_equal(*(warpmeans.sweep(X, [3], random_state=0) for X in (blobs, blobs + 1)))


def worked_examples():
    return json.loads((DATA / "examples" / "expected.json").read_text()) if DATA.is_dir() else {}


@needs_data
@pytest.mark.parametrize("name", worked_examples())
def test_worked_examples(cluster, name):
    case = worked_examples()[name]
    options = ["--scale", case["scale"], "-k", "{}..{}".format(*case["k_range"])]
    options += ["--pca", case["pca"]] if case["pca"] else []
    result = cluster(DATA / case["file"], *options, "--columns", *case["columns"])
    for entry in result["sweep"]:
        assert entry["inertia"] <= case["best_known_inertia"][str(entry["k"])] * 1.001
    assert {result["k"], *result["alternatives"]} & set(case["textbook_k"])


@needs_data
@pytest.mark.parametrize(
    ("file", "rows", "columns"),
    [
        ("examples/Mall_Customers.csv", 200, 3),
        ("examples/australian_stations.csv", 49, 2),
        ("examples/weatherAUS.csv.gz", 142_193, 17),
        ("labeled/s1.data.gz", 5000, 2),
        ("tables/AirQualityUCI.csv", 9357, 12),
        ("tables/penguins.csv", 344, 4),
        ("tables/winequality-white.csv", 4898, 12),
    ],
)
def test_real_files(cluster, file, rows, columns):
    result = cluster(DATA / file, "-k", 3, "--silhouette", "none")
    assert (result["rows"], len(result["columns"])) == (rows, columns)
    if "AirQuality" in file:
        assert np.min(result["profiles"]) > 0
