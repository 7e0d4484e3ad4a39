import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from benchbox.audit import Audit, audit
from benchbox.cli.audit import audit as command
from benchbox.files import tidy

FRAME = pd.DataFrame(
    [
        ["The cat sat", "pets", "train"],
        ["the  CAT sat", "farm", "test"],
        ["Cows graze", "farm", "train"],
        ["Cows graze", "farm", "train"],
        ["Dogs bark at the moon.", None, "test"],
        ["", "farm", "train"],
        ["", "pets", "test"],
    ],
    columns=["text", "label", "split"],
)


def test_every_figure_on_a_small_dataset():
    frame = FRAME.copy()
    frame.attrs["empty_texts"] = "keep"
    assert audit(tidy(frame)) == Audit(
        rows=7,
        class_counts={"farm": 4, "pets": 2},
        unlabelled=1,
        split_counts={"train": 4, "test": 3},
        min_words=0,
        median_words=2,
        mean_words=pytest.approx(15 / 7),
        max_words=5,
        mean_characters=pytest.approx(65 / 7),
        stop_word_share=pytest.approx(4 / 15),
        empty_texts=2,
        duplicates=2,
        conflicting_texts=1,
        conflicting_rows=2,
        overlap={"test": 1},
    )


def test_texts_alone():
    found = audit(tidy(FRAME[["text"]]))
    assert (found.class_counts, found.overlap, found.duplicates, found.conflicting_rows) == ({}, {}, 2, 0)


def test_stop_word_share_ignores_case_and_punctuation():
    assert audit(pd.DataFrame({"text": ["“The” cat – and, dog", ""]})).stop_word_share == 0.5
    assert audit(pd.DataFrame({"text": [""]})).stop_word_share == 0


def test_the_command(tmp_path):
    FRAME.to_csv(path := tmp_path / "pets.csv", index=False)
    app = typer.Typer()
    app.command()(command)
    printed = " ".join(CliRunner().invoke(app, [str(path)], catch_exceptions=False).stdout.split())
    assert "Dropped 2 rows with an empty text." in printed
    assert "Duplicates 2 (40.0%)" in printed
    assert "Overlap 1 (50.0%) of test rows" in printed
    assert "3 75.0% farm" in printed
