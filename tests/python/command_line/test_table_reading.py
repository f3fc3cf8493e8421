"""Every way of saving one table gives the same matrix, or a message that names the cause."""

import csv
import gzip
import io
import re
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from warpmeans._cli.arguments import parse_arguments
from warpmeans._table.choosing import Request, choose_columns
from warpmeans._table.layout import ReadOptions
from warpmeans._table.reading import read_table
from warpmeans._table.table import InputError
from warpmeans._table.writing import labeled_csv

HEADER = ["name", "height", "income", "change"]
NUMBERS = np.array([[1.5 + i % 7 / 4, 900 + 37 * (i * i % 41), i % 9 / 2 - 2] for i in range(24)])
ROWS = [[f"p{i}", *(f"{value:g}" for value in row)] for i, row in enumerate(NUMBERS)]


def saved(rows=ROWS, header=HEADER, separator=",", end="\n", **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end, **dialect)
    writer.writerows([header, *rows] if header else rows)
    return text.getvalue()


def respelled(income=str, others=str):
    return [[name, others(a), income(b), others(c)] for name, a, b, c in ROWS]


def commas(cell):
    return cell.replace(".", ",")


def points_in_thousands(cell):
    return f"{int(cell):,}".replace(",", ".")


def with_cell(row, column, text):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = text
    return rows


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), ReadOptions(**options))

    return read


def matrix_of(table, **request):
    return choose_columns(table, Request(**request)).matrix


def summed(label, numbers=NUMBERS, how=np.sum):
    return [label, *(f"{total:g}" for total in how(numbers, axis=0))]


