"""A plugin file in which every plugin breaks the contract in one way."""

import itertools
import os
import threading
from pathlib import Path

import numpy as np
import pandas as pd

import benchbox

CALLS = itertools.count()


def each(function):
    return lambda: lambda texts: [function(text) for text in texts]


class Features:
    def __init__(self, row):
        self.row = row

    def fit(self, texts, labels):
        return self

    def transform(self, texts):
        return np.array([self.row(text, texts) for text in texts], dtype=float)


class Constant:
    def fit(self, texts, labels):
        self.classes_ = np.unique(labels)

    def predict(self, texts):
        return [self.classes_[0]] * len(texts)


class Short(Constant):
    def predict(self, texts):
        return super().predict(texts)[1:]


class Numbers(Constant):
    def predict(self, texts):
        return [0] * len(texts)


class Improbable(Constant):
    def predict_proba(self, texts):
        return np.ones((len(texts), len(self.classes_)))


class Unseeded(Constant):
    def fit(self, texts, labels):
        super().fit(texts, labels)
        self.chances = np.random.default_rng().dirichlet(np.ones(len(self.classes_)))

    def predict_proba(self, texts):
        return np.tile(self.chances, (len(texts), 1))


class AsciiTraining(Constant):
    def fit(self, texts, labels):
        "".join(texts).encode("ascii")
        super().fit(texts, labels)


class Locked(Constant):
    def __init__(self):
        self.lock = threading.Lock()


class Forgetful(Constant):
    def __getstate__(self):
        return {"classes_": self.classes_[::-1]}


class DiesOnLoading(Constant):
    def __reduce__(self):
        return os._exit, (3,)


class OneCluster:
    def fit_predict(self, texts):
        return [0]


class Lost:
    def fit(self, texts):
        return self

    def kneighbors(self, texts, n_neighbors):
        return [[0.1]], [[10**6]]


@benchbox.hookimpl
def benchbox_preprocessors():
    return [
        benchbox.Preprocessor("drops", lambda: lambda texts: texts[1:]),
        benchbox.Preprocessor("tokens", each(str.split)),
        benchbox.Preprocessor("batchwise", lambda: lambda texts: [str(len(texts))] * len(texts)),
        benchbox.Preprocessor("first-word", each(lambda text: text.split()[0])),
        benchbox.Preprocessor("latin", each(lambda text: text.encode("latin-1").decode("latin-1"))),
    ]


@benchbox.hookimpl
def benchbox_featurisers():
    rows = {
        "widens": lambda text, texts: [1] * len(texts),
        "divides": lambda text, texts: [1 / len(text) if text else np.nan],
        "hashes": lambda text, texts: [hash(text) % 1000],
    }
    return [
        benchbox.Featuriser("not-sparse", lambda: Features(rows["widens"])),
        *(benchbox.Featuriser(name, lambda row=row: Features(row), "dense") for name, row in rows.items()),
    ]


@benchbox.hookimpl
def benchbox_models():
    classifiers = Short, Numbers, Improbable, Unseeded, AsciiTraining, DiesOnLoading, Locked, Forgetful
    return [
        *(benchbox.Model(model.__name__, model, ("text",)) for model in classifiers),
        benchbox.Model("OneCluster", OneCluster, ("text",), "cluster"),
        benchbox.Model("Lost", Lost, ("text",), "recommend"),
    ]


@benchbox.hookimpl
def benchbox_datasets():
    return [
        benchbox.Dataset("a-list", lambda: ["text"]),
        benchbox.Dataset("no-text", lambda: pd.DataFrame({"body": ["text"]})),
        benchbox.Dataset("drifts", lambda: pd.DataFrame({"text": [str(next(CALLS))]})),
    ]


@benchbox.hookimpl
def benchbox_metrics():
    def recall(true, predicted):
        return np.mean([int(sum((true == predicted) & (true == c))) / int(sum(true == c)) for c in set(predicted)])

    return [
        benchbox.Metric("an-array", lambda true, predicted: true == predicted),
        benchbox.Metric("upside-down", lambda true, predicted: np.mean(true != predicted)),
        benchbox.Metric("needs-every-label", recall),
    ]


@benchbox.hookimpl
def benchbox_studies():
    return [benchbox.Study("gone", Path(__file__).with_name("gone.toml"))]
