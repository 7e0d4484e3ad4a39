"""Declared threads and GPUs. Each stage notes when it ran, and what its environment held."""

import os
import time
from itertools import combinations

import pytest

from benchbox.engine import pool
from benchbox.engine.executor import executing
from benchbox.engine.resources import Resources, usable_gpus
from benchbox.engine.stage import Stage
from execution.rig import trick


def run(resources, jobs):
    """Run a stage for each of the resources, in that order, and return what each noted."""

    def span(folder):
        start = time.time()
        time.sleep(0.3)
        threads = {os.environ[name] for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")}
        [count] = map(int, threads)
        return {"start": start, "end": time.time(), "threads": count, "gpus": os.environ.get("CUDA_VISIBLE_DEVICES")}

    stages = [Stage("span", f"span{number}", span, resources=each) for number, each in enumerate(resources)]
    with executing(jobs=jobs, fresh=True) as executor:
        list(executor.run(stages))
        return [executor.entry(stage).facts for stage in stages]


def running_at(moment, spans):
    return [span for span in spans if span["start"] <= moment < span["end"]]


@pytest.mark.parametrize(("jobs", "cores"), [(1, 4), (3, 1), (4, 3)])
def test_a_stage_gets_its_threads_and_never_shares_their_cores(monkeypatch, jobs, cores):
    monkeypatch.setattr(pool, "usable_cores", lambda: cores)
    declared = [1, 1, 2, 1, 2, 1]
    spans = run(map(Resources, declared), jobs)
    assert [span["threads"] for span in spans] == declared
    for span in spans:
        threads = [each["threads"] for each in running_at(span["start"], spans)]
        assert threads == [2] or sum(threads) <= (min(jobs, cores) if 2 in threads else jobs)


def test_a_stream_of_one_thread_stages_does_not_starve_a_wider_one(monkeypatch):
    monkeypatch.setattr(pool, "usable_cores", lambda: 2)
    spans = run(map(Resources, [1, 1, 2, *[1] * 6]), jobs=2)
    assert all(later["start"] >= spans[2]["end"] for later in spans[4:])


def test_stages_get_gpus_to_themselves_and_others_keep_the_environment(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    *spans, plain = run([Resources(gpus=count) for count in (1, 2, 1, 3, 0)], jobs=3)
    assert plain["gpus"] == "4,7"
    assert [span["gpus"].replace("7", "4") for span in spans] == ["4", "4,4", "4", "4,4"]
    for first, second in combinations(spans, 2):
        if set(first["gpus"].split(",")) & set(second["gpus"].split(",")):
            assert first["end"] <= second["start"] or second["end"] <= first["start"]


def test_without_a_gpu_a_stage_runs_on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert [span["gpus"] for span in run([Resources(gpus=1), Resources()], jobs=1)] == ["", "-1"]


def test_gpus_are_listed_by_the_driver_unless_the_variable_is_set(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert usable_gpus() == []
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'GPU 0: Card (UUID: GPU-a1)'\necho 'GPU 1: Card (UUID: GPU-b2)'\n")
    program.chmod(0o755)
    assert usable_gpus() == ["GPU-a1", "GPU-b2"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert usable_gpus() == []


def test_only_the_stages_that_run_a_plugin_take_what_it_declares(rig, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    rig.run("heavy[act=measure]", trick("measure"), features=["relay[act=measure]"], flags=["--jobs", 1])
    assert sorted(rig.names("share")) == ["1:4,7", "1:4,7", "2:4"]
