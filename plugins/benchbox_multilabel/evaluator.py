"""How a model that gives several labels is driven, scored and shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import is_sparse
from benchbox.tasks import (
    Balance,
    Blender,
    Details,
    Labels,
    LineChart,
    Mistake,
    PluginError,
    Result,
    Rows,
    Score,
    SupervisedEvaluator,
    Target,
    TextTable,
    difference_cells,
    listed,
    never_predicted,
    precision_recall_chart,
    require_scores,
)
from benchbox_multilabel.deciding import LabelDecider
from benchbox_multilabel.label_sets import SEPARATOR, LabelSets
from benchbox_multilabel.one_against_rest import adapted
from benchbox_multilabel.scores import Scores

_FEW_ROWS = 10
_MOST_INTERVALS = 30  # Each takes a pass over the scored rows, for every row of the report.
_MOST_COMPARED = 12
_ON_LABELS = {"micro_f1": Scores.micro_f1, "macro_f1": Scores.macro_f1, "exact_match": Scores.exact_match}


class Multilabel(SupervisedEvaluator):
    """Models and metrics get labels as an indicator matrix: a line for each row, and a column for each label."""

    example_labels = ("farming|outdoors", "music", "outdoors|weather")

    def recognises(self, labels: Labels) -> str | None:
        sets = LabelSets(labels)
        return f"{sets.rows_with_several:,} rows have several labels." if sets.are_combined_freely else None

    def review(self, labels: Labels) -> list[str]:
        sets = _parsed(labels)
        remarks = [] if sets.rows_with_several else ["No row has several labels. If some should, join them by `|`."]
        if blank := sets.rows_with_none:
            remarks.append(f"No label is the right answer for {blank:,} of its rows. Remove any that nobody labelled.")
        if rare := [name for name in sorted(sets.counts, key=sets.counts.__getitem__) if sets.counts[name] < _FEW_ROWS]:
            remarks.append(f"Labels with under {_FEW_ROWS} rows make macro-F1 unsteady: {listed(rare, most=5)}.")
        return remarks

    def balance(self, labels: Labels) -> Balance:
        sets = _parsed(labels)
        each = sum(sets.counts.values()) / (sum(labels.counts.values()) + sets.rows_with_none)
        summary = f"{len(sets.counts):,} labels in {len(labels.counts):,} sets, {each:.2f} to a row"
        counts = sets.counts | ({"(no label)": sets.rows_with_none} if sets.rows_with_none else {})
        return Balance(summary, dict(sorted(counts.items(), key=lambda item: -item[1])))

    def adapt(self, model: benchbox.Component[benchbox.Model], seed: int) -> Any:
        if model.task == "multilabel" or "multilabel" in model.declaration.also_for:
            return model.build(seed)
        if any(getattr(part.declaration, "remote", False) for part in model.family()):
            raise benchbox.BenchboxError(f"{model.name} would call a service for every label of every text.")
        return adapted(model, seed)

    def target(self, labels: Labels) -> Target:
        sets = _parsed(labels)
        return Target(sets.indicators(), sets.strata(), details={"class_counts": sets.counts})

    def decode(self, encoded: NDArray[Any], details: Details) -> NDArray[Any]:
        return encoded.astype(np.int8)

    def check_fold(self, target: Target, name: str, train: Rows, scored: Rows) -> None:
        trained, wanted = target.encoded[train], target.encoded[scored].any(axis=0)
        if (trained == trained[:1]).all():
            raise benchbox.BenchboxError(f"There is nothing to learn: the training rows for {name} are labelled alike.")
        if not (wanted & trained.any(axis=0)).any():
            raise benchbox.BenchboxError(
                f"Every pipeline would score 0: no {name} row has a label that a training row has. Spell the labels "
                "alike on both sides, or split the rows another way."
            )

    def encode(self, prediction: benchbox.Prediction, rows: int, details: Details) -> Result:
        shape = rows, len(details["class_counts"])
        given = prediction.labels.toarray() if is_sparse(prediction.labels) else prediction.labels
        if (marks := np.asarray(given, object if isinstance(given, list) else None)).shape != shape:
            raise PluginError(f"returned shape {marks.shape}, not a line for each row and a column for each label.")
        if not ((marks == 0) | (marks == 1)).all():
            raise PluginError("predicted something other than 1 or 0 for a label.")
        result = Result(details={"score_kind": None}, arrays={"predicted": marks.astype(bool)})
        if prediction.scores is not None:
            if np.shape(prediction.scores) != shape:
                raise PluginError(f"returned scores of shape {np.shape(prediction.scores)}, not {shape}.")
            result.details["score_kind"] = prediction.score_kind or "margin"
            result.arrays["class_scores"] = np.asarray(prediction.scores, np.float32)
        return result

    def blender(self) -> Blender:
        from benchbox_multilabel.blending import LabelBlender

        return LabelBlender()

    def labels(self, answers: Result) -> list[Any]:
        return answers.where_answered([_named(marks, answers) for marks in answers.arrays["predicted"].tolist()])

    def columns(self, answers: Result) -> dict[str, Sequence[Any]]:
        """Give each row's labels in one cell, then every label's score."""
        columns: dict[str, Sequence[Any]] = {"label": [SEPARATOR.join(each or ()) for each in self.labels(answers)]}
        if kind := answers.details["score_kind"]:
            names = (f"{kind}:{name}" for name in answers.details["class_counts"])
            columns |= dict(zip(names, answers.arrays["class_scores"].T.tolist(), strict=True))
        return columns

    def scores(self, result: Result) -> dict[str, Score]:
        scores = Scores(result)
        found = {name: metric(scores) for name, metric in _ON_LABELS.items()}
        if "class_scores" in result.arrays:
            found |= scores.areas()
            if result.details["score_kind"] == "probability":
                found["log_loss"] = scores.log_loss()
        return found

    def score(self, result: Result, metric: str) -> Score | None:
        if metric in _ON_LABELS:
            return _ON_LABELS[metric](Scores(result))
        if metric in ("roc_auc", "pr_auc", "log_loss"):
            require_scores(result, metric, probabilities=metric == "log_loss")
            return Scores(result).log_loss() if metric == "log_loss" else Scores(result).areas().get(metric)
        further = self.further_scores(result).get(metric)
        return further() if further else None

    def further_scores(self, result: Result) -> Mapping[str, Callable[[], Score]]:
        scores = Scores(result)
        measures = {"f1": scores.f1, "precision": scores.precision, "recall": scores.recall}
        labels = enumerate(result.details["class_counts"])
        return {f"{name}:{label}": partial(each, at) for at, label in labels for name, each in measures.items()}

    def for_record(self, result: Result) -> Result:
        support, calls = (result.arrays[name].sum(axis=0) for name in ("true", "predicted"))
        missed = never_predicted(list(result.details["class_counts"]), support, calls)
        return replace(result, columns=result.columns | {"note": missed})

    def decider(self) -> LabelDecider:
        return LabelDecider()

    def line_charts(self, result: Result) -> list[LineChart]:
        if "class_scores" not in result.arrays:
            return []
        names = list(result.details["class_counts"])
        chart = precision_recall_chart(result.arrays["class_scores"], result.arrays["true"], names)
        return [chart] if chart else []

    def details(self, result: Result, with_text: bool) -> list[TextTable]:
        scores, names = Scores(result), list(result.details["class_counts"])
        rows = []
        f1 = scores.label_f1()
        worst_first = sorted(np.flatnonzero(scores.mentions).tolist(), key=lambda at: (f1[at], -scores.support[at]))
        for place, label in enumerate(worst_first):
            true, hits = int(scores.support[label]), int(scores.hits[label])
            predicted = int(scores.mentions[label]) - true
            precision, recall = (hits / whole if whole else "" for whole in (predicted, true))
            interval = "{:.3f} to {:.3f}".format(*scores.f1(label).interval) if place < _MOST_INTERVALS else ""
            rows.append([names[label], float(f1[label]), interval, precision, recall, f"{true:,}", f"{predicted:,}"])
        header = "label", "F1", "95% interval", "precision", "recall", "rows", "predicted"
        remark = f"The first {_MOST_INTERVALS} have intervals." if len(rows) > _MOST_INTERVALS else ""
        return [TextTable("labels", "Each label, worst first", header, rows, remark)]

    def mistakes(self, result: Result, most: int) -> tuple[str, list[Mistake]]:
        true, predicted = result.arrays["true"], result.arrays["predicted"]
        errors = (true ^ predicted).sum(axis=1)
        found = []
        for at in np.argsort(-errors, kind="stable")[: min(most, np.count_nonzero(errors))]:
            right, given = (", ".join(_named(marks[at].tolist(), result)) or "no label" for marks in (true, predicted))
            found.append(Mistake(int(result.arrays["rows"][at]), f"{right}; taken for {given}"))
        return "Rows with the most labels wrong", found

    def compare(self, first: Result, second: Result) -> TextTable | None:
        a, b, names = Scores(first), Scores(second), list(first.details["class_counts"])
        gaps = abs(a.label_f1() - b.label_f1())
        widest = sorted(np.flatnonzero(gaps).tolist(), key=lambda label: -gaps[label])[:_MOST_COMPARED]
        rows = [[names[label], a.support[label], *difference_cells(a.f1(label), b.f1(label))] for label in widest]
        header = "label", "rows", "A", "B", "A - B", "95% interval", "p"
        remark = f"F1 of the {len(widest)} of {len(gaps)} labels with the widest gaps; p is for that label alone"
        return TextTable("labels", "Where it comes from", header, rows, remark) if rows else None


def _parsed(labels: Labels) -> LabelSets:
    sets = LabelSets(labels)
    if not sets.counts:
        raise benchbox.BenchboxError(labels.absence or "It has no `label` column, which the task multilabel needs.")
    if labels.not_classes and len(sets.counts) >= len(labels.counts):  # Many sets of a few labels are no objection.
        raise benchbox.BenchboxError(labels.not_classes)
    return sets


def _named(marks: list[bool], result: Result) -> list[str]:
    return list(compress(result.details["class_counts"], marks))
