"""Drives the real command in a folder of its own."""

import random
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from benchbox import Protocol, Task
from benchbox._utils.spreadsheet import read_rows, write_rows
from benchbox.engine.data_stages import split
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one

COMMAND = [sys.executable, "-P", "-m", "benchbox"]
TOPICS = {
    "food": ["bread", "soup", "oven", "salt", "recipe", "dinner"],
    "sport": ["goal", "match", "league", "coach", "final", "score"],
    "tech": ["chip", "cloud", "laptop", "code", "robot", "server"],
}
FILLER = ["new", "big", "city", "week", "plan", "early", "report", "local", "open", "long", "small", "late"]


def labelled_rows(count=120, seed=0):
    """Distinct texts whose topic can be learnt, though not perfectly."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        label = list(TOPICS)[number % len(TOPICS)]
        words = [draw.choice(TOPICS[label if draw.random() < 0.7 else draw.choice(list(TOPICS))]) for _ in range(3)]
        rows.append({"text": " ".join([*words, *draw.sample(FILLER, 3), f"item{number}"]), "label": label})
    return rows


def split_for_classifying(folder, entry, protocol):
    """Save the folds that a run would make of a loaded table."""
    registry = Registry.discover()
    split(folder, entry, resolve_one(registry, Protocol, protocol), 0, 0, resolve_one(registry, Task, "classify"))


@dataclass
class Project:
    folder: Path

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(content), encoding="utf-8")
        return path

    def write_csv(self, name="data.csv", rows=None):
        rows = labelled_rows() if rows is None else rows
        with (self.folder / name).open("w", encoding="utf-8", newline="") as stream:
            write_rows(stream, list(rows[0]), rows)
        return name

    def __call__(self, *arguments, status=0):
        done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def leaderboard(self, out="results"):
        return read_rows(self.folder / out / "leaderboard.csv")

    def claims(self, out="results"):
        return read_rows(self.folder / out / "claims.csv")
