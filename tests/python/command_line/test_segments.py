"""The defaults find planted groups in awkward tables, and the outputs describe them."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import warpmeans
from warpmeans._text.names import coordinate_pairs

ROWS = 600
GROUP = np.arange(ROWS) % 3


def noise(seed, rows=ROWS):
    return np.random.default_rng(seed).normal(size=rows)


def around(means, deviation, seed):
    return np.array(means)[GROUP] + deviation * noise(seed)


def changed(values, rows, new):
    values = values.copy()
    values[rows] = new
    return values


AGE, INCOME = around([25, 45, 65], 1.5, 0), around([3e4, 9e4, 5e4], 2e3, 1)
SOME = np.random.default_rng(2).random((3, ROWS))


@pytest.fixture
def run(cluster, tmp_path, monkeypatch, no_report):
    """Clusters columns, and checks that the saved model labels them alike in Python."""
    monkeypatch.chdir(tmp_path)

    def run(columns, *options):
        frame = pd.DataFrame(columns)
        frame.to_csv("t.csv", index=False)
        result = cluster("t.csv", "--out", "out", *options)
        labels = pd.read_csv("out/labeled.csv")["cluster"].to_numpy()
        assert_array_equal(warpmeans.SavedModel.load("out/model.json").predict(frame), labels)
        assert result["sizes"] == sorted(np.bincount(labels), reverse=True)
        return result, labels

    return run


PLANTED = {
    "typos": {"age": changed(AGE, 7, 450), "income": changed(INCOME, [1, 4], [9e6, -9e6])},
    "amounts of three magnitudes": {
        "spend": np.exp(around([4, 6.3, 8.6], 0.25, 3)),
        "orders": np.exp(around([1, 3, 5], 0.25, 4)),
    },
    "missing cells": {"age": AGE, "income": np.where(SOME[0] < 0.4, np.nan, INCOME)},
    "few complete rows": {
        f"x{at}": np.where(np.roll(SOME[0], at) < 0.3, np.nan, around([0, 10, 20], 1, at))
        for at in range(10)
    },
    "a rare flag": {"age": AGE, "income": INCOME, "flag": SOME[1] < 0.005},
    "a town on the date line": {
        "lat": around([-17, -18, -14], 0.1, 5),
        "lon": (around([180, 178, 188], 0.1, 6) + 180) % 360 - 180,
    },
    "a camp around the pole": {
        "latitude": around([89.8, 85, 85], 0.03, 5),
        "longitude": np.where(GROUP, around([0, 20, 90], 0.5, 6), 360 * SOME[2] - 180),
    },
    "a place beside other columns": {
        "age": AGE,
        "home_lng": (around([180, 170, 190], 0.3, 6) + 180) % 360 - 180,
        "home_lat": around([-17, -25, -9], 0.3, 5),
    },
}


@pytest.mark.parametrize("name", PLANTED)
def test_the_defaults_find_three_groups(run, name):
    result, labels = run(PLANTED[name])
    assert result["k"] == 3 and adjusted_rand_score(GROUP, labels) > 0.98


@pytest.mark.parametrize(("typos", "k"), [(8, 3), (15, 4)])
def test_cells_beyond_a_vast_gap_leave_the_other_groups_apart(run, typos, k):
    cents = changed(INCOME, range(typos), 100 * INCOME[:typos])
    result, labels = run({"age": around([25, 25, 65], 1.5, 0), "income": cents})
    assert result["k"] == k and adjusted_rand_score(GROUP[15:], labels[15:]) == 1


def test_several_small_groups_are_no_long_tail(run):
    sizes = [1000, 1000, 1000, 50, 50, 50, 50, 50]
    values = np.repeat([150, 180, 210, 440, 445, 490, 535, 540], sizes) + 3 * noise(0, sum(sizes))
    assert run({"a": values}, "-k", 2)[0]["scaled"] == {"a": "scaled to mean 0 and variance 1"}


@pytest.mark.parametrize("origin", [0, 140])
def test_wide_small_groups_beyond_a_gap_are_no_skew(run, origin):
    sizes = [1000, 1000, 1000, 50, 50, 50, 50, 50]
    spreads = np.repeat([3] * 3 + [10] * 5, sizes)
    values = np.repeat([150, 180, 210, 440, 445, 490, 535, 540], sizes) + spreads * noise(0, 3250)
    assert (
        run({"a": values - origin}, "-k", 2)[0]["scaled"]["a"] == "scaled to mean 0 and variance 1"
    )


def test_rows_with_half_their_cells_missing_make_no_segments(run):
    cells = np.column_stack([AGE, INCOME, around([12, 3, 22], 0.6, 3)])
    cells[SOME.T < 0.45] = np.nan
    assert run({"id": np.arange(ROWS), **dict(zip("abc", cells.T, strict=True))})[0]["k"] == 3


@pytest.mark.parametrize(
    ("names", "paired"),
    [
        (["GPSLon", "GPSLat"], True),
        (["lng1", "lat1"], True),
        (["Längengrad", "Breitengrad"], True),
        (["store_longitud", "latitud"], True),
        (["long_jump", "lat_pulldown"], False),
        (["salon", "flat"], False),
    ],
)
def test_coordinates_by_their_names(names, paired):
    assert coordinate_pairs(names) == [(0, 1)] * paired


def test_each_column_says_what_was_done(run):
    amounts = np.exp(noise(5))
    result, _ = run({"age": changed(AGE, 7, 4500), "income": INCOME, "spend": amounts}, "-k", 3)
    assert result["scaled"]["age"].startswith(f"1 wild cell capped at {AGE.max():.10g}")
    assert result["scaled"]["income"] == "scaled to mean 0 and variance 1"
    assert "log scale" in result["scaled"]["spend"]
    assert 9 in [some[0]["row"] for some in result["unusual"]]


def test_long_tails_that_no_logarithm_helps_are_capped(run):
    result, _ = run({"loss": -np.exp(2 * noise(3)), "change": noise(4) / noise(5)})
    assert all(text.startswith("long tail capped") for text in result["scaled"].values())
    assert min(result["sizes"]) > 12


def test_a_mistyped_latitude_leaves_the_rest_on_the_sphere(run):
    lat, lon = PLANTED["a town on the date line"].values()
    result, labels = run({"Latitude (N)": changed(lat, 0, -170), "Longitude (E)": lon})
    assert result["k"] == 3 and adjusted_rand_score(GROUP[1:], labels[1:]) == 1


def test_the_range_does_not_extend_to_split_by_a_category(run):
    kinds = np.array(list("vwxyz"))[np.arange(ROWS) % 5]
    result, _ = run({"age": AGE, "income": INCOME, "kind": kinds}, "--columns", "age,income,kind")
    assert result["k"] == 3


@pytest.mark.parametrize("group", range(3))
def test_a_group_that_lacks_a_column_is_not_split_by_its_filling(run, group):
    columns = {"age": AGE, "income": INCOME, "other": np.where(group == GROUP, np.nan, noise(7))}
    _, labels = run(columns, "-k", 7)
    points = warpmeans.SavedModel.load("out/model.json").transform(pd.DataFrame(columns))
    assert len(set(labels[group::3])) == 1 and np.abs(points[group::3, 2]).max() < 0.1


def test_a_small_group_is_no_skew(run):
    values = np.repeat([0, 20, 30], [510, 45, 45]) + noise(0)
    result, _ = run({"a": values})
    assert result["scaled"] == {"a": "scaled to mean 0 and variance 1"}


def test_an_explicit_scale_is_literal(run, tmp_path):
    income = changed(INCOME, [1, 2], [9e6, np.nan])
    result, _ = run({"age": AGE, "income": income}, "--scale", "standard", "-k", 4)
    assert result["sizes"][-1] == 1
    model = json.loads((tmp_path / "out" / "model.json").read_text())
    assert (model["version"], [s["kind"] for s in model["steps"]]) == (1, ["impute", "scale"])


@pytest.mark.parametrize(("shares", "weight"), [([1 / 40] * 40, 1), ([0.99, 0.01], 0.04)])
def test_a_category_weighs_as_one_column_at_most(run, shares, weight):
    values = np.repeat([f"v{at}" for at in range(len(shares))], np.int64(np.multiply(shares, ROWS)))
    result, _ = run({"age": AGE, "kind": values}, "--columns", "age", "kind", "-k", 1)
    assert result["inertia"] / ROWS == pytest.approx(1 + weight, abs=1e-3)


@pytest.mark.parametrize("scale", ["auto", "none"])
def test_a_model_pools_rare_and_unseen_categories(run, tmp_path, scale):
    columns = {"age": AGE, "income": INCOME, "town": [f"t{int(400 * x**3)}" for x in SOME[0]]}
    result, labels = run(columns, "--columns", *columns, "--scale", scale)
    assert result["k"] == 3 and adjusted_rand_score(GROUP, labels) == 1
    assert json.loads((tmp_path / "out" / "model.json").read_text())["version"] == 2
    model = warpmeans.SavedModel.load("out/model.json")
    assert_array_equal(model.predict(pd.DataFrame(columns | {"town": "unseen"})), labels)


def test_a_new_row_is_labeled_by_the_cells_that_it_has(run):
    _, labels = run({"age": AGE, "income": INCOME})
    model = warpmeans.SavedModel.load("out/model.json")
    assert_array_equal(model.predict(pd.DataFrame({"age": AGE, "income": np.nan})), labels)


def test_far_rows_and_blank_rows_make_no_segment(run):
    places = PLANTED["a town on the date line"]
    columns = {
        name: changed(changed(v, [0, 1], 0), slice(-90, None), np.nan) for name, v in places.items()
    }
    result, labels = run({"id": np.arange(ROWS), **columns})
    assert result["k"] == 3 and adjusted_rand_score(GROUP[2:-90], labels[2:-90]) == 1
    assert "to be a segment: row 2, 3." in " ".join(result["notes"])


@pytest.mark.parametrize("k", [12, 13, 30])
def test_the_range_extends_to_the_groups(run, k):
    random = np.random.default_rng(k)
    X = random.normal(0, 10, (k, 6)).repeat(20, axis=0) + random.normal(size=(20 * k, 6))
    result, _ = run(dict(zip("abcdef", X.T, strict=True)))
    assert (result["k"], result["range_too_short"]) == (k, False)


def test_the_columns_left_out_describe_the_segments(run):
    joined = pd.Timestamp("2020-01-13") + pd.to_timedelta(366 * GROUP, "D")
    columns = {
        "customer_id": 1000 + np.arange(ROWS),
        "age": changed(AGE, 30, 31),
        "=plan": np.array(["basic", "gold", "=gold"])[GROUP],
        "joined": joined.strftime("%d/%m/%Y"),
        "left_on_date": np.int64(joined.strftime("%Y%m%d")),
        "income": INCOME,
    }
    result, labels = run(columns, "--exclude", "income", "-k", 3)
    young, found = labels[0], result["left_out_profiles"]
    assert found["=plan"]["segments"]["basic"][young] == 1
    assert found["=plan"]["all"]["basic"] == pytest.approx(1 / 3)
    for name in ("joined", "left_on_date"):
        assert found[name]["segments"]["median"][young] == "2020-01-13"
    assert found["income"]["segments"]["mean"][young] == pytest.approx(INCOME[::3].mean())
    assert (result["identifier"], result["unusual"][young][0]["id"]) == ("customer_id", "1030")
    ages = columns["age"][::3]
    assert result["typical"][young][0]["id"] == str(1000 + 3 * np.abs(ages - ages.mean()).argmin())

    profiles = pd.read_csv("out/profiles.csv", index_col="cluster")
    assert profiles["rows"].to_dict() == {"0": 200, "1": 200, "2": 200, "all": 600}
    assert_allclose(profiles["age"][:3], np.ravel(result["profiles"]))
    assert profiles.loc[str(young), "'=plan=basic"] == 1


@pytest.mark.parametrize("form", ["%m.%Y", "%Y.%m", "%Y.%m%d"])
def test_dates_that_look_like_decimals_describe_the_segments(run, form):
    dates = pd.date_range("2020-10-01", periods=6, freq="MS")[np.arange(ROWS) % 6]
    result, _ = run({"age": AGE, "when": dates.strftime(form)}, "-k", 3)
    found = result["left_out_profiles"]["when"]["all"]
    assert (found["first"], found["last"]) == ("2020-10-01", "2021-03-01")


def test_dates_in_an_unknown_order_are_not_guessed(run):
    result, _ = run(
        {"age": AGE, "day": np.array(["01/02/2024", "03/04/2024", "05/06/2024"])[GROUP]}
    )
    assert not result["left_out_profiles"] and "the day or the month" in result["notes"][0]


def test_distances_and_geojson(run, command, tmp_path):
    places = {"name": [f'"{row}"' for row in range(ROWS)], **PLANTED["a town on the date line"]}
    places["lat"] = changed(places["lat"], 5, np.nan)
    result, labels = run(places, "--distances")
    written = (tmp_path / "out" / "labeled.csv").read_text()
    assert command("predict", "out/model.json", "t.csv", "--distances") == written
    # A tenth of a degree either way is about 15 km.
    assert 12 < pd.read_csv("out/labeled.csv")["distance_to_center"].mean() < 16

    features = json.loads((tmp_path / "out" / "segments.geojson").read_text())["features"]
    centers, rows = features[:3], features[3:]
    assert abs(centers[labels[0]]["geometry"]["coordinates"][0]) == pytest.approx(180, abs=0.05)
    assert abs(result["profiles"][labels[0]][1]) == pytest.approx(180, abs=0.05)
    assert [row["properties"]["cluster"] for row in rows] == labels.tolist()
    assert rows[0]["geometry"]["coordinates"] == [places["lon"][0], places["lat"][0]]
    assert (rows[5]["geometry"], rows[5]["properties"]["id"]) == (None, '"5"')

    run({"age": AGE, **places}, "--columns", "age", "-k", 2)
    assert len(json.loads((tmp_path / "out" / "segments.geojson").read_text())["features"]) == 602
    run({"age": AGE}, "-k", 2)
    assert not (tmp_path / "out" / "segments.geojson").exists()
