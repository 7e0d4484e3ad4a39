"""A classifier's ranking score on parts of its scored rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchbox.stages.trial import Result
from benchbox.tasks.classify import Predictions


def on_subsets(result: Result, whole: float, score: Callable[[Predictions], float]) -> dict[str, Any]:
    """The score on the rows that training never saw, and its spread over folds."""
    unseen, folds = ~result.arrays["overlap"], result.arrays.get("fold")
    columns: dict[str, Any] = {"overlap": int((~unseen).sum())}
    if unseen.any():
        columns["score_without_overlap"] = whole if unseen.all() else score(Predictions.of(result, unseen))
    if folds is not None:
        by_fold = [score(Predictions.of(result, folds == fold)) for fold in np.unique(folds)]
        columns["fold_sd"] = float(np.std(by_fold, ddof=1))
    return columns
