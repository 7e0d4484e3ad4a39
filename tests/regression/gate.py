"""Benchbox gates itself: the quick run everywhere, and the cheap real cells of each corpus that is present.

Usage: python gate.py SCRATCH_FOLDER [OPTIONS OF `benchbox check`]
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def benchbox(*arguments):
    return subprocess.run([sys.executable, "-P", "-m", "benchbox", *map(str, arguments)]).returncode


def gate(name, what_to_run, scratch, options):
    out = scratch / name
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        options = [*options, "--markdown", summary]
    ran = benchbox("run", *what_to_run, "--out", out)
    return benchbox("check", "--baseline", HERE / f"{name}.csv", "--out", out, *options) or ran


def main(scratch, *options):
    os.environ |= {"BENCHBOX_OFFLINE": "1", "BENCHBOX_CACHE": str(Path(scratch, "cache"))}
    runs = {"quick": ["--all", "--quick"]}
    for study in sorted(HERE.glob("*.toml")):
        if (data := os.environ.get("BENCHBOX_DATA")) and Path(data, study.stem).is_dir():
            runs[study.stem] = [study]
        else:
            print(f"{study.stem} is not in BENCHBOX_DATA, so its cells are not gated.")
    return max([gate(name, what_to_run, Path(scratch), options) for name, what_to_run in runs.items()])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
