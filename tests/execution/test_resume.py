import os
import random
import resource
import shutil
import time
from functools import partial
from pathlib import Path

import pytest

from benchbox.results.folder import ResultsFolder
from execution.rig import cache_entries, trick, wait_for, wait_until_gone
from harness import COMMAND


def paths_in(*folders):
    return {(place, name) for folder in folders for place, _, names in os.walk(folder) for name in names}


def test_a_run_killed_at_twenty_random_moments_ends_with_the_same_scores(rig):
    """A moment is a random number of new files, then a random pause, so it falls in the work on any machine."""
    grid, options = trick("dawdle", list(range(1, 31))), {"features": ["relay"], "protocol": "select"}
    written = Path(os.environ["BENCHBOX_CACHE"]), rig.folder / "results"
    rig.run(grid, flags=["--out", "undisturbed"], **options)
    draw, kills, finished = random.Random(5), 0, set()
    shutil.rmtree(written[0])
    while kills < 20:
        (rig.folder / "journal").write_text("")
        before, wanted, run = paths_in(*written), draw.randint(1, 18), rig.start(grid, **options)
        wait_for(lambda: len(paths_in(*written) - before) >= wanted or run.poll() is not None)  # noqa: B023
        time.sleep(draw.uniform(0, 0.03))
        if run.poll() is not None:
            rig.finish(run)
            assert rig.scores() == rig.scores("undisturbed")
            finished = set()
            for folder in written:
                shutil.rmtree(folder)
            continue
        family = run.children(recursive=True)
        run.kill()
        run.communicate()
        wait_until_gone(family)
        kills += 1
        if (written[1] / "leaderboard.csv").exists():
            assert all(row["status"] == "ok" and row["format"] for row in rig.project.leaderboard())
        recorded = {record.identity.model for record in ResultsFolder(written[1], pytest.fail).records()}
        assert finished <= recorded
        if len(recorded) < 30:  # After that, the winner is rightly fitted again.
            assert not finished & {f"trick[act=dawdle,number={name[6:]}]" for name in rig.names("start")}
        finished = recorded
    rig.run(grid, **options)
    assert rig.scores() == rig.scores("undisturbed")
    assert len(rig.scores()) == 31


def with_file_limit(rig, size, *models):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    return rig.spawn([*COMMAND, *rig.arguments(*models)], preexec_fn=limit)


def test_a_model_that_the_disk_cannot_hold_fails_alone(rig):
    models = trick(number=[1, 999])
    assert "File too large" in rig.finish(with_file_limit(rig, 1 << 20, models), status=1)
    assert [row["status"] for row in rig.project.leaderboard()] == ["ok", "failed"]
    rig.run(models)
    assert sorted(rig.names("start")) == ["behave1", "behave999", "behave999"]


def test_a_disk_too_full_for_the_leaderboard_keeps_the_old_one_and_every_finished_cell(rig):
    rig.run(trick(number=0))
    models = trick(number=list(range(80)))
    assert "make room" in rig.finish(with_file_limit(rig, 20_000, models), status=2)
    assert {row["status"] for row in rig.project.leaderboard()} == {"ok"}
    kept = len(list(rig.folder.glob("results/records/*.npz")))
    assert kept > 1
    (rig.folder / "journal").unlink()
    rig.run(models)
    assert len(rig.project.leaderboard()) == 80
    assert len(rig.events("start")) <= 80 - kept
    assert not list(rig.folder.glob("results/**/*.draft"))


def test_damaged_cache_entries_are_computed_again(rig):
    loaded, models = cache_entries(), trick(number=[1, 2, 3, 4, 5])
    rig.run(models)
    scores = rig.scores()
    flipped, missing, empty, edited, _ = (entry for entry in cache_entries() if entry not in loaded)
    arrays = flipped / "files/arrays.pickle"
    arrays.write_bytes(arrays.read_bytes()[::-1])
    (missing / "files/arrays.pickle").unlink()
    (empty / "manifest").write_text("")
    (edited / "manifest").write_text((edited / "manifest").read_text().replace('"n_train": ', '"n_train": 1'))
    for entry in loaded:
        for file in entry.glob("files/*"):
            os.truncate(file, 5)
    rig.run(models)
    assert len(rig.events("start")) == 5 + 4
    assert rig.scores() == scores


DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[:900],
    "noise": lambda content: random.Random(0).randbytes(2000),
    "hole": lambda content: content[:200] + content[700:],
}


@pytest.mark.parametrize("kinds", [["empty", "cut", "noise"], ["hole"]])
def test_damaged_records_are_reported_and_restored(rig, kinds):
    models = trick(number=[1, 2, 3, 4])
    rig.run(models)
    scores = rig.scores()
    for kind, record in zip(kinds, rig.folder.glob("results/records/*.npz"), strict=False):
        record.write_bytes(DAMAGE[kind](record.read_bytes()))
    assert rig.run(models).stderr.count("is damaged") == len(kinds)
    assert rig.scores() == scores
    assert len(ResultsFolder("results", pytest.fail).records()) == len(rig.events("start")) == 4


@pytest.mark.parametrize("obstacle", ["out", "out/records", "out/leaderboard.csv/inside", "out/claims.csv/inside"])
def test_an_unusable_output_folder_is_found_before_the_first_fit(rig, obstacle):
    rig.project.write(obstacle, "in the way")
    assert "out" in rig.run(trick(), flags=["--out", "out"], status=2).stderr
    assert not rig.events("start")


def test_an_unusable_cache_names_the_remedy(rig, monkeypatch):
    monkeypatch.setenv("BENCHBOX_CACHE", str(rig.folder / "data.csv"))
    assert "Set BENCHBOX_CACHE" in rig.run(trick(), status=2).stderr


def test_concurrent_runs_share_a_cache_and_an_output_folder(rig):
    flags = ["--jobs", 3, "--out", "new/deep/folder"]
    runs = [rig.start(trick(number=own), trick("gate"), features=["relay"], flags=flags) for own in (1, 2, 3)]
    wait_for(lambda: {"behave1", "behave2", "behave3"} <= set(rig.names("end")))
    rig.open_gate()
    for run in runs:
        rig.finish(run)
    assert [row["status"] for row in rig.project.leaderboard("new/deep/folder")] == ["ok"] * 4
    assert sorted(rig.names("start")) == ["behave1", "behave2", "behave3", "gate0", "relay"]


def test_a_run_takes_over_the_stage_of_one_that_is_killed(rig):
    first = rig.start(trick("gate"))
    wait_for(lambda: rig.events("start"))
    second = rig.start(trick("gate"), trick(), flags=["--jobs", 2])
    wait_for(lambda: rig.events("end"))
    first.kill()
    wait_for(lambda: rig.names("start").count("gate0") == 2)
    rig.open_gate()
    rig.finish(second)


def test_a_later_run_keeps_earlier_rows_even_without_their_records(rig):
    rig.run(trick(number=[1, 2]))
    earlier = {row["id"]: row["accuracy"] for row in rig.project.leaderboard()}
    next(rig.folder.glob("results/records/*.npz")).unlink()
    rig.run(trick("raise"), status=1)
    later = {row["id"]: row["accuracy"] for row in rig.project.leaderboard()}
    assert earlier.items() < later.items()
