"""Recommending: index all the texts without their labels, then see how often a hit shares the query's label."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox import progress
from benchbox.features import by_row
from benchbox.tasks import UNLABELLED, Evaluator, Pipeline, Result, Rows, Score, Table, Transformer, Trial, timed
from benchbox_recommend.serving import timing
from benchbox_recommend.serving.explaining import ByWords
from benchbox_recommend.serving.recommender import Hit, NeighbourSearch, Recommender

K = 5
QUERIES = 5000
_STEP = 256


class Recommending(Evaluator):
    measures_latency = True

    def evaluate(self, model: Any, trial: Trial) -> Result:
        features = by_row(trial.train_features())
        _, fit_s = timed(model.fit, features)
        recommender, rows = _recommender(model, features, trial), _queries(trial.table)
        lists, predict_s = timed(_recommend, recommender, rows.tolist())
        words = ByWords.of(trial.table.arrow["text"])
        hits = np.array([[hit.row for hit in each] + [-1] * (K - len(each)) for each in lists], dtype=np.int32)
        arrays: dict[str, Any] = {
            "rows": rows.astype(np.int32),
            "hits": hits,
            "explained": np.array([sum(bool(hit.shared_terms) for hit in each) for each in lists], dtype=np.int8),
            "diversity": np.array([_diversity(words, each) for each in lists]),
        }
        columns: dict[str, Any] = {
            "n_train": len(recommender),
            "n_eval": len(rows),
            "fit_s": fit_s,
            "predict_s": predict_s,
            "k": K,
            "scored_unit": "queries",
        }
        return Result(columns, {}, arrays | _relevance(trial.table, recommender, rows, hits))

    def scores(self, result: Result) -> dict[str, Score]:
        """Score the lists of hits.

        An empty place in a list is neither relevant nor explained, but plays no part in its diversity.
        """
        arrays, found = result.arrays, {}
        if "relevant" in arrays:
            found["precision_at_k"] = Score.of_mean(arrays["relevant"].mean(axis=1))
            found["ndcg_at_k"] = Score.of_mean(ndcg(arrays["relevant"], arrays["available"]))
        lengths = (arrays["hits"] >= 0).sum(axis=1)
        if (lengths > 1).any():
            found["diversity"] = _ratio(arrays["diversity"], lengths > 1)
        return found | {"explained": Score.of_mean(arrays["explained"] / K)}

    def measure_latency(self, model: Any, trial: Trial) -> Result:
        recommender = _recommender(model, by_row(trial.train_features()), trial)
        return Result(timing.latencies(recommender) | timing.growth(recommender, trial))

    def check_fit(self, pipeline: Pipeline, texts: list[str], classes: NDArray[np.str_]) -> Any:
        features = by_row(pipeline.fit_features(texts))
        pipeline.model.fit(features)
        return pipeline, NeighbourSearch(pipeline.model, features, len(texts))

    def check_answer(self, fitted: Any, texts: list[str]) -> list[NDArray[Any]]:
        pipeline, search = fitted
        return [np.array(search.near(by_row(pipeline.features([text])), 3, set()), np.float64) for text in texts]


def ndcg(relevant: NDArray[np.bool_], available: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each list. The ideal comes from how many relevant articles the corpus has, not from how many were found."""
    discounts = 1 / np.log2(np.arange(relevant.shape[1]) + 2)
    return np.asarray(relevant @ discounts / discounts.cumsum()[available.clip(1, len(discounts)) - 1])


def _recommender(model: Any, features: Any, trial: Trial) -> Recommender:
    """Wrap a fitted model. It is asked only about its own rows, so it needs no preprocessor."""
    pipeline = Pipeline(list, Transformer.of(trial.recipe.featuriser, trial.featuriser()), model)
    return Recommender.of(trial.table, pipeline, features)


def _queries(table: Table) -> Rows:
    """Choose the rows to query: the same for every pipeline and seed, so that their scores are paired."""
    rows = timing.sample_order(len(table))
    return (rows[table.labels[rows] != UNLABELLED] if table.classes else rows)[:QUERIES]


def _recommend(recommender: Recommender, rows: list[int]) -> list[list[Hit]]:
    lists = []
    for start in range(0, len(rows), _STEP):
        progress(f"query {start + 1:,} of {len(rows):,}", start / len(rows))
        lists += recommender.recommend_rows(rows[start : start + _STEP], K)
    return lists


def _relevance(table: Table, recommender: Recommender, rows: Rows, hits: NDArray[np.int32]) -> dict[str, Any]:
    if not table.classes:
        return {}
    labels = table.labels
    barred = [(labels[list(recommender.catalogue.copies(row))] == labels[row]).sum() for row in rows.tolist()]
    return {
        "relevant": (hits >= 0) & (labels[hits] == labels[rows, None]),
        "available": np.bincount(labels[labels != UNLABELLED])[labels[rows]] - barred,
    }


def _diversity(words: ByWords, hits: list[Hit]) -> float:
    """One less the mean cosine between the hits' sets of words: a yardstick that is the same for every featuriser."""
    pairs = combinations([words.of_row(hit.row).keys() for hit in hits], 2)
    distances = [1 - len(one & other) / (len(one) * len(other) or 1) ** 0.5 for one, other in pairs]
    return sum(distances) / max(len(distances), 1)


def _ratio(parts: NDArray[Any], wholes: NDArray[Any]) -> Score:
    value = float(parts.sum() / wholes.sum())
    return Score(value, (parts - value * wholes) / wholes.sum())
