"""`benchbox report`."""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from benchbox.cli.options import RESULTS, Out, Plugins

if TYPE_CHECKING:
    from benchbox.plugins.declarations import Metric
    from benchbox.results.folder import ResultsFolder


def report(
    out: Out = RESULTS,
    examples: Annotated[
        bool, typer.Option("--examples", help="Add each row's most confident mistakes, which are corpus text.")
    ] = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Also print the leaderboard as Markdown.")] = False,
    plugins: Plugins = None,
) -> None:
    """Rebuild report.html, its figures and the leaderboard from the records. Nothing is trained."""
    from benchbox.cli import console
    from benchbox.plugins.declarations import Metric
    from benchbox.plugins.registry import Registry
    from benchbox.report import write_report
    from benchbox.report.contents import Contents
    from benchbox.report.markdown import markdown
    from benchbox.results.folder import ResultsFolder

    folder = ResultsFolder(out, cache(lambda message: console.err.print(message)))  # Each note is said once.
    folder.latest_records()
    folder.check_own_files()
    registry = Registry.discover(plugins or ())
    for problem in registry.problems:
        folder.note(problem)
    _add_scores(folder, registry.usable(Metric))
    published = folder.publish()
    path = write_report(folder, published, registry, examples=examples)
    if as_markdown:
        print(markdown(Contents.gather(folder, *published, with_text=examples)), end="")
    caution = " (holds corpus text)" if examples else ""
    (console.err if as_markdown else console.out).print(f"Report: {path}{caution}", soft_wrap=True)


def _add_scores(folder: "ResultsFolder", metrics: list["Metric"]) -> None:
    """Records keep the new scores, so that later leaderboards have them too."""
    from benchbox.errors import location
    from benchbox.redacting import Redactor
    from benchbox.results.metrics import with_metrics
    from benchbox.results.records import Record

    def explain(error: BaseException) -> str:
        return Redactor().error(error) + location(error)

    for record in folder.records():
        scores = with_metrics(record, metrics, folder.note, explain).plugin_scores
        if scores.keys() != record.plugin_scores.keys():
            whole = Record.read(folder.record_path(record.id), whole=True)
            if whole.run == record.run:  # Otherwise a run has just replaced it.
                folder.add(replace(whole, plugin_scores=scores))