SAME_TABLE = {
    "totals": saved([*ROWS, [], summed("Total")]),
    "totals first": saved([summed("All regions"), *ROWS]),
    "totals first, under any name": saved([summed("World"), *ROWS]),
    "a rule above the notes": saved([*ROWS, ["======"], ["Footnotes"]]),
    "statistics": saved(
        [*ROWS, summed("Sum"), summed("Median", how=np.median), summed("Max.", how=np.max)]
    ),
    "raised footnote marks": saved(respelled(lambda cell: cell + "¹²"[: int(cell) % 3])),
    "flags in capitals, without a space": saved(respelled(lambda cell: cell + "E")),
    "degrees south": saved(
        respelled(others=lambda cell: f"{cell.lstrip('-')}° {'NS'[cell[0] == '-']}")
    ),
    "unnamed totals": saved([*ROWS, summed("")]),
    "totals, means and notes": saved(
        [*ROWS, summed("Sum"), summed("Average", how=np.mean), ["Source: a survey"]]
    ),
    "subtotals": saved(
        [*ROWS[:9], summed("A total", NUMBERS[:9]), *ROWS[9:], summed("Subtotal", NUMBERS[9:])]
    ),
    "padded notes": saved([*ROWS, [""] * 4, ["Data from a database", "", "", ""]]),
    "notes with separators": saved() + "\nSource: Lee, Kim\n* estimated\n",
    "flags": saved(respelled(lambda cell: cell + [" p", " ep", "*", " (e)", ""][int(cell) % 5])),
    "plain": saved(),
    "tabs": saved(separator="\t"),
    "pipes": saved(separator="|"),
    "spaces": saved(separator=" "),
    "aligned": "".join("".join(f"{cell:>9}" for cell in row) + "\n" for row in [HEADER, *ROWS]),
    "space after separator": saved(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "decimal commas": saved(respelled(others=commas), separator=";"),
    "quoted decimal commas": saved(respelled(others=commas)),
    "decimal commas and spaces": saved(respelled(others=commas), separator=" "),
    "thousands": saved(respelled(lambda cell: f"{int(cell):,}")),
    "german thousands": saved(respelled(points_in_thousands, commas), separator=";"),
    "currency": saved(respelled(lambda cell: f"${int(cell):,}.00")),
    "units in cells": saved(respelled("EUR {}".format, "{} kg".format)),
    "plural units": saved(respelled(lambda cell: cell + " day" + "s" * (int(cell) % 2))),
    "true minus": saved().replace("-", "\N{MINUS SIGN}"),
    "trailing minus": re.sub(r"-([0-9.]+)", r"\1-", saved()),
    "remarks": "# made by hand\n# 1 2\n" + saved(separator=" "),
    "byte-order mark": "\ufeff" + saved(),
    "quoted numbers": saved(quoting=csv.QUOTE_ALL),
    "windows": saved(end="\r\n"),
    "old mac": saved(end="\r"),
    "empty rows": saved([[], *ROWS[:5], [], ["  "], *ROWS[5:], [""] * 4, []]),
    "trailing separator": saved(end=",\n"),
    "trailing separator below the header": saved([[*row, ""] for row in ROWS]),
    "title": "Survey; first wave, 2024\n\n" + saved(),
    "padded title": "Survey,,,\nYear,2024,,\n,,,\n" + saved(),
    "separator line": "sep=;\n" + saved(separator=";"),
    "units": saved([["", "m", "EUR", "%"], *ROWS]),
    "one unit": saved([["", "-", "$", "-"], *ROWS]),
    "no units": saved([["", "-", "-", "-"], *ROWS]),
    "underlined names": saved([["----"] * 4, *ROWS], separator=" "),
    "groups of columns": ",body,money,\n" + saved(),
    "line break in a cell": saved(with_cell(3, 0, "two\nlines")),
    "address in a cell": saved(with_cell(3, 0, "12, High Street\nLeeds, West Yorkshire, 4")),
    "row names without a heading": saved(header=HEADER[1:]),
}


@pytest.mark.parametrize("way", SAME_TABLE)
def test_text_gives_the_clean_result(read, way):
    choice = choose_columns(read(SAME_TABLE[way]), Request())
    assert choice.recipe.features == HEADER[1:]
    assert_array_equal(choice.matrix, NUMBERS)


@pytest.mark.parametrize("separator", ",; \t")
@pytest.mark.parametrize("title", ["", "Measurements\n"])
def test_no_header_keeps_the_first_row(read, separator, title):
    table = read(title + saved(header=None, separator=separator))
    assert table.header is None
    assert_array_equal(matrix_of(table), NUMBERS)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("who,color,size\n", ["who", "color", "size"]),
        (",color,size\n", ["column1", "color", "size"]),
        ("color,size\n", ["column1", "color", "size"]),
        ("Shirts,,\n\nwho,,size\n", ["who", "column2", "size"]),
        ("", ["column1", "column2", "column3"]),
    ],
)
def test_the_header_of_a_table_without_numbers(read, top, names):
    table = read(top + "ann,red,S\nbob,blue,M\ncy,red,M\ndee,blue,S\n")
    assert (table.names, table.rows) == (names, 4)


def test_one_column_of_decimal_commas_is_one_column(read):
    assert matrix_of(read("height\n1,5\n2\n1,75\n1,25\n")).tolist() == [[1.5], [2], [1.75], [1.25]]


def test_years_are_a_header(read):
    table = read(saved(header=["name", "2021", "2022", "2023"], rows=respelled(lambda _: "7")))
    assert (table.names[1:], table.rows) == (["2021", "2022", "2023"], len(ROWS))


@pytest.mark.parametrize(
    ("top", "end"),
    [
        ("name,2021,2022,2023,", ","),
        ("name,2023,2020,2010", ""),
        ("name,2021,2022,Change", ""),
        ("name,2021.0,2022 (p),2023*", ""),
        ("name,2022,2010,2022", ""),
        (",Year,Year,Year\nname,2021,2022,2023", ""),
    ],
)
def test_years_are_a_header_above_any_numbers(read, top, end):
    rows = np.random.default_rng(0).integers(100, 900, (30, 3))
    table = read(top + "".join(f"\np,{a},{b},{c}{end}" for a, b, c in rows))
    assert table.header == top.split("\n")[-1].split(",")
    assert_array_equal(matrix_of(table), rows)


