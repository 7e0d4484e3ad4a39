"""The default grid at the edges: a million rows, the most classes allowed, and few positives."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.metrics import f1_score, recall_score

import benchbox
from peers.script import script

SCRIPT = Path(__file__).parent / "peers/script.py"


def write_generated(file, rows, classes, words=10):
    """Short texts of invented words, three in ten of them from the class's own. A fifth of the rows are for testing."""
    generator = np.random.default_rng(0)
    spelt = (generator.choice(list("aeioubcdgklmnprst"), generator.integers(3, 9)) for _ in range(50_000))
    vocabulary, labels = np.array(list(map("".join, spelt)), object), generator.permutation(rows) % classes
    ranks = generator.zipf(1.3, (rows, words))
    own = generator.integers(len(vocabulary), size=(classes, 50))[labels[:, None], ranks % 50]
    texts = map(" ".join, vocabulary[np.where(generator.random(ranks.shape) < 0.3, own, ranks % len(vocabulary))])
    splits = np.where(np.arange(rows) % 5, "train", "test")
    pd.DataFrame({"text": list(texts), "label": np.char.add("c", labels.astype(str)), "split": splits}).to_csv(
        file, index=False
    )
    return file


def peak_gigabytes(command, folder):
    """Run a command, and give the most memory that it and its children held together."""
    environment = os.environ | {"BENCHBOX_CACHE": str(folder / "cache")}
    process, peak = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.1)
    assert process.returncode == 0
    return peak / 1e9


def default_run(file):
    return [sys.executable, "-m", "benchbox", "run", "-d", file]


@pytest.mark.parametrize("side", ["benchbox", "the script"])
def test_a_million_rows(race, tmp_path, side):
    file = write_generated(tmp_path / "million.csv", 1_000_000, classes=10)
    command = default_run(file) if side == "benchbox" else [sys.executable, SCRIPT, file]
    race(
        "default command, a million rows (scores are GB)",
        side,
        lambda: peak_gigabytes(command, tmp_path),
        score=float,
        rounds=1,
    )


def test_the_most_classes(tmp_path, capsys):
    started = time.monotonic()
    peak = peak_gigabytes(default_run(write_generated(tmp_path / "classes.csv", 60_000, classes=10_000)), tmp_path)
    seconds = time.monotonic() - started
    tested = benchbox.Results(tmp_path / "results").leaderboard.query("split == 'test'").iloc[0]
    size = sum(path.stat().st_size for path in (tmp_path / "results").rglob("*")) / 1e6
    with capsys.disabled():
        print(f"\n{peak:.1f} GB, {seconds:.0f} s, {size:.0f} MB of results, accuracy {tested['accuracy']:.3f}")
    assert peak < 6


@pytest.mark.parametrize(("dataset", "rare"), [("chnsenticorp", "negative"), ("trec6", "LOC"), ("ag-news", "Business")])
def test_three_positives_in_a_hundred(corpus, tmp_path, capsys, dataset, rare):
    texts, labels = corpus(dataset, "text", "label")
    rows = pd.DataFrame({"text": texts, "label": np.where(np.array(labels) == rare, "yes", "no")}).drop_duplicates(
        "text"
    )
    others = rows[rows["label"] == "no"].sample(frac=1, random_state=0)[:10_000]
    rows = pd.concat([others, rows[rows["label"] == "yes"].sample(len(others) * 3 // 97, random_state=0)])
    rows["split"] = np.where(np.arange(len(rows)) % 3, "train", "test")
    rows.to_csv(tmp_path / "rare.csv", index=False)
    board = benchbox.run(datasets=str(tmp_path / "rare.csv"), out=tmp_path / "results")
    ours = benchbox.Results(tmp_path / "results").predictions(board.query("split == 'test'")["id"].iloc[0])
    train, test = rows[rows["split"] == "train"], rows[rows["split"] == "test"]
    theirs = script(dataset == "chnsenticorp").fit(train["text"], train["label"]).predict(test["text"])
    sides = (ours["label"], ours["prediction"]), (test["label"], theirs)
    recall, f1 = ([metric(*side, pos_label="yes") for side in sides] for metric in (recall_score, f1_score))
    with capsys.disabled():
        print(
            f"\n{dataset}: recall {recall[0]:.2f} against {recall[1]:.2f}, F1 {f1[0]:.2f} against {f1[1]:.2f}", end=""
        )
    assert recall[0] > 0.25
