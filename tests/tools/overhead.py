"""What the runner itself costs for each cell: `python tests/tools/overhead.py 500 2000`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLUGIN = """
import benchbox

class Constant:
    def fit(self, texts, labels):
        self.label = labels[0]

    def predict(self, texts):
        return [self.label] * len(texts)

def constant(number: int = 0):
    return Constant()

@benchbox.hookimpl
def benchbox_models():
    return [benchbox.Model("constant", constant, accepts=("text",))]
"""


def measure(cells):
    """The wall-clock and CPU seconds of a whole run on an empty cache, workers included."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "constant.py").write_text(PLUGIN)
        Path(folder, "data.csv").write_text("text,label\n" + "".join(f"item {n},{'ab'[n % 2]}\n" for n in range(100)))
        grid = ["-d", "data.csv", "-p", "raw", "-f", "text", "-m", f"constant[number={list(range(cells))}]"]
        command = [sys.executable, "-m", "benchbox", "run", *grid, "--plugin", "constant.py", "--protocol", "holdout"]
        environment = os.environ | {"BENCHBOX_CACHE": f"{folder}/cache"}
        wall, cpu = time.perf_counter(), cpu_seconds()
        subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - wall, cpu_seconds() - cpu


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    for cells in map(int, sys.argv[1:]):
        wall, cpu = measure(cells)
        print(
            f"{cells:,} cells: {wall:.1f} s; each {1000 * wall / cells:.2f} ms, and {1000 * cpu / cells:.2f} ms of CPU"
        )
