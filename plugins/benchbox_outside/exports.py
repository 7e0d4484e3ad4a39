"""Scores an export on a dataset's rows, and finds out what it had seen of them."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.commands import cost_of_serving, digest, fold, spelt_as, was_trained_on
from benchbox.tasks import Result, Rows, SupervisedEvaluator, Table, listed, timed
from benchbox_outside.answers import Answers, as_result


@dataclass(frozen=True)
class Exported:
    path: str

    def evaluate(self, task: str, evaluator: SupervisedEvaluator, table: Table, rows: Rows) -> Result:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as of_versions:
            export = benchbox.load(self.path)
        about = export.about
        if about["task"] != task:
            raise benchbox.BenchboxError(
                f"The task is {task}, but {self.path} is an export for {about['task']}. Add --task {about['task']}."
            )
        texts, cautions = self._texts(about["text_columns"], table, rows)
        cells = self._side_cells(export.side_columns, table, rows)
        said, seconds = timed(export.answers, texts, cells)
        labels = list(map(str, evaluator.spell(said.arrays["predicted"], said.details)))
        scores = dict(zip(export.classes, said.arrays["class_scores"].T, strict=True)) if export.score_kind else {}
        numbers, unanswered = table.row_numbers[rows], said.arrays.get("unanswered")
        answers = Answers(self.path, labels, lambda at: f"row {numbers[at]}", scores, export.score_kind, unanswered)
        result = as_result(answers, evaluator, table, rows)
        result.columns |= {"n_train": about["n_train"], "predict_s": seconds, "texts_per_s": len(rows) / seconds}
        result.columns = said.columns | result.columns | cost_of_serving(export.pipeline, texts, cells)
        # By this the gate tells that another export has taken this one's place, and learnt from other rows.
        training = about["data_fingerprint"], about["n_train"], about["split"], about["seed"]
        result.columns["train_fingerprint"] = f"f{digest(training)[:15]}"
        result.details["cautions"] += [
            *cautions,
            *(str(each.message) for each in of_versions if each.category is UserWarning),
        ]
        learnt = [name for name in export.classes if name not in scores or not np.isnan(scores[name]).all()]
        _add_unknown_labels(result, learnt)
        if (seen := was_trained_on(Path(self.path).expanduser(), texts)) is not None:
            result.arrays["overlap"] = seen
        elif about["data_fingerprint"] == table.entry.facts["fingerprint"]:
            result.details["trained_on_this_data"] = True
            result.details["cautions"].append(f"It trained on {about['n_train']:,} rows of this same data.")
        else:
            result.details["cautions"].append("It does not record its training rows, so any here cannot be counted.")
        if "answered" in said.arrays:
            _add_share_answered(result, said.arrays["answered"])
        return result

    def _texts(self, trained: list[str], table: Table, rows: Rows) -> tuple[list[str], list[str]]:
        """Join the columns that the export was trained on, if the dataset keeps them apart. Else take its text."""
        own = table.entry.facts["text_columns"]
        columns = _columns(table) | ({fold(own[0]): "text"} if len(own) == 1 else {})
        wanted = list(map(fold, trained))
        if wanted and columns.keys() >= set(wanted):
            parts = zip(*(table.strings(columns[name], rows) for name in wanted), strict=True)
            texts = [" ".join(part or "" for part in each) for each in parts]
            return [text.strip() for text in texts] if len(wanted) > 1 else texts, []
        differs = own and wanted != list(map(fold, own)) and max(len(own), len(wanted)) > 1
        caution = f"It was trained on {listed(trained or ['text'])}, but is given {listed(own)}."
        return table.strings(rows=rows), [caution] if differs else []

    def _side_cells(self, names: list[str], table: Table, rows: Rows) -> dict[str, list[str | float | None]]:
        columns = _columns(table)
        if absent := [name for name in names if fold(name) not in columns]:
            raise benchbox.BenchboxError(
                f"It lacks {listed(absent)}, which {self.path} was trained on beside the text. Add what is missing."
            )
        return {name: list(table.strings(columns[fold(name)], rows)) for name in names}


def _columns(table: Table) -> dict[str, str]:
    return {fold(name): column for name, column in table.other_columns.items()}


def _add_share_answered(result: Result, answered: NDArray[np.bool_]) -> None:
    """Say how an export that leaves unsure rows to a person has done on new rows. Its scores count every row."""
    are_new = ~result.arrays.get("overlap", np.zeros(len(answered), bool))
    are_right = (result.arrays["true"] == result.arrays["predicted"]).reshape(len(answered), -1).all(axis=1)
    if are_new.any():
        result.columns["answered_share"] = float(answered[are_new].mean())
    if (answered & are_new).any():
        result.columns["answered_accuracy"] = float(are_right[answered & are_new].mean())


def _add_unknown_labels(result: Result, learnt: list[str]) -> None:
    classes = result.details.get("class_counts", ())
    known = set(spelt_as(classes, learnt).values())
    if unknown := [name for name in classes if name not in known]:
        result.columns["unknown_labels"] = "|".join(unknown)
        result.details["cautions"].append(f"It has never seen these labels, so it misses them: {listed(unknown)}.")
