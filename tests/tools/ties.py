"""Seeded simulations of ties. Run this file to print the tables behind docs/explanation/statistics.md.

Each trial draws 600 rows of four uneven classes, and pipelines that are about 81% accurate. Correlated pipelines form
two families, and each answers as its family does on 80% of the rows.
"""

import math

import numpy as np

from benchbox._utils.statistics import SIGNIFICANCE, Rivals, over_seeds
from benchbox_classify.predictions import Predictions

SHARES = np.array([0.5, 0.3, 0.15, 0.05])
ROWS, SKILL = 600, 0.7
METRICS = ("accuracy", "macro_f1")
ERRORS = {"independent": 0, "correlated": 0.8}
"""The share of rows on which a pipeline answers as the others of its family do. There are two families."""


def answers(generator, true, skills, shared=0):
    """For each skill, labels that are right with that probability and otherwise drawn from the class shares."""
    shape = (len(skills) + 2, len(true))
    luck, guesses = generator.random(shape), generator.choice(len(SHARES), shape, p=SHARES)
    own = np.arange(len(skills))[:, None]
    source = np.where(generator.random(shape)[2:] < shared, own % 2, own + 2)
    luck, guesses = (np.take_along_axis(each, source, axis=0) for each in (luck, guesses))
    return np.where(luck < np.array(skills)[:, None], true, guesses)


def scored(true, predicted, metric="accuracy"):
    rows = np.arange(len(true))
    return getattr(Predictions(dict.fromkeys("abcd", 1), true, predicted, rows, rows), metric)()


def contests(skills, metric, shared, trials):
    generator = np.random.default_rng(0)
    for _ in range(trials):
        true = generator.choice(len(SHARES), ROWS, p=SHARES)
        yield [scored(true, each, metric) for each in answers(generator, true, skills, shared)]


def ruled_out(scores):
    rivals = Rivals(scores)
    return [rivals.p_value(score) < SIGNIFICANCE for score in scores]


def error_rate(pipelines, metric, shared, trials):
    """How often each of several equal pipelines is ruled out."""
    return np.mean([ruled_out(scores) for scores in contests([SKILL] * pipelines, metric, shared, trials)])


def power(pipelines, metric, shared, trials, handicap=0.08):
    """How often the one worse pipeline is ruled out, and how often it would be if p were multiplied by all pairs."""
    found = []
    for scores in contests([SKILL - handicap] + [SKILL] * (pipelines - 1), metric, shared, trials):
        plain = max(scores, key=lambda score: score.value).minus(scores[0]).p_value
        found.append([Rivals(scores).p_value(scores[0]), plain * math.comb(pipelines, 2)])
    return (np.array(found) < SIGNIFICANCE).mean(axis=0)


def error_rate_over_seeds(pipelines, seeds, spread, trials, new_splits=False):
    """The same for accuracy over seeds, each of which moves a pipeline's skill with the deviation `spread`."""
    generator, found = np.random.default_rng(0), []
    size = ROWS * (5 if new_splits else 1)
    for _ in range(trials):
        true = generator.choice(len(SHARES), size, p=SHARES)
        splits = [np.sort(generator.permutation(size)[:ROWS]) for _ in range(seeds)]
        scores = []
        for _ in range(pipelines):
            skills = generator.normal(SKILL, spread, seeds)
            by_seed = answers(generator, true, np.repeat(skills, 2), shared=0.8)[::2]
            runs = [scored(true[rows], each[rows]) for each, rows in zip(by_seed, splits, strict=True)]
            scores.append(over_seeds(runs, splits))
        found.append(ruled_out(scores))
    return np.mean(found)


if __name__ == "__main__":
    for name, shared in ERRORS.items():
        for metric in METRICS:
            rates = [f"{error_rate(count, metric, shared, 2000):.1%}" for count in (2, 10, 24)]
            powers = ["{:.0%} ({:.0%})".format(*power(count, metric, shared, 1000)) for count in (2, 10, 24)]
            print(name, metric, *rates, *powers, sep=" | ", flush=True)
    for new_splits in False, True:
        for count in 2, 10:
            rates = [f"{error_rate_over_seeds(count, seeds, 0.05, 1000, new_splits):.1%}" for seeds in (2, 3, 5)]
            print("new splits" if new_splits else "one split", count, *rates, sep=" | ", flush=True)
