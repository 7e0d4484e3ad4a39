"""What a budget buys on seven corpora. Each is run once, from an empty cache, so all seven take nearly two hours.

    pytest benchmarks/test_budget.py -s [-k trec6]

BUDGET sets another time than 15m, and BUDGET_RESULTS a folder that keeps the results. Download the encoders first, by
an earlier run, or their time will count here.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import benchbox
from benchbox._utils.spreadsheet import read_rows
from benchbox.study.request import read_budget
from benchbox.study.single import load_table

BUDGET = os.environ.get("BUDGET", "15m")
TARGETS = {
    "banking77": ("accuracy", 0.945),
    "clinc150": ("accuracy", 0.89),
    "trec6": ("accuracy", 0.96),
    "sst5": ("accuracy", 0.51),
    "ohsumed": ("accuracy", 0.745),
    "chnsenticorp": ("accuracy", 0.93),
    "goemotions": ("macro_f1", 0.50),
}


@pytest.fixture(scope="module")
def gaps():
    found = []
    yield found
    if found:
        print(f"\nMean gap to the targets: {sum(found) / len(found):+.4f} over {len(found)} corpora")


@pytest.mark.parametrize("name", TARGETS)
def test_budget(name, tmp_path, gaps):
    metric, target = TARGETS[name]
    dataset = f"{os.environ.get('BENCHBOX_DATA')}/tables/ohsumed.csv.gz" if name == "ohsumed" else name
    try:
        with load_table(dataset):
            pass
    except benchbox.BenchboxError as reason:
        pytest.skip(str(reason))
    out = Path(os.environ.get("BUDGET_RESULTS", tmp_path), name)
    command = [sys.executable, "-m", "benchbox", "run", "-d", dataset, "--budget", BUDGET, "--metric", metric]

    started = time.monotonic()
    subprocess.run([*command, "--out", out], env=os.environ | {"BENCHBOX_CACHE": str(tmp_path / "cache")}, check=True)
    seconds, allowed = time.monotonic() - started, read_budget(BUDGET)

    rows = read_rows(out / "leaderboard.csv")
    [tested] = [row for row in rows if (row["split"], row["status"], row["latest"]) == ("test", "ok", "True")]
    score, low, high = (float(tested[column]) for column in (metric, "ci_low", "ci_high"))
    gaps.append(score - target)
    verdict = "reached" if score >= target else "within its interval" if high >= target else "significantly short"
    print(
        f"\nRESULT {name}: {metric} {score:.4f} ({low:.3f} to {high:.3f}), target {target}, {verdict}; "
        f"{seconds:.0f} s, {seconds / allowed:.0%} of the budget"
    )
