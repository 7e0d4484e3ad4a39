"""What a stage takes of a machine, what this machine has, and how a worker process is told its share."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from benchbox._utils.wording import parse_size
from benchbox.spec.declarations import Buildable

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)


@dataclass(frozen=True)
class Resources:
    """The threads and GPUs that a stage takes."""

    threads: int = 1
    gpus: int = 0

    @classmethod
    def declared_by(cls, declarations: Iterable[Buildable]) -> Self:
        """Take the most that any of them declares."""
        threads, gpus = 1, 0
        for declaration in declarations:
            threads = max(threads, usable_cores() if declaration.threads == "all" else declaration.threads)
            gpus = max(gpus, declaration.gpus)
        return cls(threads, gpus)

    def environment(self, devices: Sequence[str]) -> dict[str, str]:
        """Give the variables for a process that has these GPUs."""
        variables = dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        if self.threads > 1:  # Threads that spin while they wait are many times slower on a busy machine.
            variables["OMP_WAIT_POLICY"] = os.environ.get("OMP_WAIT_POLICY", "PASSIVE")
        if self.gpus:
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(devices)
        return variables


def usable_cores() -> int:
    """Count the cores that this process may run on, within any container's quota."""
    import proclimits

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = proclimits.get_cpu_limit() or cores
    return min(cores, max(round(quota), 1))


def usable_gpus() -> list[str]:
    """List the GPUs that this process may use, as `CUDA_VISIBLE_DEVICES` names them."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        names = map(str.strip, os.environ["CUDA_VISIBLE_DEVICES"].split(","))
        valid = re.compile(r"\d+|(GPU|MIG)-.+")  # CUDA stops at anything else, such as -1.
        return list(dict.fromkeys(takewhile(valid.fullmatch, names)))
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return re.findall(r"UUID: (GPU-[^)]+)", listing)  # CUDA may number them in another order.


def memory_budget() -> int:
    """Give `BENCHBOX_MEMORY`, or nine tenths of what is free now, within any container's limit."""
    import proclimits
    import psutil

    if stated := os.environ.get("BENCHBOX_MEMORY"):
        return parse_size(stated)
    free = psutil.virtual_memory().available
    if container := proclimits.get_memory_budget():
        free = min(free, container.available)
    return int(0.9 * free)
