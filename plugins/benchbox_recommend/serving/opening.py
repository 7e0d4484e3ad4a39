"""Opens a dataset's recommender, building its index the first time. Its arrays are memory-mapped."""

import logging
import mmap
import pickle
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benchbox import BenchboxError, Featuriser, Model, Preprocessor
from benchbox.commands import Registry, fit_once, load_table, resolve_one
from benchbox.features import by_row
from benchbox.tasks import Pipeline, Recipe, Table
from benchbox_recommend.serving.recommender import Recommender

KEYWORDS = "tfidf[max_features=5000,stop_words=english]"
_ALIGNMENT = 64


def recommender(
    dataset: Any = "huffpost",
    *,
    preprocessor: str = "raw",
    featuriser: str | None = None,
    model: str = "cosine",
    seed: int = 0,
    plugins: Iterable[str | Path] = (),
) -> Recommender:
    """A recommender over a dataset's articles. Its index is built once, cached, and memory-mapped.

    The pipeline is given as selectors. The featuriser defaults to the published TF-IDF, to TF-IDF of characters for
    text without spaces, or to `text` for a model that makes its own features.
    """
    plugins = list(plugins)
    registry = Registry.discover(plugins)
    recipe = _recipe(registry, preprocessor, featuriser, model)
    with load_table(dataset, plugins, keep_blank=True) as table:  # So that a hit's row is the user's own.
        facts, unspaced = table.entry.facts, registry.defaults.unspaced_featurisers
        if facts["unspaced"] and not featuriser and recipe.featuriser.name in unspaced:
            recipe = _recipe(registry, preprocessor, unspaced[recipe.featuriser.name], model)
        opened: Recommender = load(fit_once(dataset, registry, table, recipe, seed, partial(_build, table)))
    for note in facts["notes"]:  # Such as lines that were skipped.
        logging.getLogger("benchbox").warning("%s", note)
    return opened


def _recipe(registry: Registry, preprocessor: str, featuriser: str | None, model: str) -> Recipe:
    chosen = resolve_one(registry, Model, model)
    if chosen.declaration.task != "recommend":
        names = ", ".join(each.name for each in registry.declarations(Model) if each.task == "recommend")
        raise BenchboxError(f"The model {chosen.name} does not recommend. Those that do: {names}.")
    cleaner = resolve_one(registry, Preprocessor, preprocessor)
    candidates = [featuriser] if featuriser else [KEYWORDS, "text"]
    recipes = [Recipe(cleaner, resolve_one(registry, Featuriser, each), chosen) for each in candidates]
    if all(recipe.mismatch for recipe in recipes):
        raise BenchboxError(f"{recipes[0].mismatch} Choose another featuriser.")
    return next(recipe for recipe in recipes if not recipe.mismatch)


def _build(table: Table, folder: Path, pipeline: Pipeline) -> None:
    features = by_row(pipeline.fit_features(table.strings()))
    pipeline.model.fit(features)
    dump(Recommender.of(table, pipeline, features), folder)


def dump(value: object, folder: Path) -> None:
    """Pickle a value to a folder, with its arrays in a file that `load` can map."""
    import cloudpickle

    buffers: list[pickle.PickleBuffer] = []
    skeleton, spans = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append), []
    with (folder / "arrays").open("wb") as stream:
        for buffer in buffers:
            spans.append((stream.tell(), stream.tell() + stream.write(buffer.raw())))
            stream.write(bytes(_ALIGNMENT - stream.tell() % _ALIGNMENT))
    (folder / "skeleton").write_bytes(pickle.dumps((skeleton, spans)))


def load(folder: Path) -> Any:
    """Load what `dump` wrote. Arrays are mapped copy-on-write, because compiled code often refuses read-only ones."""
    skeleton, spans = pickle.loads((folder / "skeleton").read_bytes())
    with (folder / "arrays").open("rb") as stream:
        memory = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(skeleton, buffers=[memory[start:end] for start, end in spans])
