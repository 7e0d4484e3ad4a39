"""Classification: learn from labelled rows, then give each text one label. Label groups are here too."""

from typing import Any

import benchbox

METRICS = {
    "macro_f1": "The mean of the classes' F1 scores.",
    "accuracy": "The share of rows labelled correctly.",
    "small_class_f1": "The mean F1 of the two smallest classes.",
    "mae": "The mean absolute error, if the labels are numbers. Lower is better.",
    "weighted_kappa": "Cohen's kappa with quadratic weights, if the classes are numbers.",
}
# The first needs no spaces, known language or download.
GRID = [
    ("ngrams", ["fast-svm"]),
    ("tfidf[ngram_range=(1,2),sublinear_tf=True]", ["svm", "naive-bayes[alpha=0.1]"]),
    ("text", ["majority"]),
]


def classify() -> Any:
    """Give each text one of the labels."""
    from benchbox_classify.evaluator import Classification

    return Classification()


def groups_command() -> Any:
    """Merge the classes that a model confuses, and write the groups as a label mapping."""
    from benchbox_classify.groups import command

    return command.groups


@benchbox.hookimpl
def benchbox_tasks() -> list[benchbox.Task]:
    return [
        benchbox.Task(
            "classify",
            classify,
            metrics=METRICS,
            estimator_type="classifier",
            models=("majority", "naive-bayes", "logreg", "svm"),
            grid=GRID,
            shown=("accuracy", "macro_f1", "mae", "weighted_kappa"),
            requires=(),
        )
    ]


@benchbox.hookimpl
def benchbox_commands() -> list[benchbox.Command]:
    return [benchbox.Command("groups", groups_command)]
