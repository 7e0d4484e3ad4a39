"""Classification: learn from labelled rows, then label others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.errors import PluginError
from benchbox.precomputed import timed
from benchbox.stages.trial import Result, Trial
from benchbox.statistics import Score

METRICS = ("macro_f1", "accuracy", "small_class_f1")


def evaluate(model: Any, trial: Trial) -> Result:
    features, labels = trial.train_features(), trial.table.label_names(trial.fold.train)
    _, fit_s = timed(model.fit, features, labels)
    del features
    result = predict(model, trial.scored_features(), trial) if len(trial.fold.scored) else Result()
    result.columns |= {"n_train": len(labels), "fit_s": fit_s}
    return result


def predict(model: Any, features: Any, trial: Trial) -> Result:
    rows, classes = trial.fold.scored, trial.table.classes
    predicted, predict_s = timed(model.predict, features)
    kind, by_class = class_scores(model, features, classes)
    return Result(
        {"n_eval": len(rows), "predict_s": predict_s} | trial.fold.columns,
        {"class_counts": trial.table.entry.facts["class_counts"], "score_kind": kind},
        {
            "rows": rows.astype(np.int32),
            "true": trial.table.labels[rows],
            "predicted": class_indices(trial.recipe.model.name, predicted, len(rows), classes),
            "overlap": trial.fold.overlap,
            "copies": trial.fold.copies,
            "units": trial.fold.units,
        }
        | ({"class_scores": by_class} if by_class is not None else {}),
    )


def class_indices(model_name: str, predicted: Any, expected: int, classes: list[str]) -> NDArray[np.int32]:
    """A model's predictions, checked, as indices into `classes`."""
    labels = np.asarray(predicted, dtype=object)
    if labels.shape not in ((expected,), (expected, 1)):
        found = f"{len(labels):,} predictions" if labels.ndim == 1 else f"{type(predicted).__name__} {labels.shape}"
        raise PluginError(f"The model {model_name} returned {found} for {expected:,} rows.")
    index = {name: position for position, name in enumerate(classes)}
    try:
        return np.array([index[str(label)] for label in labels.ravel().tolist()], dtype=np.int32)
    except KeyError as error:
        raise PluginError(f"The model {model_name} predicted {error}, which is not one of the labels.") from None


def class_scores(model: Any, features: Any, classes: list[str]) -> tuple[str | None, NDArray[np.float32] | None]:
    """Probabilities if the model has them, else margins, with a column for every class. NaN marks one never seen."""
    method = next((name for name in ("predict_proba", "decision_function") if hasattr(model, name)), None)
    known = [str(name) for name in getattr(model, "classes_", ())]
    if method is None or not known or not set(known) <= set(classes):
        return None, None
    values = np.asarray(getattr(model, method)(features))
    if values.ndim == 1:
        values = np.column_stack([-values, values])
    if values.shape[1] != len(known):  # One margin for each pair of classes, say.
        return None, None
    is_probability = method == "predict_proba" and not ((values < -1e-6) | (values > 1 + 1e-6)).any()
    by_class = np.full((len(values), len(classes)), np.nan, dtype=np.float32)
    by_class[:, np.searchsorted(np.array(classes), known)] = values
    return "probability" if is_probability else "margin", by_class


def scores(result: Result) -> dict[str, Score]:
    predictions = Predictions.of(result)
    return {name: predictions.score(name) for name in METRICS}


@dataclass(frozen=True)
class Predictions:
    """True and predicted labels, as indices into `classes`."""

    class_sizes: dict[str, int]
    """In the whole dataset."""
    true: NDArray[np.int32]
    predicted: NDArray[np.int32]
    copies: NDArray[np.int32]
    units: NDArray[np.int32]

    @classmethod
    def of(cls, result: Result, rows: slice | NDArray[np.bool_] = slice(None)) -> "Predictions":
        arrays = (result.arrays[name][rows] for name in ("true", "predicted", "copies", "units"))
        return cls(result.details["class_counts"], *arrays)

    @cached_property
    def unit_numbers(self) -> NDArray[np.int64]:
        """From 0. A unit is one piece of evidence, however many rows it has."""
        return np.unique(self.units, return_inverse=True)[1]

    @cached_property
    def texts(self) -> int:
        return int(np.count_nonzero(np.bincount(self.copies)))

    @cached_property
    def classes(self) -> list[str]:
        return list(self.class_sizes)

    @cached_property
    def support(self) -> NDArray[np.int64]:
        return self._count(self.true)

    @cached_property
    def calls(self) -> NDArray[np.int64]:
        return self._count(self.predicted)

    @cached_property
    def hits(self) -> NDArray[np.int64]:
        return self._count(self.true[self.true == self.predicted])

    @property
    def occurring(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.support + self.calls)

    def confusion(self) -> NDArray[np.int64]:
        """Rows are true classes, columns predicted ones."""
        size = len(self.classes)
        return np.bincount(self.true.astype(np.int64) * size + self.predicted, minlength=size**2).reshape(size, size)

    def class_f1(self, fewer_hits: int = 0, fewer_mentions: int = 0) -> NDArray[np.float64]:
        return 2 * (self.hits - fewer_hits) / np.maximum(self.support + self.calls - fewer_mentions, 1)

    def score(self, metric: str) -> Score:
        """One of `METRICS`. `small_class_f1` is the mean F1 of the two smallest classes that were scored."""
        if metric == "accuracy":
            return Score.of_mean(self.true == self.predicted).by_unit(self.unit_numbers, self.texts)
        if metric == "macro_f1":
            return self.f1(self.occurring, fixed=False)
        by_size = np.argsort(list(self.class_sizes.values()), kind="stable")
        return self.f1(by_size[self.support[by_size] > 0][:2])

    def f1(self, classes: NDArray[np.int64] | list[int], fixed: bool = True) -> Score:
        """The mean F1 of some classes. Leaving a row out changes only its true and its predicted class.

        Unless the classes are `fixed`, one leaves the mean with the last row that mentions it.
        """
        weights = np.zeros(len(self.classes))
        weights[classes] = 1 / len(classes)
        f1 = self.class_f1()
        without_hit, without_miss = (weights * (self.class_f1(*fewer) - f1) for fewer in ((1, 2), (0, 1)))
        misses = without_miss[self.true] + without_miss[self.predicted]
        changes = np.where(self.true == self.predicted, without_hit[self.true], misses)
        value = float(f1[classes].mean())
        if not fixed:
            alone = self.support + self.calls - self.hits == 1
            gone = alone[self.true].astype(int) + (alone[self.predicted] & (self.true != self.predicted))
            changes = changes + (value + changes) * gone / np.maximum(len(classes) - gone, 1)
        score = Score.of_jackknife(value, changes).by_unit(self.unit_numbers, self.texts)
        return replace(score, evidence=float(1 / (weights**2 / np.maximum(self.support, 1)).sum()))

    def _count(self, labels: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.bincount(labels, minlength=len(self.classes))
