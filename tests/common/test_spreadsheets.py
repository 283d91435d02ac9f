import csv
import math

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natstim.common.spreadsheets import read_table, write_table
from natstim.errors import InputError, StateError


def readings(tmp_path, content):
    path = tmp_path / "readings.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, numbers=["level", "luminance"]).to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        "level,luminance\n0.5,80.25\n1,1200\n",
        "level;luminance\n0,5;80,25\n1;1200",
        "level;luminance\n0,5;80,25\n1;1.200\n",
        "level;luminance\n0.5;80.25\n1;1’200\n",
        'level,luminance\n"0,5","80,25"\n1,1200\n',
        'level,luminance\n0.5,80.25\n1,"1,200"\n',
        "\ufeffLevel , LUMINANCE,,\r\n\r\n .5, 8.025E1,,\r\n,,,\r\n1,1200\r\n",
        "sep=;\nMeasured on Monday, by hand\n\nnote;luminance;level\nx;80,25;0,5\n;1200;1\n",
        "level,luminance\r0.5,80.25\rlevel,luminance\r1,1200\r",
        "level\tluminance\n0,5\t80,25\n1\t1200\n".encode("utf-16"),
        "# level luminance\n  0.5 \t 80.25 \n  1.0   1200\n",
        "Écran n° 2\nlevel;luminance\n0,5;80,25\n1;1200\n".encode("cp1252"),
    ],
)
def test_however_it_was_saved_the_numbers_are_the_same(tmp_path, content):
    assert readings(tmp_path, content) == [[0.5, 80.25], [1, 1200]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("level,luminance\n0,1\n0,5,80,25\n", "line 3: there are more cells"),
        ("level;luminance\n0;1\n1;1.200\n", "line 3: 1.200 is ambiguous"),
        ('level,luminance\n1,"1,200"\n', "line 2: 1,200 is ambiguous"),
        ("level;luminance\n0.5;1\n1;80,25\n", r"points \(line 2: 0.5\).*commas \(line 3: 80,25\)"),
        ("level,luminance\n\n0.5,dark\n", "line 3: luminance must be a number, not 'dark'"),
        ("level,luminance\n0.5,1e999\n", "line 2: luminance must be a number"),
        ("level,luminance\n0.5,1\n1", "line 3: luminance is empty"),
        ("level,lumen\n0.5,1\n", "no column luminance"),
        ("level,luminance,Level\n1,2,3\n", "two columns called level"),
        ("level,luminance\n", "no rows"),
        ("", "no column level, luminance"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        readings(tmp_path, content)


def test_flags_text_and_optional_columns(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("Subject ID,ok,ms\n007,TRUE,n/a\nNA,falsch,2\n7,1,\n")
    table = read_table(
        path, text=["subject_id", "note"], flags=["ok"], numbers=["ms"], optional=["ms", "note"]
    )
    assert list(table["subject_id"]) == ["007", "NA", "7"]
    assert list(table["ok"]) == [True, False, True]
    assert list(map(math.isnan, table["ms"])) == [True, False, True]
    assert list(table["note"]) == ["", "", ""]


@given(st.lists(st.text("=+-@'\",; 1aé", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_text_is_never_a_formula_and_comes_back_the_same(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("guard") / "t.csv"
    write_table(path, ["name", "number"], [(text, -1.5) for text in texts])
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))[1:]
    assert all(name[0] not in "=+-@" and number == "-1.5" for name, number in rows)
    assert list(read_table(path, text=["name"], numbers=["number"])["name"]) == texts


def test_a_table_is_not_replaced_unasked(tmp_path):
    path = tmp_path / "t.csv"
    write_table(path, ["a", "b", "c"], [(True, None, math.nan)])
    with pytest.raises(StateError, match="--overwrite"):
        write_table(path, ["d"], [])
    assert path.read_text() == "a,b,c\n1,,\n"


@pytest.mark.parametrize(
    "content",
    [
        "Left picture,Size,ID,mask\na.png,0.5,007,none\nb.png,,7,2\n",
        "Faces, day 1, by Jo, in May, 2024\n\nLeft picture;Size;ID;mask;\n"
        "a.png;0,5;007;none;\nb.png;NA;7;2;\n",
        '"","Left picture","Size","ID","mask"\n"1","a.png",0.5,"007","none"\n"2","b.png",NA,7,2\n',
    ],
)
def test_columns_of_unknown_names_come_in_order_as_numbers_or_text(tmp_path, content):
    path = tmp_path / "t.csv"
    path.write_text(content)
    table = read_table(path, others=True, is_data=lambda cell: cell.endswith(".png"))
    assert list(table.fillna(-1).to_dict("list").items()) == [
        ("Left picture", ["a.png", "b.png"]),
        ("Size", [0.5, -1]),
        ("ID", ["007", "7"]),
        ("mask", ["none", "2"]),
    ]
    assert list(read_table(path, text=["id"], others=True)) == [
        "id",
        "Left picture",
        "Size",
        "mask",
    ]


def test_a_table_without_a_header_is_refused(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a.png,1\nb.png,2\n")
    with pytest.raises(InputError, match="no header"):
        read_table(path, others=True, is_data=lambda cell: cell.endswith(".png"))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("% Grey  Lum\n 0.5\t 3 \n", {"Grey": [0.5], "Lum": [3]}),
        ("Grey level in use\tLum\n0.5\t3\n", {"Grey level in use": [0.5], "Lum": [3]}),
        ("Grey level\n0.5\n", {"Grey level": [0.5]}),
    ],
)
def test_blanks_separate_columns_only_where_nothing_else_does(tmp_path, content, columns):
    (path := tmp_path / "t.txt").write_text(content)
    assert read_table(path, others=True, is_data="0.5".__eq__).to_dict("list") == columns


def test_a_name_in_an_old_code_page_is_refused_and_never_garbled(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("subject,trial\nТест,1\n".encode("cp1251"))
    with pytest.raises(InputError, match=r"line 2: .*CSV UTF-8"):
        read_table(path, text=["subject"])
    assert list(read_table(path, numbers=["trial"])["trial"]) == [1]


def test_a_workbook_is_read_as_its_csv_would_be(tmp_path):
    book = openpyxl.Workbook()
    for row in [], ["Day 1"], ["Subject", "ok", "ms"], ["Тест", True, 1.234], [7, False, 1200]:
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(path := tmp_path / "t.xlsx")
    assert read_table(path, text=["subject"], numbers=["ms"], flags=["ok"]).to_dict("index") == {
        4: {"subject": "Тест", "ms": 1.234, "ok": True},
        5: {"subject": "7", "ms": 1200, "ok": False},
    }
    book["Empty"].append(["more"])
    book.save(path)
    with pytest.raises(InputError, match=r"2 sheets.*as CSV"):
        read_table(path, text=["subject"])
    path.write_text("subject\na")
    with pytest.raises(InputError, match="Save it as CSV"):
        read_table(path, text=["subject"])


def test_column_name_is_never_a_formula(tmp_path):
    write_table(path := tmp_path / "cells.csv", ["=cmd", "@x", "model"], [(1, 2, "ica")])
    assert path.read_text().splitlines()[0] == "'=cmd,'@x,model"
    assert list(read_table(path, text=["model"], others=True)) == ["model", "=cmd", "@x"]
