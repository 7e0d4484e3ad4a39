"""Whole commands, from start to exit: a grid of 2 x 2 x 3 on 40,000 rows, and start-up alone."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

PEERS, BIN = Path(__file__).parent / "peers", Path(sys.executable).parent
CROWD = Path(__file__).parents[1] / "tests/tools/crowded_folder.py"
GRID = [
    "-p",
    "raw",
    "-p",
    "porter",
    "-f",
    "tfidf[ngram_range=[(1,1),(1,2)]]",
    "-m",
    "naive-bayes",
    "-m",
    "logreg",
    "-m",
    "svm",
]
BENCHOPT = [BIN / "benchopt", "run", "benchopt_grid", "--no-plot", "--no-timeout", "--output", "scores"]
COMMANDS = {
    "benchbox": [BIN / "benchbox", "run", "-d", "news.csv", *GRID],
    "a scikit-learn loop": [sys.executable, "loop.py"],
    "benchopt": BENCHOPT,
    "benchopt with two jobs": [*BENCHOPT, "--n-jobs", "2"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpus):
    folder = tmp_path_factory.mktemp("grid")
    texts, labels = corpus("ag-news", "text", "label")
    frame = pd.DataFrame({"text": texts, "label": labels}).sample(40_000, random_state=0)
    frame.assign(split=["train"] * 32_000 + ["test"] * 8_000).to_csv(folder / "news.csv", index=False)
    shutil.copytree(PEERS, folder, dirs_exist_ok=True)
    return folder


def command(folder, arguments):
    # A second BLAS thread gains the loop nothing, and would oversubscribe benchopt's two jobs.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment |= {"BENCHBOX_CACHE": str(folder / "cache"), "PYTHONPATH": str(folder)}
    return subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True, text=True).stdout


def forget(folder):
    for name in "cache", "results", "benchopt_grid/__cache__", "benchopt_grid/outputs":
        shutil.rmtree(folder / name, ignore_errors=True)


def accuracies(folder, side, printed):
    if side == "benchbox":
        with (folder / "results/leaderboard.csv").open() as stream:
            return sorted(float(row["accuracy"]) for row in csv.DictReader(stream))
    if side.startswith("benchopt"):
        return sorted(pd.read_parquet(folder / "benchopt_grid/outputs/scores.parquet").objective_accuracy)
    return sorted(map(float, printed.split()))


@pytest.mark.parametrize("side", COMMANDS)
def test_cold_grid(race, folder, expected, side):
    printed = race("cold grid", side, lambda: command(folder, COMMANDS[side]), setup=lambda: forget(folder), rounds=1)
    found = accuracies(folder, side, printed)
    assert len(found) == 12
    assert found == pytest.approx(expected.setdefault("accuracies", found), abs=0.001)


@pytest.fixture(scope="module")
def expected():
    return {}


@pytest.mark.parametrize("side", ["benchbox", "benchopt"])
def test_cached_grid(race, folder, side):
    printed = race("cached grid", side, lambda: command(folder, COMMANDS[side]), rounds=5, warmup_rounds=1)
    assert len(accuracies(folder, side, printed)) == 12


@pytest.mark.parametrize("side", ["benchbox", "benchopt --help"])
def test_cached_grid_with_42_classes(race, folder, corpus, side):
    texts, labels = corpus("huffpost[text=headline]", "text", "label")
    pd.DataFrame({"text": texts, "label": labels}).sample(40_000, random_state=0).to_csv(folder / "42.csv", index=False)
    ours = [BIN / "benchbox", "run", "-d", "42.csv", *GRID, "--out", "results-42"]
    arguments = ours if side == "benchbox" else [BIN / "benchopt", "--help"]
    assert race("cached grid, 42 classes", side, lambda: command(folder, arguments), rounds=9, warmup_rounds=1)


@pytest.mark.parametrize("rows", [0, 5_000])
def test_cached_run_in_a_crowded_folder(race, folder, rows):
    """The other rows are all comparable with the run's own, which is the slowest case."""
    arguments = [BIN / "benchbox", "run", "-d", "sample", "--out", f"crowded-{rows}"]
    command(folder, arguments)
    command(folder, [sys.executable, CROWD, f"crowded-{rows}", str(rows)])
    assert race("cached run", f"{rows:,} other rows", lambda: command(folder, arguments), rounds=9, warmup_rounds=1)
    assert len(pd.read_csv(folder / f"crowded-{rows}/leaderboard.csv")) > rows


@pytest.mark.parametrize("side", ["benchbox", "benchopt --help"])
@pytest.mark.parametrize("argument", ["--help", "list"])
def test_start_up(race, folder, argument, side):
    arguments = [BIN / "benchbox", argument] if side == "benchbox" else [BIN / "benchopt", "--help"]
    assert race(f"benchbox {argument}", side, lambda: command(folder, arguments), rounds=15, warmup_rounds=1)
