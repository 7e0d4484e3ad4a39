"""Loads a dataset, or fits one pipeline, in this process and through the cache: for commands that run no study."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchbox._utils.digests import digest
from benchbox._utils.errors import BenchboxError
from benchbox._utils.folds import Rows
from benchbox._utils.progress import progress
from benchbox.data.table import Table
from benchbox.engine.cache import Cache
from benchbox.engine.data_stages import build_procedure, load_fold, split
from benchbox.engine.executor import executing
from benchbox.engine.graph import Data, core_digest, load_stage
from benchbox.engine.model_stages import providing
from benchbox.engine.stage import Entry, Facts, Stage
from benchbox.pipeline.pipeline import Pipeline, Recipe
from benchbox.registry import objects
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.spec.declarations import Dataset, Protocol, Task
from benchbox.study.corpora import obtain


@contextmanager
def load_table(
    source: Any, plugins: Iterable[str | Path] = (), keep_blank: bool = False, base: Path | None = None, seed: int = 0
) -> Iterator[Table]:
    """Load a selector, a path or a DataFrame, downloading if need be. Its files are kept until the block ends."""
    stage = _load_stage(source, Registry.discover(plugins), keep_blank, base or Path.cwd(), seed)
    cache = Cache()
    with cache.in_use():
        yield Table(cache.remember(stage.key, partial(stage.function, **stage.arguments), stage.expires, stage.scope))


def side_column_findings(table: Table, task: str | None, registry: Registry) -> list[str]:
    """Say what a run by the default protocol would say of a table's side columns, from the same training rows."""
    if not table.entry.facts["side_columns"]:
        return []
    protocol = resolve_one(registry, Protocol, registry.defaults.protocol)
    chosen = resolve_one(registry, Task, task or registry.defaults.task)
    with TemporaryDirectory() as folder:
        try:
            found = split(Path(folder), Entry(table.entry.folder, table.entry.facts), protocol, 0, 0, chosen)
        except BenchboxError as error:
            return [f"The side columns cannot be judged without training rows. {error}"]
    return [*found["notes"], *found["cautions"]]


def split_rows(table: Table, task: Component[Task], protocol: Component[Protocol], seed: int) -> dict[str, Rows]:
    """Give the rows that a run of flags would train on first, and its validation and test rows if it has them."""
    procedure = build_procedure(protocol, seed)
    if procedure.fold_names(procedure.first_split) not in (["validation"], ["test"]) or not procedure.trains:
        raise BenchboxError(f"The protocol {protocol.name} has no one set of training rows. Use select or holdout.")
    with TemporaryDirectory() as folder:
        folds = Entry(Path(folder), {})
        split(folds.folder, Entry(table.entry.folder, table.entry.facts), protocol, seed, seed, task)
        scored = {
            name: load_fold(folds, name).scored for name in ("validation", "test") if folds.pickled(name).exists()
        }
        return {"train": load_fold(folds, procedure.first_split).train, **scored}


def dataset_selector(source: Any, registry: Registry) -> str:
    """Give the selector of a name or a path. A DataFrame is first registered under a name."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    declaration = objects.declare(Dataset, source)
    registry.add(declaration)
    return declaration.name


def _load_stage(source: Any, registry: Registry, keep_blank: bool, base: Path, seed: int = 0) -> Stage:
    dataset = resolve_one(registry, Dataset, dataset_selector(source, registry), base)
    obtain(dataset, base)
    return load_stage(dataset, seed, base, keep_blank)


def fit_once(
    source: Any, registry: Registry, table: Table, recipe: Recipe, seed: int, fit: Callable[[Path, Pipeline], object]
) -> Path:
    """Call `fit` with a folder and a new pipeline, unless the cache has that folder already, and return the folder.

    Featurisers that learn nothing take their vectors from earlier runs on the same data, or make them on all cores.
    """
    task = resolve_one(registry, Task, recipe.model.task)
    steps = task, recipe.preprocessor, recipe.featuriser, recipe.model
    key = digest("fit once", core_digest(), table.entry.facts["content"], [step.key for step in steps], seed)

    def make(folder: Path) -> Facts:
        with _sharing_vectors(source, registry, recipe, seed):
            fit(folder, Pipeline.build(recipe, seed))
        return {}

    return Cache().remember(key, make, table.entry.facts["expires"], recipe.scope).folder


@contextmanager
def _sharing_vectors(source: Any, registry: Registry, recipe: Recipe, seed: int) -> Iterator[None]:
    if not any(part.learns_nothing for part in recipe.parts()):
        yield
        return
    with executing() as executor:
        load = _load_stage(source, registry, keep_blank=False, base=Path.cwd())
        data = Data(load, executor.entry(load).facts)
        texts = data.texts(recipe, seed)
        shards = data.shards(recipe.featuriser, texts) | data.shards(recipe.model, texts)
        for done, _ in enumerate(executor.run(shards.values()), start=1):
            progress("making vectors", done / len(shards))
        with providing(executor.entry(texts), {name: executor.entry(shard) for name, shard in shards.items()}):
            yield
