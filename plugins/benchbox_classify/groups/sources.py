"""The records that groups are found in, and the grouping to compare them with."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchbox import BenchboxError
from benchbox.commands import Record, ResultsFolder, regrouped
from benchbox_classify.groups.merging import Grouping
from benchbox_classify.predictions import Predictions

_REMEDY = "Run with --protocol select, which tests the pipeline that wins on validation."


def validation_and_test(folder: ResultsFolder, row: str | None) -> tuple[Record, Record]:
    """One pipeline's two records, with their class scores. Without `row`, the only pipeline that has both."""
    finished = {record.id: record for record in folder.records() if record.status == "ok"}
    pairs = set(map(_ids, [folder.find(row)] if row else folder.latest_records()))
    usable = sorted(pair for pair in pairs if _of_one_run(*map(finished.get, pair)))
    if not usable:
        subject = f"Row {row} does not have" if row else f"No pipeline in {folder.path} has"
        raise BenchboxError(f"{subject} both a validation and a test row. {_REMEDY}")
    if len(usable) > 1:
        listed = (str(finished[test].identity) for _, test in usable)
        raise BenchboxError("\n  ".join(["Several pipelines have validation and test rows. Name one:", *listed]))
    validation, test = (Record.read(folder.record_path(each), whole=True) for each in usable[0])
    return validation, test


def _ids(record: Record) -> tuple[str, str]:
    return replace(record.identity, split="validation").id, replace(record.identity, split="test").id


def _of_one_run(validation: Record | None, test: Record | None) -> bool:
    """Between runs the split may change, and then test rows would shape the groups."""
    return bool(validation and test and validation.run == test.run)


def rival_grouping(folder: ResultsFolder, against: str, test: Record) -> Grouping:
    """From a file of groups, or from a row that scored the same texts under coarser labels."""
    if Path(against).suffix or Path(against).exists():
        return _from_file(Path(against), Predictions.of(test.result).classes)
    return _from_record(folder.find(against), test)


def _from_file(path: Path, classes: list[str]) -> Grouping:
    import pandas as pd

    return np.asarray(pd.factorize(regrouped(pd.Series(classes), path))[0])


def _from_record(rival: Record, test: Record) -> Grouping:
    if rival.status != "ok" or rival.scored_rows != test.scored_rows:
        raise BenchboxError(f"Row {rival.id} was not scored on the same rows as {test.id}. Name one that was.")
    fine, coarse = test.result.arrays["true"], rival.result.arrays["true"]
    grouping = np.zeros(len(Predictions.of(test.result).classes), np.intp)
    grouping[fine] = coarse
    if (grouping[fine] != coarse).any():
        raise BenchboxError(f"The labels of row {rival.id} are not groups of those of {test.id}. Name other rows.")
    return grouping
