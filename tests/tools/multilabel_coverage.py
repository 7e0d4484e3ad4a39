"""Simulates how often the multi-label scores' 95% intervals hold the truth. Run it as a script.

The truth is the score on a million rows from the same source. Labels in a row go together, and so do mistakes.
"""

import numpy as np
from scipy.special import ndtri

from benchbox.tasks import Result
from benchbox_multilabel.scores import Scores

TRIALS = 2000
SETTINGS = {  # Rows, the share of rows that have each label, and the noise in the model's view of them.
    "200 rows, 5 labels": (200, np.geomspace(0.4, 0.1, 5), 0.6),
    "500 rows, 10 labels, a strong model": (500, np.geomspace(0.3, 0.05, 10), 0.15),
    "1,000 rows, 28 labels, a weak model": (1000, np.geomspace(0.3, 0.01, 28), 0.9),
    "1,000 rows, 40 labels, some with two rows": (1000, np.geomspace(0.3, 0.002, 40), 0.4),
}


def draw(generator, rows, shares, noise):
    shape = rows, len(shares)
    strength = 0.5 * generator.normal(size=(rows, 1)) + np.sqrt(0.75) * generator.normal(size=shape)
    seen = (strength + noise * generator.exponential(size=(rows, 1)) * generator.normal(size=shape)) / np.hypot(
        1, noise
    )
    cuts, each = ndtri(1 - shares), np.arange(rows)
    scores = Scores(Result(arrays={"true": strength > cuts, "predicted": seen > cuts, "units": each, "copies": each}))
    return {
        "micro_f1": scores.micro_f1(),
        "macro_f1": scores.macro_f1(),
        "exact_match": scores.exact_match(),
        "commonest label": scores.f1(0),
        "middling label": scores.f1(len(shares) // 2),
    }


def coverage(rows, shares, noise, trials=TRIALS, population=1_000_000):
    generator = np.random.default_rng(0)
    truth = {name: score.value for name, score in draw(generator, population, shares, noise).items()}
    held = dict.fromkeys(truth, 0)
    for _ in range(trials):
        for name, score in draw(generator, rows, shares, noise).items():
            low, high = score.interval
            held[name] += low <= truth[name] <= high
    return {name: count / trials for name, count in held.items()}


if __name__ == "__main__":
    for title, setting in SETTINGS.items():
        print(f"{title}: " + ", ".join(f"{name} {share:.1%}" for name, share in coverage(*setting).items()))
