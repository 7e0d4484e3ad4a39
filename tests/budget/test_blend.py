"""A stacked blend, as an ordinary row."""

import numpy as np
import pandas as pd
import pytest

import benchbox
from benchbox.engine.executor import Observer
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.views.export import export
from harness import labelled_rows

SPLITS = ["train"] * 120 + ["validation"] * 60 + ["test"] * 60
CLASSIFIERS = "featuriser=(tfidf,ngrams),model=(naive-bayes,fast-svm)"
BLENDS = {
    "classify": f"stacked-blend[{CLASSIFIERS},refit=(False,True)]",
    "multilabel": f"stacked-blend[{CLASSIFIERS}]",
    "regress": "stacked-blend[featuriser=(tfidf,ngrams),model=(ridge-regression,ridge-regression),refit=(True,False)]",
}


def frame(task="classify"):
    rows = pd.DataFrame(labelled_rows(len(SPLITS))).assign(split=SPLITS)
    rows["shop"] = [label[0] if at % 2 else f"shop {at}" for at, label in enumerate(rows["label"])]
    if task == "multilabel":
        rows["label"] += np.where(rows["text"].str.contains("late"), "|late", "")
    if task == "regress":
        rows["label"] = rows["label"].factorize()[0] + np.arange(len(rows)) % 7 / 10
    return rows


def run(rows, model, options="", **settings):
    rows.to_csv("data.csv", index=False)
    board = benchbox.run(datasets=f"data.csv{options}", models=model, jobs=1, **settings)
    assert set(board["status"]) == {"ok"}, board["error"].tolist()
    return {row.split: Record.read(ResultsFolder("results").record_path(row.id), True) for row in board.itertuples()}


@pytest.mark.parametrize(
    ("task", "options"), [("classify", "[columns=shop]"), ("multilabel", ""), ("regress", "")], ids=str
)
def test_its_export_gives_the_answers_that_were_tested(project, task, options):
    rows = frame(task)
    tested = run(rows, BLENDS[task], options)["test"]
    assert tested.identity.task == task
    assert tested.score.value < 0.7 if task == "regress" else tested.score.value > 0.55

    export(project.folder / "model", ResultsFolder("results"), tested, False, Observer())
    assert not list((project.folder / "model").rglob("*.pickle"))
    test_rows = rows[rows["split"] == "test"]
    given = benchbox.load("model").predict(test_rows if options else test_rows["text"].tolist())
    predicted, names = tested.result.arrays["predicted"], np.array(list(tested.result.details.get("class_counts", ())))
    if task == "regress":
        assert given == pytest.approx(predicted, abs=1e-4)
    else:
        assert given == [names[each].tolist() for each in predicted]


def test_no_row_is_ranked_by_weights_that_its_own_label_helped_to_set(project):
    rows = frame()
    first = run(rows, f"stacked-blend[{CLASSIFIERS}]")["validation"].result.arrays
    rows.loc[120, "label"] = "tech"
    second = run(rows, f"stacked-blend[{CLASSIFIERS}]")["validation"].result.arrays
    changed = (first["class_scores"] != second["class_scores"]).any(axis=1)
    assert (first["rows"][0], changed[0]) == (120, False)
    assert changed.mean() == pytest.approx(0.8, abs=0.05)


def test_it_reuses_the_fits_of_its_members_rows_and_refits_only_those_that_it_is_told_to(project, monkeypatch):
    fitted = []
    monkeypatch.setattr(Observer, "started", lambda _, stage: fitted.append((stage.label, stage.arguments.get("fold"))))
    frame().to_csv("data.csv", index=False)
    benchbox.run(
        datasets="data.csv", featurisers="tfidf", models=["naive-bayes", "fast-svm"], protocol="select", jobs=1
    )
    fitted.clear()
    run(frame(), "stacked-blend[featuriser=(tfidf,tfidf),model=(naive-bayes,fast-svm),refit=(False,False)]")
    assert [label for label, _ in fitted if label.startswith("fit")] == ["fit raw · text · stacked-blend"] * 2


def test_it_never_takes_its_weights_from_test_rows(project):
    frame().to_csv("data.csv", index=False)
    uneven = "stacked-blend[featuriser=tfidf,model=(naive-bayes,fast-svm)]"
    board = benchbox.run(datasets="data.csv", models=[BLENDS["multilabel"], uneven], protocol="holdout", jobs=1)
    errors = dict(zip(board["status"], board["error"], strict=True))
    assert "takes its weights from validation rows" in errors["failed"]
    assert "as many featurisers as models" in errors["skipped"]
