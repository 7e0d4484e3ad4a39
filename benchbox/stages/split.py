"""Divides a table's rows into folds, as a protocol says."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchbox.errors import BenchboxError
from benchbox.protocols import Protocol
from benchbox.stages.carving import Carver
from benchbox.stages.stage import Entry, Facts, save
from benchbox.stages.table import UNLABELLED, Rows, Table

Sides = tuple[Rows, Rows]


@dataclass(frozen=True)
class Fold:
    """The rows that train a pipeline, and those that score it."""

    train: Rows
    scored: Rows
    overlap: NDArray[np.bool_]
    """Which scored rows have a text that is also in training."""
    copies: NDArray[np.int32]
    """Equal for scored rows that are copies of one text."""
    units: NDArray[np.int32]
    """Equal for scored rows that are not independent: copies, and the rows of a group in a split by group."""
    columns: Facts
    """What the leaderboard says about these rows."""


def split(folder: Path, table: Entry, protocol: Protocol, seed: int) -> Facts:
    """Save every fold, and one named `everything` that trains on all the labelled rows, for a final export."""
    data = Table(table)
    carver, texts, copies, nothing = Carver(data, protocol), data.ids("texts"), data.ids("copies"), np.arange(0)
    columns: dict[str, Facts] = {}
    if protocol.name == "all":
        folds = {"all": (np.arange(len(data)), nothing)}
    else:
        labelled = _labelled(data)
        folds = _folds(carver, labelled)
        if protocol.shots:
            folds = {name: (_few(data, train, protocol.shots, seed), scored) for name, (train, scored) in folds.items()}
        for name, sides in folds.items():
            _check(data, name, *sides)
        columns = _fingerprints(data, folds, pooled=protocol.name == "cv")
        folds["everything"] = labelled, nothing
    for name, (train, scored) in folds.items():
        overlap = np.isin(texts[scored], texts[train])
        save(folder, name, Fold(train, scored, overlap, copies[scored], carver.units[scored], columns.get(name, {})))
    return {}


def _fingerprints(table: Table, folds: dict[str, Sides], pooled: bool) -> dict[str, Facts]:
    """For each fold, digests by which the gate tells a change of training rows from a change of scored rows."""
    if pooled:
        every_row = np.concatenate([scored for _, scored in folds.values()])
        folds = dict.fromkeys(folds, (every_row, every_row))
    return {
        name: {"train_fingerprint": table.fingerprint(train), "scored_fingerprint": table.fingerprint(scored)}
        for name, (train, scored) in folds.items()
    }


def _labelled(table: Table) -> Rows:
    if not table.classes:
        raise BenchboxError(table.entry.facts["no_label"] or "It has no `label` column, which classification needs.")
    return np.flatnonzero(table.labels != UNLABELLED)


def _folds(carver: Carver, rows: Rows) -> dict[str, Sides]:
    table, protocol = carver.table, carver.protocol
    given = np.array(table.strings("split", rows) if "split" in table.columns else ["train"] * len(rows))
    train, validation, test = (rows[given == side] for side in ("train", "validation", "test"))
    if not len(train):
        raise BenchboxError("Its `split` column marks no labelled row as `train`.")
    if protocol.name == "cv":
        rows = rows[given != "test"]
        numbers = carver.fold_numbers(rows)
        return {name: (rows[numbers != k], rows[numbers == k]) for k, name in enumerate(protocol.fold_names("cv"))}
    if not len(test):
        train, test = carver.carve(train, protocol.test_size)
    if protocol.name != "select":
        return {"test": (train, test)}
    refit_rows = np.union1d(train, validation) if len(validation) else train
    if not len(validation):
        # A publication's method fixes its test rows. Validation rows are ours, so they keep copies together.
        ours = replace(protocol, split="stratified") if protocol.split in ("row-draw", "shuffle") else protocol
        train, validation = Carver(table, ours).carve(train, protocol.validation_size)
    return {"validation": (train, validation), "test": (refit_rows if protocol.refit else train, test)}


def _few(table: Table, rows: Rows, shots: int, seed: int) -> Rows:
    """The first rows of each class in one shuffle, so that a larger draw contains every smaller one."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    labels = table.labels[shuffled]
    return np.sort(np.concatenate([shuffled[labels == label][:shots] for label in np.unique(labels)]))


def _check(table: Table, name: str, train: Rows, scored: Rows) -> None:
    if not len(scored):
        raise BenchboxError(
            f"It has too few distinct texts or groups to set any aside for {name}: {len(train):,} rows are left to "
            "train on and none to score. Add rows, or ask for a larger share or fewer folds."
        )
    if len(np.unique(table.labels[train])) < 2:
        raise BenchboxError(f"Classification needs two classes or more, but the training rows for {name} have fewer.")
