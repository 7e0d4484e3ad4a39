"""From what an author names to the things to check."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from benchbox.authoring import probes
from benchbox.authoring.model_probes import BY_TASK
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Buildable, Dataset, Declaration, Featuriser, Metric, Model, Preprocessor
from benchbox.plugins.provenance import Code
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import resolve, resolve_one
from benchbox.recipe import Recipe, accepts

_VECTORS = "word2vec[vector_size=16,epochs=20]"
_FEATURISERS = {"sparse": "tfidf", "dense": _VECTORS, "sequence": _VECTORS, "text": "text"}
_PROBES: dict[str, Any] = {
    Dataset.kind: probes.DatasetProbe,
    Preprocessor.kind: probes.PreprocessorProbe,
    Featuriser.kind: probes.FeaturiserProbe,
}


@dataclass(frozen=True)
class Subject:
    title: str
    probe: probes.Probe
    code: list[Code] = field(default_factory=list)


def subjects(registry: Registry, kind: type[Declaration], selector: str) -> Iterator[Subject]:
    """One for each point of a sweep, and for each kind of features that a model accepts."""
    if kind is Metric:
        metric = registry.find(Metric, selector)
        yield Subject(f"metric {selector}", probes.MetricProbe(metric), [registry.code_of(metric)])
    elif not issubclass(kind, Buildable):
        yield Subject(f"study {selector}", probes.StudyProbe(selector, registry))
    elif kind is Model:
        for model in resolve(registry, Model, selector):
            yield from _pairings(registry, model)
    else:
        for each in resolve(registry, kind, selector):
            yield Subject(f"{kind.kind} {each.selector}", _PROBES[kind.kind](each), _code(each))


def _pairings(registry: Registry, model: Component[Model]) -> Iterator[Subject]:
    raw = resolve_one(registry, Preprocessor, "raw")
    for selector in dict.fromkeys(_FEATURISERS[kind] for kind in accepts(model)):
        recipe = Recipe(raw, resolve_one(registry, Featuriser, selector), model)
        features = "dense" if recipe.averages else recipe.featuriser.declaration.produces
        yield Subject(f"model {model.selector} on {features}", BY_TASK[model.declaration.task](recipe), _code(model))


def _code(component: Component[Any]) -> list[Code]:
    return [part.code for part in component.family()]
