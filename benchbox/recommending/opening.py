"""Opens a dataset's recommender, building its index the first time."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benchbox.digests import digest
from benchbox.errors import BenchboxError
from benchbox.execution.cache import Cache
from benchbox.features import by_row, fit_transform
from benchbox.loading import load_table
from benchbox.plugins.declarations import Featuriser, Model, Preprocessor
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import resolve_one
from benchbox.recipe import Recipe
from benchbox.recommending import mapping
from benchbox.recommending.assembly import assemble
from benchbox.recommending.recommenders import Recommender
from benchbox.stages.featurising import checked, cleaned
from benchbox.stages.graph import core_digest
from benchbox.stages.stage import Facts
from benchbox.stages.table import Table
from benchbox.studies.defaults import UNSPACED_FEATURISERS

KEYWORDS = "tfidf[max_features=5000,stop_words=english]"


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
        if table.entry.facts["unspaced"] and not featuriser and recipe.featuriser.name in UNSPACED_FEATURISERS:
            recipe = _recipe(registry, preprocessor, UNSPACED_FEATURISERS[recipe.featuriser.name], model)
        facts, steps = table.entry.facts, (recipe.preprocessor, recipe.featuriser, recipe.model)
        key = digest("recommender", core_digest(), facts["content"], [step.key for step in steps], seed)
        build = partial(_build, table=table, recipe=recipe, seed=seed)
        entry = Cache().remember(key, build, facts["expires"], recipe.scope)
        opened: Recommender = mapping.load(entry.folder)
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


def _build(folder: Path, table: Table, recipe: Recipe, seed: int) -> Facts:
    texts = cleaned(recipe.preprocessor.name, recipe.preprocessor.build(seed), table.strings())
    transformer, model = recipe.featuriser.build(seed), recipe.model.build(seed)
    made = checked(recipe.featuriser, fit_transform(transformer, texts, None), len(texts))
    features = by_row(recipe.adapt(made))
    model.fit(features)
    mapping.dump(assemble(table, recipe, seed, transformer, features, model), folder)
    return {}
