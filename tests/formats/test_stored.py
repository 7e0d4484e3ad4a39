"""What the first release wrote still opens. Never write `format-1` again: it stands for what users have kept."""

import shutil
from pathlib import Path

import pytest

import benchbox
from benchbox.gate.baseline import Baseline
from benchbox.results.folder import ResultsFolder
from benchbox.spreadsheet import read_rows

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
    """The pickles name the built-ins' classes and attributes, so renaming one needs a migration."""
    rows = read_rows(STORED / "predictions.csv")
    assert benchbox.load(folder).predict(row["text"] for row in rows) == [row[folder.name] for row in rows]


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
