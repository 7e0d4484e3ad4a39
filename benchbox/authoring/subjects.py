"""From what an author names to the things to check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from benchbox.authoring import probes
from benchbox.pipeline.evaluator import Evaluator
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import (
    Buildable,
    Command,
    Dataset,
    Declaration,
    Featuriser,
    Metric,
    Model,
    Preprocessor,
    Protocol,
    Task,
)
from benchbox.plugins.provenance import Code
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import resolve, resolve_one
from benchbox.recipe import Recipe, accepts
from benchbox.stages.splitter import Procedure

_PROBES: dict[str, Any] = {
    Dataset.kind: probes.DatasetProbe,
    Preprocessor.kind: probes.PreprocessorProbe,
    Featuriser.kind: probes.FeaturiserProbe,
    Task.kind: lambda task: probes.BuildProbe(task.build, Evaluator),
    Protocol.kind: lambda protocol: probes.BuildProbe(protocol.build, Procedure),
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
    elif kind is Command:
        yield Subject(f"command {selector}", probes.BuildProbe(registry.find(Command, selector).factory, Callable))
    elif not issubclass(kind, Buildable):
        yield Subject(f"study {selector}", probes.StudyProbe(selector, registry))
    elif kind is Model:
        for model in resolve(registry, Model, selector):
            yield from _pairings(registry, model)
    else:
        for each in resolve(registry, kind, selector):
            yield Subject(f"{kind.kind} {each.selector}", _PROBES[kind.kind](each), _code(each))


def _pairings(registry: Registry, model: Component[Model]) -> Iterator[Subject]:
    defaults, task = registry.defaults, resolve_one(registry, Task, model.declaration.task)
    raw = resolve_one(registry, Preprocessor, defaults.preprocessor)
    for selector in dict.fromkeys(defaults.conformance_featurisers[kind] for kind in accepts(model)):
        recipe = Recipe(raw, resolve_one(registry, Featuriser, selector), model)
        features = "dense" if recipe.averages else recipe.featuriser.declaration.produces
        yield Subject(
            f"model {model.selector} on {features}", probes.ModelProbe(recipe, task), [task.code, *_code(model)]
        )


def _code(component: Component[Any]) -> list[Code]:
    return [part.code for part in component.family()]
