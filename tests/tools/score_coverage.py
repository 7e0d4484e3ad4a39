"""Simulates the intervals and paired tests of the metrics on scores. Run it as a script.

The truth is the score on 500,000 rows from the same source. The test compares two models that are equally good.
"""

import numpy as np
from scipy.special import softmax

from benchbox.tasks import Result
from benchbox_classify import classify

TRIALS = 1000
METRICS = "roc_auc", "pr_auc", "log_loss", "ece", "precision:0", "recall:0"
SETTINGS = {  # Rows, each class's share, how far the classes lie apart, and how much too sure the models are.
    "300 rows, 3 classes, calibrated": (300, [0.2, 0.3, 0.5], 1.8, 1),
    "1,000 rows, 5% positive, too sure": (1000, [0.05, 0.95], 1.8, 2),
    "2,000 rows, 20 classes, too timid": (2000, np.geomspace(1, 5, 20), 3, 0.6),
}


def draw(generator, rows, shares, distance, boldness, models=2):
    shares = np.divide(shares, np.sum(shares))
    true, each = generator.choice(len(shares), rows, p=shares), np.arange(rows)
    details = {"class_counts": {str(at): share for at, share in enumerate(shares)}, "score_kind": "probability"}
    common = generator.normal(size=(rows, len(shares)))
    for _ in range(models):
        seen = distance * np.eye(len(shares))[true] + 0.8 * common + 0.6 * generator.normal(size=common.shape)
        scores = softmax(boldness * (distance * seen + np.log(shares)), axis=1).astype(np.float32)
        arrays = {"true": true, "predicted": scores.argmax(axis=1), "class_scores": scores}
        result = Result({}, details, arrays | {"units": each, "copies": each})
        yield classify().scores(result) | {name: classify().score(result, name) for name in METRICS if ":" in name}


def main():
    generator = np.random.default_rng(0)
    print("Coverage of the 95% interval (and how often equal models differ at 5%):", *METRICS)
    for name, (rows, *source) in SETTINGS.items():
        [truth] = draw(generator, 500_000, *source, models=1)
        covered, differed = np.zeros((2, len(METRICS)))
        for _ in range(TRIALS):
            first, second = draw(generator, rows, *source)
            covered += [first[each].interval[0] <= truth[each].value <= first[each].interval[1] for each in METRICS]
            differed += [first[each].minus(second[each]).p_value < 0.05 for each in METRICS]
        cells = (f"{a / TRIALS:.1%} ({b / TRIALS:.1%})" for a, b in zip(covered, differed, strict=True))
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
