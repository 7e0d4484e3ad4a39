"""Builds the stages for a recipe. A key covers all that a stage depends on, so equal keys mean shared work."""

import contextlib
import operator
import platform
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchbox._utils.digests import digest, digest_files
from benchbox._utils.errors import BenchboxError, PluginError
from benchbox.data.splitting import Procedure
from benchbox.engine import data_stages, model_stages, stacking, trained_elsewhere
from benchbox.engine.resources import Resources
from benchbox.engine.stage import Entry, Facts, Stage, StageFunction
from benchbox.pipeline.evaluator import Evaluator, SupervisedEvaluator, build_evaluator
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry import libraries
from benchbox.registry.component import Component
from benchbox.registry.fingerprints import Code
from benchbox.registry.inputs import Scope
from benchbox.registry.resolving import files_of
from benchbox.spec.declarations import Dataset, Metric, Protocol, Task
from benchbox.spec.runs import Run

if TYPE_CHECKING:
    from benchbox.registry.pickling import State


@cache
def core_digest() -> str:
    """Digest the core's own part in every key: all its code, and what it runs on."""
    return digest(digest_files([Path(__file__).parents[1]]), libraries.versions(()), libraries.python())


def load_stage(dataset: Component[Dataset], seed: int, base: Path, keep_blank: bool = False) -> Stage:
    """Build the stage that loads a dataset. Only its key depends on where the data lies."""
    paths = files_of(dataset, base)
    seed = seed if dataset.takes_seed else 0
    if absent := [str(path) for path in paths or () if not path.exists()]:
        raise BenchboxError(f"The dataset {dataset.name} reads {absent[0]!r}, which is not there.")
    content = uuid.uuid4() if paths is None else digest_files(paths)
    groups = dataset.groups and digest_files([base / Path(dataset.groups).expanduser()])
    stage = Stage(
        f"load {dataset.selector}",
        digest("load", core_digest(), dataset.key, content, groups, seed, keep_blank),
        data_stages.load,
        arguments={"dataset": dataset, "seed": seed, "base": base, "keep_blank": keep_blank},
        expires=0 if paths is None else None,
        local=True,
        stops_run=True,
    )
    return _with_resources(_observed(stage))


def planned_procedure(protocol: Component[Protocol], seed: int = 0) -> Procedure:
    """Build a protocol for planning. If it is broken, the stage that splits fails its rows, with the reason."""
    try:
        return data_stages.build_procedure(protocol, seed)
    except PluginError:
        return Procedure()


@dataclass(frozen=True)
class Evaluation:
    """How pipelines are judged: by a task, under a protocol, and on a metric."""

    task: Component[Task]
    protocol: Component[Protocol]
    split_seed: int
    metric: str | Metric
    """One of the task's own, or a plugin."""
    metric_code: Code | None = None

    @cached_property
    def evaluator(self) -> Evaluator:
        try:
            evaluator: Evaluator = build_evaluator(self.task)
        except PluginError:  # Each stage builds it again, so only this task's rows fail, with the reason.
            return Evaluator()
        return evaluator

    @cached_property
    def procedure(self) -> Procedure:
        return planned_procedure(self.protocol, self.split_seed)

    @property
    def metric_name(self) -> str:
        return self.metric if isinstance(self.metric, str) else self.metric.name

    @property
    def metric_key(self) -> object:
        """All about the metric that a model which tunes itself for it can depend on."""
        if isinstance(self.metric, str):
            return self.metric
        code = self.metric_code and self.metric_code.digest
        return self.metric.name, self.metric.lower_is_better, self.metric.needs, code

    @property
    def labelling_task(self) -> Component[Task] | None:
        """The task, if it reads labels. All other tasks can share their folds and features."""
        return self.task if isinstance(self.evaluator, SupervisedEvaluator) else None


