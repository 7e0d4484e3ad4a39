"""Builds the stages for a recipe. A key covers all that a stage depends on, so equal keys mean shared work."""

import contextlib
import platform
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchbox.digests import digest, digest_files
from benchbox.errors import BenchboxError
from benchbox.plugins import libraries
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Dataset
from benchbox.plugins.inputs import Scope
from benchbox.protocols import Protocol
from benchbox.recipe import Recipe
from benchbox.stages import audit, featurising, fitting, load, sharing, split
from benchbox.stages.stage import Entry, Facts, Stage

if TYPE_CHECKING:
    from benchbox.plugins.module_state import State


@cache
def core_digest() -> str:
    """The core's own part in every key: all its code, and what it runs on."""
    return digest(digest_files([Path(__file__).parents[1]]), libraries.versions(()), libraries.python())


def load_stage(dataset: Component[Dataset], seed: int, base: Path, keep_blank: bool = False) -> Stage:
    """Only this key depends on where the data lies. Later ones depend on what was loaded."""
    files, seed = dataset.declaration.files, seed if dataset.takes_seed else 0
    with contextlib.chdir(base):
        paths = files(**dataset.params) if callable(files) else files
        if absent := [str(path) for path in paths or () if not Path(path).exists()]:
            raise BenchboxError(f"The dataset {dataset.name} reads {absent[0]!r}, which is not there.")
        content = uuid.uuid4() if paths is None else digest_files(paths)
        groups = dataset.groups and digest_files([Path(dataset.groups).expanduser()])
    key = digest("load", core_digest(), dataset.key, content, groups, seed, keep_blank)
    arguments = {"dataset": dataset, "seed": seed, "base": base, "keep_blank": keep_blank}
    expires = 0 if files is None else None
    stage = Stage(f"load {dataset.selector}", key, load.load, arguments=arguments, expires=expires, local=True)
    return _observed(stage)


@dataclass(frozen=True)
class Data:
    """A dataset that has been loaded: the root of all the stages that use it."""

    table: Stage
    facts: Facts

    @cached_property
    def audit(self) -> Stage:
        return self._stage("audit", audit.audit, [self.facts["content"]], {}, {}, cost=0.1)

    def split(self, protocol: Protocol, seed: int) -> Stage:
        arguments = {"protocol": protocol, "seed": seed if protocol.shots else 0}
        depends = [self.facts["content"], arguments]
        return self._stage("split", split.split, depends, {}, arguments, cost=0.1)

    def fit(self, recipe: Recipe, protocol: Protocol, fold: str, seed: int) -> Stage:
        inputs = {"texts": self._texts(recipe, seed), "split": self.split(protocol, seed)}
        featuriser, depends = recipe.featuriser, [recipe.featuriser.key, fold, seed]
        label = f"featurise {recipe.preprocessor.name} · {featuriser.name}"
        arguments = {"featuriser": featuriser, "fold": fold, "seed": seed}
        made = self._stage(
            label,
            featurising.featurise,
            depends,
            inputs | self._shards(featuriser, inputs["texts"]),
            arguments,
            _cost(featuriser),
        )
        inputs |= {"features": made} | self._shards(recipe.model, inputs["texts"])
        arguments = {"recipe": recipe, "fold": fold, "seed": seed}
        return self._stage(f"fit {recipe}", fitting.fit, [recipe.model.key], inputs, arguments, _cost(recipe.model))

    def retest(self, fitted: Stage) -> Stage:
        return self._after(fitted, "test", fitting.retest, fold="test")

    def latency(self, fitted: Stage) -> Stage:
        stage = self._after(fitted, "time", fitting.measure_latency)
        return replace(stage, key=digest(stage.key, _machine()), local=True, exclusive=True)

    def _after(self, fitted: Stage, verb: str, function: Callable[..., Facts], **changes: Any) -> Stage:
        inputs, arguments = {**fitted.inputs, "fitted": fitted}, {**fitted.arguments, **changes}
        return self._stage(f"{verb} {arguments['recipe']}", function, [], inputs, arguments)

    def _shards(self, component: Component[Any], texts: Stage) -> dict[str, Stage]:
        """The vectors of every featuriser within the component that learns nothing."""
        shards = {}
        for featuriser in (part for part in component.family() if part.learns_nothing):
            starts = range(0, self.facts["rows"], sharing.SHARD_ROWS)
            for start in starts:
                label, arguments = f"featurise {featuriser.name}", {"featuriser": featuriser, "start": start}
                depends, cost = [featuriser.key, start], featuriser.declaration.cost / len(starts)
                stage = self._stage(label, sharing.precompute, depends, {"texts": texts}, arguments, cost)
                shards[f"shard_{stage.key}"] = stage
        return shards

    def _texts(self, recipe: Recipe, seed: int) -> Stage:
        preprocessor = recipe.preprocessor
        arguments = {"preprocessor": preprocessor, "seed": seed if preprocessor.takes_seed else 0}
        depends = [self.facts["texts"], preprocessor.key, arguments["seed"]]
        return self._stage(f"preprocess {preprocessor.name}", featurising.preprocess, depends, {}, arguments)

    def _stage(
        self,
        label: str,
        function: Callable[..., Facts],
        depends: list[Any],
        inputs: dict[str, Stage],
        arguments: dict[str, Any],
        cost: float = 1,
    ) -> Stage:
        upstream = sorted((name, stage.key) for name, stage in inputs.items() if name != "table")
        key = digest(function.__name__, core_digest(), depends, upstream)
        inputs, cost = {"table": self.table, **inputs}, cost * self.facts["rows"]
        return _observed(Stage(label, key, function, inputs, arguments, cost, self.facts["expires"]))


def _observed(stage: Stage) -> Stage:
    """With what a worker must observe, and the module state that it must restore, for the stage's components."""
    components = [each for each in stage.arguments.values() if isinstance(each, Component)]
    scope = components[0].scope if components else Scope()
    if recipe := stage.arguments.get("recipe"):
        # What the other parts' parameters name counts already, through the stages that built them.
        components, scope = recipe.parts(), Scope(recipe.scope.plugins, recipe.model.scope.named)
    state: State = {}
    for component in components:
        for part in component.family():
            state |= part.code.module_state
    return replace(stage, scope=scope, module_state=state)


def parts_of(fit: Stage) -> dict[str, Stage]:
    """The stage that keeps each part of a fitted pipeline."""
    return {"preprocessor": fit.inputs["texts"], "transformer": fit.inputs["features"], "model": fit}


def names_of_parts(fitted: Entry) -> dict[str, str]:
    """The names of the cache entries that those stages left."""
    sources = fitted.facts["sources"]
    return {"preprocessor": sources["texts"], "transformer": sources["features"], "model": fitted.name}


def _cost(component: Component[Any]) -> float:
    return float(sum(each.declaration.cost for each in component.family() if not each.learns_nothing))


@cache
def _machine() -> tuple[object, ...]:
    """Containers share names and cloned disks share ids, so the processor counts too."""
    import psutil

    described = []
    with contextlib.suppress(OSError):
        described = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    return platform.node(), platform.platform(), described, psutil.cpu_count(), psutil.virtual_memory().total >> 30
