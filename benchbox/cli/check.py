"""`benchbox check`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchbox._utils.errors import BenchboxError
from benchbox.cli.options import RESULTS

if TYPE_CHECKING:
    from benchbox.views.gate.baseline import Baseline
    from benchbox.views.gate.findings import Judgement, RowVerdict
    from benchbox.views.gate.rows import Results

_TOLERANCE = "The drop allowed: AMOUNT, METRIC=AMOUNT or MODEL:METRIC=AMOUNT, with * for every score. Repeats."
_FLOOR = "The worst score allowed, written like a tolerance. Without MODEL it holds for the best pipeline. Repeats."


def check(
    baseline: Annotated[Path, typer.Option(metavar="FILE", help="A baseline, or a copy of a leaderboard.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of results, or a saved leaderboard.")] = RESULTS,
    update: Annotated[bool, typer.Option("--update", help="Make these results the baseline.")] = False,
    tolerance: Annotated[list[str] | None, typer.Option(metavar="RULE", help=_TOLERANCE)] = None,
    floor: Annotated[list[str] | None, typer.Option(metavar="RULE", help=_FLOOR)] = None,
    times: Annotated[bool, typer.Option("--times", help="Gate times too. They must be freshly measured.")] = False,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Append a Markdown summary.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
) -> None:
    """Fail if the results are worse than a baseline. Trains nothing."""
    from benchbox.views.gate.baseline import Baseline
    from benchbox.views.gate.judging import Gate
    from benchbox.views.gate.rows import Results

    if update and (markdown or junit):
        raise BenchboxError("--update judges nothing, so it has no report to write. Drop --markdown and --junit.")
    results = Results.read(out.expanduser())
    _check_separate(results.path, baseline, markdown, junit)
    _check_junit(junit)
    stored = Baseline() if update and not baseline.exists() else Baseline.read(baseline)
    standard = _with_rules(stored, tolerance or [], floor or [], results)
    if update:
        updated = standard.updated(results, times)
        updated.write(baseline)
        _show_findings([each for each in Gate(standard, results).judge().notable if each.fails])  # What is accepted.
        changes = updated.changes_from(stored)
        print(f"Wrote {baseline}. Rows: {changes}. Leftover rows ignored: {len(results.leftovers)}.")
        return
    judgement = Gate(standard, results, times).judge()
    _show(judgement)
    _save(judgement, markdown, junit)
    raise typer.Exit(0 if judgement.passed else 1)


def _check_separate(*paths: Path | None) -> None:
    """Refuse a file that is named twice: a leaderboard would pass against itself, or a report overwrite it."""
    files = [path.resolve() for path in paths if path]
    if twice := [path for path in files if files.count(path) > 1]:
        raise BenchboxError(f"{twice[0]} is named twice. The results, baseline and reports each need their own file.")


def _check_junit(path: Path | None) -> None:
    from benchbox._utils.ownership import check_replaceable
    from benchbox.views.gate.findings import is_own_junit

    if path and (path.is_file() or path.is_dir()):  # A pipe or a device loses nothing.
        check_replaceable(path, is_own_junit, "a JUnit report", option="--junit")


def _with_rules(baseline: "Baseline", tolerances: list[str], floors: list[str], results: "Results") -> "Baseline":
    from benchbox.views.gate.rules import Rule, Tolerances, overridden

    rows = [*baseline.rows, *results.latest]
    typed_tolerances = [Rule.parse(text, "--tolerance", rows) for text in tolerances]
    typed_floors = [Rule.parse(text, "--floor", rows) for text in floors]
    for rules in typed_tolerances, typed_floors:
        for rule in rules:
            rule.check_applies(rows, is_floor=rules is typed_floors)
    return replace(
        baseline,
        tolerances=Tolerances(overridden(baseline.tolerances.rules, typed_tolerances)),
        floors=overridden(baseline.floors, typed_floors),
    )


def _show_findings(findings: list["RowVerdict"]) -> None:
    from benchbox.cli.console import table
    from benchbox.views.gate.findings import HEADER, cells

    if findings:
        table(HEADER, map(cells, findings))
        print()


def _show(judgement: "Judgement") -> None:
    _show_findings(judgement.notable)
    print(f"{judgement.headline}. {judgement.summary}")
    for sentence in judgement.advice:
        print(sentence)


def _save(judgement: "Judgement", markdown: Path | None, junit: Path | None) -> None:
    from benchbox.views.gate import findings

    # Markdown is appended, since a job's summary is shared by every command of a step.
    for path, mode, render in (markdown, "a", findings.markdown), (junit, "w", findings.junit):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open(mode, encoding="utf-8") as stream:
                stream.write(render(judgement))
