"""`benchbox run`."""

import argparse
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from benchbox._utils import interrupts
from benchbox.cli.options import RESULTS, By, Out, Plugins
from benchbox.results.unfinished import Attempt, study_names


class RunCommand(TyperCommand):
    """A command line that cannot be parsed also counts as a run that did not finish."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed = list(args)
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:  # As after --help.
            raise
        except Exception:
            with suppress(argparse.ArgumentError):
                _announce_unparsed(typed)
            raise


def _announce_unparsed(typed: list[str]) -> None:
    """Pick the folder and the studies out of a faulty command line."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for option in "--out", "--name":
        parser.add_argument(option, nargs="?")
    for flag in "--all", "--quick", "--strict", "--dry-run", "--fresh":
        parser.add_argument(flag, action="store_true")
    known, rest = parser.parse_known_args(typed)
    studies = [word for before, word in pairwise(["", *rest]) if not before.startswith("-") and word[:1] != "-"]
    if not known.dry_run:
        Attempt(known.out or RESULTS, study_names(studies, known.all, known.name))


def _axis(kind: str, example: str) -> Any:
    return typer.Option(f"-{kind[0]}", f"--{kind}", metavar=kind.upper(), help=f"Such as {example}. Repeats.")


def run(
    studies: Annotated[list[str] | None, typer.Argument(metavar="[STUDY]...", help="Names, or TOML files.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every study that reproduces a publication.")] = False,
    datasets: Annotated[list[str] | None, _axis("dataset", "a corpus or 'tickets.csv[label=Queue]'")] = None,
    preprocessors: Annotated[list[str] | None, _axis("preprocessor", "porter")] = None,
    featurisers: Annotated[list[str] | None, _axis("featuriser", "'tfidf[ngram_range=(1,2)]'")] = None,
    models: Annotated[list[str] | None, _axis("model", "'svm[C=[0.1,1]]', where the list is a sweep")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="What to predict. By default the labels and models tell.")
    ] = None,
    protocol: Annotated[str | None, typer.Option(metavar="NAME", help="Such as holdout or 'cv[folds=10]'.")] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="The score that ranks the rows.")] = None,
    seeds: Annotated[list[int] | None, typer.Option("--seed", metavar="N", help="0 by default. Repeats.")] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="Spend so long, such as 15m, on finding the best pipeline.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The study name for a grid of flags.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Use the sample, small settings and no network.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Stop rather than fall back on the sample.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and fit nothing.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Compute and measure everything again.")] = False,
    out: Out = RESULTS,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Workers. One for each core by default.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="The limit for each stage.")] = None,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="The limit for each stage, such as 4GB.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    by: By = None,
    plugins: Plugins = None,
) -> None:
    """Run studies, or a grid of plugins, and write the leaderboard."""
    attempt = None if dry_run else Attempt(out, study_names(studies or (), everything, name))
    interrupts.release()
    from benchbox.cli import console, examples, summary
    from benchbox.cli.progress import watching
    from benchbox.registry.discovery import Registry
    from benchbox.spec.declarations import Task
    from benchbox.study.launch import Settings, launch, preview
    from benchbox.study.request import Request, read_budget
    from benchbox.views.report import write_report

    request = Request(
        studies=studies or (),
        all=everything,
        datasets=datasets or (),
        preprocessors=preprocessors or (),
        featurisers=featurisers or (),
        models=models or (),
        task=task,
        protocol=protocol,
        metric=metric,
        seeds=seeds or (),
        name=name,
        quick=quick,
        strict=strict,
        budget=read_budget(budget),
    )
    registry = Registry.discover(plugins or ())
    with watching() as observer:
        if not attempt:
            planned = preview(request, registry, observer, fresh)
            summary.show_plan(planned.plans)
            for sentence in planned.spending:
                console.out.print(sentence, soft_wrap=True)
            return
        settings = Settings(out=out, jobs=jobs, timeout=timeout, memory=memory, fresh=fresh, scheduler=scheduler)
        finished = launch(request, settings, registry, observer, attempt, write_report)
    is_default = not any([studies, everything, quick, preprocessors, featurisers, models, protocol, budget])
    summary.show_results(finished, out, registry.declarations(Task), is_default)
    examples.show_slices(out, finished.records, by or ())
    raise typer.Exit(0 if finished.all_well else 1)
