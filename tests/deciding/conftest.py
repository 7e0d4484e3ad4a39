"""One file of tickets with a blank text, an empty row and a title, and the results of one run on it."""

import csv
import os
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import pytest

import benchbox
from harness import Project, labelled_rows

DATASET = "tickets.csv[text=Body,label=Queue]"


def tickets(count=240, seed=0):
    """The ticket with the id T-N is the Nth row of data."""
    return [
        {
            "Ticket": f"T-{seed * 1000 + number}",
            "Body": "" if number % 50 == 3 else f"@help {row['text']}" if number % 10 == 1 else row["text"],
            "Queue": row["label"],
            "Product": ["Kettle", "kettle", "Fan", ""][number % 7 % 4],
            "Created at": f"2024-0{1 + number % 4}-15",
            "prediction": "theirs",
        }
        for number, row in enumerate(labelled_rows(count, seed), 1)
    ]


def save(path, rows, title=()):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([*title, list(rows[0]), *(row.values() for row in rows)])
    return path


@dataclass
class Desk:
    project: Project
    rows: list[dict]
    results: benchbox.Results
    tickets = staticmethod(tickets)
    save = staticmethod(save)
    dataset = DATASET

    def run(self, **arguments):
        return benchbox.run(**{"datasets": DATASET, "jobs": 1} | arguments)


@pytest.fixture(scope="session")
def _desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    rows = tickets()
    rows[9] = dict.fromkeys(rows[9], "")
    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        patch.setitem(os.environ, "BENCHBOX_CACHE", str(folder / "cache"))
        save("tickets.csv", rows, title=[["Support tickets"], []])
        desk = Desk(Project(folder), rows, benchbox.Results())
        desk.run(models=["naive-bayes", "majority"], featurisers="counts")
        desk.results.export("router")
    return desk


@pytest.fixture
def desk(_desk, monkeypatch):
    """It is shared, so a test writes to folders of its own."""
    monkeypatch.chdir(_desk.project.folder)
    monkeypatch.setenv("BENCHBOX_CACHE", str(_desk.project.folder / "cache"))
    return _desk
