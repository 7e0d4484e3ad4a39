"""Machines unlike a developer's own: containers, read-only installs, and those that must contact nobody."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import proclimits
import pytest

import benchbox
from benchbox.engine.resources import memory_budget, usable_cores

MEGABYTE = 1 << 20
OPT_OUTS = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0"}
CGROUPS = {
    "v1": {
        "cgroup": "2:memory:/pod/job\n1:cpu,cpuacct:/pod/job\n",
        "mountinfo": "1 0 0:1 / {root}/memory rw - cgroup cgroup rw,memory\n"
        "2 0 0:2 / {root}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n",
        "memory/pod/memory.limit_in_bytes": f"{600 * MEGABYTE}",
        "memory/pod/memory.usage_in_bytes": f"{100 * MEGABYTE}",
        "memory/pod/memory.stat": "total_inactive_file 0\n",
        "memory/pod/job/memory.limit_in_bytes": "9223372036854771712",
        "memory/pod/job/memory.usage_in_bytes": f"{100 * MEGABYTE}",
        "memory/pod/job/memory.stat": "total_inactive_file 0\n",
        "cpu/pod/cpu.cfs_quota_us": "50000",
        "cpu/pod/cpu.cfs_period_us": "100000",
        "cpu/pod/job/cpu.cfs_quota_us": "-1",
        "cpu/pod/job/cpu.cfs_period_us": "100000",
    },
    "v2": {
        "cgroup": "0::/pod/job\n",
        "mountinfo": "1 0 0:1 / {root}/all rw - cgroup2 cgroup2 rw\n",
        "all/cgroup.controllers": "cpu memory",
        "all/pod/memory.max": f"{600 * MEGABYTE}",
        "all/pod/memory.current": f"{100 * MEGABYTE}",
        "all/pod/memory.stat": "inactive_file 0\n",
        "all/pod/cpu.max": "50000 100000",
        "all/pod/job/memory.max": "max",
        "all/pod/job/memory.current": f"{100 * MEGABYTE}",
        "all/pod/job/memory.stat": "inactive_file 0\n",
        "all/pod/job/cpu.max": "max 100000",
    },
}


def python(code, **variables):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has cgroups")
@pytest.mark.parametrize("version", CGROUPS)
def test_the_limits_of_an_enclosing_cgroup_hold(project, monkeypatch, request, version):
    for name, content in CGROUPS[version].items():
        project.write(name, content.format(root=project.folder))
    monkeypatch.setattr("proclimits._cgroup._PROC_SELF_CGROUP", project.folder / "cgroup")
    monkeypatch.setattr("proclimits._cgroup._PROC_SELF_MOUNTINFO", project.folder / "mountinfo")
    proclimits.clear_cache()
    request.addfinalizer(proclimits.clear_cache)
    assert (usable_cores(), memory_budget()) == (1, 450 * MEGABYTE)


def test_compiled_code_runs_where_numba_can_keep_nothing():
    """The one place that Numba is left to try is a notebook's, so it is as if no folder could be written."""
    code = """
import scipy.sparse
import benchbox_recommend.serving.shared_features, benchbox_recommend.inverted_index
from benchbox_ensemble import fast_svm
rows = scipy.sparse.eye_array(2, format="csr")
print(*fast_svm().fit(rows, ["a", "b"]).predict(rows))
"""
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "a b\n"


def test_telemetry_is_off_in_workers_and_wherever_an_export_is_opened(project, monkeypatch):
    for name in OPT_OUTS:
        monkeypatch.delenv(name, raising=False)

    def noting(texts):
        with open("seen.json", "w") as file:  # noqa: PTH123
            json.dump(dict(os.environ), file)
        return texts

    cleaner = benchbox.Preprocessor("noting", lambda: noting)
    benchbox.run(datasets=project.write_csv(), preprocessors=cleaner, models="majority")
    seen = project.folder / "seen.json"
    assert (OPT_OUTS | {"HF_HUB_OFFLINE": "1"}).items() <= json.loads(seen.read_text()).items()
    seen.unlink()
    python("import benchbox, glob; benchbox.load(*glob.glob('results/models/*')).predict(['soup'])")
    assert OPT_OUTS.items() <= json.loads(seen.read_text()).items()


@pytest.mark.parametrize("offline", ["1", "0"])
def test_offline_stops_model_downloads(project, monkeypatch, request, offline):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    server = HTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    request.addfinalizer(server.server_close)
    request.addfinalizer(server.shutdown)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HUB_CACHE", str(project.folder / "no-models"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BENCHBOX_OFFLINE", offline)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    board = benchbox.run(datasets=project.write_csv(), featurisers="minilm", models="svm", protocol="holdout")
    assert board.status[0] == "skipped"
    assert ("BENCHBOX_OFFLINE" in board.error[0]) == (offline == "1")
    assert bool(asked) == (offline == "0")