@dataclass(frozen=True)
class Data:
    """A dataset that has been loaded: the root of all the stages that use it."""

    table: Stage
    facts: Facts
    run: Run = field(default_factory=Run, kw_only=True)
    """What its models are told of the run. By default they may not call a service."""

    @cached_property
    def audit(self) -> Stage:
        return self._stage("audit", data_stages.audit, [self.facts["content"]], {}, {}, cost=0.1)

    def split(self, evaluation: Evaluation, seed: int) -> Stage:
        protocol, task = evaluation.protocol, evaluation.labelling_task
        seeds = {"split_seed": evaluation.split_seed, "seed": seed if evaluation.procedure.follows_seed else 0}
        depends = [self.facts["content"], protocol.key, task and task.key, seeds]
        arguments = {"protocol": protocol, "task": task} | seeds
        return replace(self._stage("split", data_stages.split, depends, {}, arguments, cost=0.1), stops_run=True)

    def fit(self, recipe: Recipe, evaluation: Evaluation, fold: str, seed: int) -> Stage:
        if recipe.model.declaration.trained_elsewhere:
            given = {"task": evaluation.task, "recipe": recipe, "fold": fold, "seed": seed}
            return self._trained_elsewhere(self.split(evaluation, seed), given)
        inputs = {"texts": self.texts(recipe, seed), "split": self.split(evaluation, seed)}
        featuriser = recipe.featuriser
        inputs["features"] = self._stage(
            f"featurise {recipe.preprocessor.name} · {featuriser.name}",
            model_stages.featurise,
            [featuriser.key, fold, seed],
            inputs | self.shards(featuriser, inputs["texts"]),
            {"featuriser": featuriser, "fold": fold, "seed": seed, "task": evaluation.labelling_task},
            _cost(featuriser),
        )
        if recipe.members and evaluation.procedure.first_split == stacking.WEIGHING_FOLD:
            return self._stack(recipe, evaluation, fold, seed, inputs)
        inputs |= self.shards(recipe.model, inputs["texts"])
        depends: list[object] = [recipe.model.key, evaluation.task.key, recipe.averages, recipe.takes_table]
        arguments = {"task": evaluation.task, "recipe": recipe, "fold": fold, "seed": seed, "metric": None}
        code = None
        if any(getattr(part.declaration, "uses_metric", False) for part in (evaluation.task, *recipe.model.family())):
            depends.append(evaluation.metric_key)
            arguments["metric"], code = evaluation.metric, evaluation.metric_code
        stage = self._stage(
            f"fit {recipe}", model_stages.fit, depends, inputs, arguments, _cost(recipe.model), runs=[recipe.model]
        )
        return _with_code(stage, code)

    def _stack(self, recipe: Recipe, evaluation: Evaluation, fold: str, seed: int, inputs: dict[str, Stage]) -> Stage:
        """Build a blend on the very stages that make its members' own rows."""
        for number, (member, refits) in enumerate(zip(recipe.members, recipe.refits, strict=True)):
            fitted = scored = weighed = self.fit(member, evaluation, stacking.WEIGHING_FOLD, seed)
            if refits or fold in (stacking.WEIGHING_FOLD, data_stages.EVERYTHING):
                fitted = scored = self.fit(member, evaluation, fold, seed)
            else:
                scored = self.retest(weighed, fold)
            own = {"weighed": weighed, "features": fitted.inputs["features"], "model": fitted, "scored": scored}
            inputs = inputs | {f"{role}_{number}": stage for role, stage in own.items()}
        depends = [recipe.model.key, evaluation.task.key, evaluation.metric_key, fold, seed]
        arguments = {"task": evaluation.task, "recipe": recipe, "fold": fold, "seed": seed, "metric": evaluation.metric}
        stage = self._stage(f"fit {recipe}", stacking.stack, depends, inputs, arguments)
        return _with_code(stage, evaluation.metric_code)

    def _trained_elsewhere(self, split: Stage, arguments: dict[str, Any]) -> Stage:
        """Build the stage that scores such a model. It reads the user's files, whose faults are bad input."""
        model, places = arguments["recipe"].model, [self.facts["numbering"], self.facts["column_names"]]
        depends = [model.key, arguments["fold"], places]
        stage = self._stage(f"score {model.name}", trained_elsewhere.score, depends, {"split": split}, arguments)
        return replace(stage, local=True, stops_run=True)

    def retest(self, fitted: Stage, fold: str) -> Stage:
        recipe = fitted.arguments["recipe"]
        if fitted.function is stacking.stack:
            numbers = range(len(recipe.members))
            scored = {f"scored_{number}": self.retest(fitted.inputs[f"model_{number}"], fold) for number in numbers}
            inputs, arguments = {**fitted.inputs, **scored}, {**fitted.arguments, "fold": fold}
            return replace(fitted, key=digest(fitted.key, "test", fold), inputs=inputs, arguments=arguments)
        if recipe.model.declaration.trained_elsewhere:
            return self._trained_elsewhere(fitted.inputs["split"], {**fitted.arguments, "fold": fold})
        runs: list[Component[Any]] = [recipe.featuriser, recipe.model]
        return self._after(fitted, "test", model_stages.retest, runs, fold=fold, fitted_on=fitted.arguments["fold"])

    def latency(self, fitted: Stage) -> Stage:
        stage = self._after(fitted, "time", model_stages.measure_latency, fitted.arguments["recipe"].parts())
        return replace(stage, key=digest(stage.key, _machine()), local=True, exclusive=True)

    def _after(
        self, fitted: Stage, verb: str, function: StageFunction, runs: Sequence[Component[Any]], **changes: str
    ) -> Stage:
        inputs = {**fitted.inputs, "fitted": fitted}
        arguments = {**fitted.arguments, **changes}
        return self._stage(f"{verb} {arguments['recipe']}", function, [changes], inputs, arguments, runs=runs)

    def shards(self, component: Component[Any], texts: Stage) -> dict[str, Stage]:
        """Build the stages that make the vectors of every featuriser within the component that learns nothing."""
        shards = {}
        for featuriser in (part for part in component.family() if part.learns_nothing):
            starts = range(0, self.facts["rows"], model_stages.SHARD_ROWS)
            for start in starts:
                stage = self._stage(
                    f"featurise {featuriser.name}",
                    model_stages.precompute,
                    depends=[featuriser.key, start],
                    inputs={"texts": texts},
                    arguments={"featuriser": featuriser, "start": start, "fresh": self.run.fresh},
                    cost=featuriser.declaration.cost / len(starts),
                )
                shards[f"shard_{stage.key}"] = stage
        return shards

    def texts(self, recipe: Recipe, seed: int) -> Stage:
        preprocessor = recipe.preprocessor
        arguments = {"preprocessor": preprocessor, "seed": seed if preprocessor.takes_seed else 0}
        depends = [self.facts["texts"], preprocessor.key, arguments["seed"]]
        return self._stage(f"preprocess {preprocessor.name}", model_stages.preprocess, depends, {}, arguments)

    def _stage(
        self,
        label: str,
        function: StageFunction,
        depends: Sequence[object],
        inputs: dict[str, Stage],
        arguments: dict[str, Any],
        cost: float = 1,
        runs: Sequence[Component[Any]] = (),
    ) -> Stage:
        upstream = sorted((name, stage.key) for name, stage in inputs.items() if name != "table")
        key = digest(function.__name__, core_digest(), depends, upstream)
        stage = Stage(
            label,
            key,
            function,
            inputs={"table": self.table, **inputs},
            arguments=arguments,
            cost=cost * self.facts["rows"],
            expires=self.facts["expires"],
        )
        stage = _with_resources(_observed(stage), runs)
        if "recipe" not in arguments or function is stacking.stack:  # It calls no model.
            return stage
        # A service's key, answers and accounts are on this machine.
        return replace(stage, function=partial(self.run.call, function), local=arguments["recipe"].is_remote)


