"""Loads one dataset in this process, through the cache, for commands that run no study."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchbox.execution.cache import Cache
from benchbox.plugins.declarations import Dataset
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import resolve_one
from benchbox.stages.graph import load_stage
from benchbox.stages.table import Table
from benchbox.studies.corpora import obtain


@contextmanager
def load_table(selector: str, plugins: Iterable[str | Path] = ()) -> Iterator[Table]:
    """The dataset, downloaded if need be. The cache keeps its files until the block ends."""
    dataset = resolve_one(Registry.discover(plugins), Dataset, selector)
    obtain(dataset)
    stage, cache = load_stage(dataset, 0, Path.cwd()), Cache()
    with cache.in_use():
        yield Table(cache.remember(stage.key, lambda folder: stage.function(folder, **stage.arguments), stage.expires))
