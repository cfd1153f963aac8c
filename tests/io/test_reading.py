"""A table as people save it gives the same as the clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.io import savemat

from sortweave._io._numbers import parse_number
from sortweave._io._open import open_table
from sortweave._io._options import Options
from sortweave._names import find_columns
from sortweave._notes import held_notes
from sortweave._tables import signal_columns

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
    nodes = signal_columns(file.whole([label]), [label])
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


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(*changes, frame=FRAME):
    """With each pair of texts replaced in its XML."""
    frame = frame.replace("=x", "TEXT")
    frame.to_excel(content := io.BytesIO(), engine="openpyxl", index=False)
    with zipfile.ZipFile(content) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in [("TEXT", "=x"), *changes]:
        members = {name: text.replace(old, new) for name, text in members.items()}
    return zipped(**members)


STRICT = [
    ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
    ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
]
ARFF = (
    "% A comment\n@RELATION r\n@attribute NA real\n@attribute 'Tête µ' real\n@attribute c real\n"
    "@attribute label {007,NA,7,'a, b',=x}\n@data\n"
) + FRAME.to_csv(index=False, header=False, na_rep="?", quotechar="'")
TOTALS = ",".join(map(str, np.nansum(X, 0)))
MEANS = ",".join(f"{mean:.2f}" for mean in np.nanmean(X, 0))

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
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-16 unmarked, little end first": CLEAN.encode("utf-16-le"),
    "units": CLEAN.replace("\n", "\nm,m,s,\n", 1),
    "a logger": "TOA5,Site,CR1000,1234\n"
    + CLEAN.replace("\n", "\ndegC,degC,V,\nAvg,Avg,Smp,\n", 1),
    "a logger's long title": "TOA5,a,b,c,1,d,e,f\n" + CLEAN.replace("\n", "\nC,F,K,-\n", 1),
    "a title as wide as the header": "one,two,three,four\n" + CLEAN,
    "dashes": CLEAN.replace("\n", "\n-,-,-,-\n", 1),
    "a rule": CLEAN.replace("\n", "\n----------\n", 1),
    "totals": f"{CLEAN}{TOTALS},Total\n",
    "totals without a name": f"{CLEAN}{TOTALS},\n",
    "means": f"{CLEAN}\n{MEANS},Average\n",
    "totals named in the index": FRAME.reset_index().to_csv(index=False) + f"TOTAL,{TOTALS},\n",
    "a name too many": CLEAN.replace("label", "label,remark"),
    "names too many": CLEAN.replace("label", "label,remark,operator,site"),
    "strict workbook": workbook(*STRICT),
    "formulas with values": workbook(("<v>40</v>", "<f>4*10</f><v>40</v>")),
    "arff": ARFF,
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


@pytest.mark.slow
@pytest.mark.parametrize("rows", [None, 2])
@pytest.mark.parametrize("name", SAME)
def test_it_reads_as_the_clean_file(tmp_path, name, rows):
    nodes, x, labels = read(tmp_path, SAME[name], rows)
    assert (nodes, labels) == (NAMES, LABELS)
    assert_array_equal(x, X)


@pytest.mark.parametrize(
    "save",
    [
        lambda file: np.savez(file, x=X.astype(">f8"), label=LABELS),
        lambda file: savemat(file, {"X": X, "label": np.array(LABELS, object), "rate": 200}),
        lambda file: savemat(file, {"data": {"signals": X, "label": LABELS}}, do_compression=True),
    ],
)
def test_arrays_with_labels_beside_them(tmp_path, save):
    nodes, x, labels = read(tmp_path, save)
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
        ("773869,767541\n64.375,67.625\n62.5,68.5\n", ["773869", "767541"], 2),
        ("101,102\n" + "60,55\n64,58\n" * 10, ["101", "102"], 20),
        ("11,12,15\n" + "10.5,12.5,16.5\n14.5,9.5,3.5\n" * 10, ["11", "12", "15"], 20),
        ("001,002\n3,4\n1,5\n", ["001", "002"], 2),
        ("when,50,51\n2024-01-01,50,52\n2024-01-02,51,50\n", ["when", "50", "51"], 2),
        ("61,57\n" + "60,55\n64,58\n" * 10, ["0", "1"], 21),
        ("1,2,3\nNA,NA,NA\n3,2,1\n", ["0", "1", "2"], 3),
        ("a,b,label\nNA,NA,NA\n1,2,x\n", ["a", "b", "label"], 2),
        ("a,b,label\n1,2,Total\n3,4,x\n9,1,Total\n", ["a", "b", "label"], 3),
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
            "'1,234' could have .*decimal=",
            {"decimal": ","},
            [1.234, 5],
        ),
        ("a;b;label\n1,234;5;x\n12;6;y\n", "decimal=", {"decimal": "."}, [1234, 5]),
        ("a;b;label\n1.234;5;x\n12;6;y\n", "decimal=", {"decimal": ","}, [1234, 5]),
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
        (CLEAN.replace("\n", "\nm,m,s,007\n", 1), "found 'm' in row 2"),
        (workbook(("<v>40</v>", "<f>4*10</f><v/>")), "formulas in 'C3'.*no stored value"),
        (workbook(('t="n"><v>40', 't="e"><v>#DIV/0!')), "found '#DIV/0!' in row 3"),
        (workbook(('r="C3"', 'r="XFD1000000"')), "up to 50,000,000 cells in a sheet"),
        (workbook(("</sheetData>", "</sheet")), "table is damaged"),
        (workbook()[:-30], "table is cut short"),
        (gzip.compress(LONG.encode())[:-12], "table is cut short"),
        (gzip.compress(LONG.encode()).replace(b"\x00", b"\x01"), "table is cut short or damaged"),
        (zipped(one=CLEAN, other=CLEAN), "one file in the archive.*'one' and 'other'"),
        (ARFF + "1,2,3,7,5\n", "4 cells in row 14.*found 5"),
        (ARFF + "{0 1}\n", "a sparse row"),
        (ARFF.replace("c real", "c string"), "found '@attribute c string'"),
        (lambda file: savemat(file, {"x": X, "c": np.array([X, "a"], object)}), "cells in 'c'"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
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
        (two_sheets, "'One', 'Two'. Choose one with `sheet`"),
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


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("windows-1252", "not UTF-8"),
        ("semicolons and commas", "decimal commas"),
        ("title", "the title above row 4"),
        ("a logger", "row 3 and 4 .* units: 'degC' and 'V'"),
        ("totals", "totals from row 8"),
        ("empty rows", "1 row .* only empty cells"),
        ("names too many", "7 names and its rows 4 cells"),
    ],
)
def test_a_decision_leaves_a_note(tmp_path, name, note):
    read(tmp_path, SAME[name])
    with held_notes() as notes:
        open_table(tmp_path / "table", Options()).whole()
    assert re.search(note, " ".join(notes))


def test_a_clean_file_leaves_none(tmp_path):
    read(tmp_path, CLEAN)
    with held_notes() as notes:
        open_table(tmp_path / "table", Options()).whole()
    assert not notes


def test_the_encoding_may_be_given(tmp_path):
    content = CLEAN.replace("Tête µ", "Łódź").encode("cp1250")
    assert read(tmp_path, content, encoding="cp1250")[0] == ["NA", "Łódź", "c"]


@pytest.mark.parametrize("name", ["é", "°C", "Größe", "µV", "東京", "Ñandú"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_the_shortest_files_are_decoded(tmp_path, name, encoding):
    name = name.encode(encoding, "replace").decode(encoding)
    assert read(tmp_path, f"{name},label\n1,a\n2,b\n".encode(encoding))[0] == [name]
