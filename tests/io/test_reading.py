"""A table as people save it gives the same as the clean one, or a message that names the cause."""

import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sortweave._fitting._columns import node_columns
from sortweave._io._numbers import parse_number
from sortweave._io._open import open_table
from sortweave._io._table import Options
from sortweave._names import find_columns

NAMES = ["NA", "Tête µ", "c"]
X = np.array(
    [[0.5, 1234.25, 3], [-1.75, np.nan, 40], [2, 6.5, 5], [0.125, 8, 7], [1e-3, 9, 1], [4, 1, 2]]
)
LABELS = ["007", "NA", "7", "a, b", "007", "=x"]
FRAME = pd.DataFrame(X, columns=NAMES).assign(label=LABELS)
CLEAN = FRAME.to_csv(index=False)
DATES = pd.date_range("2024-01-29", periods=6)


def read(tmp_path, content, rows=None, **options):
    path = tmp_path / "table"
    if callable(content):
        with path.open("wb") as file:
            content(file)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    file = open_table(path, Options(**options), ["label"])
    (label,) = find_columns(["label"], file.names, "the table")
    nodes, _ = node_columns(file.whole([label]), [label])
    parts = list(file.parts([label], rows))
    x = np.concatenate([part.numbers(nodes) for part in parts])
    return nodes, x, [text for part in parts for text in part.texts(label)]


def excel(file, **options):
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Some notes"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.assign(day=DATES).to_excel(book, sheet_name="Data", **options)
        book.sheets["Data"]["A1"] = "A title" if options.get("startrow") else None
        for row in book.sheets["Data"].iter_rows():
            for cell in row:
                cell.data_type = "s" if cell.value == "=x" else cell.data_type


SAME = {
    "clean": CLEAN,
    "semicolons and commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "spaces": FRAME.to_csv(index=False, sep=" ", na_rep="NA"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("ê", "e\u0302"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "title": f"Sensor log\nExported 2024, by the lab\n\n{CLEAN}",
    "padded title": f"Sensor log,,,\nExported,2024-01-01,,\n,,,\n{CLEAN}",
    "comments": f"# made by hand\n# {CLEAN}",
    "excel's hint": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n,,,\n   \n2") + "\n\n",
    "pandas' index": FRAME.set_axis([5, 3, 9, 1, 0, 2]).to_csv(),
    "pandas' index twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "R's index": FRAME.set_axis(range(1, 7)).to_csv(quoting=2),
    "R's short header": FRAME.set_axis(list("uvwxyz")).to_csv(sep="\t", index_label=False),
    "an id": FRAME.reset_index(names="ID").to_csv(index=False),
    "stray spaces": FRAME.to_csv(index=False, sep=";").replace(";", " ; ").replace("\n", " \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "dates": FRAME.assign(day=DATES.strftime("%d.%m.%Y"), t=DATES.strftime("%FT%TZ")).to_csv(
        index=False
    ),
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "european thousands": FRAME.to_csv(index=False, sep=";", decimal=",").replace("1234", "1.234"),
    "other marks": CLEAN.replace("-1.75,", "\u22121.75,#N/A"),
    "upper case": CLEAN.replace("label", "LABEL"),
    "parquet": lambda file: FRAME.set_axis([5, 3, 9, 1, 0, 2]).assign(day=DATES).to_parquet(file),
    "excel": excel,
    "excel with a title": lambda file: excel(file, index=False, startrow=2, startcol=1),
    "structured npy": lambda file: np.save(file, FRAME.to_records(False, {"label": "U9"})),
}


@pytest.mark.parametrize("rows", [None, 2])
@pytest.mark.parametrize("name", SAME)
def test_it_reads_as_the_clean_file(tmp_path, name, rows):
    nodes, x, labels = read(tmp_path, SAME[name], rows)
    assert (nodes, labels) == (NAMES, LABELS)
    assert_array_equal(x, X)


def test_arrays_with_labels_beside_them(tmp_path):
    nodes, x, labels = read(tmp_path, lambda file: np.savez(file, x=X.astype(">f8"), label=LABELS))
    assert (nodes, labels) == (["0", "1", "2"], LABELS)
    assert_array_equal(x, X)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2,a\n3,4,b\n5,6,a\n", ["0", "1", "2"], 3),
        (",,3,\n1,2,3,4\n5,6,7,8\n", ["0", "1", "2", "3"], 3),
        ("NA,2,a\n3,4,b\n5,6,a\n", ["0", "1", "2"], 3),
        ("0,1,2\n3.5,4,1\n5,6,7\n", ["0", "1", "2"], 2),
        ("400,410,label\n3.5,4,a\n5,6,b\n", ["400", "410", "label"], 2),
        ("value\n1,5\n2,25\n", ["value"], 2),
        ("1.0e+00 2.0e+00\n3.0e+00 4.0e+00\n", ["0", "1"], 2),
        ("a,b,c\n1,2,3\n", ["a", "b", "c"], 1),
    ],
)
def test_a_header_is_told_from_data(tmp_path, text, names, rows):
    (tmp_path / "table").write_text(text)
    file = open_table(tmp_path / "table", Options(), ["label"])
    assert (file.names, len(file.whole())) == (names, rows)


