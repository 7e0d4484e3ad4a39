"""Races `embed` and `fine-tune` against SetFit and AutoIntent, with the same encoder and rows. It can take two hours.

    tox -e setfit,autointent
    python benchmarks/peers/race_encoders.py trec6 banking77

Each time is that of a whole process with an empty cache, from its imports to its last test prediction.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from huggingface_hub.constants import HF_HOME

import benchbox_embed
from benchbox.study.single import load_table

HERE = Path(__file__).resolve().parent
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PRESETS = ["classic-light", "classic-medium", "transformers-no-hpo"]
OURS = {
    "embed, logreg": ["-f", f"embed[model={ENCODER}]", "-m", "logreg[C=30]"],
    "fine-tune": ["-m", f"fine-tune[model={ENCODER}]"],
}
SHOTS = 16


def timed(title, command, rows, limit):
    """Run one side in an empty folder that holds rows.csv, and print its accuracy and time."""
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"), index=False)
        caches = {"BENCHBOX_CACHE": f"{folder}/benchbox", "XDG_CACHE_HOME": f"{folder}/cache", "HF_HOME": HF_HOME}
        started = time.perf_counter()
        try:
            done = subprocess.run(
                command, cwd=folder, env=os.environ | caches, capture_output=True, text=True, timeout=limit
            )
        except subprocess.TimeoutExpired:
            print(f"  {title:32} unfinished after {limit:.0f} s", flush=True)
            return
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(f"{title} failed:\n{done.stdout}{done.stderr}")
        board = Path(folder, "results/leaderboard.csv")
        accuracy = pd.read_csv(board).accuracy.item() if board.exists() else float(done.stdout.split()[-1])
        print(f"  {title:32} {accuracy:.4f} in {seconds:.0f} s", flush=True)


def race(rows, peers, limit):
    print(f"{(rows.split == 'train').sum():,} training rows")
    run = [sys.executable, "-m", "benchbox", "run", "-d", "rows.csv", "--protocol", "holdout"]
    for title, options in OURS.items():
        timed(title, [*run, *options], rows, limit)
    for title, command in peers.items():
        timed(title, command, rows, limit)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--environments", type=Path, default=HERE.parents[1] / ".tox")
    parser.add_argument("--limit", type=float, default=900, help="seconds for each side")
    options = parser.parse_args()

    def peer(name, *arguments):
        return [options.environments.resolve() / name / "bin/python", HERE / f"with_{name}.py", "rows.csv", *arguments]

    benchbox_embed.embed(ENCODER).source.files()  # No side's time includes the download.
    for dataset in options.datasets:
        with load_table(dataset) as table:
            rows = pd.DataFrame({name: table.strings(name) for name in ("text", "label", "split")})
        train, test = (rows[rows.split == name] for name in ("train", "test"))
        few = train.sample(frac=1, random_state=0).groupby("label").head(SHOTS)
        print(dataset)
        race(pd.concat([few, test]), {"SetFit": peer("setfit", ENCODER)}, options.limit)
        presets = {f"AutoIntent, {preset}": peer("autointent", ENCODER, preset) for preset in PRESETS}
        race(pd.concat([train, test]), presets, options.limit)


if __name__ == "__main__":
    main()
