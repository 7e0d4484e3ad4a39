"""Metrics on scores, operating points and suspects, as a user meets them."""

import csv
import io
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

import benchbox
from benchbox.commands import Record, ResultsFolder
from benchbox.engine.executor import Observer
from benchbox.views.export import Wanted, best_record, export
from benchbox.views.suspects import suspects
from harness import TOPICS, Project, labelled_rows

ROWS = [row | {"split": "test" if at >= 1200 else "train"} for at, row in enumerate(labelled_rows(1500))]


def lines_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """A finished run whose winner gives margins, with a cache of its own."""
    project = Project(tmp_path_factory.mktemp("ran"))
    project.write_csv("data.csv", ROWS)
    project.write_csv("test.csv", ROWS[1200:])
    with pytest.MonkeyPatch.context() as patch, chdir(project.folder):
        patch.setenv("BENCHBOX_CACHE", str(project.folder / "cache"))
        benchbox.run(datasets="data.csv", models=["fast-svm", "majority"], metric="f1:food", jobs=1)
    return project


@pytest.fixture
def desk(ran, monkeypatch):
    monkeypatch.setenv("BENCHBOX_CACHE", str(ran.folder / "cache"))
    monkeypatch.chdir(ran.folder)
    return ran


def exported(destination, out="results", refit=False, row=None, **wanted):
    folder = ResultsFolder(out)
    record = folder.find(row) if row else best_record(folder, None)
    lines = export(destination, folder, record, refit, Observer(), Wanted(**wanted)).lines
    return benchbox.load(destination), "\n".join(lines)


def test_one_classs_metric_ranks_and_is_gated(desk):
    board = pd.read_csv("results/leaderboard.csv").set_index(["split", "model"])
    winner = board.loc["test"].iloc[0]
    assert winner["metric"] == "f1:food"
    assert winner["recall:food_low"] < winner["recall:food"] < winner["recall:food_high"]
    assert {"precision:food", "roc_auc", "pr_auc"} <= set(board)
    assert "never predicts" in board.loc["validation", "majority"]["note"]
    desk("check", "--baseline", "base.csv", "--update", "--floor", "precision:food=0.5")
    failed = desk("check", "--baseline", "base.csv", "--floor", "fast-svm:precision:food=0.99", status=1)
    assert "below floor" in failed.stdout


def test_rows_that_cannot_give_the_metric_are_skipped(desk, tmp_path):
    models = ["fast-svm", "naive-bayes", "naive-bayes[alpha=30]"]
    board = benchbox.run(datasets="data.csv", models=models, metric="log_loss", out=tmp_path, jobs=1)
    validation = board[board.split == "validation"].set_index("model")
    assert validation.status["fast-svm"] == "skipped"
    assert "only margins" in validation.error["fast-svm"]
    assert board[board.split == "test"].model.item() == validation.log_loss.idxmin()
    assert validation.p_vs_best[validation.log_loss.idxmax()] < 0.05
    with pytest.raises(benchbox.BenchboxError, match=r"no class 'fod'\. Did you mean 'food'"):
        benchbox.run(datasets="data.csv", metric="f1:fod", out=tmp_path, jobs=1)


def test_an_accuracy_is_promised_for_the_model_that_was_measured(desk, tmp_path):
    said = desk("export", tmp_path / "router", "--accuracy", "0.9", "--calibrate").stdout
    router = benchbox.load(tmp_path / "router")
    assert (router.about["split"], router.about["n_train"], router.score_kind) == ("validation", 960, "probability")
    lines = lines_of(desk("predict", tmp_path / "router", "test.csv", "--top", "2"))
    assert list(lines[0]) == [
        *("row", "label", "confidence", "probability", "label_1", "probability_1", "label_2", "probability_2")
    ]
    right = [line["label"] == row["label"] for line, row in zip(lines, ROWS[1200:], strict=True) if line["label"]]
    assert 0 < len(right) < 300
    assert f"On 300 test rows: accuracy {np.mean(right):.3f}" in said
    assert f"share answered {len(right) / 300:.3f}" in said
    assert router.predict([row["text"] for row in ROWS[1200:]]) == [line["label"] or None for line in lines]
    assert all(float(line["probability_1"]) >= float(line["probability_2"]) for line in lines)


def test_test_labels_change_no_threshold_and_a_broken_promise_is_told(desk, tmp_path):
    wrong = [row | {"label": ROWS[at - 1]["label"]} if at >= 1200 else row for at, row in enumerate(ROWS)]
    data = desk.write_csv("wrong.csv", wrong)
    benchbox.run(datasets=data, models="fast-svm", metric="f1:food", out=tmp_path / "out", jobs=1)
    for refit in False, True:
        wanted = {"accuracy": 0.9, "calibrate": True, "refit": refit}
        honest, _ = exported(tmp_path / "a", **wanted)
        misled, said = exported(tmp_path / "b", tmp_path / "out", **wanted)
        assert honest.operating_point == misled.operating_point
        assert honest.about["operating_point"]["chosen_on"] == ("out-of-fold" if refit else "validation")
        assert "did not hold" in said


def test_calibration_alone_keeps_the_tested_winner(desk, tmp_path):
    router, said = exported(tmp_path / "router", calibrate=True)
    arrays = Record.read(ResultsFolder("results").record_path(router.about["row"])).result.arrays
    labels, scores = router.predict_with_scores([row["text"] for row in ROWS[1200:]])
    assert labels == [router.classes[at] for at in arrays["predicted"]]
    assert f"log_loss {-np.log(scores[np.arange(300), arrays['true']]).mean():.3f}" in said


