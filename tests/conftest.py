import os
from pathlib import Path

import pytest

from harness import Project

CORPORA = os.environ.get("BENCHBOX_DATA") and Path(os.environ["BENCHBOX_DATA"]).absolute()


@pytest.fixture(autouse=True)
def isolated(request, tmp_path_factory, monkeypatch):
    """No test sees the user's cache or the network, and only those marked `corpus` see the corpora."""
    needs_corpora = request.node.get_closest_marker("corpus")
    if needs_corpora and not CORPORA:
        pytest.skip("BENCHBOX_DATA is not set")
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BENCHBOX_DATA", str(CORPORA if needs_corpora else home / "data"))
    monkeypatch.setenv("BENCHBOX_CACHE", str(home / "cache"))
    monkeypatch.setenv("BENCHBOX_OFFLINE", "1")
    for name in ("BENCHBOX_MIRROR", "BENCHBOX_MEMORY", "BENCHBOX_CACHE_LIMIT", "TRAIN_CSV", "TEST_CSV"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder. Calling it runs `benchbox` there and checks the exit status."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