LONG = "a;b;label\n" + "".join(f"{n % 7};5;x\n" for n in range(300))


def test_what_first_appears_late_is_still_seen(tmp_path):
    _, x, labels = read(tmp_path, f"{LONG}  \n ; ; \n1; 2,5; é\n".encode("cp1252"), rows=100)
    assert (len(x), x[-1].tolist(), labels[-1]) == (301, [1, 2.5], "é")


@pytest.mark.parametrize(
    ("content", "message", "options", "first_row"),
    [
        (
            "a;b;label\n1,234;5;x\n12;6;y\n",
            "'1,234' could have .*--decimal",
            {"decimal": ","},
            [1.234, 5],
        ),
        ("a;b;label\n1,234;5;x\n12;6;y\n", "--decimal", {"decimal": "."}, [1234, 5]),
        ("a;b;label\n1.234;5;x\n12;6;y\n", "--decimal", {"decimal": ","}, [1234, 5]),
        ("one,two,three\na,b,label\n1,2,x\n3,4,y\n", "'label'", {"header_row": 2}, [1, 2]),
    ],
)
def test_an_option_settles_what_is_ambiguous(tmp_path, content, message, options, first_row):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)
    assert read(tmp_path, content, **options)[1][0].tolist() == first_row


def two_sheets(file):
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        for name in ("One", "Two"):
            FRAME.to_excel(book, sheet_name=name)


@pytest.mark.parametrize("rows", [None, 100])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"Title\n\n{CLEAN}".replace("6.5", "6.5x"), "column 'Tête µ'.*found '6.5x' in row 6"),
        (CLEAN.replace("6.5", "inf"), "a finite number.*in row 4"),
        (CLEAN.replace("\n", "\nm,m,s,\n", 1), "found 'm' in row 2.*units"),
        (CLEAN.replace(",c,", ",NA,"), "found 'NA' more than once"),
        (f"{LONG}1;x\n", "3 cells in row 302.*found 2"),
        (f'{LONG}1;2;"x\ny"\n1;x\n1;2;x\n', "3 cells in row 303.*found 2"),
        (f"{LONG}1;2;x;4\n", "3 cells in row 302.*found 4"),
        (f"{LONG}1;2;x;4;5;6\n", "3 cells in row 302.*found 6"),
        (f'{LONG}1;2;"x\n', "quote that is never closed"),
        ("a,b,label\n", "rows of data.*found none"),
        ("\n\n", "an empty file"),
        (bytes(range(256)), "binary data"),
        (pickle.dumps(FRAME), "is a pickle"),
        (lambda file: np.save(file, np.array([{}, {}])), "pickled objects"),
        (lambda file: np.savez(file, x=X, label=np.array(LABELS, object)), "pickled objects"),
        (lambda file: np.savez(file, one=X, other=X), "named x if there are several"),
        (two_sheets, "'One', 'Two'. Choose one with --sheet"),
        (b"PK\x03\x04 cut short", "cut short"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "file",
)
def test_a_fault_is_named(tmp_path, content, message, rows):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, rows)


@given(st.floats(-1e9, 1e9), st.sampled_from(["{!r}", "{:,.4f}", "{:.6e}"]), st.booleans())
def test_numbers_in_either_convention(number, form, european):
    text = form.format(number)
    expected = float(text.replace(",", ""))
    text = text.translate(str.maketrans(".,", ",.")) if european else text
    assert parse_number(text, "," if european else ".") == expected


def test_a_file_large_enough_for_pandas_threads(tmp_path):
    header, _, body = SAME["semicolons and commas"].partition("\n")
    content = f"Title\n{header}\n" + (body + "\n") * 60_000
    _, x, labels = read(tmp_path, content)
    assert labels == LABELS * 60_000
    assert_array_equal(x, np.tile(X, (60_000, 1)))
    with pytest.raises(ValueError, match=r"4 cells in row 420003.*found 3"):
        read(tmp_path, f"{content}1;2;3\n{body}")
