import signal
import sys

import psutil
import pytest

from execution.rig import running, trick, wait_for, wait_until_gone


def row_of(rig, act):
    [row] = [row for row in rig.project.leaderboard() if act in row["model"]]
    return row


def log_of(rig, act):
    return (rig.folder / "results" / row_of(rig, act)["log"]).read_text()


def test_each_way_of_dying_is_a_row_with_its_cause_and_the_rest_finish(rig):
    causes = {
        "raise": "ValueError: no good",
        "exit": "SystemExit: 3",
        "vanish": "exited with status 7",
        "segfault": "SIGSEGV",
        "bloat": "over the limit of 400.0 MB",
    }
    rig.run(*map(trick, causes), trick("dawdle"), flags=["--memory", "400MB"], status=1)
    for act, cause in causes.items():
        assert row_of(rig, act)["status"] == "failed"
        assert cause in row_of(rig, act)["error"]
        assert cause in log_of(rig, act)
    assert "last words" in log_of(rig, "raise")
    assert 'raise ValueError("no good")' in log_of(rig, "raise")
    assert "tricks.py" in log_of(rig, "segfault")
    assert row_of(rig, "dawdle")["status"] == "ok"


def test_a_hang_in_native_code_times_out_and_leaves_no_process(rig):
    rig.run(trick("dawdle"))
    run = rig.start(trick("dawdle"), trick("breed+hang"), flags=["--timeout", 10])
    wait_for(lambda: rig.events("bred"))
    family = run.children(recursive=True)
    rig.finish(run, status=1)
    assert (row_of(rig, "hang")["status"], row_of(rig, "dawdle")["status"]) == ("timeout", "ok")
    assert "after 10 s" in row_of(rig, "hang")["error"]
    wait_until_gone(family)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_stopping_the_parent_ends_every_descendant_and_keeps_finished_cells(rig, sent, status):
    run = rig.start(trick("dawdle"), trick("breed+hang"), flags=["--jobs", 2])
    wait_for(lambda: rig.events("bred") and list(rig.folder.glob("results/records/*.npz")))
    family = run.children(recursive=True)
    assert {event.pid for event in rig.events("child")} < {process.pid for process in family}
    run.send_signal(sent)
    rig.finish(run, status)
    wait_until_gone(family)
    if sent != signal.SIGKILL:
        assert [row["status"] for row in rig.project.leaderboard()] == ["ok"]


@pytest.mark.parametrize(("ending", "status"), [("behave", 0), ("segfault", 1)])
def test_what_a_cell_started_ends_with_it(rig, ending, status):
    run = rig.start(trick(f"breed+gate+{ending}"))
    wait_for(lambda: rig.events("bred"))
    children = [psutil.Process(event.pid) for event in rig.events("child")]
    assert all(map(running, children))
    rig.open_gate()
    rig.finish(run, status)
    wait_until_gone(children)


def test_cells_behind_a_failed_stage_name_it(rig):
    rig.run(trick(number=[1, 2]), features=["relay[act=segfault]", "text"], status=1)
    failed = [row for row in rig.project.leaderboard() if row["status"] != "ok"]
    assert [row["featuriser"] for row in failed] == ["relay[act=segfault]"] * 2
    assert all("depends on `featurise raw · relay`" in row["error"] and "SIGSEGV" in row["error"] for row in failed)
    assert sorted(rig.names("start")) == ["behave1", "behave2", "relay"]


def test_leaks_do_not_pile_up_but_a_tidy_worker_is_used_again(rig):
    rig.run(trick("leak", [1, 2, 3]), trick("behave", [1, 2, 3, 4, 5]), flags=["--jobs", 1])
    assert rig.names("hoard") == ["1", "1", "1"]
    assert len({event.pid for event in rig.events("start") if event.name.startswith("behave")}) < 5


def test_a_cell_cannot_move_the_next_ones_working_folder(rig):
    rig.run(trick("look+wander", [1, 2]), flags=["--jobs", 1])
    assert rig.names("folder") == [rig.folder.name] * 2


def test_no_more_starts_than_the_memory_budget_holds(rig, monkeypatch):
    monkeypatch.setenv("BENCHBOX_MEMORY", "290MB")
    rig.run(trick("linger", [1, 2, 3]), flags=["--jobs", 3])
    assert [line.split()[0] for line in (rig.folder / "journal").read_text().splitlines()] == ["start", "end"] * 3


def test_cells_that_outgrow_the_budget_together_take_turns(rig, monkeypatch):
    monkeypatch.setenv("BENCHBOX_MEMORY", "450MB")
    run = rig.start(trick("leak+gate", [1, 2]), flags=["--jobs", 2])
    wait_for(lambda: len(starts := rig.events("start")) > 1 and not all(psutil.pid_exists(e.pid) for e in starts))
    rig.open_gate()
    rig.finish(run)
    assert len(rig.events("start")) == 3
    assert len(rig.events("end")) == 2


def test_a_failure_is_not_cached(rig):
    rig.run(trick("flaky"), status=1)
    rig.open_gate()
    rig.run(trick("flaky"))
    assert [(row["status"], row["error"]) for row in rig.project.leaderboard()] == [("ok", "")]


@pytest.mark.parametrize("models", [["naive-bayes"], ["naive-bayes", "svm"]])
def test_a_run_with_every_cell_skipped_fails(rig, models):
    rig.run(*models, status=1)
    assert [row["status"] for row in rig.project.leaderboard()] == ["skipped"] * len(models)


def test_a_parent_that_has_run_tensorflow_can_run_in_parallel(rig):
    script = f"""
        import keras, numpy, benchbox
        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.fit(numpy.ones((4, 2)), numpy.ones(4), verbose=0)
        board = benchbox.run(
            datasets="data.csv", preprocessors="raw", featurisers="text", models={trick(number=[1, 2])!r},
            protocol="holdout", plugins="tricks.py", jobs=2,
        )
        assert list(board.status) == ["ok", "ok"]
        import psutil
        assert not psutil.Process().children()
    """
    parent = rig.spawn([sys.executable, rig.project.write("script.py", script)])
    rig.finish(parent)
    assert {event.parent for event in rig.events("end")} == {parent.pid}
