import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchbox import BenchboxError
from benchbox.data.readers import parse_dates, read_dataset
from benchbox.data.tidying import tidy
from benchbox.pipeline.evaluator import evaluator_of
from benchbox.study.single import load_table


def values(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    ("labels", "expected", "note"),
    [
        (["Sport", "sport ", "Sport", "SPORT."], ["Sport"] * 4, "Merged labels"),
        (["caf\u00e9", "caf\u00e9", "cafe\u0301"], ["caf\u00e9"] * 3, "Merged labels"),
        ([3.0, -1.0, np.nan], ["3", "-1", None], "Left 1 row with no label"),
        (["3.0", "3", " "], ["3", "3", None], "Left 1 row with no label"),
        (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"], "under 10 rows"),
        (["a", "-", "#N/A"], ["a", "-", "#N/A"], "Kept '#N/A', '-'"),
        (["007", "7", "NA"], ["007", "7", "NA"], "under 10 rows"),
        ([["a"], ["b"], ["a", "b"], ["b", "a"], []], ["a", "b", "a|b", "a|b", None], "several labels in 2 rows"),
        ([None, None], [None, None], "Left 2 rows"),
    ],
)
def test_messy_labels(labels, expected, note):
    frame = tidy(pd.DataFrame({"text": "words", "label": labels}))
    assert values(frame["label"]) == expected
    assert note in " ".join(frame.attrs["notes"] + frame.attrs["class_notes"])


def test_blank_texts_are_dropped_unless_the_dataset_keeps_them():
    frame = pd.DataFrame({"text": pd.Series(["a\ud800", None, "\xa0\n", 7], dtype=object)})
    assert tidy(frame)["text"].tolist() == ["a?", "7"]
    assert tidy(frame).attrs["notes"] == ["Dropped 2 rows with an empty text."]
    frame.attrs["empty_texts"] = "keep"
    assert tidy(frame)["text"].tolist() == ["a?", "", "\xa0\n", "7"]


def test_arrow_texts_are_not_copied():
    frame = pd.DataFrame({"text": ["word " * 2000] * 500 + [""] + ["word " * 2000] * 500})
    before = pa.total_allocated_bytes()
    tidied = tidy(frame)
    assert len(tidied) == 1000
    assert pa.total_allocated_bytes() - before < 100_000


def test_splits_get_one_spelling():
    frame = pd.DataFrame({"text": "a", "split": [" Train", "dev", "TEST"]}, index=[5, 5, 1])
    assert tidy(frame)["split"].to_dict() == {0: "train", 1: "validation", 2: "test"}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"body": ["a"]}, "needs a 'text' column"),
        ({"text": [" "]}, "no texts"),
        ({"text": []}, "no texts"),
        ({"text": "a", "split": ["train", "later"]}, "'later' in 1 row"),
    ],
)
def test_refusals(columns, message):
    with pytest.raises(BenchboxError, match=message):
        tidy(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("labels", "message"),
    [(range(50), "its own label"), ([*range(10_001)] * 2, "limit of 10,000"), (["x" * 501], "limit of 500")],
)
def test_labels_that_cannot_be_classes_load_and_are_refused_as_classes(labels, message):
    with load_table(read_dataset(pd.DataFrame({"body": "a", "y": labels}), label="y")) as table:
        assert len(table.labelling.counts) == len(set(labels))
        with pytest.raises(BenchboxError, match=message):
            evaluator_of("classify").review(table.labelling)


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(BenchboxError, match="Text 2 is over the limit of 50 MB"):
        tidy(pd.DataFrame({"text": ["a", "a" * 50_000_001]}))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.none() | st.text("aAb ,é\t1", max_size=4), min_size=1, max_size=15))
def test_no_two_classes_differ_only_by_case_or_spaces(labels):
    tidied = tidy(pd.DataFrame({"text": "words", "label": labels}))["label"]
    assert tidied.nunique() == len({re.sub(r"(?<!1) | (?!1)", "", name.casefold()) for name in tidied.dropna()})
    assert tidied.isna().tolist() == [not (label or "").strip() for label in labels]


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-14", "2024/3/14", "20240314", "14/03/2024", "3/14/24", "14.03.2024", "14 March 2024"),
        *("Mar 14, 2024", "14-Mar-24", "2024年3月14日", "45365", "1710374400", "1710374400000"),
        *("2024-03-14T01:00:00+01:00", "Thu, 14 Mar 2024 00:00:00 GMT", "3/14/2024 12:00 AM"),
    ],
)
def test_usual_spellings_of_a_date(spelling):
    first, blank = parse_dates([spelling, " "])
    assert first == np.datetime64("2024-03-14")
    assert np.isnat(blank)


def test_one_clear_date_settles_the_order():
    assert parse_dates(["01/02/2024", "13/02/2024"])[0] == np.datetime64("2024-02-01")
    assert parse_dates(["01/02/2024", "02/13/2024"])[0] == np.datetime64("2024-01-02")


@pytest.mark.parametrize("dates", [["01/02/2024"], ["13/01/2024", "01/13/2024"], ["soon"], ["March 3"], ["31/02/2024"]])
def test_unclear_dates_are_refused(dates):
    with pytest.raises(BenchboxError, match=f"{dates[0]}.*date_order="):
        parse_dates(dates)


def test_date_order_rewrites_the_column(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,date\na,01/02/2024\nb,\n")
    assert values(read_dataset(path, date_order="dmy")["date"]) == ["2024-02-01", None]
    assert values(read_dataset(path, date_order="mdy")["date"]) == ["2024-01-02", None]
