import pytest
from typer.testing import CliRunner

import benchbox
import benchbox_datasets
from benchbox.cli.data import app


@pytest.fixture
def datasets():
    return {dataset.name: dataset for dataset in benchbox_datasets.benchbox_datasets()}


@pytest.fixture
def put():
    """Write a file in the data folder."""

    def put(name, content):
        file = benchbox.data_folder() / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return put


@pytest.fixture
def data():
    """Run `benchbox data`. Errors are raised as they are."""
    return lambda *words, typed=None: CliRunner().invoke(app, words, input=typed, catch_exceptions=False)
