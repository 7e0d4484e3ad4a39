"""`--budget` for real, on a machine with no network and no encoders."""

import shutil
import signal
import subprocess
from datetime import timedelta
from functools import partial

import pytest

import benchbox
from benchbox.engine.timing import Clock, Pace, TimeLimit
from benchbox.results.folder import ResultsFolder
from benchbox.study.request import read_budget
from execution.rig import wait_for
from harness import COMMAND, Project

PLUGINS = """
import time
from pathlib import Path

import benchbox
from sklearn.naive_bayes import MultinomialNB


class Endless:
    def fit(self, features, labels):
        Path("began").touch()
        time.sleep(600)

    def predict(self, features): ...


@benchbox.hookimpl
def benchbox_models():
    return [
        benchbox.Model("endless", Endless, cost=1000, requires=()),
        benchbox.Model("paid", lambda: MultinomialNB(alpha=1e6), remote=True, saving=benchbox.Saving("none:Such")),
    ]
"""
RUN = "run", "-d", "data.csv", "--plugin", "mine.py", "--jobs", "1"


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A folder whose cache holds the default run."""
    project = Project(tmp_path_factory.mktemp("budget"))
    project.write_csv()
    project.write("mine.py", PLUGINS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(project.folder / "cache"))
        project(*RUN, "--out", "default")
    return project


@pytest.fixture
def desk(warm, monkeypatch):
    monkeypatch.setenv("BENCHBOX_CACHE", str(warm.folder / "cache"))
    monkeypatch.setenv("HF_HOME", str(warm.folder / "no-encoders"))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    shutil.rmtree(warm.folder / "results", ignore_errors=True)
    (warm.folder / "began").unlink(missing_ok=True)
    return warm


def test_named_and_default_pipelines_are_blended_without_a_service_and_the_best_is_tested_once(desk):
    done = desk(*RUN, "--budget", "1h", "-m", "naive-bayes", "-m", "paid")
    rows = [row for row in desk.leaderboard() if row["status"] == "ok"]
    default = {row["id"]: row["fit_s"] for row in desk.leaderboard("default") if row["split"] == "validation"}
    assert default.items() <= {row["id"]: row["fit_s"] for row in rows}.items()  # A new fit would have a new time.
    [blend] = {row["model"] for row in rows if row["model"].startswith("stacked-blend")}
    assert "paid" in {row["model"] for row in rows}
    assert "paid" not in blend
    assert "majority" not in blend
    assert [row["model"] for row in rows if row["split"] == "test"] == [rows[0]["model"]]
    assert "The search left out some encoders" in done.stderr


def test_a_pipeline_that_overruns_is_stopped_and_the_best_of_the_rest_is_tested(desk):
    done = desk(*RUN, "--budget", "4s", "-m", "endless")
    rows = desk.leaderboard()
    [endless] = [row for row in rows if row["model"] == "endless"]
    assert (endless["status"], endless["error"][:13]) == ("skipped", "Stopped after")
    assert [row["status"] for row in rows if row["split"] == "test"] == ["ok"]
    assert "too small for the first pipelines" in done.stderr


def test_no_time_limit_can_stop_the_saving_of_a_tested_winner(desk, monkeypatch):
    watched, is_reached = [], TimeLimit.is_reached

    def watch(limit, running, waiting):
        watched.extend(stage.label for stage in (*running, *waiting))
        return is_reached(limit, running, waiting)

    monkeypatch.setattr(TimeLimit, "is_reached", watch)
    monkeypatch.chdir(desk.folder)
    board = benchbox.run(datasets="data.csv", models="naive-bayes[alpha=0.7]", budget="1h", jobs=1)
    [winner] = board["id"][board["split"] == "test"]
    assert ResultsFolder("results").model_path(winner).exists()
    assert watched
    assert "save the pipeline" not in watched


def test_ctrl_c_leaves_the_best_so_far_to_export(desk):
    command = [*COMMAND, *RUN, "--budget", "1h", "-m", "endless"]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A job in the background inherits ignoring it.
    run = subprocess.Popen(command, cwd=desk.folder, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)
    wait_for((desk.folder / "began").exists)
    run.send_signal(signal.SIGINT)
    said = " ".join(run.communicate(timeout=120)[1].split())
    best = desk.leaderboard()[0]
    assert (run.returncode, best["split"]) == (130, "validation")
    assert f"benchbox export model --row {best['id']}" in said
    assert best["id"] in desk("export", "model").stdout


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"budget": "soon"}, "like 90s, 15m or 1h30m"),
        ({"protocol": "cv"}, "the protocol cv does not have"),
        ({"task": "cluster"}, "tasks that learn from labels"),
        ({"quick": True}, "--quick uses no network"),
        ({"scheduler": "never-reached"}, "cannot go with --scheduler"),
    ],
)
def test_a_budget_that_cannot_be_spent_is_refused(desk, settings, complaint):
    with pytest.raises(benchbox.BenchboxError, match=complaint):
        benchbox.run(datasets=desk.folder / "data.csv", out=desk.folder / "results", **{"budget": 60} | settings)


def test_the_ways_to_write_a_budget():
    written = "15m", "15 min", "0.25h", "900", 900, "14m 60s", "15 Minutes", timedelta(minutes=15)
    assert set(map(read_budget, written)) == {900}
    for wrong in "", "0", "-5m", "15ms", "1h30", "15:00", "1,5h", "2 months", "m", float("nan"), True:
        with pytest.raises(benchbox.BenchboxError, match="no time to spend"):
            read_budget(wrong)


def test_the_clock_stands_still_during_a_download(monkeypatch):
    now = [0]
    monkeypatch.setattr("benchbox.engine.timing.time", type("Time", (), {"monotonic": lambda: now[0]}))
    clock = Clock(60)
    for now[0], source, message in (5, "a", "downloading x"), (50, "b", "epoch 1"), (100, "a", "loading x"):
        clock.hear(source, message)
    now[0] = 110
    assert clock.left() == 45


def test_the_time_left_is_given_only_once_the_pace_is_steady():
    steady, lurching = Pace(), Pace()
    for second in range(11):
        assert (steady.seconds_left() is None) == (second < 5)
        steady.hear("training", second / 100, second)
        lurching.hear("training", second**3 / 2000, second)
    assert steady.seconds_left() == pytest.approx(90)
    assert lurching.seconds_left() is None
