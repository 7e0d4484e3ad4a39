"""Tasks, protocols and commands from plugins; a model's context; metrics that take scores; one timed prediction."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import benchbox
from benchbox.results.records import Record
from harness import labelled_rows

EXAMPLE = Path(__file__).parents[2] / "examples" / "benchbox-shortlist" / "src" / "benchbox_shortlist"
ROUNDS = """
import benchbox
from benchbox.protocols import Procedure, Proposal, Sides

class Climb(Procedure):
    def folds(self, splitter, seed):
        rows = splitter.given("train")
        return {"test": Sides(rows, rows[:9]) if self.group == "cheat" else splitter.hold_out(rows, 0.3)}

    def propose(self, so_far):
        return [Proposal(("raw", "tfidf", f"svm[C={min(len(so_far), 2)}]"), "test")]

@benchbox.hookimpl
def benchbox_protocols():
    return [benchbox.Protocol("climb", lambda how="": Climb(group=how))]
"""


def make_spy(by_date):
    """The class is local, so that it is pickled whole for a worker."""

    class Spy:
        """Fails unless its inner folds keep each group whole, or each date in order. A text starts with both."""

        def __init__(self, by_date):
            self.by_date = by_date

        def fit(self, texts, labels, context):
            groups, days = np.array([text.split()[:2] for text in texts], int).T
            pairs = [*context.folds(4), context.hold_out(0.2)]
            inner = context.subset(pairs[0][0])
            pairs += [(pairs[0][0][train], pairs[0][0][scored]) for train, scored in inner.folds(2)]
            assert len(pairs) == 7
            for train, scored in pairs:
                assert (
                    days[train].max() < days[scored].min() if self.by_date else not {*groups[train]} & {*groups[scored]}
                )
            scored = np.concatenate([scored for _, scored in pairs[:4]])
            assert len(set(scored)) == len(scored)
            self.label_ = labels[0]
            self.measures_ = {
                "always_first": context.score(benchbox.Prediction(self.predict(texts)), np.arange(len(texts)))
            }

        def predict(self, texts):
            return [self.label_] * len(texts)

    return Spy(by_date)


def grouped_frame():
    frame = pd.DataFrame(labelled_rows(240))
    frame["group"], day = frame.index % 20, frame.index // 10
    frame["date"] = [f"2024-01-{each + 1:02}" for each in day]
    return frame.assign(
        text=[f"{group} {day} {text}" for group, day, text in zip(frame.group, day, frame.text, strict=True)]
    )


@pytest.mark.parametrize("split", ["group", "date"])
def test_inner_folds_respect_the_runs_groups_and_dates(project, split):
    built = make_spy(split == "date")
    spy = benchbox.Model("spy", lambda: built, accepts=("text",), uses_metric=True)
    options = {"datasets": grouped_frame(), "models": spy, "protocol": f"holdout[split={split}]", "jobs": 1}
    by_f1, by_accuracy = (benchbox.run(**options, metric=name).iloc[0] for name in ("macro_f1", "accuracy"))
    assert (by_f1.status, by_accuracy.status) == ("ok", "ok"), by_f1.error
    assert by_f1.always_first == pytest.approx(1 / 6, abs=0.01)
    assert by_accuracy.always_first == pytest.approx(1 / 3, abs=0.01)


def test_under_a_split_by_group_a_blend_is_about_as_confident_as_it_is_right(project):
    """An author's name gives the label away in training, but says nothing about a new author."""
    frame = pd.DataFrame(labelled_rows(900))
    frame["group"] = [f"author{row % 60}" for row in frame.index]
    frame["text"] = frame.group + " " + frame.text
    model = "blend[model=(svm,naive-bayes)]"
    (row,) = benchbox.run(datasets=frame, models=model, protocol="holdout[split=group]", jobs=1).itertuples()
    scores = Record.read(Path("results/records", f"{row.id}.npz"), whole=True).result.arrays["class_scores"]
    assert scores.max(axis=1).mean() == pytest.approx(row.accuracy, abs=0.08)
    assert row.accuracy < 0.9


def test_search_follows_the_runs_metric_and_its_direction(project):
    def boldness(true, scores):
        return scores.max()

    def chosen(lower_is_better):
        metric = benchbox.Metric("boldness", boldness, lower_is_better, needs="scores")
        model = "search[model=logreg[C=[0.01,100]]]"
        return benchbox.run(datasets="data.csv", models=model, metric=metric, protocol="holdout", jobs=1).chosen[0]

    project.write_csv()
    assert (chosen(lower_is_better=True), chosen(lower_is_better=False)) == ("C=0.01", "C=100")


def test_a_model_with_its_own_word_vectors_gets_their_means(project):
    model = "pipeline[featuriser=word2vec,model=svm]"
    board = benchbox.run(datasets=project.write_csv(), models=model, protocol="holdout", jobs=1)
    assert list(board.status) == ["ok"]


