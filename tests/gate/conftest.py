import pytest
from typer.testing import CliRunner

from benchbox.cli import app


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def command(project, shared_cache, monkeypatch):
    """Runs `benchbox` in this process, in a folder with `data.csv`. The tests share a cache, so few start a worker."""
    monkeypatch.setenv("BENCHBOX_CACHE", str(shared_cache))
    project.write_csv()

    def invoke(*words, status=0):
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return invoke
