"""Classification: learn from labelled rows, then give each text one label. Label groups are here too."""

from typing import Any

import benchbox

METRICS = {
    "macro_f1": "The mean of the classes' F1 scores.",
    "accuracy": "The share of rows labelled correctly.",
    "small_class_f1": "The mean F1 of the two smallest classes.",
    "mae": "The mean absolute error, if the labels are numbers. Lower is better.",
    "weighted_kappa": "Cohen's kappa with quadratic weights, if the classes are numbers.",
    "roc_auc": "The chance that a class's own row scores above another row, as a mean over the classes.",
    "pr_auc": "Average precision, as a mean over the classes. Of two exclusive classes, the rarer one's.",
    "log_loss": "The mean of minus the log of the true answer's probability. Lower is better.",
    "ece": "Expected calibration error: the mean gap between confidence and accuracy. Lower is better.",
    "f1:CLASS": "One class's F1, such as f1:refund.",
    "precision:CLASS": "The share of the rows given one class that have it.",
    "recall:CLASS": "The share of one class's rows that are given it.",
}
# It needs no spaces, known language or download. Clean labels favour the first model, and noisy ones the second.
# benchmarks/classification-defaults.toml compares them with other settings, without test rows.
GRID = [
    ("ngrams", ["calibrated-svm[C=1.5]", "calibrated-svm[C=0.4,log_ratios=True]"]),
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
            # Users had these names to themselves before they were built in.
            replaceable=tuple(name for name in METRICS if name not in ("macro_f1", "accuracy", "small_class_f1")),
            requires=(),
        )
    ]


@benchbox.hookimpl
def benchbox_commands() -> list[benchbox.Command]:
    return [benchbox.Command("groups", groups_command)]
