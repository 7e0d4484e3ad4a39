import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from benchbox.cli.data import audit as command
from benchbox.data.audit import measure
from benchbox.study.single import load_table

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


def audit(frame):
    with load_table(frame, keep_blank=True) as table:
        return measure(table)


def test_every_figure_on_a_small_dataset():
    assert audit(FRAME) == dict(  # noqa: C408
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
        near_copies=0,
        conflicting_texts=1,
        conflicting_rows=2,
        overlap={"test": 1},
        near_overlap={"test": 1},
    )


def test_texts_alone():
    found = audit(FRAME[["text"]])
    assert [found[name] for name in ("class_counts", "overlap", "duplicates", "conflicting_rows")] == [{}, {}, 2, 0]


def test_stop_word_share_ignores_case_and_punctuation():
    assert audit(pd.DataFrame({"text": ["“The” cat – and, dog", ""]}))["stop_word_share"] == 0.5
    assert audit(pd.DataFrame({"text": [""]}))["stop_word_share"] == 0


def test_the_command(tmp_path):
    FRAME.to_csv(path := tmp_path / "pets.csv", index=False)
    app = typer.Typer()
    app.command()(command)
    printed = " ".join(CliRunner().invoke(app, [str(path)], catch_exceptions=False).stdout.split())
    assert "Dropped 2 rows with an empty text." in printed
    assert "Duplicates 2 (40.0%)" in printed
    assert "Overlap 1 (50.0%) of test rows" in printed
    assert "3 75.0% farm" in printed


def test_a_reply_or_a_forward_is_a_copy():
    texts = ["Late parcel", "RE: late parcel", "Fwd: Re:Late parcel", "More: late parcel", "Re:", "Fw:"]
    assert audit(pd.DataFrame({"text": texts}))["duplicates"] == 2
