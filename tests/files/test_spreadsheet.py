import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchbox import BenchboxError
from benchbox._utils.spreadsheet import read_rows, write_rows

FULL_WIDTH = "\uff1d\uff0b\uff0d\uff20"


def written(columns, rows):
    stream = io.StringIO()
    write_rows(stream, columns, rows)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *[(text, f"'{text}") for text in ("=1+1", "+A1", "-1+2", "@SUM(A1)", "\tx", "\rx", " =1", "'=1")],
        *[(f"{sign}A1", f"'{sign}A1") for sign in FULL_WIDTH],
        *[(text, text) for text in ("-1", "+1", "-0.5", "NA", "'tis", "a;=1")],
        *[(None, ""), (np.nan, ""), (0.5, "0.500000"), (np.float32(-2), "-2.000000"), (1.25e-9, "1.25e-09")],
        (np.int64(3), "3"),
    ],
)
def test_what_a_spreadsheet_sees(value, cell):
    assert list(csv.reader(io.StringIO(written(["=x"], [{"=x": value}]), newline=""))) == [["'=x"], [cell]]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text("='+-@\t\r\n \",;1.e" + FULL_WIDTH) | st.text(st.characters(codec="utf-8"))))
def test_reading_undoes_writing(tmp_path_factory, texts):
    rows = [{"id": str(number), "value": text} for number, text in enumerate(texts)]
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes(written(["id", "value"], rows).encode())
    assert read_rows(path) == rows


def test_a_file_saved_again_by_a_spreadsheet(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("\ufeffid;score;note;\r\n;;;\r\n'=a;0,5;x, y;\r\n\r\nb;1\r\n".encode())
    assert read_rows(path) == [{"id": "=a", "score": "0.5", "note": "x, y"}, {"id": "b", "score": "1", "note": ""}]


@pytest.mark.parametrize("content", [None, b'a,b\n"open,1\n', b"a,b\n1,2,3\n", b"a\n\xff\n"])
def test_a_damaged_file_is_named(tmp_path, content):
    if content:
        (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(BenchboxError, match=r"bad\.csv"):
        read_rows(tmp_path / "bad.csv")
