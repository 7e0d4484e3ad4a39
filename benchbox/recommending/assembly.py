"""Puts a recommender together from a fitted pipeline."""

import pickle
from functools import cached_property
from typing import Any

from benchbox.features import by_row
from benchbox.recipe import Recipe
from benchbox.recommending.catalogue import Catalogue
from benchbox.recommending.explaining import explainer
from benchbox.recommending.recommenders import Recommender
from benchbox.recommending.search import Search
from benchbox.stages.featurising import cleaned
from benchbox.stages.table import Table


def assemble(table: Table, recipe: Recipe, seed: int, transformer: Any, features: Any, model: Any) -> Recommender:
    catalogue = Catalogue.of(table.arrow)
    return Recommender(
        catalogue,
        Search(model, features, len(table)),
        explainer(transformer, features, catalogue.texts),
        QueryFeaturiser(recipe, seed, transformer),
    )


class QueryFeaturiser:
    """Turns free text into a query. Once stored, its transformer stays pickled until needed: its imports are slow."""

    def __init__(self, recipe: Recipe, seed: int, transformer: Any) -> None:
        self._recipe, self._seed, self._transformer, self._pickled = recipe, seed, transformer, b""

    def __call__(self, text: str) -> Any:
        features = self._transformer.transform(cleaned(self._recipe.preprocessor.name, self._clean, [text]))
        return by_row(self._recipe.adapt(features))

    def __getstate__(self) -> dict[str, Any]:
        import cloudpickle

        return {"_recipe": self._recipe, "_seed": self._seed, "_pickled": cloudpickle.dumps(self._transformer)}

    @cached_property
    def _transformer(self) -> Any:
        return pickle.loads(self._pickled)

    @cached_property
    def _clean(self) -> Any:
        return self._recipe.preprocessor.build(self._seed)
