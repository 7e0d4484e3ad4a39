"""Expands studies into cells, with defaults for what they leave out.

The first pass checks every name and finds the datasets, before any work. Once they are loaded, a second pass suits
the defaults to their contents: the task to the labels, and the featurisers to the script.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from benchbox._utils.errors import BenchboxError, unknown
from benchbox.data.table import Labels
from benchbox.engine.graph import Evaluation, planned_procedure
from benchbox.pipeline.evaluator import Recognition, recognise
from benchbox.pipeline.metrics import declared_name
from benchbox.pipeline.pipeline import AXES, Recipe, accepts
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import MAX_CELLS, resolve, resolve_one
from benchbox.spec.declarations import Dataset, Featuriser, Metric, Model, Preprocessor, Protocol, Task
from benchbox.spec.selectors import Selector, name_of
from benchbox.spec.study_file import Axes, Grid, StudyFile
from benchbox.study.corpora import Chooser, obtain
from benchbox.study.request import NamedStudy, Request, requested_studies

Note = Callable[[str], None]


@dataclass(frozen=True)
class Cell:
    """One pipeline to evaluate, on one dataset, with one protocol and seed."""

    study: NamedStudy
    dataset: Component[Dataset]
    base: Path
    """The folder that the dataset's paths start from."""
    recipe: Recipe
    evaluation: Evaluation
    seed: int

    @property
    def metric(self) -> str:
        return self.evaluation.metric_name

    @property
    def selectors(self) -> dict[str, str]:
        parts = self.dataset, self.recipe.preprocessor, self.recipe.featuriser, self.recipe.model
        return {part.declaration.kind: part.selector for part in parts}


@dataclass(frozen=True)
class StudyPlan:
    """A study, and the cells that it expands to."""

    study: NamedStudy
    corpora: dict[str, list[str]]
    """The datasets that stand for each of its corpora."""
    cells: list[Cell]
    as_published: bool
    planner: "_Planner"


@dataclass(frozen=True)
class Contents:
    """What planning needs to know of a loaded dataset."""

    labels: Labels
    unspaced: bool
    """Its script puts no spaces between words."""


def required_libraries(plans: list[StudyPlan]) -> set[str]:
    """Name the distributions that the plans' featurisers and models declare."""
    parts = (part for plan in plans for cell in plan.cells for part in cell.recipe.parts())
    return {library for part in parts for library in part.declaration.requires or ()}


def make_plan(request: Request, registry: Registry, note: Note, download: bool) -> list[StudyPlan]:
    """Check every name in the requested studies, then find their data and expand them into cells."""
    planners = [_Planner(study, request, registry) for study in requested_studies(request, registry)]
    for planner in planners:
        planner.check()
    chooser = Chooser(registry, request.strict, download, note)
    return [planner.plan(chooser) for planner in planners]


def suited_to_data(
    plans: list[StudyPlan], contents_of: Callable[[Cell], Contents | None], note: Note
) -> list[StudyPlan]:
    """Make the second pass. `contents_of` gives None for a dataset that is not loaded, whose cells stay as they are."""
    plans = [plan.planner.suit(plan, contents_of, note) for plan in plans]
    metric = plans[0].planner.request.metric if plans else None
    if metric:
        offer = plans[0].planner.registry.offers.get((Metric.kind, metric))
        is_object = offer is not None and offer.module is None  # No task's own score of that name may pass for it.
        used = [cell.evaluation.metric for plan in plans for cell in plan.cells if cell.metric == metric]
        if not any(isinstance(each, Metric) or not is_object for each in used):
            raise BenchboxError(f"The metric {metric} is for another task than these models'.")
    return plans


@dataclass(frozen=True)
class _Traits:
    """What in a dataset changes the defaults."""

    name: str = ""
    recognised: Recognition | None = None
    can_be_classes: bool = True
    unspaced: bool = False
    left_out: bool = False
    """The models that were named as rivals do not fit it."""


