"""How much of this machine a run may use."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from benchbox.sizes import parse_size


def usable_cores() -> int:
    """The cores that this process may run on, within any container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, max(round(quota / period), 1))
    return cores


def memory_budget() -> int:
    """`BENCHBOX_MEMORY`, or nine tenths of what is free now, within any container's limit."""
    if stated := os.environ.get("BENCHBOX_MEMORY"):
        return parse_size(stated)
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(0.9 * free)
