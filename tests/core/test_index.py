"""A folder's index saves work, and never changes an answer."""

import random
import shutil
from dataclasses import replace

import pytest

from benchbox.results.folder import ResultsFolder
from benchbox.results.leaderboard import leaderboard
from benchbox.results.records import Record
from benchbox.results.study_runs import DatasetInfo, StudyRun
from invented_records import record


def started(path, run):
    folder = ResultsFolder(path)
    folder.prepare(["study"])
    claims = [{"claim": "Good", "of": {"take": "best"}, "above": 0.8}]
    folder.add_study(StudyRun("study", run, datasets={"data": DatasetInfo()}, claims=claims))
    return folder


def tables(path):
    return [(path / name).read_text() for name in ("leaderboard.csv", "claims.csv")]


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_to_a_folder_it_publishes_what_it_would_without_its_index(tmp_path, seed):
    draw, path, plain = random.Random(seed), tmp_path / "results", tmp_path / "plain"
    index = path / ".benchbox-index"
    for step in range(12):
        folder = started(path, run := f"run{step // 2}")
        for _ in range(3):
            extra = {f"column{step}": 1.5} if draw.random() < 0.1 else {}
            mistakes = draw.choice([20, 25, 30, 200])
            folder.add(record(draw.choice("abcde"), mistakes, run=run, seed=draw.randrange(2), **extra))
        victim = draw.choice(sorted(path.glob("records/*.npz")))
        match draw.randrange(8) if step else None:
            case 0:
                victim.unlink()
            case 1:
                victim.write_bytes(bytes(victim.stat().st_size))
            case 2:
                index.write_bytes(index.read_bytes()[:-30])
            case 3:
                folder.leaderboard.write_text(folder.leaderboard.read_text().replace("\nr", "\nx", 1))
        shutil.rmtree(plain, ignore_errors=True)
        shutil.copytree(path, plain, ignore=shutil.ignore_patterns(index.name))
        published = folder.publish()
        assert published == ResultsFolder(plain).publish()
        assert tables(path) == tables(plain)
        assert published.rows == leaderboard(map(Record.read, map(folder.record_path, ids(published))), {"study": run})


def ids(published):
    return [row["id"] for row in published.rows]


def test_a_run_that_repeats_its_rows_opens_no_other_record(tmp_path, monkeypatch):
    folder = started(tmp_path, "first")
    records = [folder.add(record(f"model{number}", number, run="first")) for number in range(20)]
    before = folder.publish()
    monkeypatch.setattr(Record, "read", lambda path: pytest.fail(f"{path} was opened"))
    folder = started(tmp_path, "second")
    folder.add(replace(records[5], run="second"))
    assert [row["p_vs_best"] for row in folder.publish().rows] == [row["p_vs_best"] for row in before.rows]


def test_the_index_holds_no_credential_and_replaces_no_file_of_the_users(tmp_path):
    folder, index = started(tmp_path, "now"), tmp_path / ".benchbox-index"
    for model in "open", "llm[api_key=hunter2]":
        folder.add(record(model, 10))
    assert len(folder.publish().rows) == 2
    assert "open" in index.read_text()
    assert "hunter2" not in index.read_text()
    index.write_text("mine")
    assert len(ResultsFolder(tmp_path).publish().rows) == 2
    assert index.read_text() == "mine"