@pytest.mark.parametrize(("protocol", "rows"), [("holdout", "On 300 test rows"), ("cv[folds=2]", "On 1,200 out-of")])
def test_without_validation_rows_out_of_fold_scores_choose(desk, tmp_path, protocol, rows):
    benchbox.run(datasets="data.csv", models="fast-svm", protocol=protocol, out=tmp_path / "out", jobs=1)
    router, said = exported(tmp_path / "router", tmp_path / "out", recall={"food": 0.95})
    assert "On 1,200 out-of-fold rows" in said
    assert rows in said
    found = router.predict([row["text"] for row in labelled_rows(900, seed=5) if row["label"] == "food"])
    assert found.count("food") >= 0.93 * len(found)


def test_a_label_of_a_dataframe_gets_its_own_threshold_and_is_tried_on_test_rows(desk, tmp_path):
    frame = pd.DataFrame(ROWS)
    frame.loc[frame.text.str.contains("city"), "label"] += "|urban"
    benchbox.run(datasets=frame, models="fast-svm", task="multilabel", out=tmp_path / "out", jobs=1)
    tagger = benchbox.Results(tmp_path / "out").export(tmp_path / "tagger", recall={"food": 0.9}, calibrate=True)
    labels, scores = tagger.predict_with_scores(frame.text[1200:])
    found = np.mean([("food" in each) for each, true in zip(labels, frame.label[1200:], strict=True) if "food" in true])
    assert tagger.about["operating_point"]["measured"]["test"][0]["recall"] == pytest.approx(found)
    assert scores.mean(axis=0) == pytest.approx(frame.label.str.get_dummies().mean(), abs=0.05)


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"accuracy": 95}, "between 0 and 1"),
        ({"accuracy": 0.999}, "The most is"),
        ({"precision": {"Food": 0.9}}, "Did you mean 'food'"),
        ({"calibrate": True, "row": "majority"}, "need class scores"),
    ],
)
def test_what_cannot_be_promised_is_refused_and_nothing_is_written(desk, tmp_path, wanted, cause):
    with pytest.raises(benchbox.BenchboxError, match=cause):
        exported(tmp_path / "router", **wanted)
    assert not (tmp_path / "router").exists()


def clear_rows(count):
    draw = np.random.default_rng(0)
    topics = [list(TOPICS)[at % 3] for at in range(count)]
    return [
        {"text": f"{' '.join(draw.permutation(TOPICS[each])[:3])} item{at} case{at}", "label": each}
        for at, each in enumerate(topics)
    ]


def test_suspects_are_the_flipped_rows_by_their_number_in_the_file(project):
    rows = clear_rows(150)
    rows[3]["text"] = ""
    rows[9]["label"] = rows[141]["label"] = "tech"
    rows[9]["text"] = "=1+1 " + rows[9]["text"]
    file = "data.csv"
    pd.DataFrame(rows).assign(split=["train"] * 120 + ["test"] * 30).to_csv(file, index=False)
    before = (project.folder / file).read_bytes()
    lines = lines_of(project("data", "suspects", file, "--top", "2"))
    assert sorted(lines, key=lambda line: int(line["row"])) == [
        {"row": "10", "text": "'" + rows[9]["text"], "label": "tech", "suggested": "food"},
        {"row": "142", "text": rows[141]["text"], "label": "tech", "suggested": "food"},
    ]
    assert [path.name for path in project.folder.iterdir()] == [file]
    assert (project.folder / file).read_bytes() == before


def test_suspects_name_the_only_row_of_a_label(caplog):
    frame = pd.DataFrame(clear_rows(90))
    frame.loc[6, "label"] = "fod"
    suspects(frame, model="naive-bayes")
    assert "row 7 ('fod')" in caplog.text


def test_majority_is_a_baseline_for_a_metric_on_scores(project):
    rows = [{"text": f"text {at}", "label": "no" if at % 4 else "yes"} for at in range(100)]
    row = benchbox.run(datasets=pd.DataFrame(rows), models="majority", metric="log_loss", jobs=1).iloc[-1]
    assert (row["roc_auc"], row["log_loss"]) == pytest.approx((0.5, -0.75 * np.log(0.75) - 0.25 * np.log(0.25)))
    assert benchbox.Results().export("shares").predict_with_scores(["any"])[1].tolist() == [[0.75, 0.25]]


def test_a_metric_plugin_keeps_a_name_that_is_built_in_by_now(project):
    plugin = """
        import benchbox
        @benchbox.hookimpl
        def benchbox_metrics():
            return [benchbox.Metric("roc_auc", lambda true, predicted: (true == predicted).mean())]
    """
    project.write("mine.py", plugin)
    settings = {"models": ["naive-bayes", "majority"], "protocol": "holdout", "plugins": "mine.py", "jobs": 1}
    board = benchbox.run(datasets=project.write_csv(), metric="roc_auc", **settings)
    assert list(board["roc_auc"]) == pytest.approx(list(board["accuracy"]))


def test_suspects_among_several_labels_and_none_among_amounts():
    frame = pd.DataFrame(clear_rows(150))
    frame.loc[::2, "text"] += " hurry now"
    frame.loc[::2, "label"] += "|urgent"
    frame.loc[6, "label"] = "food"
    found = suspects(frame, top=1, task="multilabel", model="naive-bayes")
    assert (found["row"], found["label"], found["suggested"]) == ([7], ["food"], ["food|urgent"])
    with pytest.raises(benchbox.BenchboxError, match="the task regress has none"):
        suspects(frame.assign(label=np.arange(150) / 7), task="regress")
