"""Expands studies into cells. Every name and parameter is checked here, before any work."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from benchbox import tasks
from benchbox.errors import BenchboxError, unknown
from benchbox.own_metrics import METRICS
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Dataset, Featuriser, Metric, TaskName
from benchbox.plugins.registry import Registry
from benchbox.plugins.resolving import MAX_CELLS, resolve
from benchbox.protocols import ALL_ROWS, ProtocolDeclaration
from benchbox.recipe import Recipe
from benchbox.studies import defaults
from benchbox.studies.checking import check_claims
from benchbox.studies.corpora import SAMPLE, Chooser, obtain
from benchbox.studies.recipes import cross, for_unspaced_text
from benchbox.studies.request import NamedStudy, Request, requested_studies
from benchbox.studies.spec import Axes, Grid


@dataclass(frozen=True)
class Cell:
    study: NamedStudy
    dataset: Component[Dataset]
    base: Path
    """The folder that the dataset's paths start from."""
    recipe: Recipe
    protocol: Component[ProtocolDeclaration] | None
    """None is the default, `select`."""
    seed: int
    metric: str
    unspaced_featuriser: Component[Featuriser] | None = None
    """What replaces a featuriser that nobody named, if the text turns out to have no spaces between words."""

    @property
    def task(self) -> TaskName:
        return self.recipe.model.declaration.task

    @property
    def selectors(self) -> dict[str, str]:
        parts = self.dataset, self.recipe.preprocessor, self.recipe.featuriser, self.recipe.model
        return {part.declaration.kind: part.selector for part in parts}


@dataclass(frozen=True)
class StudyPlan:
    study: NamedStudy
    corpora: dict[str, str]
    """The dataset that stands for each of its corpora."""
    cells: list[Cell]
    as_published: bool


def make_plan(request: Request, registry: Registry, note: Callable[[str], None], download: bool) -> list[StudyPlan]:
    planners = [_Planner(study, request, registry) for study in requested_studies(request, registry)]
    for planner in planners:
        planner.check()
    chooser = Chooser(registry, request.strict, download, note)
    plans = [planner.plan(chooser) for planner in planners]
    if request.metric and not any(cell.metric == request.metric for plan in plans for cell in plan.cells):
        raise BenchboxError(f"The metric {request.metric} is for another task than these models'.")
    return plans


@dataclass(frozen=True)
class _Planner:
    study: NamedStudy
    request: Request
    registry: Registry

    def check(self) -> None:
        """Resolve every name, so that a typing error never waits behind a download."""
        recipes = []
        for grid in self.study.file.grids:
            axes = self._axes(grid, self.request.quick)
            recipes += cross(self.registry, axes, self.study.file.task, MAX_CELLS)
            self._protocols(axes)
        if self._as_published and not self.request.quick:
            check_claims(self.study.file, recipes)
        metric = self.request.metric or self.study.file.metric
        if metric and metric not in (known := [*self.registry.names(Metric), *METRICS]):
            raise unknown("metric", metric, known)

    def plan(self, chooser: Chooser) -> StudyPlan:
        with contextlib.chdir(self._base):
            corpora = {alias: self._corpus(alias, chooser) for alias in self.study.file.corpora}
            cells: dict[object, Cell] = {}
            for grid in self.study.file.grids:
                for cell in self._cells(grid, corpora, chooser.download, MAX_CELLS - len(cells)):
                    shots = cell.protocol and cell.protocol.params.get("shots")
                    twin = cells.setdefault((*cell.selectors.values(), cell.seed, shots), cell)
                    protocols = {each.protocol and each.protocol.selector for each in (twin, cell)}
                    if len(protocols) > 1 and not self.request.datasets:  # One -d can make two grids meet.
                        raise BenchboxError(
                            f"{cell.recipe} would run under two protocols, with one id. Use two studies."
                        )
        return StudyPlan(self.study, corpora, list(cells.values()), self._as_published)

    @property
    def _as_published(self) -> bool:
        """Other data can stand in only for a corpus, since only a corpus can be recognised."""
        request = self.request
        other_method = request.protocol or request.preprocessors or request.featurisers or request.models
        other_data = len(request.datasets) > 1 or ((request.datasets or request.quick) and not self.study.file.corpora)
        return not (other_method or other_data)

    @property
    def _base(self) -> Path:
        return Path.cwd() if self.request.datasets else self.study.base

    def _corpus(self, alias: str, chooser: Chooser) -> str:
        corpus = self.study.file.corpora[alias]
        if self.request.datasets:
            selector = self.request.datasets[0]
        else:
            selector = corpus.sample if self.request.quick else chooser.choose(self.study.name, corpus)
        return resolve(self.registry, Dataset, selector)[0].selector

    def _datasets(self, grid: Grid, corpora: dict[str, str]) -> Sequence[str]:
        named = [corpora.get(name, SAMPLE if self.request.quick else name) for name in grid.datasets or corpora]
        if selectors := self.request.datasets or named or [SAMPLE] * self.request.quick:
            return selectors
        raise BenchboxError(f"A grid of {self.study.name} names no dataset. Add `datasets`, or pass -d DATASET.")

    def _cells(self, grid: Grid, corpora: dict[str, str], download: bool, room: int) -> Iterator[Cell]:
        datasets = resolve(self.registry, Dataset, *self._datasets(grid, corpora))
        for dataset in datasets:
            axes = self._axes(grid, self.request.quick or dataset.name == SAMPLE)
            protocols = self._protocols(axes)
            few_shot = any(protocol and protocol.name == "few-shot" for protocol in protocols)
            seeds = self.request.seeds or self.study.file.seeds or (defaults.FEW_SHOT_SEEDS if few_shot else [0])
            recipes = cross(
                self.registry, axes, self.study.file.task, room // len(datasets) // len(seeds) // len(protocols)
            )
            unspaced = {} if axes.featurisers else for_unspaced_text(self.registry, recipes)
            obtain(dataset, download)
            for recipe, seed in product(recipes, seeds):
                task = recipe.model.declaration.task
                for protocol in protocols if task == "classify" else [ALL_ROWS]:
                    yield Cell(
                        self.study,
                        dataset,
                        Path.cwd(),
                        recipe,
                        protocol,
                        seed,
                        self._metric(task),
                        unspaced.get(recipe.featuriser.name),
                    )

    def _axes(self, grid: Grid, quick: bool) -> Axes:
        """Flags come before quick settings, those before the grid's, and those before the study's."""
        layers = [self.request, grid.quick if quick else None, grid, self.study.file]
        given = {
            name: [value for layer in layers if (value := getattr(layer, name, None))] for name in Axes.model_fields
        }
        return Axes.model_construct(None, **{name: values[0] for name, values in given.items() if values})

    def _protocols(self, axes: Axes) -> Sequence[Component[ProtocolDeclaration] | None]:
        return resolve(self.registry, ProtocolDeclaration, axes.protocol) if axes.protocol else [None]

    def _metric(self, task: TaskName) -> str:
        asked, own = self.request.metric or self.study.file.metric, tasks.named(task).METRICS
        applies = asked in own or (task == "classify" and asked in self.registry.names(Metric))
        return asked if asked and applies else own[0]
