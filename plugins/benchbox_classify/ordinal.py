"""Classes that are numbers: their order, and the scores that count how far off a prediction is."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from benchbox.tasks import UNLABELLED, Result, Score, read_numbers

_numbers = lru_cache(maxsize=8)(read_numbers)  # The report asks about the same classes for every row.


def values_of(classes: Collection[str]) -> NDArray[np.float64] | None:
    """Give each class's number, or None unless each has its own."""
    values = np.array(_numbers(tuple(classes)), np.float64)
    return values if not np.isnan(values).any() and len(np.unique(values)) == len(values) > 1 else None


def scores(result: Result) -> dict[str, Score]:
    """Give MAE and weighted kappa, if the classes are numbers."""
    values = values_of(result.details["class_counts"])
    if values is None:
        return {}
    true, predicted = result.arrays["true"], result.arrays["predicted"]
    furthest = np.where(values[true] > (values.min() + values.max()) / 2, values.argmin(), values.argmax())
    predicted = np.where(predicted == UNLABELLED, furthest, predicted)  # No answer is as wrong as can be.
    errors = Score.of_mean(abs(values[true] - values[predicted]))
    places = values.argsort().argsort().astype(np.float64)
    mae = replace(errors, fraction=False, lower_is_better=True, limits=(0, None), scale=float(np.ptp(values)))
    return {"mae": result.by_unit(mae), "weighted_kappa": result.by_unit(_kappa(places[true], places[predicted]))}


def _kappa(true: NDArray[np.float64], predicted: NDArray[np.float64]) -> Score:
    """Compute Cohen's kappa with quadratic weights, from the classes' places in order. It is 0 if nothing varies."""
    terms = np.stack([true, predicted, true * predicted, true**2 + predicted**2])

    def of_means(means: NDArray[np.float64]) -> NDArray[np.float64]:
        first, second, product, squares = means
        by_chance = squares - 2 * first * second
        return np.asarray(2 * (product - first * second) / np.where(by_chance > 1e-9, by_chance, np.inf))

    left_out = (terms.sum(axis=1, keepdims=True) - terms) / max(len(true) - 1, 1)
    score = Score.of_jackknife(float(of_means(terms.mean(axis=1))), of_means(left_out))
    return replace(score, fraction=False, limits=(-1, 1))
