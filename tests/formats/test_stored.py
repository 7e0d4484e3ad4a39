"""What the first release wrote still opens. Never write `format-1` again: it stands for what users have kept."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import benchbox
from benchbox._utils.spreadsheet import read_rows
from benchbox.results.folder import ResultsFolder
from benchbox.views.gate.baseline import Baseline

STORED = Path(__file__).with_name("format-1")


@pytest.fixture
def kept(project):
    shutil.copytree(STORED, project.folder, dirs_exist_ok=True)
    return project


def test_the_records_give_the_stored_leaderboard_and_claims(kept):
    leaderboard, claims = kept.leaderboard(), kept.claims()
    for name in "leaderboard.csv", "claims.csv":
        (kept.folder / "results" / name).unlink()
    kept("report")
    assert len(ResultsFolder("results").records()) == len(leaderboard) == 3
    assert all(old.items() <= new.items() for old, new in zip(leaderboard, kept.leaderboard(), strict=True))
    assert kept.claims() == claims


def test_the_study_file_and_its_groups_still_meet_the_baseline(kept):
    kept("check", "--baseline", "baseline.csv")
    kept("run", "study.toml", "--out", "again")
    kept("check", "--baseline", "baseline.csv", "--out", "again")


def test_the_export_predicts(kept):
    kept.write("new.txt", "item0 item1 item3\n<b>item2</b> <b>item5</b> <b>item8</b>\n")
    assert kept("predict", "results/models/" + next(kept.folder.glob("results/models/*")).name, "new.txt").stdout == (
        "row,label\n1,leisure\n2,work\n"
    )


@pytest.mark.filterwarnings("ignore:.*other versions", "ignore:Trying to unpickle")
@pytest.mark.parametrize("folder", sorted((STORED / "exports").iterdir()), ids=lambda folder: folder.name)
def test_every_family_of_built_in_still_predicts_from_its_export(folder):
    try:
        pipeline = benchbox.load(folder)
        scored = [row for row in read_rows(STORED / "scores.csv") if row["export"] == folder.name]
        labels, scores = pipeline.predict_with_scores(row["text"] for row in scored)
    except benchbox.Unavailable as reason:
        pytest.skip(str(reason))
    assert labels == [row["label"] for row in scored]
    if scores is not None:
        expected = [[float(row[name]) for name in pipeline.classes] for row in scored]
        # MiniLM's 8-bit arithmetic differs between processors.
        np.testing.assert_allclose(scores, expected, atol=0.05 if folder.name in ("best", "minilm") else 1e-4)
    rows = read_rows(STORED / "predictions.csv")
    if folder.name in rows[0]:
        assert pipeline.predict(row["text"] for row in rows) == [row[folder.name] for row in rows]


@pytest.mark.filterwarnings("ignore:.*other versions", "ignore:Trying to unpickle")
def test_format_1_verb_lemmas_still_ends_a_name_at_a_mark():
    assert benchbox.load(STORED / "exports" / "linear").pipeline.clean(["@the\u093f"]) == ["\u093f"]


def test_a_run_replaces_the_first_releases_files_and_keeps_its_ids(kept):
    ids = {row["id"] for row in kept.leaderboard()}
    kept("run", "study.toml", "--jobs", 1)
    assert {row["id"] for row in kept.leaderboard()} == ids


def test_format_2_still_opens(project):
    """A baseline with a floor, a variation with the verdicts that it spared, and the notice of a stopped run."""
    shutil.copytree(STORED.with_name("format-2"), project.folder, dirs_exist_ok=True)
    leaderboard, claims = project.leaderboard(), project.claims()
    for name in "leaderboard.csv", "claims.csv":
        (project.folder / "results" / name).unlink()
    project("report")
    assert [(row["id"], row["accuracy"]) for row in project.leaderboard()] == [
        (row["id"], row["accuracy"]) for row in leaderboard
    ]
    assert project.claims() == claims
    assert "1 unfinished" in project("check", "--baseline", "baseline.csv", status=1).stdout
    next(project.folder.glob("results/unfinished-*")).unlink()
    project("check", "--baseline", "baseline.csv")
    assert [(rule.metric, rule.amount) for rule in Baseline.read(Path("baseline.csv")).floors] == [("accuracy", 0.2)]


@pytest.mark.filterwarnings("ignore:.*other versions")
@pytest.mark.parametrize("folder", sorted(STORED.parent.glob("format-2/exports/*")), ids=lambda folder: folder.name)
def test_exports_of_format_2_still_predict(folder):
    """Loading also checks their probe texts. A change to a built-in must still read these states, and act the same."""
    rows = read_rows(STORED.with_name("format-2") / "predictions.csv")
    assert benchbox.load(folder).predict(rows) == [row[folder.name] for row in rows]


@pytest.mark.filterwarnings("ignore:.*other versions")
@pytest.mark.parametrize("name", ["multilabel", "regress", "side-columns"])
def test_format_2_exports_of_other_tasks_and_with_side_columns_still_predict(name):
    folder = STORED.with_name("format-2") / "tasks"
    stored = json.loads((folder / "predictions.json").read_bytes())
    expected = pytest.approx(stored[name], rel=1e-4) if name == "regress" else stored[name]
    assert benchbox.load(folder / name).predict(stored["records"]) == expected


@pytest.mark.parametrize(
    ("name", "heading"), [("cv", "120 cross-validated rows"), ("recommend", "120 queries"), ("cluster", "120 rows")]
)
def test_the_first_releases_other_kinds_of_result_are_reported_and_gated(project, name, heading):
    shutil.copytree(STORED.with_name("format-1-tasks") / name, project.folder, dirs_exist_ok=True)
    assert heading in project("report", "--markdown").stdout
    project("check", "--baseline", "baseline.csv", "--tolerance", "*=0")
