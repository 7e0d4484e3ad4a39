"""Choosing the task, and regression from a file to a shipped model."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import median_absolute_error
from typer.testing import CliRunner

import benchbox
from benchbox.cli import app
from harness import labelled_rows

PRICES = {"food": 1000, "sport": 3000, "tech": 8000}
ANOTHER_TASK = """
    import benchbox
    from benchbox_classify.evaluator import Classification

    class Fixed:
        def fit(self, features, labels): pass
        def predict(self, features): return ["tech"] * features.shape[0]

    class Stubborn(Classification):
        def adapt(self, model, seed): return Fixed()

    @benchbox.hookimpl
    def benchbox_tasks():
        return [benchbox.Task("stubborn", Stubborn, metrics={"macro_f1": ""}, uses_models_of=("classify",))]
"""


def priced():
    frame = pd.DataFrame(labelled_rows(150))
    return frame.assign(label=(frame["label"].map(PRICES) + np.random.default_rng(0).normal(0, 300, 150)).round(2))


@pytest.fixture
def command(project, monkeypatch):
    """Run a command in this process, in the project's folder."""
    monkeypatch.chdir(project.folder)
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False)


def test_continuous_labels_go_from_a_file_to_a_gate_and_an_export(project, command, caplog):
    frame = priced().rename(columns={"label": "price"})
    frame.to_csv("prices.csv", sep=";", decimal=",", index=False)
    board = benchbox.run(datasets="prices.csv", jobs=1)
    assert "The labels are continuous" in caplog.text
    assert "macro-F1" not in caplog.text
    ranked = board[board["split"] == "validation"]
    assert set(board["task"]) == {"regress"}
    assert ranked["mae"].is_monotonic_increasing
    assert ranked.iloc[-1]["model"] == "mean"
    assert ranked.iloc[-1]["p_vs_best"] < 0.05
    report = (project.folder / "results/report.html").read_text()
    assert all(part in report for part in ("--task regress", "Errors by true value", "numbers from"))
    assert "Where it comes from" in command("compare", ranked.iloc[0]["id"], "mean").stdout

    assert (
        command("check", "--baseline", "base.csv", "--update", "--floor", "4000", "--tolerance", "rmse=50").exit_code
        == 0
    )
    for change, passes in (5, True), (100, False):  # The labels' deviation is about 3,000.
        changed = pd.read_csv("results/leaderboard.csv", dtype=str)
        changed.assign(mae=changed["mae"].astype(float) + change).to_csv("changed.csv", index=False)
        assert (command("check", "--baseline", "base.csv", "--out", "changed.csv").exit_code == 0) == passes

    command("export", "model", "--refit")
    assert abs(benchbox.load("model").predict(frame["text"]) - frame["price"]).mean() < 1500
    assert not list(project.folder.glob("model/**/*.pickle"))


def test_a_classifier_is_refused_continuous_labels_unless_the_task_is_named(project, command):
    frame = priced()
    frame.assign(label=(frame["label"] / 500).round() / 2).to_csv("halves.csv", index=False)
    flags = "run", "-d", "halves.csv", "--dry-run"
    assert "ridge-regression" in command(*flags).stdout
    with pytest.raises(benchbox.BenchboxError, match=r"-m ridge-regression.*--task classify"):
        command(*flags, "-m", "svm")
    assert "classify" in command(*flags, "-m", "svm", "--task", "classify").stdout


def test_estimators_wrappers_and_metrics_work_for_whole_numbers(project, command):
    frame = priced()
    search = "pipeline[featuriser=tfidf,model=search[model=ridge-regression[alpha=[1e6,1]]]]"
    board = benchbox.run(
        datasets=frame.assign(label=frame["label"].round()),
        models=[Ridge(), search],
        task="regress",
        metric=median_absolute_error,
        protocol="cv[folds=2]",
        jobs=1,
    ).set_index("model")
    assert board["status"].tolist() == ["ok", "ok"]
    assert (board["spearman"] > 0.5).all()
    assert board["median_absolute_error"].is_monotonic_increasing
    assert board["chosen"].dropna().tolist() == ["alpha=1"]


def test_a_plain_metric_follows_the_task_that_the_labels_chose(project, command):
    def worst(true, predicted):
        return abs(true - predicted).max()

    settings = {"protocol": "holdout", "jobs": 1, "metrics": worst}
    (row,) = benchbox.run(datasets=priced(), models="mean", metric=median_absolute_error, **settings).itertuples()
    assert row.worst > row.median_absolute_error > 1000
    with pytest.warns(UserWarning, match="worst scored no row"):
        benchbox.run(datasets=project.write_csv(), models="majority", **settings)


def test_a_task_can_use_anothers_models_and_keeps_its_own_rows(project, command):
    settings = {"datasets": project.write_csv(), "models": "majority", "protocol": "holdout", "jobs": 1}
    settings["plugins"] = project.write("stubborn.py", ANOTHER_TASK)
    benchbox.run(**settings)
    shutil.copy("results/leaderboard.csv", "base.csv")
    for _ in range(2):
        benchbox.run(**settings, task="stubborn")
    assert [row["task"] for row in project.leaderboard()] == ["classify", "stubborn"]
    assert "task changed" in command("check", "--baseline", "base.csv").stdout
    command("export", "model", "--refit")
    assert json.loads((project.folder / "model/pipeline.json").read_text())["task"] == "stubborn"


@pytest.mark.parametrize("lower_is_better", [True, False])
def test_a_metric_for_regression_is_checked_on_numbers(project, command, lower_is_better):
    source = f"""
        import benchbox

        def worst(true, predicted): return abs(true - predicted).max()

        @benchbox.hookimpl
        def benchbox_metrics(): return [benchbox.Metric("worst", worst, {lower_is_better}, task="regress")]
    """
    file = project.write(f"worst_{lower_is_better}.py", source)
    assert (command("plugin", "check", str(file)).exit_code == 0) == lower_is_better
