"""Divides a table's rows into folds, as a protocol says."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchbox.errors import BenchboxError
from benchbox.protocols import Protocol
from benchbox.stages.carving import PUBLISHED_METHODS, Carver
from benchbox.stages.stage import Entry, Facts, save
from benchbox.stages.table import UNLABELLED, Rows, Table
from benchbox.wording import listed


@dataclass(frozen=True)
class Fold:
    """The rows that train a pipeline, and those that score it."""

    train: Rows
    scored: Rows
    overlap: NDArray[np.bool_]
    """Which scored rows have a text that is also in training."""
    copies: NDArray[np.int32]
    """Equal for scored rows that are copies or near-copies of one text."""
    units: NDArray[np.int32]
    """Equal for scored rows that are not independent: near-copies, and the rows of a group in a split by group."""
    columns: Facts
    """What the leaderboard says about these rows."""


@dataclass(frozen=True)
class _Sides:
    train: Rows
    scored: Rows
    regrouped: int = 0
    """How many rows were kept with another because of near-copies, in the making of these sides."""


def split(folder: Path, table: Entry, protocol: Protocol, seed: int) -> Facts:
    """Save every fold, and one named `everything` that trains on all the labelled rows, for a final export."""
    data = Table(table)
    carver, texts, near_copies = Carver(data, protocol), data.ids("texts"), data.ids("near_copies")
    nothing = np.arange(0)
    columns: dict[str, Facts] = {}
    if protocol.name == "all":
        folds = {"all": _Sides(np.arange(len(data)), nothing)}
    else:
        labelled = _labelled(data)
        folds = _folds(carver, labelled)
        if protocol.shots:
            folds = {
                name: replace(sides, train=_few(data, sides.train, protocol.shots, seed))
                for name, sides in folds.items()
            }
        for name, sides in folds.items():
            _check(data, name, sides)
        columns = {name: _columns(data, sides, pooled=protocol.name == "cv") for name, sides in folds.items()}
        folds["everything"] = _Sides(labelled, nothing)
    for name, sides in folds.items():
        train, scored = sides.train, sides.scored
        overlap = np.isin(texts[scored], texts[train])
        save(
            folder, name, Fold(train, scored, overlap, near_copies[scored], carver.units[scored], columns.get(name, {}))
        )
    return {}


def _columns(table: Table, sides: _Sides, pooled: bool) -> Facts:
    """By the fingerprints, the gate tells a change of training rows from a change of scored rows."""
    near_copies = table.ids("near_copies")
    train, scored = sides.train, sides.scored
    near_overlap = int(np.isin(near_copies[scored], near_copies[train]).sum())
    if pooled:
        train = scored = np.concatenate([train, scored])
    return {
        "near_overlap": near_overlap,
        "near_copies": sides.regrouped,
        "train_fingerprint": table.fingerprint(train),
        "scored_fingerprint": table.fingerprint(scored),
    }


def _labelled(table: Table) -> Rows:
    if not table.classes:
        raise BenchboxError(table.entry.facts["no_label"] or "It has no `label` column, which classification needs.")
    return np.flatnonzero(table.labels != UNLABELLED)


def _folds(carver: Carver, rows: Rows) -> dict[str, _Sides]:
    table, protocol = carver.table, carver.protocol
    given = np.array(table.strings("split", rows) if "split" in table.columns else ["train"] * len(rows))
    train, validation, test = (rows[given == side] for side in ("train", "validation", "test"))
    if not len(train):
        raise BenchboxError("Its `split` column marks no labelled row as `train`.")
    if protocol.name == "cv":
        rows = rows[given != "test"]
        numbers, regrouped = carver.fold_numbers(rows), len(carver.regrouped(rows))
        names = enumerate(protocol.fold_names("cv"))
        return {name: _Sides(rows[numbers != k], rows[numbers == k], regrouped) for k, name in names}
    for_test = for_validation = rows[:0]
    if not len(test):
        for_test = carver.regrouped(train)
        train, test = carver.carve(train, protocol.test_size)
    if protocol.name != "select":
        return {"test": _Sides(train, test, len(for_test))}
    refit_rows = np.union1d(train, validation) if len(validation) else train
    if not len(validation):
        # A publication's method fixes its test rows. Validation rows are ours, so they keep near-copies together.
        ours = Carver(table, replace(protocol, split="stratified")) if protocol.split in PUBLISHED_METHODS else carver
        for_validation = ours.regrouped(train)
        train, validation = ours.carve(train, protocol.validation_size)
    first = _Sides(train, validation, len(np.union1d(for_test, for_validation)))
    final = _Sides(refit_rows, test, len(for_test)) if protocol.refit else replace(first, scored=test)
    return {"validation": first, "test": final}


def _few(table: Table, rows: Rows, shots: int, seed: int) -> Rows:
    """The first rows of each class in one shuffle, so that a larger draw contains every smaller one."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    labels = table.labels[shuffled]
    return np.sort(np.concatenate([shuffled[labels == label][:shots] for label in np.unique(labels)]))


def _check(table: Table, name: str, sides: _Sides) -> None:
    train, scored = sides.train, sides.scored
    if not len(scored):
        raise BenchboxError(
            f"It has too few distinct texts or groups to set any aside for {name}: {len(train):,} rows are left to "
            "train on and none to score. Near-copies count as one text. Add rows, ask for a larger share or fewer "
            "folds, or let copies cross with --protocol 'holdout[split=shuffle]'."
        )
    if len(np.unique(table.labels[train])) < 2:
        raise BenchboxError(f"Classification needs two classes or more, but the training rows for {name} have fewer.")
    if not np.isin(table.labels[scored], table.labels[train]).any():
        trained, wanted = (listed(np.unique(table.label_names(rows)).tolist(), most=5) for rows in (train, scored))
        raise BenchboxError(
            f"Every pipeline would score 0: the training rows have the classes {trained}, but the {name} rows have "
            f"{wanted}. Spell the labels alike on both sides, map them with groups=, or split the rows another way."
        )