@dataclass(frozen=True)
class _Planner:
    study: NamedStudy
    request: Request
    registry: Registry
    _evaluations: dict[tuple[str, str | None, int], list[Evaluation]] = field(default_factory=dict)

    def check(self) -> None:
        """Resolve every name, so that a typing error never waits behind a download."""
        metric = self.request.metric or self.study.file.metric
        known = [*self.registry.names(Metric), *self.registry.task_metrics]
        if metric and metric not in known and declared_name(metric) not in known:
            raise unknown("metric", metric, known)
        recipes = []
        splits = set()
        for grid in self.study.file.grids:
            axes = self._axes(grid, self.request.quick)
            resolve(self.registry, Protocol, *filter(None, [axes.protocol]))
            for recipe in _cross(self.registry, axes, self._task, MAX_CELLS):
                recipes.append(recipe)
                if self.study.ad_hoc:  # A study file runs what it can, and skips the rest.
                    for part in recipe.parts():
                        part.check_installed()
                evaluations = self._evaluations_of(self._task_of(recipe.model, _Traits()), axes, seed=0)
                splits |= {each.procedure.first_split for each in evaluations}
        if self._as_published and not self.request.quick:
            _check_claims(self.study.file, recipes, splits)

    def plan(self, chooser: Chooser) -> StudyPlan:
        corpora = {alias: self._corpus(alias, chooser) for alias in self.study.file.corpora}
        return self._expand(corpora, chooser.download, traits={})

    def suit(self, plan: StudyPlan, contents_of: Callable[[Cell], Contents | None], note: Note) -> StudyPlan:
        """Plan again if any dataset needs other defaults, and say what changed."""
        by_default = {
            cell.dataset.selector for cell in plan.cells if cell.evaluation.task.name == self.registry.defaults.task
        }
        traits, labels = {}, {}
        for name, cell in {cell.dataset.selector: cell for cell in plan.cells}.items():
            if contents := contents_of(cell):
                is_open = name in by_default and not self._task
                recognised = recognise(contents.labels, self.registry, note) if is_open else None
                traits[name] = _Traits(name_of(name), recognised, not contents.labels.not_classes, contents.unspaced)
                labels[name] = contents.labels
        if traits and self._has_rivals and self.request.models:
            traits = self._fit_to_rivals(traits, labels, note)
        if not any(each.recognised or each.unspaced or each.left_out for each in traits.values()):
            return plan
        suited = self._expand(plan.corpora, False, traits)
        for_characters = resolve(self.registry, Featuriser, *self.registry.defaults.unspaced_featurisers.values())
        selectors = {each.selector for each in for_characters}
        substituted = {cell.dataset.selector for cell in suited.cells if cell.recipe.featuriser.selector in selectors}
        for name, each in traits.items():
            if each.recognised:
                note(f"{each.name}: {each.recognised.reason} The task is {each.recognised.task}; --task overrides it.")
            if each.unspaced and name in substituted:
                note(f"{each.name}: Spaces do not mark its words, so the featurisers read characters.")
        return suited

    def _fit_to_rivals(self, traits: dict[str, _Traits], labels: dict[str, Labels], note: Note) -> dict[str, _Traits]:
        """Leave out the datasets whose task the named models cannot do.

        If that is all of them, take the models' own task, wherever the labels allow it.
        """
        models = resolve(self.registry, Model, *self.request.models)
        names = " and ".join(dict.fromkeys(model.name for model in models))
        own_task = Recognition(models[0].task, f"{models[0].name} is for {models[0].task}.")
        as_own_task = {name: replace(each, recognised=own_task) for name, each in traits.items()}
        for tried in [traits] if self._task else [traits, as_own_task]:
            unfit = [name for name, each in tried.items() if not self._fits(models, each, labels[name])]
            if len(unfit) < len(tried):
                if unfit:
                    note(f"Left out, since they do not fit {names}: {', '.join(map(name_of, unfit))}.")
                return tried | dict.fromkeys(unfit, _Traits(left_out=True))
        raise BenchboxError(f"No dataset of {self.study.name} fits {names}. Name the models of one task at a time.")

    def _fits(self, models: list[Component[Model]], traits: _Traits, labels: Labels) -> bool:
        """Whether the dataset's task drives all these models, and accepts its labels."""
        name = traits.recognised.task if traits.recognised else self._task or self.registry.defaults.task
        if not all(model.is_for(self.registry.find(Task, name)) for model in models):
            return False
        try:
            resolve_one(self.registry, Task, name).build().review(labels)
        except BenchboxError:
            return False
        return True

    def _expand(self, corpora: dict[str, list[str]], download: bool, traits: dict[str, _Traits]) -> StudyPlan:
        cells: dict[object, Cell] = {}
        planners = [self]
        if self._has_rivals:
            planners.append(replace(self, request=replace(self.request, preprocessors=(), featurisers=(), models=())))
        for planner, grid in product(planners, self.study.file.grids):
            for cell in planner._cells(grid, corpora, download, traits, MAX_CELLS - len(cells)):
                identity = *cell.selectors.values(), cell.seed, cell.evaluation.procedure.shots
                twin = cells.setdefault(identity, cell)
                protocols = {each.evaluation.protocol.selector for each in (twin, cell)}
                if len(protocols) > 1 and not self.request.datasets:  # One -d can make two grids meet.
                    raise BenchboxError(f"{cell.recipe} would run under two protocols, with one id. Use two studies.")
        return StudyPlan(self.study, corpora, list(cells.values()), self._as_published, self)

    @property
    def _names_pipelines(self) -> bool:
        return bool(self.request.preprocessors or self.request.featurisers or self.request.models)

    @property
    def _has_rivals(self) -> bool:
        """Whether the pipelines of the flags run beside the study's own."""
        return (self.study.file.open_to_rivals or bool(self.request.budget)) and self._names_pipelines

    @property
    def _as_published(self) -> bool:
        """Whether the flags leave the study's claims testable. Other data can stand in only for a corpus."""
        request = self.request
        other_task = request.task not in (None, self.study.file.task or self.registry.defaults.task)
        other_method = request.protocol or request.budget or (self._names_pipelines and not self._has_rivals)
        other_data = len(request.datasets) > 1 or ((request.datasets or request.quick) and not self.study.file.corpora)
        return not (other_task or other_method or other_data)

    @property
    def _task(self) -> str | None:
        """The task that was asked for, if any."""
        return self.request.task or self.study.file.task

    @property
    def _base(self) -> Path:
        return Path.cwd() if self.request.datasets else self.study.base

    def _corpus(self, alias: str, chooser: Chooser) -> list[str]:
        corpus = self.study.file.corpora[alias]
        if self.request.datasets:
            selectors = [self.request.datasets[0]]
        elif self.request.quick:
            selectors = [corpus.sample or self.registry.defaults.sample]
        else:
            selectors = chooser.choose(self.study.name, corpus, self._base)
        return [resolve(self.registry, Dataset, selector, base=self._base)[0].selector for selector in selectors]

    def _datasets(self, grid: Grid, corpora: dict[str, list[str]]) -> Sequence[str]:
        sample = self.registry.defaults.sample
        names = grid.datasets or corpora
        named = [each for name in names for each in corpora.get(name, [sample if self.request.quick else name])]
        if selectors := self.request.datasets or named or [sample] * self.request.quick:
            return selectors
        raise BenchboxError(f"A grid of {self.study.name} names no dataset. Add `datasets`, or pass -d DATASET.")

    def _cells(
        self, grid: Grid, corpora: dict[str, list[str]], download: bool, traits: dict[str, _Traits], room: int
    ) -> Iterator[Cell]:
        datasets = resolve(self.registry, Dataset, *self._datasets(grid, corpora), base=self._base)
        for dataset in datasets:
            axes = self._axes(grid, self.request.quick or dataset.name == self.registry.defaults.sample)
            protocols = resolve(self.registry, Protocol, axes.protocol or self.registry.defaults.protocol)
            seeds = self.request.seeds or self.study.file.seeds or planned_procedure(protocols[0]).seeds
            most_recipes = room // len(datasets) // len(seeds) // len(protocols)
            own = traits.get(dataset.selector, _Traits())
            if own.left_out:
                continue
            recipes = _cross(self.registry, axes, own.recognised.task if own.recognised else self._task, most_recipes)
            if own.unspaced and not axes.featurisers:
                recipes = _for_unspaced_text(self.registry, recipes)
            obtain(dataset, self._base, download)
            for recipe, seed in product(recipes, seeds):
                for evaluation in self._evaluations_of(self._task_of(recipe.model, own), axes, seed):
                    if not (evaluation.procedure.trains or recipe.model.declaration.trained_elsewhere):
                        raise BenchboxError(
                            f"{recipe.model.name} needs training rows, and {evaluation.protocol.name} has none."
                        )
                    yield Cell(self.study, dataset, self._base, recipe, evaluation, seed)

    def _axes(self, grid: Grid, quick: bool) -> Axes:
        """Merge the settings: flags win over quick settings, those over the grid's, and those over the study's."""
        layers = [self.request, grid.quick if quick else None, grid, self.study.file]
        given = {
            name: [value for layer in layers if (value := getattr(layer, name, None))] for name in Axes.model_fields
        }
        return Axes.model_construct(None, **{name: values[0] for name, values in given.items() if values})

    def _task_of(self, model: Component[Model], traits: _Traits) -> str:
        """Choose the task that was asked for, else the one that knew the data, else the model's own."""
        name = self._task or (traits.recognised.task if traits.recognised else model.task)
        task = self.registry.find(Task, name)
        if model.is_for(task):
            return name
        advice = f"Name a model for {name}" + (f", such as -m {task.models[-1]}" if task.models else "")
        if not traits.recognised:
            raise BenchboxError(f"The task is {name}, but {model.name} is for {model.task}. {advice}.")
        if model.task != self.registry.defaults.task:
            return model.task
        as_classes = f" To take the labels for classes, add --task {model.task}." if traits.can_be_classes else ""
        raise BenchboxError(
            f"{traits.name}: {traits.recognised.reason} So the task is {name}, but {model.name} is for {model.task}. "
            f"{advice}, or name none.{as_classes}"
        )

    def _evaluations_of(self, name: str, axes: Axes, seed: int) -> list[Evaluation]:
        """Make an evaluation by the named task for each protocol of a sweep.

        A study's split is its own; without one, each seed draws another.
        """
        split_seed = seed if self.study.ad_hoc else 0
        key = name, axes.protocol, split_seed
        if key not in self._evaluations:
            task = resolve_one(self.registry, Task, name)
            selector = task.declaration.protocol or axes.protocol or self.registry.defaults.protocol
            metric = self._metric(task.declaration)
            code = None if isinstance(metric, str) else self.registry.code_of(metric)
            protocols = resolve(self.registry, Protocol, selector)
            self._evaluations[key] = [Evaluation(task, each, split_seed, metric, code) for each in protocols]
        return self._evaluations[key]

    def _metric(self, task: Task) -> str | Metric:
        """Choose the metric that was asked for if it applies to the task, else the task's first."""
        asked = self.request.metric or self.study.file.metric
        plugins = (each for each in self.registry.declarations(Metric) if each.name == asked and each.is_for(task.name))
        return next(plugins, asked if asked and declared_name(asked) in task.metrics else next(iter(task.metrics)))


