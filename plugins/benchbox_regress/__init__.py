"""Regression: learn from rows labelled with numbers, then give each text a number."""

from typing import Annotated, Any

from annotated_types import Gt, Interval

import benchbox

METRICS = {
    "mae": "The mean absolute error, in the labels' units. Lower is better.",
    "rmse": "The root of the mean squared error, in the labels' units. Lower is better.",
    "spearman": "The correlation between the ranks of the labels and of the predictions.",
}
# benchmarks/regression-defaults.toml chose the featuriser and the lower penalties. The highest is for noisy labels.
GRID = [
    ("ngrams", ["ridge-regression[alpha=[0.5,1,4],nearest_label=[False,True]]"]),
    ("text", ["mean"]),
]


def regress() -> Any:
    """Give each text a number."""
    from benchbox_regress.evaluator import Regression

    return Regression()


def mean() -> Any:
    """Always gives the mean of the training labels."""
    from benchbox_regress.models import Mean

    return Mean()


def ridge_regression(
    alpha: Annotated[float, Gt(0)] = 1.0,
    nearest_label: bool = False,
    tol: Annotated[float, Interval(gt=0, lt=1)] = 0.02,
    seed: int = 0,
) -> Any:
    """Least squares with the penalty `alpha` on the weights. It predicts within the range of the training labels.

    `nearest_label` rounds to a label seen in training, such as a whole star: that tends to lower MAE and raise RMSE.
    On sparse features it stops when a pass moves `tol` times as far as the first did.
    """
    from benchbox_regress.models import Ridge

    return Ridge(alpha, nearest_label, tol, seed)


@benchbox.hookimpl
def benchbox_tasks() -> list[benchbox.Task]:
    return [
        benchbox.Task(
            "regress",
            regress,
            metrics=METRICS,
            estimator_type="regressor",
            models=("mean", "ridge-regression"),
            grid=GRID,
            shown=tuple(METRICS),
            requires=(),
        )
    ]


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    return [
        benchbox.Model(
            "mean",
            mean,
            ("sparse", "dense", "sequence", "text"),
            task="regress",
            requires=("numpy",),
            cost=0.01,
            baseline=True,
            saving=benchbox.Saving("benchbox_regress.models:Mean"),
        ),
        benchbox.Model(
            "ridge-regression",
            ridge_regression,
            task="regress",
            requires=("numba", "numpy", "scipy"),
            cost=0.5,
            saving=benchbox.Saving("benchbox_regress.models:Ridge", requires=("numpy", "scipy")),
        ),
    ]
