"""Multi-label classification: give each text any number of labels, with any classifier."""

from typing import Any

import benchbox

METRICS = {
    "micro_f1": "F1 over every label of every row, so that common labels count most.",
    "macro_f1": "The mean of the labels' F1 scores.",
    "exact_match": "The share of rows that get exactly their labels.",
    "roc_auc": "The chance that a class's own row scores above another row, as a mean over the classes.",
    "pr_auc": "Average precision, as a mean over the classes. Of two exclusive classes, the rarer one's.",
    "log_loss": "The mean of minus the log of the true answer's probability. Lower is better.",
    "f1:CLASS": "One class's F1, such as f1:refund.",
    "precision:CLASS": "The share of the rows given one class that have it.",
    "recall:CLASS": "The share of one class's rows that are given it.",
}
# The words of the whole text, beside a closer reading of its opening, which in a long text tends to name the subject.
# benchmarks/multilabel-defaults.toml compares these with other settings, without test rows.
GRID = [
    (
        "union[featuriser=(tfidf[sublinear_tf=True],ngrams[max_words=40])]",
        ["fast-svm[C=[0.1,0.5],class_weight=sqrt,log_ratios=True,tol=0.1]"],
    ),
    ("tfidf[sublinear_tf=True]", ["fast-svm[class_weight=sqrt,log_ratios=True,tol=0.1]"]),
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
            shown=("micro_f1", "macro_f1", "exact_match"),
            requires=("numpy",),
            saving=benchbox.Saving("benchbox_multilabel.one_against_rest:OneAgainstRest"),
        )
    ]