@pytest.mark.parametrize("name", ["Total", "Max"])
def test_a_company_named_like_a_figure_is_data(read, name):
    assert len(matrix_of(read(saved([*ROWS, [name, "3", "1700", "2"]])))) == len(ROWS) + 1


def test_a_smaller_sheet_named_like_notes_is_passed_over(read):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for name, rows in (("Data_Dictionary", ROWS[:12]), ("2024", ROWS)):
            sheet = book.add_worksheet(name)
            for at, row in enumerate([HEADER, *rows]):
                sheet.write_row(at, 0, row)
    assert_array_equal(matrix_of(read(data.getvalue(), "t.xlsx")), NUMBERS)


def test_one_run_names_every_stray_cell_and_an_option_that_works(read):
    rows = with_cell(3, 1, "it's 2")
    rows[5][2], rows[9][2], rows[7][3] = "Varies", "-x", "inf"
    table = read(saved(rows))
    with pytest.raises(InputError, match=r"'height'.*'income'.*'change'") as raised:
        matrix_of(table)
    advice = shlex.split(re.search("pass (.*) to have", str(raised.value))[1])
    missing = parse_arguments(["cluster", "t.csv", *advice]).missing
    assert np.isnan(matrix_of(table, missing=missing)).sum() == 4


def test_a_first_row_that_counts_needs_the_header_option(read):
    text = saved([row[1:] for row in ROWS], header=["0", "1", "2"])
    with pytest.raises(InputError, match="could be the header or data"):
        read(text)
    assert_array_equal(matrix_of(read(text, header_row=1)), NUMBERS)
    assert read(text, header_row=0).rows == len(ROWS) + 1


