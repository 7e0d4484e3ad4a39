"""Opens an exported pipeline, to predict from texts or records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError, blaming
from benchbox._utils.wording import listed
from benchbox.data.table import Cell, Cells
from benchbox.pipeline.evaluator import Details, Result, SupervisedEvaluator, evaluator_of
from benchbox.pipeline.metrics import CLASS_SCORES
from benchbox.pipeline.operating import ANSWERED, CONFIDENCE, OperatingPoint
from benchbox.pipeline.pipeline import Pipeline
from benchbox.pipeline.saved import carried_task, load_pipeline

Texts = Iterable[str] | Iterable[Mapping[str, Any]]
"""Texts, or records with the columns that training read. A DataFrame's rows are records."""


@dataclass(frozen=True)
class Export:
    """A loaded pipeline, which predicts labels from raw texts."""

    about: dict[str, Any]
    """Its selectors, classes, scores and library versions."""
    pipeline: Pipeline
    evaluator: SupervisedEvaluator
    details: Details
    """What the task knows about the labels."""
    operating_point: OperatingPoint | None = None

    @property
    def classes(self) -> list[str]:
        return list(self.about["classes"])

    @property
    def side_columns(self) -> list[str]:
        """The columns that each record needs beside its text."""
        return list(self.about.get("side_columns", ()))

    @property
    def score_kind(self) -> str | None:
        """What `predict_with_scores` gives for each class: `probability`, `margin`, or None."""
        return self.about["score_kind"] or None

    def predict(self, texts: Texts) -> list[Any]:
        return self.predict_with_scores(texts)[0]

    def predict_with_scores(self, texts: Texts) -> tuple[list[Any], NDArray[np.float32] | None]:
        """Predict the labels, and a score for each text and each of `classes`. A label that is too unsure is None."""
        texts, cells = _inputs_of(texts, self.about["text_columns"], self.side_columns)
        if not texts:
            return [], np.empty((0, len(self.classes)), np.float32) if self.score_kind else None
        answers = self.answers(texts, cells)
        return _where_sure(self.evaluator.labels(answers), answers), answers.arrays.get(CLASS_SCORES)

    def columns(self, texts: list[str], cells: Cells | None = None, top: int | None = None) -> dict[str, Sequence[Any]]:
        """Give the columns of `benchbox predict`, for at least one text. With `top`, list only so many classes."""
        answers = self.answers(texts, cells)
        with blaming(f"The task {self.about['task']}"):
            columns = self.evaluator.columns(answers)
        if ANSWERED in answers.arrays:
            label = _where_sure(columns.pop("label"), answers)
            columns = {"label": label, CONFIDENCE: answers.arrays[CONFIDENCE].tolist()} | columns
        return columns if top is None else self._with_top_classes(columns, answers, top)

    def answers(self, texts: list[str], cells: Cells | None = None) -> Result:
        """Give what the task makes of the model's answers, at the export's operating point if it has one."""
        prediction = self.pipeline.predict_with_scores(texts, cells)
        answers = self.evaluator.answers(self.about["model"], prediction, len(texts), self.details)
        if self.operating_point and (decider := self.evaluator.decider()):
            return self.operating_point.apply(decider, answers)
        return answers

    def _with_top_classes(
        self, columns: dict[str, Sequence[Any]], answers: Result, top: int
    ) -> dict[str, Sequence[Any]]:
        """Put each row's best classes and their scores in the place of every class's score."""
        if CLASS_SCORES not in answers.arrays:
            raise BenchboxError("--top needs class scores, and this model gives none.")
        kind, scores, names = (
            answers.details["score_kind"],
            answers.arrays[CLASS_SCORES],
            np.array(self.classes, object),
        )
        of_classes = {f"{kind}:{name}" for name in names}
        columns = {name: values for name, values in columns.items() if name not in of_classes}
        for place, classes in enumerate(np.argsort(-scores, kind="stable")[:, :top].T, start=1):
            own = scores[np.arange(len(scores)), classes]
            columns[f"label_{place}"] = np.where(np.isnan(own), np.array(None), names[classes]).tolist()
            columns[f"{kind}_{place}"] = own.tolist()
        return columns