def _cross(registry: Registry, axes: Axes, task: str | None, room: int) -> list[Recipe]:
    """Combine the axes into recipes.

    Pairs that cannot work are kept, to be reported, unless a default brought them in.
    """
    defaults = registry.defaults
    usual_for = registry.find(Task, task or defaults.task)
    if not (axes.preprocessors or axes.featurisers or axes.models) and usual_for.grid:
        grids = [Axes(featurisers=[featuriser], models=list(models)) for featuriser, models in usual_for.grid]
        return [recipe for grid in grids for recipe in _cross(registry, grid, task, room)]
    preprocessors = resolve(registry, Preprocessor, *axes.preprocessors or [defaults.preprocessor])
    featurisers = resolve(registry, Featuriser, *axes.featurisers)
    models = resolve(registry, Model, *axes.models or usual_for.models)
    if not models:
        raise BenchboxError(f"The task {usual_for.name} has no default models. Name some with -m.")
    if len(preprocessors) * max(len(featurisers), 1) * len(models) > room:
        raise BenchboxError(f"The plan has more than the limit of {MAX_CELLS:,} cells. Run it in parts.")
    names = set() if featurisers else {_usual(model, registry) for model in models}
    usual = {name: resolve(registry, Featuriser, name) for name in names}
    recipes = [
        Recipe(preprocessor, featuriser, model)
        for preprocessor, model in product(preprocessors, models)
        if not model.declaration.trained_elsewhere
        for featuriser in featurisers or usual[_usual(model, registry)]
    ]
    recipes += [_by_itself(model, registry) for model in models if model.declaration.trained_elsewhere]
    return recipes if axes.models else [recipe for recipe in recipes if not recipe.mismatch]


