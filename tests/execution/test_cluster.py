"""A real scheduler and real workers on the loopback interface, each worker with its own folder and cache."""

import os
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest

from execution.rig import trick, wait_for, wait_until_gone

pytestmark = pytest.mark.skipif(not find_spec("distributed"), reason="needs the cluster extra")

SCHEDULER = """
import asyncio, distributed

async def serve():
    async with distributed.Scheduler(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0") as it:
        print(it.address, flush=True)
        await it.finished()

asyncio.run(serve())
"""
WORKER = """
import asyncio, sys, distributed

async def serve():
    async with distributed.Worker(sys.argv[1], host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0") as it:
        print(it.address, flush=True)
        await it.finished()

asyncio.run(serve())
"""
SHOUT = """
    import benchbox

    def shout():
        import loudness
        return loudness.louder

    @benchbox.hookimpl
    def benchbox_preprocessors():
        return [benchbox.Preprocessor("shout", shout)]
"""
PACKAGED = """
    import benchbox

    @benchbox.hookimpl
    def benchbox_preprocessors():
        return [benchbox.Preprocessor("packaged", lambda: {}, requires=("extra",))]
"""


class Cluster:
    def __init__(self, rig, folders):
        self.rig, self.folders = rig, folders
        self.scheduler = self._start(SCHEDULER)
        self.flags = ["--scheduler", self.scheduler.address]

    def add_worker(self, **environment):
        return self._start(WORKER, self.scheduler.address, **environment)

    def _start(self, script, *arguments, **environment):
        home = self.folders.mktemp("machine")
        quiet = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False", "DASK_TEMPORARY_DIRECTORY": str(home)}
        environment = os.environ | quiet | {"BENCHBOX_CACHE": str(home / "cache")} | environment
        command = [sys.executable, "-c", script, *arguments]
        process = self.rig.spawn(command, cwd=home, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        process.home, process.address = home, process.stdout.readline().strip()
        assert process.address.startswith("tcp://127.0.0.1:")
        return process


@pytest.fixture
def cluster(rig, tmp_path_factory):
    return Cluster(rig, tmp_path_factory)


def test_two_workers_give_the_local_scores_even_when_one_is_killed(rig, cluster, monkeypatch):
    workers = {worker.pid: worker for worker in (cluster.add_worker(), cluster.add_worker())}
    rig.project.write("loudness.py", "def louder(texts): return [text.upper() for text in texts]")
    flags = ["--plugin", rig.project.write("shout.py", SHOUT), "-p", "shout"]
    models = trick("gate", [1, 2, 999]), trick("segfault")
    options = {"features": ["relay"], "protocol": "select"}

    run = rig.start(*models, flags=[*flags, *cluster.flags], **options)
    wait_for(lambda: len({event.parent for event in rig.events("start") if "gate" in event.name}) == 2)
    relays = rig.names("start").count("relay")
    lost = next(event for event in rig.events("start") if "gate" in event.name)
    family = workers[lost.parent].children(recursive=True)
    workers[lost.parent].kill()
    wait_until_gone(family)
    rig.open_gate()
    assert workers.pop(lost.parent).address in rig.finish(run, status=1)

    [survivor] = workers.values()
    assert {event.parent for event in rig.events("end") if "gate" in event.name} == {survivor.pid}
    assert relays <= 2
    assert rig.names("start").count("relay") == 3  # One for each preprocessor, and one for the winner's test.
    assert list(survivor.home.glob("cache/stages/*/*/files/table.arrow"))
    wait_for(lambda: not survivor.children())
    for row in rig.project.leaderboard():
        if "segfault" in row["model"]:
            assert "SIGSEGV" in row["error"]
            assert "tricks.py" in (rig.folder / "results" / row["log"]).read_text()

    monkeypatch.setenv("BENCHBOX_CACHE", str(rig.folder / "other-cache"))
    rig.run(*models, flags=[*flags, "--out", "local"], status=1, **options)
    assert rig.scores() == rig.scores("local")
    assert [status for status, *_ in rig.scores().values()].count("ok") == 7


def test_workers_that_differ_are_refused_at_the_start_and_when_they_join(rig, cluster, monkeypatch):
    inherited = list(filter(None, [os.environ.get("PYTHONPATH")]))

    def install(site, version, function):
        rig.project.write(f"{site}/packaged.py", PACKAGED.format(function))
        rig.project.write(f"{site}/extra-{version}.dist-info/METADATA", f"Name: extra\nVersion: {version}\n")
        rig.project.write(f"{site}/extra-{version}.dist-info/entry_points.txt", "[benchbox]\nextra = packaged\n")
        return os.pathsep.join([str(rig.folder / site), *inherited])

    monkeypatch.setenv("PYTHONPATH", install("ours", "1.0", "list"))
    flags = ["-p", "packaged", *cluster.flags]
    good, edited = cluster.add_worker(), cluster.add_worker(PYTHONPATH=install("edited", "1.0", "sorted"))
    errors = rig.run(trick("gate"), flags=flags, status=2).stderr
    assert f"{edited.address} differs from this machine: the preprocessor packaged is" in errors
    assert good.address not in errors
    assert not rig.events("start")
    edited.kill()

    run = rig.start(trick("gate", [1, 2]), flags=flags)
    wait_for(lambda: rig.events("start"))
    newer = cluster.add_worker(PYTHONPATH=install("newer", "2.0", "list"))
    assert "extra is 2.0 there and 1.0 here" in next(line for line in run.stderr if newer.address in line)
    late = cluster.add_worker()
    wait_for(lambda: late.pid in {event.parent for event in rig.events("start")})
    rig.open_gate()
    rig.finish(run)
    assert {event.parent for event in rig.events("start")} == {good.pid, late.pid}


def test_losing_the_client_or_the_scheduler_leaves_nothing_running(rig, cluster):
    assert "has no workers" in rig.run(trick(), flags=cluster.flags, status=2).stderr
    cluster.add_worker()
    for count, (sent, status) in enumerate([(signal.SIGINT, 130), (signal.SIGKILL, -9), (None, 2)], 1):
        run = rig.start(trick("hang"), flags=cluster.flags)
        wait_for(lambda: len(rig.events("start")) == count)  # noqa: B023
        stuck = psutil.Process(rig.events("start")[-1].pid)
        run.send_signal(sent) if sent else cluster.scheduler.kill()
        errors = rig.finish(run, status)
        wait_until_gone([stuck])
    assert "connection to the scheduler was lost" in errors


def test_a_run_that_loses_every_worker_stops_with_its_finished_cells(rig, cluster):
    worker = cluster.add_worker()
    script = (
        "from benchbox import cli; from benchbox.engine.dask import client; client.REPLACEMENT_WAIT = 1; cli.main()"
    )
    run = rig.spawn([sys.executable, "-c", script, *rig.arguments(trick(), trick("hang"), flags=cluster.flags)])
    wait_for(lambda: "hang0" in rig.names("start"))
    worker.kill()
    assert "no usable worker" in rig.finish(run, status=2)
    assert [row["status"] for row in rig.project.leaderboard()] == ["ok"]


def test_a_stage_gets_its_threads_on_the_worker_that_has_a_gpu(rig, cluster):
    cluster.add_worker(CUDA_VISIBLE_DEVICES="")
    equipped = cluster.add_worker(CUDA_VISIBLE_DEVICES="4,7")
    rig.run("heavy[act=measure,number=[1,2,3]]", flags=cluster.flags)
    assert [(event.name, event.parent) for event in rig.events("share")] == [("2:4", equipped.pid)] * 3


def test_an_absent_scheduler_is_an_error(rig):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert (
            f"No Dask scheduler answers at {address}"
            in rig.run(trick(), flags=["--scheduler", address], status=2).stderr
        )


@pytest.mark.parametrize("address", ["nonsense://127.0.0.1", "127.0.0.1:port"])
def test_a_malformed_address_is_an_error(rig, address):
    assert "Check the address" in rig.run(trick(), flags=["--scheduler", address], status=2).stderr


def test_a_missing_extra_is_an_error(rig):
    script = "import sys; sys.modules['distributed'] = None; from benchbox.cli import main; main()"
    run = rig.spawn([sys.executable, "-c", script, *rig.arguments(trick(), flags=["--scheduler", "unused"])])
    assert "`cluster` extra" in rig.finish(run, status=2)
