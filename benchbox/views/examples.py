"""Joins results to the user's own rows: a row's predictions, and the files of a split.

Records hold no text, so the dataset is read again, and refused if it has changed.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from weakref import WeakValueDictionary

import numpy as np

from benchbox._utils import spreadsheet
from benchbox._utils.errors import BenchboxError, blaming
from benchbox._utils.folds import Rows
from benchbox._utils.storage import replacing
from benchbox.data.table import Table
from benchbox.pipeline.evaluator import Result, SupervisedEvaluator, evaluator_of
from benchbox.registry.discovery import Registry
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.spec.redaction import without_secrets
from benchbox.study.single import load_table

Columns = dict[str, Sequence[Any]]
SPLITS = ("train", "validation", "test")
FRAMES_IN_USE: WeakValueDictionary[tuple[Path, str], Any] = WeakValueDictionary()
"""The DataFrames that `benchbox.run` was given and that the program still holds, by folder of results and name."""


@dataclass(frozen=True)
class OpenRow:
    """A row of the leaderboard, with its class scores, its task and a way to its data."""

    folder: ResultsFolder
    record: Record
    data: Any = None
    """The dataset, if it cannot be found by its name, as a DataFrame cannot."""

    @classmethod
    def of(cls, folder: ResultsFolder, record: Record, data: Any = None) -> "OpenRow":
        if not record.score:
            raise BenchboxError(f"Row {record.id} has no score: {record.error or 'its data has no labels'}")
        return cls(folder, Record.read(folder.record_path(record.id), whole=True), data)

    @cached_property
    def registry(self) -> Registry:
        """The installed plugins, and the plugin files of its run that are still there."""
        study = self.folder.studies().get(self.record.identity.study)
        return Registry.discover(file for file in (study.plugins if study else ()) if Path(file).is_file())

    @cached_property
    def evaluator(self) -> SupervisedEvaluator:
        task = self.record.identity.task
        evaluator = evaluator_of(task, self.registry)
        if not evaluator:
            raise BenchboxError(f"Row {self.record.id} needs the task {task}. Install the package that has it.")
        if not isinstance(evaluator, SupervisedEvaluator):
            raise BenchboxError(f"Row {self.record.id} predicts no label for each text: its task is {task}.")
        return evaluator

    @property
    def examples(self) -> str:
        """A digest of its data's texts, labels and splits. Side columns aside, so that they can be tested for."""
        return str(self.record.origin.get("examples", self.record.result.columns["data_fingerprint"]))

    @property
    def labels(self) -> Sequence[Any]:
        """Its true labels, as in a file."""
        return self.evaluator.spell(self.record.result.arrays["true"], self.record.result.details)

    def check_same_examples(self, other: "OpenRow") -> None:
        sides = {(each.examples, each.record.identity.task, each.record.scored_rows) for each in (self, other)}
        if len(sides) > 1:
            raise BenchboxError(
                f"Rows {self.record.id} and {other.record.id} were not scored on the same examples, so they cannot be "
                "paired. Run both pipelines on one dataset, with one --protocol and --seed."
            )

    @contextmanager
    def at_its_data(self) -> Iterator[Any]:
        """Give its dataset, and work meanwhile in the folder that the dataset's paths start from."""
        dataset, base = self.record.identity.dataset, Path(self.record.origin["base"])
        given = FRAMES_IN_USE.get((self.folder.path.resolve(), dataset)) if self.data is None else self.data
        with chdir(base if given is None and base.is_dir() else "."):
            yield dataset if given is None else given

    @contextmanager
    def table(self) -> Iterator[Table]:
        """Load the data that it was scored on."""
        name, plugins = without_secrets(self.record.identity.dataset), self.registry.files
        with ExitStack() as stack:
            try:
                with self.at_its_data() as source:
                    table = stack.enter_context(load_table(source, plugins, seed=self.record.identity.seed))
            except BenchboxError as error:
                raise BenchboxError(
                    f"Row {self.record.id} needs its data, {name}. {error}\n"
                    "If it has moved or was a DataFrame, give it in Python: benchbox.Results(out, data=...)."
                ) from error
            if table.entry.facts["examples"] != self.examples:
                raise BenchboxError(
                    f"{name} has changed since row {self.record.id} was scored, so its rows no longer match. "
                    "Restore it, or run it again."
                )
            yield table


