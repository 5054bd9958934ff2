import csv
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridsieve.errors import InputError
from gridsieve.storage.files import read_text
from gridsieve.storage.tables import (
    check_table_path,
    find_columns,
    numeric_columns,
    open_table,
    read_table,
    rough_shape,
    write_table,
)

CLEAN = "P_1,Q_1,place\n1234.5,-2,Zürich\n0.25,3000,Süd\n"
EXPECTED = pd.DataFrame({"P_1": [1234.5, 0.25], "Q_1": [-2, 3000], "place": ["Zürich", "Süd"]})
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "#N/A", 'a "b", c;\nd']


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        *(pytest.param(CLEAN.encode(name), id=name) for name in ("utf-8-sig", "utf-16", "cp1252")),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
        pytest.param(CLEAN.replace("\n", "\r"), id="cr"),
        pytest.param(CLEAN.rstrip(), id="no last newline"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace("-", "\u2212").encode("utf-8-sig"), id="typographic minus"),
        pytest.param(CLEAN.encode("utf-16-le"), id="utf-16 without its mark"),
        pytest.param(CLEAN.replace(",", ";"), id="semicolons"),
        pytest.param(CLEAN.replace(",", ";").replace(".", ","), id="decimal commas"),
        pytest.param("sep=;\n" + CLEAN.replace(",", ";"), id="sep line"),
        pytest.param("Winter peak, 2024\nBy:,Ann\n\n" + CLEAN, id="title"),
        pytest.param("Winter peak,,\n,,\n" + CLEAN, id="padded title"),
        pytest.param(CLEAN.replace("\n", "\n\n,,\n  \n"), id="blank rows"),
        pytest.param(CLEAN.replace("\n", ",,\n"), id="empty columns"),
        pytest.param(CLEAN.replace("ich", "ich,").replace("Süd", "Süd,"), id="closing commas"),
        pytest.param(CLEAN.replace(",", " ,\u00a0"), id="padding"),
        pytest.param('P_1,Q_1,place\n"1,234.5",-2,Zürich\n0.25,"3,000",Süd\n', id="thousands"),
        pytest.param("P_1;Q_1;place\n1.234,5;-2;Zürich\n0,25;3.000;Süd\n", id="points for thousands"),
        pytest.param('P_1,Q_1,place\n"1 234,5",-2,Zürich\n"0,25",3.000,Süd\n', id="quoted decimal commas"),
    ],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, content):
    pd.testing.assert_frame_equal(read_table(saved(tmp_path, content, "table.CSV")), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        ("\n,,\n", "holds no table"),
        ("a,b,c\n1,2,3\n1,2,4\n1,2", "line 4: '1,2' has 2 cells .* cut short"),
        ("a,b,c\n1,2", "line 2: '1,2' has 2 cells"),
        ("Title\na,b\n1,2\n\n3,4,5\n6,7\n", "line 5: '3,4,5' has 3 cells"),
        ("a,b, a\n1,2,3\n", "line 1: two columns are called 'a'"),
        ("1,2\n3,4\n", "line 1: found values"),
        ("a,b\nx,1,2\ny,3,4\n", "line 2: found values"),
        ('a,b\n1,2\n3,"1,234"\n', "line 3: 1,234 may mean 1234 or 1.2340"),
        ("a\tb\n1,234\t2\n", "line 2: 1,234 may mean"),
        ("a;b\n1.234;2\n", "line 2: 1.234 may mean"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote is never closed"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_table(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,234;2\n", {"a": [1.234], "b": [2]}),
        ("a;b\n" + "1;1\n" * 99 + "1,5;1\n", {"a": [1] * 99 + [1.5], "b": [1] * 100}),
        (
            'a,buses\n0.5,"14,15"\n1.5,"14,15"\n2.5,7\n',
            {"a": [0.5, 1.5, 2.5], "buses": ["14,15", "14,15", "7"]},
        ),
        (
            "a,event\n1,trip 1; trip 2\n2,trip 3; trip 4\n",
            {"a": [1, 2], "event": ["trip 1; trip 2", "trip 3; trip 4"]},
        ),
        ("0,1,y\n5,6,7\n", {"0": [5], "1": [6], "y": [7]}),
        (",a\n0,5\n", {"Unnamed: 0": [0], "a": [5]}),
        ("a\n1.5\n2\n", {"a": [1.5, 2]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_tables_that_could_be_mistaken(tmp_path, content, expected):
    assert read_table(saved(tmp_path, content)).to_dict("list") == expected


def test_a_sheet_behind_a_cover_with_a_title_and_numbers_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (
        ["Peak"],
        [],
        [None, *EXPECTED],
        [None, "1234,5", -2, "Zürich"],
        [],
        [None, "0,25", "3.000", "Süd "],
    ):
        sheet.append(row)
    book.save(tmp_path / "table.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.xlsx"), EXPECTED)


def test_true_numbers_in_a_sheet_are_not_read_as_typed_ones(tmp_path):
    write_table(pd.DataFrame({"V": [1.021, "0,98", "1,5"]}), tmp_path / "table.xlsx")
    assert read_table(tmp_path / "table.xlsx")["V"].tolist() == [1.021, 0.98, 1.5]


@pytest.mark.parametrize("symbol", ["\u2212", "\u20ac", "\u00b0", "\u00b5"])
def test_a_short_utf8_file_is_not_taken_for_windows_1252(tmp_path, symbol):
    path = saved(tmp_path, f"a,b\n1,{symbol}\n")
    assert read_table(path)["b"][0] == read_text(path)[-2] == symbol


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_an_open_table_gives_its_first_rows_and_chosen_columns(tmp_path, extension):
    frame = pd.DataFrame({"a": np.arange(200), "b": "x", "c": np.arange(200) / 7})
    write_table(frame, tmp_path / f"table.{extension}")
    table = open_table(tmp_path / f"table.{extension}")
    pd.testing.assert_frame_equal(table.head[:50], frame[:50])
    assert len(table.head) < 200
    pd.testing.assert_frame_equal(table.read(["a", "c"]), frame[["a", "c"]])


def test_rows_longer_than_the_sample_and_types_that_change_late(tmp_path):
    rows = [f"{'x' * 90_000},{value}" for value in [1] * 69 + [0.5]]
    table = open_table(saved(tmp_path, "\n".join(["a,b", *rows])))
    assert set(table.head["b"]) == {1}
    assert table.read(["b"])["b"].tolist() == [1] * 69 + [0.5]
    rows = ["1,1"] * 600_000 + ["1,0.5"]
    assert read_table(saved(tmp_path, "\n".join(["a,b", *rows]), "long.csv"))["b"].iloc[-1] == 0.5


def test_an_unclosed_quote_in_a_column_that_is_not_read_loses_no_rows(tmp_path):
    table = open_table(saved(tmp_path, "a,b\n" + "1,x\n" * 99 + '2,"y\n3,z\n'))
    with pytest.raises(InputError, match="line 101: a quote is never closed"):
        table.read(["a"])


def test_a_named_parquet_index_is_a_column(tmp_path):
    EXPECTED.set_index("P_1").to_parquet(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.parquet"), EXPECTED)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_missing_or_cut_file_is_named(tmp_path, name):
    path = tmp_path / name
    with pytest.raises(InputError, match=f"Cannot read .*{name}"):
        read_table(path)
    write_table(EXPECTED, path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=f"{name}.* again"):
        read_table(path)


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "XLSX"])
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(numbers=st.lists(st.floats(allow_infinity=False), max_size=20))
def test_floats_come_back_exactly(tmp_path_factory, extension, numbers):
    numbers = [0.1 + 0.2, *numbers]
    path = tmp_path_factory.mktemp("floats") / "new" / f"table.{extension}"
    write_table(pd.DataFrame({"x": numbers, "y": 1}), path)
    np.testing.assert_array_equal(read_table(path)["x"], numbers)


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_text_never_becomes_a_formula(tmp_path, extension):
    frame = pd.DataFrame({"=name": FORMULAS, "x": -1.5})
    path = tmp_path / f"table.{extension}"
    write_table(frame, path)
    if extension == "xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook(path).active["A"]} == {"s"}
    else:
        with path.open(newline="") as file:
            assert not [row[0] for row in csv.reader(file) if row[0][0] in "=+-@"]
    pd.testing.assert_frame_equal(read_table(path), frame)


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_every_kind_of_column_is_written(tmp_path, extension):
    columns = {0: [1, "a"], "kind": pd.Categorical(["=x", "y"]), "ok": [True, False], "z": [np.inf, np.nan]}
    write_table(pd.DataFrame(columns, index=[7, 9]), tmp_path / f"table.{extension}")
    table = read_table(tmp_path / f"table.{extension}").fillna({"z": 0})
    assert table.to_dict("list") == {
        "0": ["1", "a"],
        "kind": ["=x", "y"],
        "ok": [True, False],
        "z": [np.inf, 0],
    }


@pytest.mark.parametrize("shape", [(1_048_576, 1), (1, 16_385)])
def test_a_table_too_large_for_a_sheet_leaves_the_old_file(tmp_path, shape):
    path = saved(tmp_path, "old", "table.xlsx")
    with pytest.raises(InputError, match="does not fit a sheet"):
        write_table(pd.DataFrame(np.zeros(shape)), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_bad_destination_is_refused_early(tmp_path):
    check_table_path(tmp_path / "new" / "table.csv")
    assert not list(tmp_path.iterdir())
    (tmp_path / "folder.csv").mkdir()
    saved(tmp_path, "", "file")
    for name, message in {
        "t.xls": "must end in",
        "folder.csv": "is a folder",
        "file/t.csv": "not a folder",
    }.items():
        with pytest.raises(InputError, match=message):
            check_table_path(tmp_path / name)


def test_columns_match_whatever_their_case_and_padding():
    frame = pd.DataFrame([[1, 2, 3, 4]], columns=[" p_1", "x", "X", 5])
    assert find_columns(frame, ["P_1", "Q_1", "5"]) == {"P_1": " p_1", "5": 5}
    assert find_columns(frame, ["X", "x"]) == {"X": "X", "x": "x"}
    with pytest.raises(InputError, match="2 columns that could be x"):
        find_columns(frame, ["x"])


def test_numeric_columns_are_a_new_array_in_the_order_asked():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [" 3 ", ""], "c": pd.array([None, 4], "Int64")})
    values = numeric_columns(frame, ["C", "b", "a"], "points", allow_empty=True)
    np.testing.assert_array_equal(values, [[np.nan, 3, 1], [4, np.nan, 2]])
    numeric_columns(frame, ["a"], "points")[:] = 0
    assert frame[["a", "b"]].to_dict("list") == {"a": [1, 2], "b": [" 3 ", ""]}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "the cell is empty"),
        ("#N/A", "the cell is empty"),
        ("off", "'off' is not a number"),
        ("inf", "inf is infinite"),
    ],
)
def test_the_unusable_cell_is_named(tmp_path, cell, message):
    frame = read_table(saved(tmp_path, f"a;b\n1;0,5\n2;{cell}\n3;1,5\n"))
    with pytest.raises(InputError, match=f"points, row 2 below the header, column b: {message}"):
        numeric_columns(frame, ["a", "B"], "points")


def test_missing_columns_are_named():
    with pytest.raises(InputError, match="points has no column P_2, P_3"):
        numeric_columns(EXPECTED, ["P_1", "P_2", "P_3"], "points")


def test_importing_storage_loads_nothing_slow():
    code = "import sys, gridsieve.storage.tables, gridsieve.storage.folders; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "sklearn", "openpyxl", "filelock", "plotly"} & set(loaded)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.parquet"])
def test_a_table_past_the_limit_is_refused_by_its_size_alone(tmp_path, monkeypatch, name):
    write_table(pd.DataFrame(np.random.default_rng(0).random((20_000, 10))).add_prefix("P_"), tmp_path / name)
    assert rough_shape(tmp_path / name) == pytest.approx((20_000, 10), rel=0.01)
    monkeypatch.setattr("gridsieve.storage.tables.MOST_VALUES", 190_000)
    with pytest.raises(InputError, match="at most 190,000 values"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("read", [read_table, read_text])
def test_a_huge_workbook_or_case_is_refused_unread(tmp_path, read):
    with (tmp_path / "a.xlsx").open("wb") as file:
        file.truncate(201_000_000)
    with pytest.raises(InputError, match="has 201 MB"):
        read(tmp_path / "a.xlsx")