def test_a_metric_can_take_class_scores(project):
    metric = benchbox.Metric("cross_entropy", log_loss, lower_is_better=True, needs="scores")
    board = benchbox.run(
        datasets=project.write_csv(), models=["logreg", "word-overlap"], metric=metric, protocol="holdout"
    )
    assert list(board.status) == ["ok", "skipped"]
    arrays = Record.read(Path("results/records", f"{board.id[0]}.npz"), whole=True).result.arrays
    assert board.cross_entropy[0] == pytest.approx(log_loss(arrays["true"], arrays["class_scores"]))
    assert board.ci_low[0] < board.cross_entropy[0] < board.ci_high[0]


def test_a_model_is_asked_once_and_may_measure_each_row(project):
    class Once:
        def fit(self, texts, labels):
            self.classes_, self.asked = np.unique(labels), 0

        def predict(self, texts):
            raise AssertionError

        def predict_with_scores(self, texts):
            self.asked += 1
            scores, measures = np.full((len(texts), 3), 1 / 3), {"calls": [self.asked] * len(texts)}
            return benchbox.Prediction([self.classes_[0]] * len(texts), scores, "probability", self.classes_, measures)

    once = benchbox.Model("once", Once, accepts=("text",))
    (row,) = benchbox.run(datasets=project.write_csv(), models=once, protocol="holdout").itertuples()
    assert (row.status, row.calls) == ("ok", 1)
    assert Record.read(Path("results/records", f"{row.id}.npz")).result.details["score_kind"] == "probability"


def test_a_protocol_proposes_rounds_of_new_rows_and_may_not_train_on_what_it_scores(project):
    project.write("climb.py", ROUNDS)
    command = "run", "-d", project.write_csv(), "-m", "majority", "--plugin", "climb.py", "--jobs", 1
    project(*command, "--protocol", "climb")
    assert {row["model"] for row in project.leaderboard()} == {"majority", "svm[C=1]", "svm[C=2]"}
    assert "trains on rows that it scores" in project(*command, "--protocol", "climb[how=cheat]", status=1).stdout


def test_a_record_opens_when_its_tasks_plugin_is_gone(project):
    shutil.copytree(EXAMPLE, project.folder / EXAMPLE.name)
    project.write("plugin.py", "from benchbox_shortlist import *")
    project(
        "run", "-d", "sample", "-m", "likeliest[alpha=[0.1,1000]]", "--protocol", "longest", "--plugin", "plugin.py"
    )
    before = project.leaderboard()
    assert [(row["task"], row["split"], row["picked_on"]) for row in before][1:] == [
        ("shortlist", "validation", ""),
        ("shortlist", "test", "validation"),
    ]
    assert "Where the true label was" in Path("results/report.html").read_text()
    shutil.rmtree(EXAMPLE.name)
    Path("plugin.py").unlink()
    Path("results/leaderboard.csv").unlink()
    project("report")
    assert project.leaderboard() == before
    assert "A is better" in project("compare", before[0]["id"], before[1]["id"]).stdout
    project("check", "--baseline", "baseline.csv", "--update")
    project("check", "--baseline", "baseline.csv")


def test_a_plugins_command_is_listed_but_imported_only_when_it_is_called():
    script = """
import sys
from benchbox.cli import app
for arguments in ["--help"], ["data", "--help"]:
    app(arguments, standalone_mode=False)
print([name for name in sys.modules if name == "numpy" or name.endswith(".command")])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert {"groups", "recommend", "guardian"} <= set(printed.split())
    assert printed.endswith("[]\n")


def test_the_public_modules_need_no_import_of_their_own():
    subprocess.run([sys.executable, "-c", "import benchbox; benchbox.features.take; benchbox.tasks.Score"], check=True)


def test_running_a_study_from_elsewhere_leaves_the_working_folder_alone(project, monkeypatch):
    (project.folder / "studies").mkdir()
    project.write_csv("studies/data.csv")
    project.write_csv("studies/more.csv", labelled_rows(30, seed=1))
    project.write("more.csv", "not,this\none,either\n")
    project.write("studies/mine.toml", '[[grids]]\ndatasets = "data.csv[test=more.csv]"\nmodels = "majority"')
    with monkeypatch.context() as patch:
        patch.setattr(os, "chdir", pytest.fail)
        board = benchbox.run("studies/mine.toml", jobs=1)
    assert board.n_eval.iloc[-1] == 30


def test_the_recommender_uses_the_vectors_that_a_run_cached(project):
    project.write(
        "counted.py",
        """
        import numpy as np
        import benchbox

        class Counted:
            def fit(self, texts, labels=None):
                return self

            def transform(self, texts):
                with open("calls.log", "a") as log:
                    log.write("x" * len(texts))
                return np.array([[len(text), text.count("o"), 1.0] for text in texts])

        @benchbox.hookimpl
        def benchbox_featurisers():
            return [benchbox.Featuriser("counted", Counted, produces="dense", learns=False)]
        """,
    )
    options = "-d", project.write_csv(), "-f", "counted", "--plugin", "counted.py"
    project("run", *options, "-m", "cosine", "--jobs", 1)
    assert len(Path("calls.log").read_text()) == 120
    assert "score" in project("recommend", *options, labelled_rows()[0]["text"]).stdout
    assert len(Path("calls.log").read_text()) == 120