def workbook(**sheets):
    """A sheet named hidden is."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if name == "hidden":
                sheet.hide()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return data.getvalue()


def parquet(columns):
    data = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), data)
    return data.getvalue()


def npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


def test_other_formats(read):
    typed = [["Survey"], [], HEADER, *([f"p{i}", *row] for i, row in enumerate(NUMBERS.tolist()))]
    columns = {"tags": [[1, 2]] * len(ROWS), **dict(zip(HEADER[1:], NUMBERS.T, strict=True))}
    for table in (
        read(gzip.compress(saved().encode()), "table.CSV.GZ"),
        read(saved().encode("utf-16"), encoding="utf-16"),
        read(workbook(empty=[], notes=[["hello"]], data=typed), "table.xlsx"),
        read(workbook(about=[["a", "NUMBER", 8, "text"]] * 3, data=typed), "table.xlsx"),
        read(workbook(old=typed[:9], data=typed), "table.xlsx", sheet="Data"),
        read(workbook(text=[HEADER, *respelled(points_in_thousands, commas)]), "table.xlsx"),
        read(workbook(data=typed, hidden=typed[:9]), "table.xlsx"),
        read(workbook(data=typed[:9], hidden=typed), "table.xlsx", sheet="hidden"),
        read(workbook(data=[[]] * 500 + typed), "table.xlsx"),
        read(parquet(columns), "table.parquet"),
        read(npy(NUMBERS.astype(np.longdouble)), "long.npy"),
        read(npy(NUMBERS), "table.npy"),
        read(npy(np.asfortranarray(NUMBERS, ">f4")), "swapped.npy"),
    ):
        assert_array_equal(matrix_of(table), NUMBERS)


@pytest.mark.parametrize(
    "marker", ["", "NA", "n/a", "?", "NaN", " NULL ", "#N/A", "#DIV/0!", "#WERT!", "..", ":", ": c"]
)
def test_missing_markers(read, marker):
    missing = np.isnan(matrix_of(read(saved(with_cell(0, 1, marker)))))
    assert np.argwhere(missing).tolist() == [[0, 0]]


@pytest.mark.parametrize("word", ["tall", "about 2", "####", "inf", "1e999", "1,5", "2%", "2 cm"])
@pytest.mark.parametrize("row", [0, 7])
def test_a_stray_cell_is_named_and_can_be_declared_missing(read, word, row):
    table = read("Title\n\n" + saved(with_cell(row, 1, word)))
    with pytest.raises(InputError) as raised:
        matrix_of(table)
    assert f"row {row + 4} of column 'height' holds {word!r}" in str(raised.value)
    assert np.argwhere(np.isnan(matrix_of(table, missing=[word]))).tolist() == [[row, 0]]


def test_a_first_row_of_missing_words_is_no_row_of_units(read):
    unknown = ["q", "unknown", "unknown", "unknown"]
    assert read(saved([unknown, *ROWS, unknown])).rows == len(ROWS) + 2
    assert read(saved([unknown, *ROWS]), missing_words=["Unknown"]).rows == len(ROWS) + 1


def test_zero_needs_no_unit(read):
    assert matrix_of(read("a,b\n$5,0\n0,0.0\n$7,0\n$9,4%\n")).tolist() == [
        [5, 0],
        [0, 0],
        [7, 0],
        [9, 4],
    ]


def test_ambiguous_marks_need_the_decimal_option(read):
    table = read("a;b\n1,250;3\n2,500;9\n1,125;4\n")
    with pytest.raises(InputError, match="decimals or thousands"):
        matrix_of(table)
    assert matrix_of(table, decimal=",")[:, 0].tolist() == [1.25, 2.5, 1.125]
    assert matrix_of(table, decimal=".")[:, 0].tolist() == [1250, 2500, 1125]


def test_typed_numbers_keep_their_points_beside_decimal_commas(read):
    table = read(workbook(data=[["a", "b"], [1.125, "1,5"], [2.375, "2,5"]]), "t.xlsx")
    assert matrix_of(table).tolist() == [[1.125, 1.5], [2.375, 2.5]]


REFUSED = {
    "empty": ("t.csv", "", "no rows of data"),
    "header only": ("t.csv", saved([]), "no rows of data"),
    "short row": ("t.csv", saved([*ROWS[:3], ["p", "1"], *ROWS[3:]]), "Row 5 has 2 cells"),
    "long first row": ("t.csv", saved([["p", *"1234"], *ROWS]), "Row 2 has 5 cells"),
    "open quote": ("t.csv", "a,b\n" + "1,x\n3,y\n" * 300 + '2,"x\n4,y\n', "Row 602 opens a quote"),
    "two open quotes": ("t.csv", saved().replace("p3", '"p').replace("p9", '"p'), "Row 5 opens a"),
    "ditto marks": ("t.csv", saved().replace("p3", '"').replace("p4", '"'), "Row 5 opens a quote"),
    "unquoted decimal commas": ("t.csv", "a,b\n1,5,2,5\n3,5,1,2\n7,1,2,2\n", "The header has 2"),
    "numbers as names": ("t.csv", "n,10,25\n" + "a,1.5,2.5\n" * 12, "header or data"),
    "half a header": ("t.csv", "a,2.5\n1,2\n5,3\n4,4\n", "pass --header 1"),
    "huge": ("t.csv", saved(with_cell(0, 1, "1e200")), "row 2 of column 'height' .* too large"),
    "cut last row": ("t.csv", saved([*ROWS, ["p"]]), "Row 26 has 1 cell"),
    "note among rows": ("t.csv", saved([*ROWS, ["Note: x"], *ROWS]), "Row 26 has 1 cell"),
    "latin-1": ("t.csv", saved(with_cell(9, 0, "Zoë")).encode("latin-1"), "--encoding"),
    "only text": ("t.csv", "a,b\nx,y\nz,w\n", "no column to cluster on"),
    "cut gzip": ("t.csv.gz", gzip.compress(saved().encode())[:60], "Cannot read"),
    "no parquet": ("t.parquet", saved(), "Cannot read"),
    "no workbook": ("t.xlsx", saved(), "as a workbook"),
    "two sheets": ("t.xlsx", workbook(a=[[1]], b=[[2]]), "--sheet"),
    "pickle": ("t.npy", npy(np.array([{}])), "Python objects"),
    "damaged npy": ("t.npy", npy(NUMBERS).replace(b")", b" ", 1), "header of t.npy is damaged"),
    "wide npy": ("t.npy", npy(np.zeros((1, 2**20 + 1), bool)), "The limit is 1,048,576"),
    "cube": ("t.npy", npy(np.zeros((2, 2, 2))), r"shape \(2, 2, 2\)"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause(read, case):
    name, content, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        matrix_of(read(content, name))


def test_a_row_longer_than_a_block_is_refused(read, monkeypatch):
    monkeypatch.setattr("warpmeans._table.reading._BLOCK_BYTES", 1 << 12)
    with pytest.raises(InputError, match="A row is longer than"):
        read(saved([*ROWS * 20, ["p" * 10_000, 1, 2, 3]]))


def test_a_file_too_large_for_memory_is_refused_unread(read, tmp_path, monkeypatch):
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(1 << 43)
    with pytest.raises(InputError, match="needs at least 33,554,432 MiB of memory"):
        read_table(file.name, ReadOptions())
    monkeypatch.setattr("warpmeans._table.memory.available_memory", lambda: 40_000)
    monkeypatch.setattr("warpmeans._table.reading._BLOCK_BYTES", 1 << 12)
    with pytest.raises(InputError, match="needs at least a further"):
        read(gzip.compress(b"1\n" * 10_000), "t.csv.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_labeled_rows_keep_their_encoding(read, encoding):
    table = read("größe,b\n1.5,Zoë\n".encode(encoding), encoding=encoding)
    written = b"".join(labeled_csv(table, np.zeros(1, np.int32)))
    assert written == "größe,b,cluster\n1.5,Zoë,0\n".encode(encoding)


def relabeled(table, separator=","):
    text = b"".join(labeled_csv(table, np.arange(table.rows, dtype=np.int32))).decode()
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


@pytest.mark.parametrize("separator", ",;")
def test_labeled_rows_keep_their_cells(read, separator):
    texts = ["007", " padded ", 'say "hi"', "a,b;c", "two\r\nlines", "-$1,5", "NA", "", "济瓜"]
    rows = [[text, f"{index}.50", "1e3"] for index, text in enumerate(texts)]
    header = ["", "x ", "x "]
    assert relabeled(read(saved(rows, header, separator, "\r\n")), separator) == [
        [*header, "cluster"],
        *([*row, str(index)] for index, row in enumerate(rows)),
    ]


def test_only_cells_that_a_spreadsheet_would_run_are_marked_as_text(read):
    formulas = ["=1", " =A1", "@SUM(1)", "+1+1", "-2-3", "-cmd|x", "+\nA1"]
    harmless = ["-", "--", "=", "-5", "+1.5e-3", "-12%", "-1 234,5 €", "-nan", "a=b"]
    table = read(saved([[text, 1.5] for text in formulas + harmless], ["a", "b"]))
    assert [row[0] for row in relabeled(table)[1:]] == [f"'{f}" for f in formulas] + harmless


@pytest.mark.parametrize("separator", ",;")
def test_no_formula_appears_in_a_spreadsheet_that_splits_otherwise(read, separator):
    texts = ["a;=1+1", "a,=1+1", 'a;"@x', "a\t+A1", "a\n-cmd|x", "a; =A1"]
    table = read(saved([[text, 1.5] for text in texts], ["a;=A1", "b"], separator))
    written = b"".join(labeled_csv(table, np.zeros(table.rows, np.int32))).decode()
    assert not [cell for cell in re.split("[;,\t\n]", written) if re.match('[ "]*[=@+-]', cell)]


def test_text_of_a_typed_file_does_not_become_a_formula(read):
    table = read(parquet({"=a": ["=1+1", "@x", "-5", None], "b": [-1.5, None, 2, 3]}), "t.parquet")
    assert relabeled(table) == [
        ["'=a", "b", "cluster"],
        ["'=1+1", "-1.5", "0"],
        ["'@x", "", "1"],
        ["-5", "2", "2"],
        ["", "3", "3"],
    ]
