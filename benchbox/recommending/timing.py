"""How long a query takes, from the headline to the explained hits."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from benchbox.features import take
from benchbox.plugins.declarations import Featuriser
from benchbox.recommending.catalogue import Catalogue
from benchbox.recommending.explaining import explainer
from benchbox.recommending.recommenders import Recommender
from benchbox.recommending.search import Search
from benchbox.stages.table import Rows
from benchbox.stages.trial import Trial

_PUBLISHED_QUERIES = 50
_FEWEST_QUERIES, _MOST_QUERIES, _PATIENCE_MS = 200, 2000, 3000
_SHRINKAGE = (8, 4, 2)
_SMALLEST_CORPUS = 100


def sample_order(size: int) -> Rows:
    """Its first n rows are those of `DataFrame.sample(n, random_state=42)`, which the study used."""
    return np.random.RandomState(42).permutation(size)


def latencies(recommender: Recommender) -> dict[str, float]:
    """The mean and extremes over the study's 50 headlines; the median and tail over as many as time allows."""
    times, spent = [], 0.0
    for taken in islice(_times(recommender, sample_order(len(recommender))), _MOST_QUERIES):
        times.append(taken)
        spent += taken
        if len(times) >= _FEWEST_QUERIES and spent > _PATIENCE_MS:
            break
    if not times:
        return {}
    first, (median, tail) = times[:_PUBLISHED_QUERIES], np.percentile(times, [50, 99]).tolist()
    summary = {"mean": sum(first) / len(first), "min": min(first), "max": max(first), "median": median, "p99": tail}
    return {f"latency_{name}_ms": value for name, value in summary.items()}


def growth(recommender: Recommender, trial: Trial) -> dict[str, float]:
    """The slope of log latency on log corpus size, which is 1 if they are proportional.

    The same headlines are put to models fitted on parts of the corpus. A model that makes its own features is left
    out, since it would make them all again.
    """
    size, order = len(recommender), sample_order(len(recommender))
    featurises = any(isinstance(each.declaration, Featuriser) for each in trial.recipe.model.family())
    if featurises or size < _SMALLEST_CORPUS * max(_SHRINKAGE):
        return {}
    sizes = [size // factor for factor in _SHRINKAGE]
    medians = [_median(_part(recommender, trial, order[:rows]), np.arange(rows)) for rows in sizes]
    slope = np.polyfit(np.log([*sizes, size]), np.log([*medians, _median(recommender, order)]), 1)[0]
    return {"latency_exponent": float(slope)}


def _part(recommender: Recommender, trial: Trial, rows: Rows) -> Recommender:
    features, arrow = take(recommender.search.features, rows.tolist()), trial.table.arrow.take(rows)
    model = trial.recipe.model.build(trial.seed)
    model.fit(features)
    return replace(
        recommender,
        catalogue=Catalogue.of(arrow),
        search=Search(model, features, len(rows)),
        explainer=explainer(trial.transformer, features, arrow["text"]),
    )


def _median(recommender: Recommender, rows: Rows) -> float:
    return float(np.median(list(islice(_times(recommender, rows), _PUBLISHED_QUERIES))))


def _times(recommender: Recommender, rows: Rows) -> Iterator[float]:
    """Milliseconds for each row's headline, after untimed queries for others that load any compiled code."""
    repr(recommender.recommend_rows(rows[-3:].tolist()))
    for headline in filter(str.strip, map(recommender.catalogue.title, rows)):
        started = time.perf_counter()
        _ = [hit.shared_terms for hit in recommender.recommend(headline)]
        yield (time.perf_counter() - started) * 1000
