"""Multi-label classification: give each text any number of labels, with any classifier."""

from typing import Any

import benchbox

METRICS = {
    "micro_f1": "F1 over every label of every row, so that common labels count most.",
    "macro_f1": "The mean of the labels' F1 scores.",
    "exact_match": "The share of rows that get exactly their labels.",
}
# benchmarks/multilabel-defaults.toml compares these with other settings, on validation rows.
GRID = [
    ("ngrams", ["fast-svm[C=[0.1,1],class_weight=sqrt,tol=0.2]"]),
    ("text", ["majority"]),
]


def multilabel() -> Any:
    """Give each text any number of the labels, or none."""
    from benchbox_multilabel.evaluator import Multilabel

    return Multilabel()


@benchbox.hookimpl
def benchbox_tasks() -> list[benchbox.Task]:
    return [
        benchbox.Task(
            "multilabel",
            multilabel,
            metrics=METRICS,
            uses_models_of=("classify",),
            uses_metric=True,
            models=("majority", "naive-bayes", "logreg", "fast-svm"),
            grid=GRID,
            shown=tuple(METRICS),
            requires=("numpy",),
            saving=benchbox.Saving("benchbox_multilabel.one_against_rest:OneAgainstRest"),
        )
    ]