def _by_itself(model: Component[Model], registry: Registry) -> Recipe:
    """Make the one recipe of a model that brings its own steps, whatever the grid's are."""
    preprocessor = resolve_one(registry, Preprocessor, registry.defaults.preprocessor)
    return Recipe(preprocessor, resolve_one(registry, Featuriser, registry.defaults.featurisers["text"]), model)


def _for_unspaced_text(registry: Registry, recipes: list[Recipe]) -> list[Recipe]:
    """Replace each default featuriser of these recipes with the one that reads characters in place of words."""
    unspaced = registry.defaults.unspaced_featurisers
    names = {recipe.featuriser.name for recipe in recipes} & unspaced.keys()
    others = {name: resolve_one(registry, Featuriser, unspaced[name]) for name in names}
    return [replace(recipe, featuriser=others.get(recipe.featuriser.name, recipe.featuriser)) for recipe in recipes]


def _usual(model: Component[Model], registry: Registry) -> str:
    usual = registry.defaults.featurisers
    return next((name for kind, name in usual.items() if kind in accepts(model)), usual["text"])


def _check_claims(file: StudyFile, recipes: list[Recipe], splits: set[str]) -> None:
    """Refuse a claim that names a plugin, a split or a dataset that the study does not have."""
    known = {
        axis: {name for recipe in recipes for name in Selector.parse(getattr(recipe, axis).selector).spellings()}
        for axis in AXES
    } | {"split": splits | {"validation", "test"}}
    if file.corpora:
        known["dataset"] = {*file.corpora, *(name for grid in file.grids for name in grid.datasets)}
    for claim in file.claims:
        for rows in filter(None, (claim.of, claim.exceeds)):
            for axis, names in known.items():
                if wrong := [name for name in getattr(rows, axis) if name not in names]:
                    raise unknown(f"{axis} in the claim {claim.claim!r}:", wrong[0], names)
