"""`benchbox check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchbox._utils.errors import BenchboxError
from benchbox.cli.options import RESULTS

if TYPE_CHECKING:
    from benchbox.views.gate.findings import Judgement, RowVerdict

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
    from benchbox.views.gate.checking import Check, check_separate
    from benchbox.views.gate.rows import Results

    if update and (markdown or junit):
        raise BenchboxError("--update judges nothing, so it has no report to write. Drop --markdown and --junit.")
    results = Results.read(out.expanduser())
    check_separate(results.path, baseline, markdown, junit)
    _check_junit(junit)
    gate = Check(results, baseline, tolerance or (), floor or (), times)
    if update:
        accepted, changes = gate.update()
        _show_findings(accepted)
        print(changes)
        return
    judgement = gate.judge()
    _show(judgement)
    _save(judgement, markdown, junit)
    raise typer.Exit(0 if judgement.passed else 1)


def _check_junit(path: Path | None) -> None:
    from benchbox._utils.ownership import check_replaceable
    from benchbox.views.gate.findings import is_own_junit

    if path and (path.is_file() or path.is_dir()):  # A pipe or a device loses nothing.
        check_replaceable(path, is_own_junit, "a JUnit report", option="--junit")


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
