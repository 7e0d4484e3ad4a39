"""Blends several regressors' predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.tasks import Result

_MOST_GRADES = 20


class NumberBlender:
    """Fits least squares with no negative weight. Labels such as stars are rounded to, if the metric rewards it."""

    def fit(self, answers: list[Result], context: benchbox.Context) -> dict[str, Any]:
        from scipy.optimize import nnls

        predicted, true = _predicted(answers), context.target.encoded
        means = predicted.mean(axis=0)
        members = nnls(predicted - means, true - true.mean())[0]
        weights = {"members": members, "intercept": float(true.mean() - means @ members), "grades": None}
        grades = np.unique(true)
        options = [weights, weights | {"grades": grades}] if len(grades) <= _MOST_GRADES else [weights]
        return max(options, key=lambda each: context.score(self.apply(each, answers), np.arange(len(true))))

    def apply(self, weights: dict[str, Any], answers: list[Result]) -> benchbox.Prediction:
        values, grades = _predicted(answers) @ weights["members"] + weights["intercept"], weights["grades"]
        if grades is not None:
            values = grades[np.searchsorted((grades[:-1] + grades[1:]) / 2, values)]
        return benchbox.Prediction(values)


def _predicted(answers: list[Result]) -> NDArray[np.float64]:
    return np.column_stack([each.arrays["predicted"] for each in answers])
