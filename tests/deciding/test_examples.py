"""A row's predictions and slices, joined to the user's file."""

import csv
import io
import shutil

import pandas as pd
import pytest
from sklearn.metrics import f1_score, mean_absolute_error

import benchbox
from harness import labelled_rows


def macro_f1(table, column="prediction"):
    return f1_score(table["label"], table[column], average="macro")


def test_predictions_join_to_the_file_by_row(desk):
    lines = list(csv.DictReader(io.StringIO(desk.project("predictions", "naive-bayes").stdout)))
    classes = [f"probability:{name}" for name in ("food", "sport", "tech")]
    assert list(lines[0])[:8] == ["row", "text", "label", "prediction", "probability", *classes]
    for line in lines:
        original = desk.rows[int(line["row"]) - 1]
        assert line["text"] == original["Body"].replace("@", "'@")  # A spreadsheet would run it.
        assert (line["label"], line["prediction.original"]) == (original["Queue"], "theirs")
        assert all(line[name] == original[name] for name in ("Ticket", "Product", "Created at"))
        assert line["probability"] == line[f"probability:{line['prediction']}"]
    tested = desk.results.leaderboard.query("split == 'test'").iloc[0]
    assert len(lines) == tested["n_eval"]
    assert macro_f1(pd.DataFrame(lines)) == pytest.approx(tested["macro_f1"])


def test_only_mistakes_come_worst_first(desk):
    every, wrong = desk.results.predictions(), desk.results.predictions(mistakes=True)
    assert len(wrong)
    assert sorted(wrong["row"]) == list(every.query("label != prediction")["row"])
    assert wrong["probability"].is_monotonic_decreasing


def test_only_disagreements(desk):
    board = desk.results.leaderboard.query("split == 'validation'").set_index("model")
    own, other = (desk.results.predictions(board.loc[model, "id"]) for model in ("naive-bayes", "majority"))
    differing = desk.results.predictions(differs_from="majority")
    assert list(differing["row"]) == list(own["row"][own["prediction"] != other["prediction"]])
    assert set(differing["other_prediction"]) == set(other["prediction"])


@pytest.mark.parametrize("change", ["text", "label", "order", "gone"])
def test_a_changed_file_is_refused(desk, tmp_path, change):
    rows = [dict(row) for row in desk.rows]
    rows[0] |= {"text": {"Body": "other words"}, "label": {"Queue": "tech"}}.get(change, {})
    shutil.copy("tickets.csv", tmp_path)
    try:
        desk.save("tickets.csv", rows[::-1] if change == "order" else rows)
        if change == "gone":
            (desk.project.folder / "tickets.csv").unlink()
        with pytest.raises(benchbox.BenchboxError, match="needs its data" if change == "gone" else "has changed since"):
            desk.results.predictions()
    finally:
        shutil.copy(tmp_path / "tickets.csv", ".")


def test_rows_are_numbered_as_the_file_now_is(desk, tmp_path):
    moved = desk.save(tmp_path / "moved.csv", [dict.fromkeys(desk.rows[0], ""), *desk.rows])
    now = benchbox.Results(data=f"{moved}[text=Body,label=Queue]").predictions()
    assert list(now["row"]) == list(desk.results.predictions()["row"] + 1)


def test_slices_are_scored_as_their_own_rows_would_be(desk):
    every = desk.results.predictions()
    products = every["Product"].str.lower().replace("", "(blank)")
    for by, groups in ("product", products), ("month", every["Created at"].str[:7]):
        slices = desk.results.slices(by)
        assert slices["rows"].sum() == len(every)
        for line in slices.itertuples():
            assert line.score == pytest.approx(macro_f1(every[groups == line.slice.lower()]))
            assert line.ci_low < line.score <= line.ci_high
    for line in desk.results.slices("length").itertuples():
        shortest, *_, longest = (int(word) for word in line.slice.split() * 2 if word.isdigit())
        assert line.rows == every["text"].str.len().between(shortest, longest).sum()
    with pytest.raises(benchbox.BenchboxError, match=r"Did you mean 'Product'\? Choices: .*length, month"):
        desk.results.slices("Prodct")


def test_compare_by_a_column(desk):
    table = desk.results.compare("naive-bayes", "majority", by="Product").set_index("slice")
    row = desk.results.leaderboard.query("model == 'majority'")["id"].item()
    assert table.loc["Fan", "b"] == pytest.approx(macro_f1(desk.results.predictions(row).query("Product == 'Fan'")))
    shown = desk.project("compare", "naive-bayes", "majority", "--by", "Product").stdout
    assert f"{table.loc['Fan', 'difference']:+.4f}" in next(line for line in shown.splitlines() if "Fan" in line)
    assert "A is better" in shown


def test_the_summary_by_a_column(desk):
    fan = desk.results.slices("Product").set_index("slice").loc["Fan"]
    lines = desk.project("report", "--by", "Product").stdout.splitlines()
    assert next(line for line in lines if "Fan" in line).split()[1:3] == [str(fan["rows"]), f"{fan['score']:.4f}"]


def test_numbers_in_a_frame(desk, tmp_path):
    frame = pd.DataFrame(labelled_rows()).assign(label=lambda rows: rows["label"].str.len() + rows.index / 100)
    frame["shop"], frame.loc[4, "text"] = frame.index % 2, ""
    desk.run(datasets=frame, models="mean", protocol="cv[folds=2]", out=tmp_path)
    results = benchbox.Results(tmp_path)
    worst = results.predictions(mistakes=True)
    assert list(worst["label"]) == pytest.approx(list(frame["label"][worst["row"] - 1]))
    assert (worst["label"] - worst["prediction"]).abs().is_monotonic_decreasing
    first = worst.query("shop == '0'")
    assert results.slices("shop")["score"][0] == pytest.approx(mean_absolute_error(first["label"], first["prediction"]))


def test_classes_that_are_numbers_and_dates_that_were_not_declared(desk, tmp_path):
    frame = pd.DataFrame(labelled_rows(240)).assign(label=lambda rows: rows.index % 40)
    frame["closed"] = pd.date_range("2024-01-01", periods=240).strftime("%d/%m/%Y")
    frame["agent"] = [f"agent {at % 40}" for at in frame.index]
    desk.run(datasets=frame, models="majority", task="classify", protocol="cv[folds=2]", out=tmp_path)
    results = benchbox.Results(tmp_path)
    assert list(results.slices("label")["slice"]) == list(map(str, range(40)))
    assert list(results.slices("closed")["rows"]) == [31, 29, 31, 30, 31, 30, 31, 27]
    assert len(results.slices("agent")) == 40
    with pytest.raises(benchbox.BenchboxError, match="no class '41'"):
        results.slices("agent", metric="f1:41")
