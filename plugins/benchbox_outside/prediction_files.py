"""Scores a file of predictions, joined to the dataset by a key."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import benchbox
from benchbox.commands import fold, spreadsheet, stream_tables
from benchbox.tasks import Result, Rows, SupervisedEvaluator, Table, listed, read_numbers
from benchbox_outside.answers import Answers, as_result

Key = tuple[str, ...]
_PREDICTION_NAMES = ("prediction", "predictions", "predicted", "predicted label", "pred", "y pred")
_CONFIDENCE_NAMES = ("probability", "margin", "confidence", "score")
_CLASS_SCORE = re.compile(r"(probability|margin):(.+)", re.IGNORECASE)
_NO_PREDICTIONS = re.compile(r"(label|probability|margin) \d+|column.*")
"""The columns of `benchbox predict --top`, and those that have no name."""
_WHOLE_NUMBER = re.compile(r"-?\d+\.0+")


@dataclass(frozen=True)
class Imported:
    path: str
    key: Key
    prediction: str | None
    layout: dict[str, str | None]

    def evaluate(self, task: str, evaluator: SupervisedEvaluator, table: Table, rows: Rows) -> Result:
        keys = self._keys_of_dataset(table)
        lines = self._lines_for(keys, rows)
        column = self._prediction_column(table)
        labels = [spreadsheet.unguarded(cell or "") for cell in self._file[column].take(lines).to_pylist()]
        scores, kind = self._class_scores(lines)
        answers = Answers(self.path, labels, lambda at: self._named(keys[rows[at]]), scores, kind)
        result = as_result(answers, evaluator, table, rows)
        self._check_scores(result)
        if fold(column) == "label" and np.array_equal(result.arrays["true"], result.arrays["predicted"]):
            result.details["cautions"].append(f"It is always right: {self.path} may hold the true labels as `label`.")
        return result

    @cached_property
    def _file(self) -> pa.Table:
        expected = *self.key, self.prediction or "", *_PREDICTION_NAMES
        tables = list(stream_tables(self.path, list(filter(None, expected)), **self.layout))
        if not tables:
            raise benchbox.BenchboxError(f"{self.path} has no predictions in it.")
        return pa.concat_tables(tables, promote_options="default")

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {fold(name): name for name in self._file.column_names}

    def _column(self, name: str, option: str) -> str:
        if fold(name) not in self._columns:
            raise benchbox.BenchboxError(
                f"{self.path} has no column {name!r}. Name one with {option}=: {listed(self._file.column_names)}."
            )
        return self._columns[fold(name)]

    def _keys_of_dataset(self, table: Table) -> list[Key]:
        own = {fold(name): column for name, column in table.other_columns.items()}
        own |= dict.fromkeys(map(fold, ["text", *table.entry.facts["text_columns"][:1]]), "text")
        numbering = {"row": table.row_numbers.astype(str).tolist(), "source": table.sources(np.arange(len(table)))}
        columns = []
        for name in map(fold, self.key):
            # In the files that Benchbox writes, the data's own `row` is `row.original`.
            is_own = name in own and not (numbering.get(name) and f"{name}.original" in self._columns)
            if not (cells := table.strings(own[name]) if is_own else numbering.get(name)):
                choices = listed(["row", *table.other_columns])
                raise benchbox.BenchboxError(f"It has no column {name!r} to join {self.path} by. Choices: {choices}.")
            if is_own and name == "row":
                self._refuse_two_numberings(cells, numbering["row"] or [])
            columns.append(map(_as_key, cells))
        return list(zip(*columns, strict=True))

    def _refuse_two_numberings(self, own: list[str], numbers: list[str]) -> None:
        """Refuse lines that count from 1, as `predict` writes them, if the data's own `row` counts otherwise."""
        given = list(map(_as_key, self._file[self._column("row", "key")].to_pylist()))
        if given == [str(at + 1) for at in range(len(given))] and list(map(_as_key, own)) != numbers:
            raise benchbox.BenchboxError(
                f"`row` in {self.path} may be the data's own column `row`, or each row's number, and they differ. "
                "If `benchbox predict` wrote it, predict again with --keep row. Otherwise join by another key=."
            )

    def _lines_for(self, keys: list[Key], rows: Rows) -> list[int]:
        """Find each scored row's line in the file. Its key must be there once, and belong to no other row."""
        wanted = [keys[row] for row in rows.tolist()]
        if blank := sum(not any(key) for key in wanted):
            raise benchbox.BenchboxError(f"{listed(self.key)} is blank in {blank:,} of the scored rows. Fill it in.")
        uses = Counter(keys)
        if shared := [key for key in wanted if uses[key] > 1]:
            remedy = "key=(source,row), which `benchbox data split` writes" if self.key == ("row",) else "key=row"
            raise benchbox.BenchboxError(
                f"Several of its rows have {self._named(shared[0])}, so {self.path} cannot be joined. Use {remedy}."
            )
        columns = (map(_as_key, self._file[self._column(name, "key")].to_pylist()) for name in self.key)
        given = list(zip(*columns, strict=True))
        if repeated := [key for key, count in Counter(filter(any, given)).items() if count > 1]:
            raise benchbox.BenchboxError(f"{self.path} repeats {self._some(repeated)}. Keep one prediction for each.")
        lines = {key: line for line, key in enumerate(given)}
        if missing := [key for key in wanted if key not in lines]:
            raise benchbox.BenchboxError(
                f"{self.path} lacks {self._some(missing)}. Predict the validation and test rows that `benchbox data "
                "split` writes, with the run's --protocol and --seed. For test rows alone, add --protocol holdout."
            )
        return [lines[key] for key in wanted]

    def _prediction_column(self, table: Table) -> str:
        """Find the predictions. A copy of the dataset has the true labels too, so a doubt is refused."""
        if self.prediction:
            return self._column(self.prediction, "prediction")
        copied = "row", "source", "text", *self.key, *table.other_columns, *table.entry.facts["text_columns"]
        taken = {*map(fold, copied), *_CONFIDENCE_NAMES}
        others = [name for name in self._columns if name.removesuffix(".original") not in taken]
        others = [name for name in others if not _CLASS_SCORE.fullmatch(name) and not _NO_PREDICTIONS.fullmatch(name)]
        candidates = [name for name in others if name in _PREDICTION_NAMES] or others
        if len(candidates) != 1:
            raise benchbox.BenchboxError(
                f"Cannot tell which column of {self.path} has the predictions. "
                f"Name it with prediction=: {listed(self._file.column_names)}."
            )
        return self._columns[candidates[0]]

    def _class_scores(self, lines: list[int]) -> tuple[dict[str, NDArray[Any]], str | None]:
        """Read the columns such as `probability:refund`, as `benchbox predict` writes them."""
        matches = list(filter(None, map(_CLASS_SCORE.fullmatch, self._file.column_names)))
        kind = max((match[1].lower() for match in matches), default=None)  # Probabilities say more than margins.
        scores = {}
        for match in (match for match in matches if match[1].lower() == kind):
            cells = self._file[match[0]].take(lines).fill_null("").to_pylist()
            values = scores[match[2].strip()] = np.array(read_numbers(cells))
            is_wrong = np.isnan(values) if kind == "margin" else ~((values >= 0) & (values <= 1 + 1e-6))
            if wrong := [cell for cell, flag in zip(cells, is_wrong, strict=True) if flag and cell.strip()]:
                raise benchbox.BenchboxError(f"{match[0]!r} in {self.path} has {listed(wrong[:1])}, not a {kind}.")
        return scores, kind

    def _check_scores(self, result: Result) -> None:
        """Refuse scores for only some of the classes, which would pass for a model that never learnt the others."""
        scores, predicted = result.arrays.get("class_scores"), result.arrays["predicted"]
        if scores is None:
            return
        rows, classes = predicted.nonzero() if predicted.ndim > 1 else (np.arange(len(predicted)), predicted)
        if len(unscored := classes[np.isnan(scores[rows, classes])]):
            name = list(result.details["class_counts"])[unscored[0]]
            raise benchbox.BenchboxError(
                f"{self.path} predicts {listed([name])}, which it gives no score for. Fill in a column such as "
                f"`{result.details['score_kind']}:CLASS` for each class, or remove them all."
            )

    def _named(self, key: Key) -> str:
        return ", ".join(f"{name} {listed([value])}" for name, value in zip(self.key, key, strict=True))

    def _some(self, keys: list[Key]) -> str:
        return "; ".join(map(self._named, keys[:3])) + (f" and {len(keys) - 3:,} more" if len(keys) > 3 else "")


def _as_key(cell: str | None) -> str:
    """Undo what spreadsheets and pandas do to ids, such as `17.0` for `17`."""
    key = spreadsheet.unguarded(cell or "").strip()
    return key.partition(".")[0] if _WHOLE_NUMBER.fullmatch(key) else key
