"""`benchbox report`."""

import math
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from benchbox.cli.options import RESULTS, By, Out, Plugins

if TYPE_CHECKING:
    from benchbox.registry.discovery import Registry
    from benchbox.results.folder import ResultsFolder


def report(
    out: Out = RESULTS,
    examples: Annotated[
        bool, typer.Option("--examples", help="Add each row's most confident mistakes, which are corpus text.")
    ] = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Also print the leaderboard as Markdown.")] = False,
    by: By = None,
    plugins: Plugins = None,
) -> None:
    """Rebuild report.html, its figures and the leaderboard from the records. Nothing is trained."""
    from benchbox.cli import console
    from benchbox.cli.examples import show_slices
    from benchbox.registry.discovery import Registry
    from benchbox.results.folder import ResultsFolder
    from benchbox.views.report import write_report
    from benchbox.views.report.contents import Contents
    from benchbox.views.report.markdown import markdown

    folder = ResultsFolder(out, cache(lambda message: console.err.print(message)))  # Each note is said once.
    folder.latest_records()
    folder.check_own_files()
    registry = Registry.discover(plugins or ())
    for problem in registry.problems:
        folder.note(problem)
    _add_scores(folder, registry)
    published = folder.publish()
    path = write_report(folder, published, registry, examples=examples, most_rows=math.inf)
    if as_markdown:
        print(markdown(Contents(folder, published, registry, with_text=examples)), end="")
    caution = " (holds corpus text)" if examples else ""
    (console.err if as_markdown else console.out).print(f"Report: {path}{caution}", soft_wrap=True)
    show_slices(out, folder.latest_records() if by else (), by or ())


def _add_scores(folder: "ResultsFolder", registry: "Registry") -> None:
    """Score the records with new metric plugins. They keep the scores, so later leaderboards have them too."""
    from benchbox._utils.errors import location
    from benchbox.pipeline.evaluator import evaluator_of
    from benchbox.results.records import Record
    from benchbox.results.scoring import missing_metrics, with_plugin_scores
    from benchbox.spec.declarations import Metric
    from benchbox.spec.redaction import Redactor

    def explain(error: BaseException) -> str:
        return Redactor().error(error) + location(error)

    for record in folder.records():
        if metrics := missing_metrics(record, registry.usable(Metric)):
            whole = Record.read(folder.record_path(record.id), whole=True)
            evaluator = evaluator_of(record.identity.task, registry)
            extended = with_plugin_scores(whole, evaluator, metrics, folder.note, explain)
            if len(extended.scores) > len(whole.scores) and whole.run == record.run:  # Or a run has just replaced it.
                folder.add(extended)