def _where_sure(labels: Sequence[Any], answers: Result) -> list[Any]:
    if ANSWERED not in answers.arrays:
        return list(labels)
    return [label if sure else None for label, sure in zip(labels, answers.arrays[ANSWERED].tolist(), strict=True)]


def load(path: str | Path, check: bool = True) -> Export:
    """Open what `benchbox export` wrote. `check=False` skips the probe texts.

    An export may hold pickles, which can run code: open only what you trust.
    """
    folder = Path(path).expanduser()
    about, pipeline = load_pipeline(folder, check)
    evaluator = carried_task(folder, about) or evaluator_of(about["task"])
    if not isinstance(evaluator, SupervisedEvaluator):
        raise BenchboxError(f"The pipeline in {path} needs the task {about['task']}. Install the package that has it.")
    point = OperatingPoint.read(about["operating_point"]) if "operating_point" in about else None
    return Export(about, pipeline, evaluator, about["target"], point)


def _inputs_of(inputs: Any, columns: Sequence[str], side: list[str]) -> tuple[list[str], Cells]:
    """Take texts as they are. Of each record or DataFrame row, join the `columns` and take the `side` ones."""
    columns = tuple(columns) or ("text",)
    if isinstance(inputs, str):
        raise BenchboxError("predict takes a list of texts. For one text, pass [text].")
    if isinstance(inputs, Mapping):
        raise BenchboxError("predict takes a list, not a mapping. Pass [record] for one record, or pass one column.")
    if hasattr(inputs, "columns"):
        if not hasattr(inputs, "iloc"):
            raise BenchboxError("predict takes a pandas DataFrame. From another table, pass records or one column.")
        table = inputs[list(_find((*columns, *side), tuple(inputs.columns), "The table", bool(side)))].astype(object)
        inputs = table.where(table.notna(), None).to_dict("records")
    texts: list[str] = []
    cells: Cells = {name: [] for name in side}
    for position, each in enumerate(inputs):
        if side and not isinstance(each, Mapping):
            raise BenchboxError(
                f"The model was trained on {listed(side)} beside the text, so it takes records or a DataFrame."
            )
        found = _find((*columns, *side), tuple(each), f"Record {position}", has_side=True) if side else []
        texts.append(each if isinstance(each, str) else _joined(each, columns, position))
        for name, key in zip(side, found[len(columns) :], strict=True):
            cells[name].append(_cell(each[key]))
    return texts, cells


def _cell(value: Any) -> Cell:
    """Keep a number as one, and spell any other value as training did."""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return None if value != value else float(value)
    if value is None or isinstance(value, str | int):
        return None if value is None else str(value)
    from benchbox.data.readers.strings import spell

    return spell(value)


def _joined(record: Any, columns: tuple[str, ...], position: int) -> str:
    if not isinstance(record, Mapping):
        raise BenchboxError(f"Text {position} is {record!r}, not a string or a record.")
    cells = []
    for name in _find(columns, tuple(record), f"Record {position}"):
        cell = record[name]
        if not isinstance(cell, str | Real | None):
            raise BenchboxError(f"In record {position}, {name!r} is a {type(cell).__name__}, not a string.")
        cells.append("" if cell is None or cell != cell else str(cell))  # NaN is pandas's blank.
    return cells[0] if len(cells) == 1 else " ".join(cells).strip()


def _find(columns: tuple[str, ...], present: tuple[Any, ...], subject: str, has_side: bool = False) -> list[Any]:
    """Find each column among the names present. As in a file, case and underscores do not count."""
    if set(columns) <= set(present):
        return list(columns)
    from benchbox.data.readers.options import fold

    by_folded = {fold(str(name)): name for name in present}
    if absent := [name for name in columns if fold(name) not in by_folded]:
        raise BenchboxError(
            f"{subject} lacks {listed(absent)}. The model was trained on {listed(columns)}. "
            f"Add what is missing{'. A value may be None' if has_side else ', or pass one column as a list of texts'}."
        )
    return [name if name in present else by_folded[fold(name)] for name in columns]
