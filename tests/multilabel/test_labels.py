from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import benchbox
from benchbox.data.labels import regrouped
from benchbox.data.tidying import tidy
from benchbox.tasks import Labels
from benchbox_multilabel import multilabel

SETS = [each for size in (1, 2, 3) for each in combinations(["bug", "docs", "sales", "urgent"], size)]


def tidied(cells):
    return tidy(pd.DataFrame({"text": "words", "label": cells}))["label"].tolist()


@pytest.mark.parametrize("separator", ["|", ",", ", ", ";", " / ", " & ", "+", " ", "#", "\n", "\t"])
def test_any_usual_separator_joins_labels(separator):
    cells = tidied([separator.join(each) for each in SETS])
    assert cells == ["|".join(each) for each in SETS]
    assert multilabel().recognises(Labels.of(cells)) == "10 rows have several labels."


@pytest.mark.parametrize(
    "write",
    [
        repr,
        lambda each: repr(set(each)),
        lambda each: "{" + ",".join(each) + "}",
        lambda each: "[" + ", ".join(each) + "]",
        lambda each: "".join(f"<{name}>" for name in each),
    ],
)
def test_brackets_are_no_part_of_a_label(write):
    *cells, untagged = tidied([write(each) for each in [*SETS, ()]])
    assert cells == ["|".join(each) for each in SETS]
    assert pd.isna(untagged)


@pytest.mark.parametrize(("separator", "name"), [("; ", "bug, big"), (" / ", "bug/fault"), ("\n", "bug report")])
def test_a_label_may_hold_another_separator(separator, name):
    sets = [[name if label == "bug" else label for label in each] for each in SETS]
    cells = [separator.join(each[::step]) for step in (1, -1) for each in sets]
    assert tidied(cells) == ["|".join(each) for each in sets] * 2


def test_a_long_tail_of_rare_labels_is_cut_like_the_common_ones():
    sets = [*SETS, *(("bug", f"rare{number}") for number in range(30))]
    assert tidied([", ".join(each) for each in sets] * 2) == ["|".join(each) for each in sets] * 2


def test_columns_may_each_hold_one_of_a_rows_labels():
    frame = pd.DataFrame({"text": "words", "tag1": ["bug", "docs", "bug", None], "tag2": ["docs", "bug", None, None]})
    labels = benchbox.read_dataset(frame, label=("tag1", "tag2"))["label"]
    assert labels.fillna("").tolist() == ["bug|docs", "bug|docs", "bug", ""]


def test_a_label_that_is_never_alone_is_still_a_label():
    sets = [each for each in SETS if each != ("urgent",)]
    assert tidied([", ".join(each) for each in sets]) == ["|".join(each) for each in sets]


@pytest.mark.parametrize(
    "classes",
    [
        ["very good", "good", "quite good", "fair", "quite bad", "bad", "very bad"],
        ["sport|golf", "sport|tennis", "sport", "news|world", "news|local"],
        ["sport|golf", "sport|tennis", "sport|other", "news|world", "news|other"],
        [f"{tone}, {team}" for tone in ("calm", "angry") for team in ("sales", "bills", "repairs")],
        ["1,5", "2,5", "1", "2", "3,25"],
        ["a"] * 200 + ["b"] * 200 + ["a|b"],
    ],
)
def test_classes_that_only_look_like_lists_stay_classes(classes):
    assert multilabel().recognises(Labels.of(tidied(classes * 2))) is None


def test_rows_that_kaggle_marks_as_not_scored_are_not_taken_to_have_no_label(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,a,b,c\none,1,1,0\ntwo,0,0,0\nthree,-1,-1,-1\nfour,0,0,1\n")
    assert benchbox.read_dataset(path).fillna("").to_numpy().tolist() == [["one", "a|b"], ["two", ""], ["four", "c"]]


def test_groups_apply_to_each_of_a_rows_labels(tmp_path):
    (path := tmp_path / "groups.csv").write_text("label,group\na,x\nb,x\nc,y\n")
    assert regrouped(pd.Series(["a|b", "b|c", "c"]), path).tolist() == ["x", "x|y", "y"]


def test_held_out_rows_have_their_share_of_a_rare_label_and_no_copy_of_a_training_row():
    cells = [f"{common}|rare" for common in "abcde" * 2] + list("abcde") * 40
    texts = [f"text {number}" for number in range(len(cells))]
    context = benchbox.Context.of(texts * 2, cells * 2, task="multilabel")
    for train, scored in context.folds(5):
        assert context.target.encoded[scored, -1].sum() == 4
        assert not np.isin(scored % len(texts), train % len(texts)).any()


def test_a_column_of_ids_is_refused():
    labels = Labels({"a": 1, "b": 1}, np.arange(2), not_classes="Nearly every row has its own label.")
    with pytest.raises(benchbox.BenchboxError, match="its own label"):
        multilabel().review(labels)
