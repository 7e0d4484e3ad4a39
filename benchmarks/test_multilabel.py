"""The multilabel default's winner beside one-against-the-rest LinearSVC, from raw texts to predicted labels."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import benchbox
from benchbox.pipeline.evaluator import evaluator_of
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.tasks import Labels


def peer(train, labels, test):
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    model = OneVsRestClassifier(LinearSVC(C=0.3, class_weight="balanced"))
    return make_pipeline(make_union(words, characters), model).fit(train, labels).predict(test)


def ours(featuriser, model, train, labels, cells, test):
    """Fit as a run does, the choice of thresholds included."""
    transformer, learner = featuriser.build(), evaluator_of("multilabel").adapt(model, 0)
    learner.fit(transformer.fit_transform(train), labels, benchbox.Context.of(train, cells, task="multilabel"))
    return learner.predict(transformer.transform(test))


def winner(dataset, out):
    """Run the default grid, and resolve the featuriser and the model that it tests."""
    rows = benchbox.run(datasets=dataset, out=out)
    row, registry = rows[rows["split"] == "test"].iloc[0], Registry.discover()
    featuriser = resolve_one(registry, benchbox.Featuriser, row["featuriser"])
    return featuriser, resolve_one(registry, benchbox.Model, row["model"])


@pytest.mark.parametrize("side", ["benchbox", "LinearSVC for each label"])
@pytest.mark.parametrize(("dataset", "average"), [("reuters", "micro"), ("goemotions", "macro")])
def test_fit_and_predict(race, corpus, tmp_path, dataset, average, side):
    texts, cells, splits = (np.array(column, object) for column in corpus(dataset, "text", "label", "split"))
    marks, is_test = evaluator_of("multilabel").target(Labels.of(cells)).encoded, splits == "test"
    train, labels, test = texts[~is_test].tolist(), marks[~is_test], texts[is_test].tolist()
    parts = winner(dataset, tmp_path) if side == "benchbox" else None

    def score():
        predicted = ours(*parts, train, labels, cells[~is_test], test) if parts else peer(train, labels, test)
        return f1_score(marks[is_test], predicted, average=average)

    race(f"multilabel on {dataset}", side, score, agree=lambda our_f1, peer_f1: our_f1 >= peer_f1, rounds=3)
