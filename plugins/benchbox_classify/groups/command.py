"""`benchbox groups`."""

from typing import Annotated

import typer

from benchbox.commands import RESULTS, Out, ResultsFolder, heading, table, without_secrets, write_report
from benchbox.tasks import Score
from benchbox_classify.groups.finding import Finding
from benchbox_classify.groups.saving import check_own_groups, save
from benchbox_classify.groups.scoring import Worth
from benchbox_classify.groups.sources import rival_grouping, validation_and_test

RowName = Annotated[
    str | None, typer.Argument(metavar="[ROW]", help="A row's id, if several pipelines have validation and test rows.")
]
Count = Annotated[int | None, typer.Option("--groups", metavar="N", help="How many groups to keep.")]
Against = Annotated[
    str | None, typer.Option(metavar="FILE|ROW", help="Groups to compare with: their file, or a row that used them.")
]


def groups(row: RowName = None, count: Count = None, against: Against = None, out: Out = RESULTS) -> None:

    folder = ResultsFolder(out)
    saved = folder.path / "groups"
    folder.check_own_files()
    check_own_groups(saved)
    validation, test = validation_and_test(folder, row)
    finding = Finding(validation, test, count, rival_grouping(folder, against, test) if against else None)
    save(finding, saved)
    _show(finding)
    print(f"\nThe curve is drawn in {write_report(folder)}, and the map of the classes is in {saved}.")
    print(f"To use the groups, give a dataset the option groups={saved / 'groups.csv'}")


def _show(finding: Finding) -> None:

    of, chosen = finding.test.identity, finding.chosen_worth
    dataset, pipeline = without_secrets(of.dataset), without_secrets(of.pipeline)
    heading(f"{finding.count} groups of {dataset}", f"from the validation errors of {pipeline}")
    table([""] * 2, enumerate((", ".join(finding.labels(members)) for members in finding.members), start=1))
    heading("On test", f"{finding.test.result.columns['n_eval']:,} rows, with 95% intervals")
    worths = {"classes": finding.curve[max(finding.curve)], "chosen": chosen, "given": finding.rival_worth}
    rows = [_row(name, worth, finding) for name, worth in worths.items() if worth]
    if given := finding.rival_worth:
        rows.append(["chosen - given", "", *(_figure(gap, "+") for gap in chosen.leads(given)), ""])
    table(["labels", "groups", "accuracy", "bits", "information kept"], rows)


def _row(name: str, worth: Worth, finding: Finding) -> list[object]:
    return [name, worth.groups, _figure(worth.accuracy), _figure(worth.bits), f"{finding.share_kept(worth):.1%}"]


def _figure(score: Score, sign: str = "") -> str:
    low, high = score.interval
    return f"{score.value:{sign}.4f} ({low:{sign}.4f} to {high:{sign}.4f})"
