"""Which columns are used, how text is encoded, and which numbers are codes."""

import numpy as np
import pyarrow as pa
import pytest

from warpmeans._table.choosing import Request, choose_columns
from warpmeans._table.codes import find_codes
from warpmeans._table.columns import Column, summarize
from warpmeans._table.table import InputError, Table

ROWS = 40
RANDOM = np.random.default_rng(0)
MEASURE = RANDOM.uniform(10, 50, ROWS).round(2)
DISTINCT = RANDOM.choice(10**6, ROWS, replace=False)


def choose(columns, /, **request):
    cells = [
        pa.array(np.resize(np.array(values, object), ROWS).astype(str), pa.large_string())
        for values in columns.values()
    ]
    table = Table("t.csv", list(columns), cells, np.arange(ROWS) + 2)
    return choose_columns(table, Request(**request))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("city", ["Oslo", "Rome"], "text"),
        ("screen", ["720p", "1080p"], "text"),
        ("when", ["Monday, 1st January 2024", "Fri, 2nd Feb 2024"], "dates"),
        ("when", ["2024年1月31日", "2024年2月1日"], "dates"),
        ("year", [2024], "constant"),
        ("blank", [""], "empty"),
        ("rare", ["1", "NA", "NA", "NA", "2", "", "", ""], "75% missing"),
        ("n", range(101, 101 + ROWS), "identifier"),
        ("shuffled", RANDOM.permutation(ROWS), "identifier"),
        ("stnNum", DISTINCT, "identifier"),
        ("userid", DISTINCT, "identifier"),
        ("", DISTINCT, "identifier"),
        ("Customer ID", [7, 7, 12, 90], "identifier"),
        ("CUSTOMERID", [7, 7, 12, 90], "identifier"),
        ("BillingPostalCode", [10001, 94103], "identifier"),
        ("customer_zip_code_prefix", [10001, 94103], "identifier"),
        ("PostCode", [2000, 3121], "identifier"),
        ("home_phone_number", [5550100, 5550199], "identifier"),
        ("phone_calls", [0, 3, 12], None),
        ("zip_population", [10001, 94103], None),
        ("Cluster", [0, 1, 2], "from an earlier run"),
        ("ticket", [*range(0, 18, 2), "A 1", "B 2", "C 3", "D 4"], "numbers mixed with text"),
        ("Order Date", [45352, 45360], "dates"),
        ("joined", [45352, 45360], "dates"),
        ("created_at", [1709251200, 1709337600], "dates"),
        ("when", [20240131, 20240229, 20231201, 20240315, 20240402], "dates"),
        ("turnover", [20240131, 20240229, 20231201, 20240315, 20245402], None),
        ("store", [3, 12, 40], "codes"),
        ("payment_type", [1, 2, 4], "codes"),
        ("area code", [408, 415, 510], "codes"),
        ("room_no", [101, 204, 310], "codes"),
        ("where", ["02134", "10001"], "codes"),
        ("children_number", [0, 1, 3], None),
        ("store", DISTINCT, None),
        ("sales_to_date", [45352, 45360], None),
        ("income", DISTINCT, None),
        ("amount_paid", DISTINCT, None),
        ("num_orders", DISTINCT, None),
        ("Customer Key", [*DISTINCT[:-3]], "identifier"),
        ("Kunde", DISTINCT + 3_000_000, "identifier"),
        ("revenue", DISTINCT + 3_000_000, None),
        ("visit", np.arange(ROWS) * 5 // 3, "identifier"),
        ("when", ["31/01/2024", "01/02/2024"], "dates"),
        ("ticket", 1000 - 7 * np.arange(ROWS), "identifier"),
        ("age", range(18, 18 + ROWS), None),
        ("Engine Power", 61 + 7 * np.arange(ROWS), None),
        ("route_km", np.sort(DISTINCT // 100), None),
        ("score_id", 61 + 7 * np.arange(ROWS), "identifier"),
        ("Teilnehmer", RANDOM.permutation(50)[:ROWS], "identifier"),
        ("line", range(30), "identifier"),
        ("individual", np.arange(ROWS) * 4 // 5, "identifier"),
        ("Kundennummer", DISTINCT, "identifier"),
        ("period", [202311, 202312, 202401, 202402, 202403], "dates"),
        ("when", 20240101235959 + 10**6 * np.arange(9), "dates"),
        ("when", ["03.2021", "11.2020", "12.2020", "NA"], "dates"),
        ("when", ["03.2020", "03.2021"], "dates"),
        ("when", ["3,2021", "11,202", "12,2019"], "dates"),
        ("when", ["2021.03", "2021.1", "2020.12"], "dates"),
        ("month", ["2021.03", "2021.04"], "dates"),
        ("when", [f"2021.{month}" for month in range(1, 13)], "dates"),
        ("when", [f"{2020 + at // 4}.{1 + at % 4}" for at in range(8)], "dates"),
        ("when", [2021.0131, 2021.0228, 2021.0315, 2022.1201, 2022.0704], "dates"),
        ("when", [31012024, 1022024, 15032023, 24122023, 4072022], "dates"),
        ("when", ["03.21", "11.20", "12.22"], "short dates"),
        ("when", ["31.03", "01.04", "15.12"], "short dates"),
        ("rate", [1.2021, 1.1987, 1.2003, 1.2019], None),
        ("size", [1.2, 3.2, 5.19, 7.2], None),
        ("size", [3.21, 11.2, 12.22], None),
        ("size", ["03.50", "11.25", "12.99"], None),
        ("size", [3.2021, 11.202, 5.5, 12.2019], None),
        ("mass", [2021.03, 2021.25, 2020.5, 2022.12], None),
        ("price", [1999.05, 2000.1, 2049.01], None),
        ("reach", [12000, 22000, 32000, 52000, 102000], None),
        ("member", ["True", "FALSE"], None),
    ],
)
def test_left_out_unless_named(name, values, reason):
    columns = {name: values, "x": MEASURE}
    reasons = [why.partition(":")[0] for why in choose(columns).left_out.values()]
    assert reasons == ([reason] if reason else [])
    if name and reason != "empty":
        assert [column.name for column in choose(columns, columns=[name]).recipe.columns] == [name]


def test_exclude_and_compare():
    choice = choose({"a": MEASURE, "b": MEASURE, "c": [1, 2]}, exclude=["B"], compare="c")
    assert choice.left_out == {"b": "excluded", "c": "compared with"}


def test_names_forgive_case_and_punctuation_and_suggest_the_nearest():
    columns = {"Annual Income (k$)": MEASURE, "Age": MEASURE}
    assert choose(columns, columns=["age,annual_income_k"]).recipe.features == list(columns)[::-1]
    for wrong in ("Anual Income", "income"):
        with pytest.raises(InputError, match=r"Did you mean 'Annual Income \(k\$\)'"):
            choose(columns, columns=[wrong])


def test_one_hot_joins_spellings():
    choice = choose({"c": ["Zoë", "red", " RED", "Zoe\u0308", "NA"]}, columns=["c"])
    assert choice.recipe.features == ["c=red", "c=Zoë"]
    np.testing.assert_array_equal(choice.matrix[:5], [[0, 1], [1, 0], [1, 0], [0, 1], [np.nan] * 2])


@pytest.mark.parametrize(
    ("values", "is_category"),
    [
        (["NA", "EU"], True),
        (["NA", "EMEA", "APAC"], True),
        (["NA", "ZA", "BW", ""], True),
        (["NA", "Europe", "Asia"], True),
        (["-", "+"], True),
        (["NA", "YES", "NO"], False),
        (["NA", "MALE", "FEMALE"], False),
        (["NA", "N", "NE", "E", "SE", "S", "SW", "W", "NW"], False),
        (["n/a", "ZA", "BW"], False),
    ],
)
def test_a_marker_among_its_like_is_a_category(values, is_category):
    choice = choose({"c": values}, columns=["c"])
    assert (f"c={values[0]}" in choice.recipe.features) == is_category
    assert np.isnan(choice.matrix[0]).all() != is_category
    assert np.isnan(choose({"c": values}, columns=["c"], missing=values[:1]).matrix[0]).all()


@pytest.mark.parametrize("remembered", [300, 100_000])
def test_the_rarest_categories_are_pooled(remembered, monkeypatch):
    monkeypatch.setattr("warpmeans._table.categories._MAX_SPELLINGS", remembered)
    common = [f"town {index:02}" for index in range(100)]
    texts = [*(f"farm {index}" for index in range(500)), *common, *common, "TOWN 07", "n/a"]
    table = Table("t.csv", ["c"], [pa.array(texts, pa.large_string())], range(len(texts)))
    choice = choose_columns(table, Request(columns=["c"]))
    assert choice.recipe.columns[0].categories == common
    assert not choice.matrix[:500].any() and np.isnan(choice.matrix[-1]).all()
    np.testing.assert_array_equal(choice.matrix[500:-1], np.eye(100)[[*range(100)] * 2 + [7]])


@pytest.mark.parametrize(
    ("values", "option", "ranks"),
    [
        (["High", "low", "medium"], "c", [3, 1, 2]),
        (["XL", "S", "M"], "c", [3, 1, 2]),
        (["10-19", "5-9", "20+"], "c", [2, 1, 3]),
        (["NA", "some", "all"], "c=NA,some,all", [1, 2, 3]),
        (["tea", "milk", "rum"], "c=milk,water,tea,rum", [3, 1, 4]),
    ],
)
def test_ordinal_ranks(values, option, ranks):
    assert choose({"c": values}, ordinal=[option]).matrix[:3, 0].tolist() == ranks


def test_an_unknown_order_is_not_guessed():
    with pytest.raises(InputError, match="--ordinal 'c=tea,milk,rum'"):
        choose({"c": ["tea", "milk", "rum"]}, ordinal=["c"])
    with pytest.raises(InputError, match="row 4 of column 'c' holds 'rum'"):
        choose({"c": ["tea", "milk", "rum"]}, ordinal=["c=milk,tea"])


def coded(values, *codes):
    return np.concatenate([values, np.repeat(np.array(codes, float), 3)])


@pytest.mark.parametrize(
    ("columns", "codes"),
    [
        ([coded(MEASURE, -200), coded(MEASURE * 100, -200)], [[-200], [-200]]),
        ([coded(MEASURE, 32767, -999), coded(MEASURE, 32767, -999)], [[-999, 32767]] * 2),
        ([coded(MEASURE, -999), MEASURE - 1000], [[-999], []]),
        # Among other values, or near them, the same number is data.
        ([coded(MEASURE, -200)] * 2 + [coded(MEASURE * -10, -200)], [[-200], [-200], []]),
        ([coded(np.arange(50.0), -1)] * 2, [[], []]),
        ([coded(MEASURE + 500, 0)] * 2, [[], []]),
        ([coded(MEASURE, 1000)] * 2, [[], []]),
        ([coded(MEASURE, 999), MEASURE], [[], []]),
        ([coded([0], 99)] * 2, [[], []]),
    ],
)
@pytest.mark.parametrize("repeats", [1, 100])
def test_codes(columns, codes, repeats, monkeypatch):
    # With repeats, the values between a column's ends are judged from a sample.
    monkeypatch.setattr("warpmeans._table.columns._OUTLINE_CELLS", 1)
    rows = max(map(len, columns))
    padded = [np.tile(np.append(c, [np.nan] * (rows - len(c))), repeats) for c in columns]
    found = find_codes(summarize([Column(f"c{i}", c) for i, c in enumerate(padded)])).by_column
    for index, (values, expected) in enumerate(zip(padded, codes, strict=True)):
        assert found.get(f"c{index}", {}) == {code: (values == code).sum() for code in expected}


@pytest.mark.parametrize(("name", "code"), [("a", 99), ("a", 9999), ("price", -200)])
def test_a_number_that_may_be_real_is_not_overwritten(name, code):
    columns = {name: coded(np.arange(37) % 5, code), "paid": coded(np.arange(37) % 4, code)}
    with pytest.raises(InputError, match=f"--missing[ =]{code} if .* or --missing none"):
        choose(columns)
    assert choose(columns, missing=[str(code)]).missing == [3, 3]
    assert choose(columns, missing=["none"]).missing == [0, 0]


def test_missing_overrides_the_codes():
    columns = {"a": coded(MEASURE[3:], -200), "b": coded(MEASURE[6:], -200, 0)}

    def filled(**request):
        return np.isnan(choose(columns, **request).matrix).sum(axis=0).tolist()

    assert filled() == [3, 3]
    assert filled(columns=["a"]) == [3]
    assert filled(missing=["unknown"]) == [3, 3]
    assert filled(missing=["none"]) == [0, 0]
    assert filled(missing=["0"]) == [0, 3]
    assert "-200 is a code" in choose(columns).notes[0]


def test_long_integers_of_different_sizes_are_each_judged():
    columns = {"x": MEASURE, "Konto": DISTINCT + 3_000_000, "Karte": DISTINCT + 4 * 10**15}
    assert list(choose(columns).left_out) == ["Konto", "Karte"]


def test_no_beside_yes_is_no_number():
    assert not choose({"votes_yes": DISTINCT // 100, "votes_no": DISTINCT // 200}).left_out


def test_the_refund_of_a_price_is_no_code():
    assert not any(choose({"x": MEASURE, "price": [9, 12, 15, 19, 99, -99]}).missing)
