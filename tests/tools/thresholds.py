"""Measures how often a promised accuracy holds on unseen rows, over many splits of a real corpus. Run it as a script.

Each split sets 20% of the rows aside for test and 20% of the rest for validation, as the protocol `select` does.
An oracle picks its threshold on the test rows themselves.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

import benchbox
from benchbox.commands import Registry, load_table, resolve_one
from benchbox.pipeline.operating import OperatingPoint, OutOfReach, Promise, Wanted
from benchbox.tasks import Pipeline, Recipe
from benchbox_classify import GRID, classify

TARGET = 0.95
EVALUATOR = classify()
DECIDER = EVALUATOR.decider()


class Corpus:
    def __init__(self, dataset, featuriser, model):
        registry = Registry.discover()
        kinds = benchbox.Preprocessor, benchbox.Featuriser, benchbox.Model
        selectors = registry.defaults.preprocessor, featuriser, model
        self.recipe = Recipe(*(resolve_one(registry, *each) for each in zip(kinds, selectors, strict=True)))
        with load_table(dataset) as table:
            self.texts = np.array(table.strings(), object)
            self.context = benchbox.Context(EVALUATOR, EVALUATOR.target(table.labelling), table.ids("near_copies"))

    def fit(self, rows):
        context = self.context.subset(rows)
        labels = EVALUATOR.decode(context.target.encoded, context.target.details)
        return Pipeline.build(self.recipe, 0).fit(self.texts[rows].tolist(), labels, context)

    def score(self, pipeline, rows):
        target, prediction = self.context.target, pipeline.predict_with_scores(self.texts[rows].tolist())
        result = EVALUATOR.answers("model", prediction, len(rows), target.details)
        return replace(result, arrays=result.arrays | {"true": target.encoded[rows], "units": self.context.units[rows]})

    def out_of_fold(self, rows, seed):
        folds = [
            self.score(self.fit(rows[train]), rows[held]) for train, held in self.context.subset(rows).folds(5, seed)
        ]
        arrays = {name: np.concatenate([fold.arrays[name] for fold in folds]) for name in folds[0].arrays}
        return replace(folds[0], arrays=arrays)


def oracle_share(tested):
    promise = Promise("accuracy", TARGET)
    right = DECIDER.is_right(tested, promise)[np.argsort(-DECIDER.confidence(tested, promise))]
    shares = np.arange(1, len(right) + 1) / len(right)
    return shares[np.cumsum(right) / len(right) >= TARGET * shares].max(initial=0)


def trial(unseen, tested, out_of_fold=False):
    """Give whether the promise held, the share answered, and the oracle's share. A refusal answers nothing."""
    try:
        point = OperatingPoint.choose(DECIDER, unseen, Wanted(accuracy=TARGET), out_of_fold)
    except OutOfReach:
        return np.nan, 0, oracle_share(tested)
    [outcome] = point.outcomes(DECIDER, tested)
    return outcome.measured.value >= TARGET, outcome.cost.value, oracle_share(tested)


def trials(corpus, seed, with_refit):
    rest, test = corpus.context.hold_out(0.2, seed)
    train, validation = (rest[rows] for rows in corpus.context.subset(rest).hold_out(0.2, seed))
    first = corpus.fit(train)
    validated = corpus.score(first, validation)
    yield "validation scores, and the model that gave them (the default)", trial(validated, corpus.score(first, test))
    if with_refit:
        refitted = corpus.score(corpus.fit(rest), test)
        folded = corpus.out_of_fold(rest, seed)
        yield "out-of-fold scores, and the refitted model (--refit)", trial(folded, refitted, out_of_fold=True)
        yield "validation scores, and the refitted model (not offered)", trial(validated, refitted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("-f", "--featuriser", default=GRID[0][0])
    parser.add_argument("-m", "--model", default=GRID[0][1][0])
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--refit", action="store_true", help="Also try a refitted model: seven fits a split.")
    options = parser.parse_args()
    corpus = Corpus(options.dataset, options.featuriser, options.model)
    found = defaultdict(list)
    for seed in range(options.splits):
        for way, figures in trials(corpus, seed, options.refit):
            found[way].append(figures)
    print(f"{options.dataset}, {corpus.recipe}, {options.splits} splits")
    for way, figures in found.items():
        held, share, oracle = np.array(figures, float).T
        print(
            f"  {way}: refused {np.isnan(held).sum()}, held {np.nanmean(held):.1%} of the rest, "
            f"answered {share.mean():.1%} against the oracle's {oracle.mean():.1%}"
        )


if __name__ == "__main__":
    main()