def _with_code(stage: Stage, code: Code | None) -> Stage:
    """Add what a worker needs for a metric plugin."""
    if code is None:
        return stage
    return replace(stage, scope=stage.scope | code.scope, module_state={**stage.module_state, **code.module_state})


def _components(stage: Stage) -> list[Component[Any]]:
    return [each for each in stage.arguments.values() if isinstance(each, Component)]


def _with_resources(stage: Stage, runs: Sequence[Component[Any]] = ()) -> Stage:
    """Add what the components among its arguments declare, and those of its recipe that it `runs`."""
    parts = [part for component in (*_components(stage), *runs) for part in component.family()]
    if stage.function in (model_stages.featurise, model_stages.fit):  # These only look up the shards' vectors.
        parts = [part for part in parts if not part.learns_nothing]
    resources = Resources.declared_by(part.declaration for part in parts)
    return replace(stage, key=digest(stage.key, resources.threads, resources.gpus), resources=resources)


def _observed(stage: Stage) -> Stage:
    """Add what a worker must observe, and the module state that it must restore, for the stage's components."""
    components = _components(stage)
    scope = reduce(operator.or_, (each.scope for each in components), Scope())
    if recipe := stage.arguments.get("recipe"):
        # What the other parts' parameters name counts already, through the stages that built them.
        scope |= Scope(recipe.scope.plugins, recipe.model.scope.named)
        components += recipe.parts()
    state: State = {}
    for component in components:
        for part in component.family():
            state |= part.code.module_state
    return replace(stage, scope=scope, module_state=state)


def parts_of(fit: Stage) -> dict[str, Stage]:
    """Give the stage that keeps each part of a fitted pipeline."""
    return {"preprocessor": fit.inputs["texts"], "transformer": fit.inputs["features"], "model": fit}


def names_of_parts(fitted: Entry) -> dict[str, str]:
    """Name the cache entry that keeps each part of a fitted pipeline."""
    sources = fitted.facts["sources"]
    if fitted.facts["columns"].get("trained_elsewhere"):
        return {}
    return {"preprocessor": sources["texts"], "transformer": sources["features"], "model": fitted.name}


def _cost(component: Component[Any]) -> float:
    return float(sum(each.declaration.cost for each in component.family() if not each.learns_nothing))


@cache
def _machine() -> tuple[object, ...]:
    """Identify this machine. Containers share names and cloned disks share ids, so the processor counts too."""
    import psutil

    described = []
    with contextlib.suppress(OSError):
        described = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    return platform.node(), platform.platform(), described, psutil.cpu_count(), psutil.virtual_memory().total >> 30
