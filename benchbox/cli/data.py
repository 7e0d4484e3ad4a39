"""`benchbox data`: see which corpora are here, get the others, and audit one."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from benchbox._utils.environment import data_folder
from benchbox._utils.errors import BenchboxError, PluginError, Unavailable, blaming, describe
from benchbox._utils.wording import counted, findings, printable
from benchbox.cli.options import Plugins
from benchbox.cli.plugin_commands import DataGroup
from benchbox.spec.declarations import Dataset, Protocol, Task

app = typer.Typer(cls=DataGroup, help="See which corpora are here, and get the others.", no_args_is_help=True)
_MOST_CLASSES = 50


@app.command("list")
def list_datasets() -> None:
    """Show each dataset, whether it is ready, and where it is or how to get it."""
    from benchbox.cli.console import err, out
    from benchbox.registry.discovery import Registry

    registry = Registry.discover()
    datasets = registry.declarations(Dataset)
    width = max((len(dataset.name) for dataset in datasets), default=0)
    out.print(f"Data folder: {data_folder()}", soft_wrap=True)
    for dataset in datasets:
        state, detail = _state(dataset)
        out.print(f"{dataset.name:{width}}  {state:7}  {detail}", soft_wrap=True)
    for problem in registry.problems:
        err.print(problem)


@app.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all that can be downloaded.")] = None,
) -> None:
    """Download corpora and verify them. What is here already is left alone."""
    from benchbox.cli.console import out, showing_progress
    from benchbox.registry.discovery import Registry

    registry = Registry.discover()
    named = [registry.find(Dataset, name) for name in dict.fromkeys(names or ())]
    failures = []
    for dataset in named or [each for each in registry.declarations(Dataset) if each.fetch]:
        try:
            if dataset.fetch:
                with showing_progress():
                    dataset.fetch()
            out.print(f"{dataset.name} is ready: {_whereabouts(dataset)}", soft_wrap=True)
        except Unavailable as error:
            failures.append(str(error))
    if failures:
        raise Unavailable("\n".join(failures))


def _state(dataset: Dataset) -> tuple[str, str]:
    try:
        return "ready", _whereabouts(dataset)
    except Unavailable as error:
        return "missing", str(error)
    except Exception as error:  # One plugin's fault must not hide the other datasets.
        return "unknown", describe(error)


def _whereabouts(dataset: Dataset) -> str:
    files = dataset.files() if callable(dataset.files) else dataset.files
    if not files:
        return "its plugin loads it"
    if absent := [str(file) for file in files if not Path(file).exists()]:
        raise Unavailable(f"{dataset.name} needs {', '.join(absent)}.")
    more = f" and {len(files) - 2:,} more files" if len(files) > 2 else ""
    return ", ".join(map(str, files[:2])) + more


@app.command()
def audit(
    dataset: Annotated[str, typer.Argument(help="A dataset's name or a path, with any options.")],
    task: Annotated[str | None, typer.Option(metavar="NAME", help="The task that reads the labels.")] = None,
    plugins: Plugins = None,
) -> None:
    """Report class balance, lengths, stop words, empty texts, copies, near-copies, conflicts and overlap."""
    from benchbox.cli.console import out, showing_progress
    from benchbox.data.audit import measure
    from benchbox.pipeline.evaluator import Evaluator, build_evaluator, recognise
    from benchbox.registry.discovery import Registry
    from benchbox.registry.resolving import resolve_one
    from benchbox.study.single import load_table, side_column_findings

    registry = Registry.discover(plugins or ())
    with showing_progress(), load_table(dataset, plugins or ()) as table:
        found, facts, labels = measure(table), table.entry.facts, table.labelling
        recognised = None if task else recognise(labels, registry, out.print)
        name = task or (recognised.task if recognised else registry.defaults.task)
        of_side_columns = side_column_findings(table, name, registry)
    evaluator: Evaluator = build_evaluator(resolve_one(registry, Task, name))
    remarks = [f"{recognised.reason} The task is {name}."] if recognised else []
    try:
        with blaming(f"The task {name}"):
            remarks += evaluator.review(labels)
            found = evaluator.audited(found, labels)
    except (BenchboxError, PluginError) as error:  # An audit is most wanted when a run would refuse the data.
        remarks.append(str(error))
    for note in filter(None, [*facts["notes"], facts["no_label"], *remarks, *of_side_columns]):
        out.print(printable(note), soft_wrap=True)
    for name, value in findings(found):
        out.print(f"{name:20}{value}", soft_wrap=True)
    for line in _balance(found["class_counts"], found["rows"]):
        out.print(printable(line), soft_wrap=True)


@app.command()
def suspects(
    dataset: Annotated[str, typer.Argument(metavar="FILE", help="A path or a dataset's name, with any options.")],
    top: Annotated[int, typer.Option(metavar="N", min=1, help="List at most this many rows.")] = 100,
    featuriser: Annotated[str | None, typer.Option("-f", "--featuriser", help="The judge's featuriser.")] = None,
    model: Annotated[str | None, typer.Option("-m", "--model", help="The judge. The default grid's first.")] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="The task that reads the labels.")] = None,
    plugins: Plugins = None,
) -> None:
    """Write the rows likeliest to be mislabelled as CSV, each with a suggested label. Changes no file."""
    from benchbox.cli.progress import watching
    from benchbox.views.examples import write_csv
    from benchbox.views.suspects import suspects

    with watching() as observer:
        columns = suspects(dataset, top, task, featuriser, model, plugins or (), observer)
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    write_csv(sys.stdout, dict(columns))


@app.command()
def split(
    dataset: Annotated[str, typer.Argument(metavar="FILE", help="A dataset's name or a path, with any options.")],
    destination: Annotated[Path, typer.Argument(metavar="DEST", help="The folder for the files.")],
    task: Annotated[str | None, typer.Option(metavar="NAME", help="The task that reads the labels.")] = None,
    protocol: Annotated[str | None, typer.Option(metavar="NAME", help="The run's, such as holdout.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The run's seed.")] = 0,
    plugins: Plugins = None,
) -> None:
    """Write the rows that a run trains, validates and tests on, to train a model elsewhere."""
    from benchbox.cli.console import err, showing_progress
    from benchbox.pipeline.evaluator import SupervisedEvaluator, build_evaluator, recognise
    from benchbox.registry.discovery import Registry
    from benchbox.registry.resolving import resolve_one
    from benchbox.study.single import load_table, split_rows
    from benchbox.views.examples import write_split

    registry = Registry.discover(plugins or ())
    procedure = resolve_one(registry, Protocol, protocol or registry.defaults.protocol)
    with showing_progress(), load_table(dataset, plugins or (), seed=seed) as table:
        recognised = None if task else recognise(table.labelling, registry, err.print)
        chosen = resolve_one(registry, Task, task or (recognised.task if recognised else registry.defaults.task))
        evaluator = build_evaluator(chosen)
        if not isinstance(evaluator, SupervisedEvaluator):
            raise BenchboxError(f"The task {chosen.name} learns from no labels, so it sets no rows aside.")
        for note in *table.entry.facts["notes"], *evaluator.review(table.labelling):
            err.print(printable(note))
        splits = split_rows(table, chosen, procedure, seed)
        write_split(destination.expanduser(), table, evaluator, splits)
    for name, rows in splits.items():
        print(f"{destination / name}.csv: {counted(len(rows), 'row')}")


def _balance(class_counts: dict[str, int], all_rows: int) -> Iterator[str]:
    """A line for each class, or for the largest and smallest if there are many."""
    total = min(sum(class_counts.values()), all_rows)  # A row may count under several labels.
    half = _MOST_CLASSES // 2
    lines = [f"{rows:>11,} {rows / total:6.1%}  {name}" for name, rows in class_counts.items()]
    if len(lines) > _MOST_CLASSES:
        lines[half:-half] = [f"{'':20}… {len(lines) - _MOST_CLASSES:,} more"]
    yield from lines
