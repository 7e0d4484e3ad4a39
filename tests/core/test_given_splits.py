"""Datasets whose own splits do not have the same classes."""

import pandas as pd
import pytest

from benchbox import BenchboxError
from benchbox.engine.stage import Entry
from benchbox.study.single import load_table
from harness import labelled_rows, split_for_classifying


def dataset(train, test):
    """90 training rows and 30 test rows, which take these labels in turn."""
    labels = [train[row % len(train)] for row in range(90)] + [test[row % len(test)] for row in range(30)]
    return pd.DataFrame(labelled_rows()).assign(label=labels, split=["train"] * 90 + ["test"] * 30)


def loaded(frame):
    with load_table(frame) as table:
        return table.labelling.counts, " ".join([*table.entry.facts["notes"], *table.labelling.class_notes])


@pytest.mark.parametrize("hidden", [-1, "?", "unknown", "", None])
def test_hidden_test_labels_neither_train_nor_score(tmp_path, hidden):
    with load_table(dataset(["0", "1"], [hidden])) as table:
        split_for_classifying(tmp_path, table.entry, "select")
        notes = " ".join([*table.entry.facts["notes"], *table.labelling.class_notes])
        assert table.classes == ["0", "1"]
    assert "30 unlabelled test rows" in notes
    assert "among the classes" not in notes
    for name in "validation", "test", "everything":
        fold = Entry(tmp_path, {}).load(name)
        assert max([*fold.train, *fold.scored]) < 90


def test_a_file_with_hidden_test_labels_is_scored_on_other_rows(project):
    rows = [row | {"split": "train"} for row in labelled_rows()]
    rows += [row | {"label": "-1", "split": "test"} for row in labelled_rows(20, seed=1)]
    done = project("run", "-d", project.write_csv(rows=rows), "-m", "naive-bayes")
    assert "20 unlabelled test rows" in " ".join((done.stdout + done.stderr).split())
    (tested,) = (row for row in project.leaderboard() if row["split"] == "test")
    assert int(tested["n_train"]) + int(tested["n_eval"]) == 120
    assert float(tested["macro_f1"]) > 0.5


def test_minus_one_can_be_a_class():
    assert loaded(dataset([-1, 0, 1], [-1, 0, 1])) == ({"-1": 40, "0": 40, "1": 40}, "")
    classes, notes = loaded(dataset([-1, 0, 1], [-1]))
    assert classes["-1"] == 60
    assert "Every test row is labelled '-1'" in notes


def test_a_class_on_one_side_only_is_named():
    _, notes = loaded(dataset(["good", "bad", "unsup"], ["good", "bad", "mixed"]))
    assert "in training but not in test: 'unsup'." in notes
    assert "in test but not in training, so always missed: 'mixed'." in notes


@pytest.mark.parametrize("protocol", ["holdout", "select"], ids=["holdout", "select"])
def test_labels_that_are_spelt_differently_stop_the_run(tmp_path, protocol):
    frame = dataset(["neg", "pos"], ["neg.review", "pos.review"])
    with load_table(frame) as table, pytest.raises(BenchboxError, match=r"score 0.*'neg', 'pos'.*'neg.review'"):
        split_for_classifying(tmp_path, table.entry, protocol)
