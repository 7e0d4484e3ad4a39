"""Scores a fold's training rows, each by a model that did not learn from it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchbox._utils.errors import BenchboxError
from benchbox.data.table import Table
from benchbox.engine.data_stages import Fold, load_fold
from benchbox.engine.executor import Executor
from benchbox.engine.graph import Data, Evaluation
from benchbox.engine.stage import Entry, Facts, Stage, save
from benchbox.pipeline.context import Context
from benchbox.pipeline.evaluator import Result, build_evaluator
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry.component import Component
from benchbox.spec.declarations import Task
from benchbox.study.rows import joined

_FOLDS = 5


def out_of_fold(data: Data, recipe: Recipe, evaluation: Evaluation, fold: str, seed: int, executor: Executor) -> Result:
    """Cross-validate within the fold's training rows, keeping copies, groups and dates as its split does.

    A row that a class cannot spare is not scored, nor in a split by date are the earliest.
    """
    inner = _InnerData(data.table, data.facts, fold)
    names = executor.entry(inner.split(evaluation, seed)).facts["folds"]
    if not names:
        raise BenchboxError("There are too few distinct texts to score any by a model that did not learn from it.")
    fits = [inner.fit(recipe, evaluation, name, seed) for name in names]
    list(executor.run(fits))
    return joined([executor.entry(fit) for fit in fits], has_follow_up=False)


@dataclass(frozen=True)
class _InnerData(Data):
    """A dataset whose folds divide the training rows of one of its protocol's."""

    outer_fold: str

    def split(self, evaluation: Evaluation, seed: int) -> Stage:
        inputs = {"split": super().split(evaluation, seed)}
        arguments = {"task": evaluation.task, "fold": self.outer_fold, "seed": seed}
        return self._stage("split again", split_again, [self.outer_fold, seed], inputs, arguments, cost=0.1)


def split_again(folder: Path, table: Entry, split: Entry, task: Component[Task], fold: str, seed: int) -> Facts:
    """Save the inner folds of a fold's training rows, and return their names as `folds`."""
    outer, data, evaluator = load_fold(split, fold), Table(table), build_evaluator(task)
    target = evaluator.target(data.labelling).subset(outer.train)
    context = Context(evaluator, target, outer.train_units, outer.train_dates, outer.by_group, seed)
    copies = data.ids("near_copies")[outer.train]
    names = []
    for number, (train, scored) in enumerate(context.folds(_FOLDS), start=1):
        inner: Fold = replace(
            outer,
            train=outer.train[train],
            scored=outer.train[scored],
            overlap=np.isin(copies[scored], copies[train]),
            copies=copies[scored],
            units=outer.train_units[scored],
            train_units=outer.train_units[train],
            train_dates=context.subset(train).dates,
            columns={},
        )
        names.append(f"inner-{number}")
        save(folder, names[-1], inner)
    return {"folds": names}
