import os
import shutil

import pytest

from execution.rig import Rig
from harness import Project


@pytest.fixture(scope="session")
def loaded_cache(tmp_path_factory):
    """Loading the data costs more than any of these tests' cells, so it is done once."""
    folder = tmp_path_factory.mktemp("loaded")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(folder / "cache"))
        patch.setenv("BENCHBOX_DATA", str(folder / "data"))
        Rig(Project(folder)).run("majority")
    return folder / "cache"


@pytest.fixture
def rig(project, loaded_cache, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    shutil.copytree(loaded_cache, os.environ["BENCHBOX_CACHE"])
    rig = Rig(project)
    yield rig
    rig.close()
