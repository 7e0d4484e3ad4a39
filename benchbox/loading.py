"""Loads one dataset in this process, through the cache, for commands that run no study."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchbox.execution.cache import Cache
from benchbox.plugins import objects
from benchbox.plugins.declarations import Dataset
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import resolve_one
from benchbox.stages.graph import load_stage
from benchbox.stages.table import Table
from benchbox.studies.corpora import obtain


@contextmanager
def load_table(source: Any, plugins: Iterable[str | Path] = (), keep_blank: bool = False) -> Iterator[Table]:
    """A selector, a path or a DataFrame, downloaded if need be. The cache keeps its files until the block ends."""
    registry = Registry.discover(plugins)
    if not isinstance(source, str | os.PathLike):
        registry.add(declaration := objects.declare(Dataset, source))
        source = declaration.name
    dataset = resolve_one(registry, Dataset, os.fspath(source))
    obtain(dataset)
    stage, cache = load_stage(dataset, 0, Path.cwd(), keep_blank), Cache()
    with cache.in_use():
        yield Table(cache.remember(stage.key, partial(stage.function, **stage.arguments), stage.expires, stage.scope))
