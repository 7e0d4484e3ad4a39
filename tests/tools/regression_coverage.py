"""Simulates how often the intervals of the scores for numbers cover the truth, and how often equal models differ.

Run it as `python tests/tools/regression_coverage.py [SAMPLES]`. Intervals should cover 93% to 97%.
"""

import sys

import numpy as np

from benchbox.pipeline.evaluator import Result, evaluator_of


def continuous(generator, rows):
    signal = generator.normal(size=rows)
    return signal + 0.7 * generator.normal(size=rows), signal + 0.5 * generator.normal(size=(2, rows))


def skewed(generator, rows):
    true, predicted = continuous(generator, rows)
    return np.exp(true / 3), np.exp(predicted / 3)


def very_skewed(generator, rows):
    return tuple(each**1.5 for each in skewed(generator, rows))


def stars(generator, rows):
    return tuple((each + 2.6).round().clip(0, 4) for each in continuous(generator, rows))


def scores(task, true, predicted, copies=1):
    """Score the rows, each of which the data holds `copies` times."""
    kind = int if task == "classify" else float
    arrays = {"true": true.astype(kind), "predicted": predicted.astype(kind), "units": np.arange(len(true))}
    arrays = {name: np.repeat(array, copies) for name, array in arrays.items()}
    result = Result({}, {"class_counts": dict.fromkeys("01234", 1)}, arrays | {"copies": arrays["units"]})
    found = EVALUATORS[task].scores(result)
    return {name: found[name] for name in ("mae", "rmse", "spearman", "weighted_kappa") if name in found}


def simulate(task, draw, rows, samples, copies=1, population=1_000_000):
    """Give each metric's coverage, and the share of paired tests that find two equally good models to differ."""
    generator = np.random.default_rng(0)
    true, (predicted, _) = draw(generator, population)
    truth = {name: score.value for name, score in scores(task, true, predicted).items()}
    counts = {name: np.zeros(2) for name in truth}
    for _ in range(samples):
        true, rivals = draw(generator, rows)
        first, second = (scores(task, true, each, copies) for each in rivals)
        for name, value in truth.items():
            low, high = first[name].interval
            counts[name] += low <= value <= high, first[name].minus(second[name]).p_value < 0.05
    return {name: each / samples for name, each in counts.items()}


EVALUATORS = {task: evaluator_of(task) for task in ("regress", "classify")}

if __name__ == "__main__":
    for task, draw in (*(("regress", each) for each in (continuous, skewed, very_skewed, stars)), ("classify", stars)):
        for rows, copies in (200, 1), (300, 3), (1000, 1):
            found = simulate(task, draw, rows, int(sys.argv[1]) if sys.argv[1:] else 2000, copies)
            shown = "  ".join(f"{name} {covered:.1%} ({differ:.1%})" for name, (covered, differ) in found.items())
            print(f"{task:9}{draw.__name__:12}{rows:5} rows x {copies}  {shown}")
