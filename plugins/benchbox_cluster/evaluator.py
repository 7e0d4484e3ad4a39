"""How a clusterer is driven, scored and shown."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.features import word_pattern
from benchbox.tasks import (
    UNLABELLED,
    Confusion,
    Evaluator,
    Pipeline,
    PluginError,
    Result,
    Score,
    TextTable,
    Trial,
    timed,
)

TOP_TERMS = 8
_ARI_LIMITS = (-0.5, 1)
Counts = NDArray[np.float64]


class Clustering(Evaluator):
    answers_new_texts = False

    def evaluate(self, model: Any, trial: Trial) -> Result:
        size = len(trial.table)
        assigned, fit_s = timed(model.fit_predict, trial.train_features())
        clusters = np.unique(_checked(assigned, size, trial.recipe.model.name), return_inverse=True)[1].astype(np.int32)
        rows = np.flatnonzero(trial.table.labels != UNLABELLED).astype(np.int32)
        return Result(
            {"n_train": size, "n_eval": len(rows), "fit_s": fit_s, "clusters": int(clusters.max()) + 1},
            {"class_counts": trial.table.labelling.counts, "top_terms": _top_terms(trial, clusters)},
            {"rows": rows, "true": trial.table.labels[rows], "clusters": clusters},
        )

    def scores(self, result: Result) -> dict[str, Score]:
        return _agreement(result.arrays["true"].astype(np.int64), result.arrays["clusters"][result.arrays["rows"]])

    def details(self, result: Result, with_text: bool) -> list[TextTable | Confusion]:
        """Each cluster's size and commonest label. Its top terms are words of the corpus."""
        arrays, classes = result.arrays, list(result.details["class_counts"])
        assigned, terms = arrays["clusters"][arrays["rows"]], result.details["top_terms"] if with_text else []
        lines = []
        for cluster, size in enumerate(np.bincount(arrays["clusters"]).tolist()):
            counts = np.bincount(arrays["true"][assigned == cluster])
            label = [classes[counts.argmax()], f"{counts.max() / counts.sum():.0%}"] if len(counts) else ["", ""]
            lines.append([cluster + 1, f"{size:,}", *label, *([", ".join(terms[cluster])] if terms else [])])
        header = ["cluster", "texts", "commonest label", "its share", *(["top terms"] if terms else [])]
        return [TextTable("clusters", "Clusters", header, lines)]

    def check_fit(self, pipeline: Pipeline, texts: list[str], classes: NDArray[np.str_]) -> Any:
        assigned = pipeline.model.fit_predict(pipeline.fit_features(texts))
        return _checked(assigned, len(texts), type(pipeline.model).__name__)

    def check_answer(self, fitted: Any, texts: list[str]) -> list[NDArray[Any]]:
        return [fitted]


def _checked(assigned: Any, rows: int, model_name: str) -> NDArray[Any]:
    if np.shape(assigned) != (rows,):
        raise PluginError(f"The model {model_name} returned shape {np.shape(assigned)} for {rows:,} rows.")
    return np.asarray(assigned)


def _top_terms(trial: Trial, clusters: NDArray[np.int32]) -> list[list[str]]:
    """The words most over-represented in each cluster. A word of only one text could give that text away."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True, token_pattern=word_pattern())
    try:
        weights = vectoriser.fit_transform(trial.texts.strings())
    except ValueError:  # No word occurs twice.
        return []
    means = csr_array((1 / np.bincount(clusters)[clusters], (clusters, np.arange(len(clusters))))) @ weights
    overall = np.asarray(weights.mean(axis=0)).ravel()
    words = vectoriser.get_feature_names_out()
    found = []
    for row in (means[[cluster]] for cluster in range(means.shape[0])):
        excess = row.data - overall[row.indices]
        found.append(words[row.indices[np.argsort(-excess, kind="stable")[:TOP_TERMS]]].tolist())
    return found


def _agreement(true: NDArray[np.int64], clusters: NDArray[np.int32]) -> dict[str, Score]:
    """Score the clusters against the labels, by NMI and ARI.

    Both scores need only sums over the contingency table, so leaving a row out is a small update to each.
    """
    if len(true) < 3:
        return {}
    groupings = [
        np.unique(each, return_inverse=True)[1] for each in (true * (clusters.max() + 1) + clusters, true, clusters)
    ]
    found = {}
    for name, term, formula in ("nmi", _n_log_n, _nmi), ("ari", _pairs, _ari):
        sums, sums_without = [], []
        for members in groupings:
            counts = np.bincount(members).astype(np.float64)
            sums.append(term(counts).sum(keepdims=True))
            sums_without.append(sums[-1] + (term(counts - 1) - term(counts))[members])
        score = Score.of_jackknife(formula(len(true), *sums)[0], formula(len(true) - 1, *sums_without))
        found[name] = score if name == "nmi" else replace(score, fraction=False, limits=_ARI_LIMITS)
    return found


def _n_log_n(counts: Counts) -> Counts:
    return counts * np.log(np.maximum(counts, 1))


def _pairs(counts: Counts) -> Counts:
    return counts * (counts - 1) / 2


def _nmi(size: int, joint: Counts, true: Counts, clusters: Counts) -> Counts:
    both, first, second = (np.log(size) - total / size for total in (joint, true, clusters))
    return np.clip(_ratio(first + second - both, (first + second) / 2), 0, 1)


def _ari(size: int, joint: Counts, true: Counts, clusters: Counts) -> Counts:
    expected = true * clusters / (size * (size - 1) / 2)
    return _ratio(joint - expected, (true + clusters) / 2 - expected)


def _ratio(numerator: Counts, denominator: Counts) -> Counts:
    """Divide, with 1 for 0 / 0: two trivial groupings that are the same agree perfectly."""
    return np.divide(numerator, denominator, out=np.ones_like(numerator), where=np.abs(denominator) > 1e-12)