def predictions(row: OpenRow, mistakes: bool = False, differs_from: OpenRow | None = None) -> Columns:
    """List the scored examples in the file's order, or only the mistakes, worst first."""
    result, evaluator = row.record.result, row.evaluator
    with blaming(f"The task {row.record.identity.task}"):
        answers = evaluator.columns(result)
        own: Columns = {"label": row.labels, "prediction": answers.pop("label")}
        order = _mistakes(result, evaluator, own) if mistakes else np.argsort(result.arrays["rows"]).tolist()
    if differs_from:
        row.check_same_examples(differs_from)
        own["other_prediction"] = evaluator.columns(differs_from.record.result)["label"]
        order = [at for at in order if own["prediction"][at] != own["other_prediction"][at]]
    chosen: Columns = {name: [values[at] for at in order] for name, values in (own | answers).items()}
    with row.table() as table:
        return _with_users_columns(table, result.arrays["rows"][np.array(order, int)], chosen)


def _mistakes(result: Result, evaluator: SupervisedEvaluator, own: Columns) -> list[int]:
    """Give the positions of the wrong answers, in the task's order if it has one."""
    rows = result.arrays["rows"].tolist()
    if found := evaluator.mistakes(result, len(rows)):
        positions = {row: at for at, row in enumerate(rows)}
        return [positions[mistake.row] for mistake in found[1]]
    return [at for at in np.argsort(rows).tolist() if own["label"][at] != own["prediction"][at]]


def _with_users_columns(table: Table, rows: Rows, own: Columns, leave_out: str = "") -> Columns:
    """Put each row's number and text before these columns, and the file's other columns after them."""
    columns: Columns = {"row": table.row_numbers[rows].tolist(), "text": _cells(table, "text", rows), **own}
    if sources := table.sources(rows):
        columns["source"] = sources
    for name, column in table.other_columns.items():
        while name in columns:
            name = f"{name}.original"
        if column != leave_out:
            columns[name] = _cells(table, column, rows)
    return columns


def _cells(table: Table, column: str, rows: Rows) -> list[str | None]:
    cells: list[str | None] = table.arrow[column].take(rows).to_pylist()
    return cells


def write_csv(stream: IO[str], columns: Columns) -> None:
    """Write the columns. A label that is a number keeps all its digits, and gains none."""
    from benchbox.data.readers.strings import spell

    columns = columns | {"label": list(map(spell, columns["label"]))}
    lines = (dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True))
    spreadsheet.write_rows(stream, list(columns), lines)


def write_split(destination: Path, table: Table, evaluator: SupervisedEvaluator, splits: Mapping[str, Rows]) -> None:
    """Write a file for each split. A user's own train.csv looks like ours, so no file that differs is replaced."""
    target = evaluator.target(table.labelling)
    contents = dict.fromkeys(SPLITS, b"")
    for name, rows in splits.items():
        rows, stream = np.sort(rows), io.StringIO()
        labels = {"label": evaluator.spell(target.encoded[rows], target.details)}
        write_csv(stream, _with_users_columns(table, rows, labels, leave_out="split"))
        contents[name] = stream.getvalue().encode()
    paths = {name: destination / f"{name}.csv" for name in SPLITS}
    for name, path in paths.items():
        if path.exists() and path.read_bytes() != contents[name]:
            raise BenchboxError(f"{path} exists, and holds other rows. Move it, or choose another folder.")
    destination.mkdir(parents=True, exist_ok=True)
    for name in splits:
        with replacing(paths[name], "wb") as file:
            file.write(contents[name])
