"""How much of this machine a run may use."""

import os

import proclimits
import psutil

from benchbox.sizes import parse_size


def usable_cores() -> int:
    """The cores that this process may run on, within any container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = proclimits.get_cpu_limit() or cores
    return min(cores, max(round(quota), 1))


def memory_budget() -> int:
    """`BENCHBOX_MEMORY`, or nine tenths of what is free now, within any container's limit."""
    if stated := os.environ.get("BENCHBOX_MEMORY"):
        return parse_size(stated)
    free = psutil.virtual_memory().available
    if container := proclimits.get_memory_budget():
        free = min(free, container.available)
    return int(0.9 * free)
