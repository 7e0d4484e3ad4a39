"""How a classifier is driven, scored and shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.tasks import (
    KEPT_CLASSES,
    UNLABELLED,
    Balance,
    Confusion,
    Details,
    Labels,
    LineChart,
    Mistake,
    PluginError,
    Result,
    RowChart,
    Score,
    SupervisedEvaluator,
    Target,
    TextTable,
    difference_cells,
    listed,
    never_predicted,
)
from benchbox_classify import ordinal
from benchbox_classify.charts import line_charts
from benchbox_classify.confidence import ClassScores
from benchbox_classify.deciding import ClassDecider
from benchbox_classify.metrics import Metrics
from benchbox_classify.predictions import Predictions

_MOST_COMPARED = 12
_MOST_GRADES = 10


class Classification(SupervisedEvaluator):
    def target(self, labels: Labels) -> Target:
        if not labels.counts:
            raise benchbox.BenchboxError(labels.absence or "It has no `label` column, which classification needs.")
        values = ordinal.values_of(labels.counts)
        if values is None:
            return Target(labels.codes, strata=labels.codes, details={"class_counts": labels.counts})
        # Splits are drawn from the order of the names, whichever order the classes are shown in.
        places = np.append(values.argsort().argsort(), UNLABELLED).astype(np.int32)
        return Target(places[labels.codes], strata=labels.codes, details={"class_counts": _by_value(labels, values)})

    def review(self, labels: Labels) -> Sequence[str]:
        advice = ["If the labels are amounts, add --task regress."] if _may_be_amounts(labels) else []
        if labels.not_classes:
            raise benchbox.BenchboxError(" ".join([labels.not_classes, *advice]))
        return [*labels.class_notes, *advice]

    def balance(self, labels: Labels) -> Balance | None:
        values = ordinal.values_of(labels.counts)
        return None if values is None else Balance(f"{len(values):,} classes", _by_value(labels, values))

    def scores_for_metrics(self, result: Result) -> NDArray[Any]:
        """Put the columns in the order of the names, as scikit-learn's metrics expect of labels that are strings."""
        return result.arrays["class_scores"][:, np.argsort(list(result.details["class_counts"]))]

    def decode(self, encoded: NDArray[Any], details: Details) -> NDArray[Any]:
        """Give the classes' names, and an empty one for a row that got no answer."""
        return np.asarray(np.array([*details["class_counts"], ""])[encoded])

    def check_fold(self, target: Target, name: str, train: NDArray[np.int64], scored: NDArray[np.int64]) -> None:
        trained, wanted = np.unique(target.encoded[train]), np.unique(target.encoded[scored])
        if len(trained) < 2:
            raise benchbox.BenchboxError(
                f"Classification needs two classes or more, but the training rows for {name} have fewer."
            )
        if not np.isin(wanted, trained).any():
            known, unknown = (listed(self.decode(each, target.details).tolist(), most=5) for each in (trained, wanted))
            raise benchbox.BenchboxError(
                f"Every pipeline would score 0: the training rows have the classes {known}, but the {name} rows have "
                f"{unknown}. Spell the labels alike on both sides, map them with groups=, or split the rows another "
                "way."
            )

    def encode(self, prediction: benchbox.Prediction, rows: int, details: Details) -> Result:
        """Turn labels into indices, and scores into a column for each class, NaN for one never seen."""
        index = {name: position for position, name in enumerate(details["class_counts"])}
        result = Result(details={"score_kind": None}, arrays={"predicted": _indices(prediction.labels, rows, index)})
        if prediction.unanswered is not None:
            result.arrays["predicted"][prediction.unanswered] = UNLABELLED
        known = [str(name) for name in prediction.classes]
        if prediction.scores is not None and known and set(known) <= index.keys():
            if np.shape(prediction.scores) != (rows, len(known)):
                raise PluginError(f"returned class scores for {len(prediction.scores):,} rows, not {rows:,}.")
            by_class = np.full((rows, len(index)), np.nan, dtype=np.float32)
            by_class[:, [index[name] for name in known]] = prediction.scores
            result.details["score_kind"], result.arrays["class_scores"] = prediction.score_kind or "margin", by_class
        return result

    def columns(self, answers: Result) -> dict[str, Sequence[Any]]:
        """The label, its own score, and every class's."""
        columns = super().columns(answers)
        if kind := answers.details["score_kind"]:
            scores, predicted = answers.arrays["class_scores"], answers.arrays["predicted"]
            columns[kind] = scores[np.arange(len(predicted)), predicted].tolist()
            names = (f"{kind}:{name}" for name in answers.details["class_counts"])
            columns |= dict(zip(names, scores.T.tolist(), strict=True))
        return columns

    def scores(self, result: Result) -> dict[str, Score]:
        return Metrics(result).with_columns()

    def score(self, result: Result, metric: str) -> Score | None:
        return Metrics(result).named(metric)

    def further_scores(self, result: Result) -> Mapping[str, Callable[[], Score]]:
        return Metrics(result).further()

    def for_record(self, result: Result) -> Result:
        """Note the classes that are never predicted, and of very many classes keep only the scores that matter."""
        predictions = Predictions.of(result)
        missed = never_predicted(predictions.classes, predictions.support, predictions.calls)
        kept = ClassScores(result).worth_keeping() if "class_scores" in result.arrays else None
        arrays = result.arrays if kept is None else result.arrays | {KEPT_CLASSES: kept}
        return replace(result, columns=result.columns | {"note": missed}, arrays=arrays)

    def blender(self) -> Any:
        from benchbox_classify.blending import ClassBlender

        return ClassBlender()

    def decider(self) -> ClassDecider:
        return ClassDecider()

    def line_charts(self, result: Result) -> list[LineChart]:
        return line_charts(ClassScores(result)) if "class_scores" in result.arrays else []

    def details(self, result: Result, with_text: bool) -> list[TextTable | Confusion]:
        classes = list(result.details["class_counts"])
        values = ordinal.values_of(classes)
        ordered = values is not None and bool((np.diff(values) > 0).all())
        return [Confusion(classes, result.arrays["true"], result.arrays["predicted"], ordered)]

    def mistakes(self, result: Result, most: int) -> tuple[str, list[Mistake]]:
        arrays, kind, classes = result.arrays, result.details["score_kind"], list(result.details["class_counts"])
        wrong = np.flatnonzero(arrays["true"] != arrays["predicted"])
        confidence = arrays["class_scores"][wrong, arrays["predicted"][wrong]] if kind else np.zeros(len(wrong))
        order = np.argsort(-confidence, kind="stable")[:most]
        found = []
        for at, value in zip(wrong[order], confidence[order], strict=True):
            given = arrays["predicted"][at]
            outcome = "with no answer" if given == UNLABELLED else f"taken for {classes[given]}"
            verdict = f"{classes[arrays['true'][at]]}, {outcome}"
            found.append(Mistake(int(arrays["rows"][at]), f"{verdict} ({kind} {value:.3f})" if kind else verdict))
        return (
            "Most confident mistakes" if kind or not found else "First mistakes (the model gives no confidence)",
            found,
        )

    def compare(self, first: Result, second: Result) -> TextTable | None:
        a, b = Predictions.of(first), Predictions.of(second)
        if a.classes != b.classes:  # An earlier Benchbox sorted numbers as text.
            return None
        gaps = abs(a.class_f1() - b.class_f1())
        widest = sorted((at for at, gap in enumerate(gaps) if gap), key=lambda at: -gaps[at])[:_MOST_COMPARED]
        rows = [
            [
                a.classes[at],
                a.support[at],
                f"{a.hits[at] - b.hits[at]:+}",
                *difference_cells(a.f1([at]), b.f1([at]))[:4],
            ]
            for at in widest
        ]
        header = "class", "rows", "more right in A", "A", "B", "A - B", "95% interval"
        remark = f"F1 of the {len(widest)} of {len(gaps)} classes with the widest gaps"
        return TextTable("classes", "Where it comes from", header, rows, remark) if rows else None

    def charts(self, out: Path, rows: Mapping[str, Mapping[str, Any]], note: Callable[[str], None]) -> list[RowChart]:
        if not (path := out / "groups" / "curve.csv").exists():
            return []
        from benchbox_classify.groups.curve import saved_curve

        return saved_curve(path, rows, note)

    def check_answer(self, fitted: Any, texts: list[str]) -> list[NDArray[Any]]:
        predicted, *scores = super().check_answer(fitted, texts)
        if scores and hasattr(fitted[0].model, "predict_proba"):
            are_shares = (scores[0] > -1e-6).all() and np.allclose(scores[0].sum(axis=1), 1, atol=1e-3)
            if np.isfinite(scores[0]).all() and not are_shares:
                raise PluginError("The probabilities from `predict_proba` do not add up to 1.")
        return [predicted, *scores]


def _by_value(labels: Labels, values: NDArray[np.float64]) -> dict[str, int]:
    counts = list(labels.counts.items())
    return dict(counts[at] for at in values.argsort())


def _may_be_amounts(labels: Labels) -> bool:
    """Whether they are many numbers, and some too rare for a class."""
    return len(labels.counts) > _MOST_GRADES > min(labels.counts.values()) and not np.isnan(labels.numbers).any()


def _indices(predicted: Any, rows: int, index: dict[str, int]) -> NDArray[np.int32]:
    labels = np.asarray(predicted, dtype=object)
    if labels.shape not in ((rows,), (rows, 1)):
        found = f"{len(labels):,} predictions" if labels.ndim == 1 else f"{type(predicted).__name__} {labels.shape}"
        raise PluginError(f"returned {found} for {rows:,} rows.")
    try:
        return np.array([index[str(label)] for label in labels.ravel().tolist()], dtype=np.int32)
    except KeyError as error:
        raise PluginError(f"predicted {error}, which is not one of the labels.") from None
