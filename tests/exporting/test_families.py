"""One run of every family of built-in, exported and then opened with the cache gone."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import benchbox
from benchbox.cli import app
from harness import Project, labelled_rows

STUDY = """
    protocol = "holdout"
    [[grids]]
    models = ["naive-bayes", "logreg", "svm", "search[model=svm[C=[0.1,1]],folds=2]", "random"]
    [[grids]]
    featurisers = "ngrams"
    models = "blend[model=(fast-svm,naive-bayes)]"
    [[grids]]
    preprocessors = "porter"
    models = ["word-overlap", "keras-linear[epochs=2]", "dense-net[units=8,epochs=2]"]
    [[grids]]
    featurisers = "word2vec[vector_size=16,epochs=20]"
    models = ["random-forest[n_estimators=5]", "bilstm[units=4,epochs=1]"]
"""
PREDICT = """
import benchbox, json, sys
asked = json.load(sys.stdin)
json.dump({row: benchbox.load(row).predict(texts) for row, texts in asked.items()}, sys.stdout)
"""
TEXTS, LABELS = (np.array([row[column] for row in labelled_rows()]) for column in ("text", "label"))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("families"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(project.folder / "cache"))
        patch.chdir(project.folder)
        project("run", project.write("study.toml", STUDY), "-d", project.write_csv(), "--jobs", 1)
        for row in project.leaderboard():
            CliRunner().invoke(app, ["export", row["id"], "--row", row["id"]], catch_exceptions=False)
    shutil.rmtree(project.folder / "cache")
    return project


def recorded(project, row):
    with np.load(project.folder / "results" / "records" / f"{row['id']}.npz") as arrays:
        return arrays["rows"], np.unique(LABELS)[arrays["predicted"]].tolist()


@pytest.mark.parametrize(
    ("name", "model"), [("naive-bayes", MultinomialNB()), ("logreg", LogisticRegression()), ("svm", LinearSVC())]
)
def test_built_ins_predict_as_the_plain_pipeline_does(exported, name, model):
    rows, predicted = recorded(exported, next(row for row in exported.leaderboard() if row["model"] == name))
    plain = make_pipeline(TfidfVectorizer(), model).fit(np.delete(TEXTS, rows), np.delete(LABELS, rows))
    assert plain.predict(TEXTS[rows]).tolist() == predicted


def test_each_family_repeats_its_recorded_predictions_in_a_new_process(exported):
    records = {row["id"]: recorded(exported, row) for row in exported.leaderboard()}
    asked = json.dumps({row: TEXTS[rows].tolist() for row, (rows, _) in records.items()})
    command, environment = [sys.executable, "-c", PREDICT], os.environ | {"PYTHONHASHSEED": "7"}
    done = subprocess.run(command, input=asked, cwd=exported.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(records) == 11
    assert json.loads(done.stdout) == {row: predicted for row, (_, predicted) in records.items()}


def test_built_ins_store_no_pickle_and_no_name_of_a_module(exported):
    files = [path for row in exported.leaderboard() for path in (exported.folder / row["id"]).rglob("*.*")]
    assert {path.suffix for path in files} == {".json", ".npy", ".npz", ".txt"}
    assert [path for path in files if b"benchbox_" in path.read_bytes()] == []


def test_a_forests_export_gives_the_recorded_probabilities(exported):
    [row] = (row for row in exported.leaderboard() if row["model"].startswith("random-forest"))
    with np.load(exported.folder / "results" / "records" / f"{row['id']}.npz") as arrays:
        _, scores = benchbox.load(exported.folder / row["id"]).predict_with_scores(TEXTS[arrays["rows"]])
        np.testing.assert_allclose(scores, arrays["class_scores"], atol=1e-3)
