"""The cross-product of a grid's preprocessors, featurisers and models, with defaults for those left out."""

from itertools import product

from benchbox.errors import BenchboxError
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Featuriser, Model, Preprocessor, Task
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import MAX_CELLS, resolve, resolve_one
from benchbox.recipe import Recipe, accepts
from benchbox.studies.spec import Axes


def cross(registry: Registry, axes: Axes, task: str | None, room: int) -> list[Recipe]:
    """Pairs that cannot work are kept, to be reported, unless a default brought them in."""
    defaults = registry.defaults
    usual_for = registry.find(Task, task or defaults.task)
    if not (axes.preprocessors or axes.featurisers or axes.models) and usual_for.grid:
        grids = [Axes(featurisers=[featuriser], models=list(models)) for featuriser, models in usual_for.grid]
        return [recipe for grid in grids for recipe in cross(registry, grid, task, room)]
    preprocessors = resolve(registry, Preprocessor, *axes.preprocessors or [defaults.preprocessor])
    featurisers = resolve(registry, Featuriser, *axes.featurisers)
    models = resolve(registry, Model, *axes.models or usual_for.models)
    if not models:
        raise BenchboxError(f"The task {usual_for.name} has no default models. Name some with -m.")
    if len(preprocessors) * max(len(featurisers), 1) * len(models) > room:
        raise BenchboxError(f"The plan has more than the limit of {MAX_CELLS:,} cells. Run it in parts.")
    for model in models:
        if task and model.declaration.task != task:
            raise BenchboxError(f"The study's task is {task}, but {model.name} is for {model.declaration.task}.")
    names = set() if featurisers else {_usual(model, registry) for model in models}
    usual = {name: resolve(registry, Featuriser, name) for name in names}
    recipes = [
        Recipe(preprocessor, featuriser, model)
        for preprocessor, model in product(preprocessors, models)
        for featuriser in featurisers or usual[_usual(model, registry)]
    ]
    return recipes if axes.models else [recipe for recipe in recipes if not recipe.mismatch]


def for_unspaced_text(registry: Registry, recipes: list[Recipe]) -> dict[str, Component[Featuriser]]:
    """For these recipes' default featurisers, by name, the ones that read characters in place of words."""
    unspaced = registry.defaults.unspaced_featurisers
    names = {recipe.featuriser.name for recipe in recipes} & unspaced.keys()
    return {name: resolve_one(registry, Featuriser, unspaced[name]) for name in names}


def _usual(model: Component[Model], registry: Registry) -> str:
    usual = registry.defaults.featurisers
    return next((name for kind, name in usual.items() if kind in accepts(model)), usual["text"])
