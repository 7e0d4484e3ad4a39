"""Divides a table's rows into folds, as a protocol says."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.errors import BenchboxError, PluginError
from benchbox.folds import Rows
from benchbox.pipeline.evaluator import SupervisedEvaluator
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Protocol, Task
from benchbox.stages.splitter import Procedure, Sides, Splitter
from benchbox.stages.stage import Entry, Facts, save
from benchbox.stages.table import UNLABELLED, Table

EVERYTHING = "everything"
"""The fold that trains on all the labelled rows, for a final export."""


@dataclass(frozen=True)
class Fold:
    """The rows that train a pipeline and those that score it, with what ties rows together."""

    train: Rows
    scored: Rows
    overlap: NDArray[np.bool_]
    """Which scored rows have a text that is also in training."""
    copies: NDArray[np.int32]
    """Equal for scored rows that are copies or near-copies of one text."""
    units: NDArray[np.int32]
    """Equal for scored rows that are not independent: near-copies, and the rows of a group in a split by group."""
    train_units: NDArray[np.int32]
    train_dates: NDArray[Any] | None
    by_group: bool
    columns: Facts
    """What the leaderboard says about these rows."""


def split(
    folder: Path, table: Entry, protocol: Component[Protocol], split_seed: int, seed: int, task: Component[Task] | None
) -> Facts:
    """Save every fold. `task` is None if it learns from no labels."""
    data, procedure = Table(table), protocol.build(split_seed)
    evaluator: SupervisedEvaluator | None = task.build() if task else None
    target = evaluator.target(data.labelling) if evaluator else None
    strata = target.strata if target else np.zeros(len(data), np.int32)
    splitter = Splitter(data, strata, procedure.split, procedure.group, procedure.seed)
    folds, columns = procedure.folds(splitter, seed), {}
    if evaluator and target:
        for name, sides in folds.items():
            _check(protocol.name, name, sides, strata)
            evaluator.check_fold(target, name, sides.train, sides.scored)
            columns[name] = _columns(data, sides, procedure, folds)
        folds[EVERYTHING] = Sides(np.flatnonzero(strata != UNLABELLED), np.arange(0))
    for name, sides in folds.items():
        save(folder, name, _fold(splitter, sides, columns.get(name, {})))
    return {}


def _fold(splitter: Splitter, sides: Sides, columns: Facts) -> Fold:
    texts, train, scored = splitter.table.ids("texts"), sides.train, sides.scored
    return Fold(
        train,
        scored,
        overlap=np.isin(texts[scored], texts[train]),
        copies=splitter.table.ids("near_copies")[scored],
        units=splitter.units[scored],
        train_units=splitter.units[train],
        train_dates=splitter.dates[train] if splitter.method == "date" else None,
        by_group=splitter.method == "group",
        columns=columns,
    )


def _columns(table: Table, sides: Sides, procedure: Procedure, folds: dict[str, Sides]) -> Facts:
    """By the fingerprints, the gate tells a change of training rows from a change of scored rows."""
    near_copies = table.ids("near_copies")
    train, scored = sides.train, sides.scored
    near_overlap = int(np.isin(near_copies[scored], near_copies[train]).sum())
    pooled = [folds[name] for name in procedure.fold_names(procedure.first_split)]
    if len(pooled) > 1 and any(sides is each for each in pooled):
        train = np.unique(np.concatenate([each.train for each in pooled]))
        scored = np.concatenate([each.scored for each in pooled])
    return {
        "near_overlap": near_overlap,
        "near_copies": sides.regrouped,
        "train_fingerprint": table.fingerprint(train),
        "scored_fingerprint": table.fingerprint(scored),
    }


def _check(protocol: str, name: str, sides: Sides, strata: NDArray[np.int32]) -> None:
    if not len(sides.scored):
        raise BenchboxError(
            f"It has too few distinct texts or groups to set any aside for {name}: {len(sides.train):,} rows are left "
            "to train on and none to score. Near-copies count as one text. Add rows, ask for a larger share or fewer "
            "folds, or let copies cross with the protocol's option split=shuffle."
        )
    if np.isin(sides.scored, sides.train).any():
        raise PluginError(f"The protocol {protocol} trains on rows that it scores, in the fold {name}.")
    if (strata[np.concatenate([sides.train, sides.scored])] == UNLABELLED).any():
        raise PluginError(f"The protocol {protocol} uses rows that have no label, in the fold {name}.")
