"""`benchbox groups`."""

from typing import TYPE_CHECKING, Annotated

import typer

from benchbox.cli.options import RESULTS, Out
from benchbox.shareable import without_secrets

if TYPE_CHECKING:
    from benchbox.grouping.finding import Finding
    from benchbox.grouping.scoring import Worth
    from benchbox.statistics import Score

RowName = Annotated[
    str | None, typer.Argument(metavar="[ROW]", help="A row's id, if several pipelines have validation and test rows.")
]
Count = Annotated[int | None, typer.Option("--groups", metavar="N", help="How many groups to keep.")]
Against = Annotated[
    str | None, typer.Option(metavar="FILE|ROW", help="Groups to compare with: their file, or a row that used them.")
]


def groups(row: RowName = None, count: Count = None, against: Against = None, out: Out = RESULTS) -> None:
    """Merge the classes that a model confuses, and write the groups as a label mapping."""
    from benchbox.grouping.finding import Finding
    from benchbox.grouping.saving import check_own_groups, save
    from benchbox.grouping.sources import rival_grouping, validation_and_test
    from benchbox.report import write_report
    from benchbox.results.folder import ResultsFolder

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


def _show(finding: "Finding") -> None:
    from benchbox.cli.tables import heading, table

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


def _row(name: str, worth: "Worth", finding: "Finding") -> list[object]:
    return [name, worth.groups, _figure(worth.accuracy), _figure(worth.bits), f"{finding.share_kept(worth):.1%}"]


def _figure(score: "Score", sign: str = "") -> str:
    low, high = score.interval
    return f"{score.value:{sign}.4f} ({low:{sign}.4f} to {high:{sign}.4f})"
