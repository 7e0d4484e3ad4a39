"""`benchbox groups`, and the records that it finds groups in."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchbox import BenchboxError
from benchbox.commands import (
    RESULTS,
    Out,
    Record,
    ResultsFolder,
    heading,
    regrouped,
    table,
    without_secrets,
    write_report,
)
from benchbox.tasks import Score
from benchbox_classify.groups.grouping import Grouping, GroupingScores, LabelGroups
from benchbox_classify.groups.saving import check_own_groups, save
from benchbox_classify.predictions import Predictions

RowName = Annotated[
    str | None, typer.Argument(metavar="[ROW]", help="A row's id, if several pipelines have validation and test rows.")
]
Count = Annotated[int | None, typer.Option("--groups", metavar="N", help="How many groups to keep.")]
Against = Annotated[
    str | None, typer.Option(metavar="FILE|ROW", help="Groups to compare with: their file, or a row that used them.")
]
_REMEDY = "Run with --protocol select, which tests the pipeline that wins on validation."


def groups(row: RowName = None, count: Count = None, against: Against = None, out: Out = RESULTS) -> None:
    folder = ResultsFolder(out)
    saved = folder.path / "groups"
    folder.check_own_files()
    check_own_groups(saved)
    validation, test = validation_and_test(folder, row)
    found = LabelGroups(validation, test, count, rival_grouping(folder, against, test) if against else None)
    save(found, saved)
    _show(found)
    print(f"\nThe curve is drawn in {write_report(folder)}, and the map of the classes is in {saved}.")
    print(f"To use the groups, give a dataset the option groups={saved / 'groups.csv'}")


def _show(found: LabelGroups) -> None:
    of, chosen = found.test.identity, found.chosen_scores
    dataset, pipeline = without_secrets(of.dataset), without_secrets(of.pipeline)
    heading(f"{found.count} groups of {dataset}", f"from the validation errors of {pipeline}")
    table([""] * 2, enumerate((", ".join(found.labels(members)) for members in found.members), start=1))
    heading("On test", f"{found.test.result.columns['n_eval']:,} rows, with 95% intervals")
    scored = {"classes": found.curve[max(found.curve)], "chosen": chosen, "given": found.rival_scores}
    rows = [_row(name, scores, found) for name, scores in scored.items() if scores]
    if given := found.rival_scores:
        rows.append(["chosen - given", "", *(_figure(gap, "+") for gap in chosen.leads(given)), ""])
    table(["labels", "groups", "accuracy", "bits", "information kept"], rows)


def _row(name: str, scores: GroupingScores, found: LabelGroups) -> list[object]:
    return [name, scores.groups, _figure(scores.accuracy), _figure(scores.bits), f"{found.share_kept(scores):.1%}"]


def _figure(score: Score, sign: str = "") -> str:
    low, high = score.interval
    return f"{score.value:{sign}.4f} ({low:{sign}.4f} to {high:{sign}.4f})"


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
    """Whether both rows come from one run. Between runs the split may change, and test rows shape the groups."""
    return bool(validation and test and validation.run == test.run)


def rival_grouping(folder: ResultsFolder, against: str, test: Record) -> Grouping:
    """Read the groups to compare with, from a file or from a row that scored the same texts by coarser labels."""
    if Path(against).suffix or Path(against).exists():
        return _from_file(Path(against), Predictions.of(test.result).classes)
    return _from_record(folder.find(against), test)


def _from_file(path: Path, classes: list[str]) -> Grouping:
    import pandas as pd

    return np.asarray(pd.factorize(regrouped(pd.Series(classes), path))[0])


def _from_record(rival: Record, test: Record) -> Grouping:
    if rival.status != "ok" or not np.array_equal(rival.result.arrays["rows"], test.result.arrays["rows"]):
        raise BenchboxError(f"Row {rival.id} was not scored on the same rows as {test.id}. Name one that was.")
    fine, coarse = test.result.arrays["true"], rival.result.arrays["true"]
    grouping = np.zeros(len(Predictions.of(test.result).classes), np.intp)
    grouping[fine] = coarse
    if (grouping[fine] != coarse).any():
        raise BenchboxError(f"The labels of row {rival.id} are not groups of those of {test.id}. Name other rows.")
    return grouping
