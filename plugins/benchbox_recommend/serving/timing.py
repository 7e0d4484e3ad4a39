"""How long a query takes, from the headline to the explained hits."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from benchbox import Featuriser
from benchbox.features import take
from benchbox.tasks import Rows, Trial, critical_value
from benchbox_recommend.serving.catalogue import Catalogue
from benchbox_recommend.serving.explaining import explainer
from benchbox_recommend.serving.recommender import NeighbourSearch, Recommender

_PUBLISHED_QUERIES = 50
_FEWEST_QUERIES, _MOST_QUERIES, _PATIENCE_MS = 200, 2000, 3000
_SHRINKAGE = (8, 4, 2)
_SMALLEST_CORPUS = 100
_ROUNDS, _ROUND_QUERIES = 6, 10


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
    """The slope of log latency on log corpus size, which is 1 if they are proportional, with its interval.

    The same headlines are put to models fitted on parts of the corpus. The sizes take turns, so that a slow spell
    falls on them all. A model that makes its own features is left out, since it would make them all again.
    """
    size, order = len(recommender), sample_order(len(recommender))
    featurises = any(isinstance(each.declaration, Featuriser) for each in trial.recipe.model.family())
    if featurises or size < _SMALLEST_CORPUS * max(_SHRINKAGE):
        return {}
    parts = [_part(recommender, trial, order[: size // factor]) for factor in _SHRINKAGE]
    medians = []
    for places in np.arange(_ROUNDS * _ROUND_QUERIES).reshape(_ROUNDS, -1):
        medians.append([*(_median(part, places) for part in parts), _median(recommender, order[places])])
    timed_rounds = [each for each in medians if all(each)]
    if len(timed_rounds) < 2:
        return {}
    slope, margin = exponent([*map(len, parts), size], np.array(timed_rounds))
    return {"latency_exponent": slope, "latency_exponent_low": slope - margin, "latency_exponent_high": slope + margin}


def exponent(sizes: list[int], times: NDArray[np.float64]) -> tuple[float, float]:
    """The slope of log time on log size, and its 95% margin. `times` has a row for each round and a column a size.

    The margin counts how far the sizes lie from one line, and how far a round's slope strays. The second is not
    divided by the number of rounds: they share the machine's state, which the next run will not.
    """
    log_sizes, log_times = np.log(sizes), np.log(times)
    (slope, _), covariance = np.polyfit(log_sizes, np.median(log_times, axis=0), 1, cov=True)
    by_round = np.polyfit(log_sizes, log_times.T, 1)[0]
    misfit = critical_value(len(sizes) - 2) * np.sqrt(covariance[0, 0])
    noise = critical_value(len(times) - 1) * by_round.std(ddof=1)
    return float(slope), float(np.hypot(misfit, noise))


def _part(recommender: Recommender, trial: Trial, rows: Rows) -> Recommender:
    features, arrow = take(recommender.search.features, rows.tolist()), trial.table.arrow.take(rows)
    model = trial.recipe.model.build(trial.seed)
    model.fit(features)
    return replace(
        recommender,
        catalogue=Catalogue.of(arrow),
        search=NeighbourSearch(model, features, len(rows)),
        explainer=explainer(trial.featuriser(), features, arrow["text"]),
    )


def _median(recommender: Recommender, rows: Rows) -> float:
    """Zero if all their headlines are blank."""
    return float(np.median(list(_times(recommender, rows)) or [0]))


def _times(recommender: Recommender, rows: Rows) -> Iterator[float]:
    """Milliseconds for each row's headline, after untimed queries for others that load any compiled code."""
    recommender.recommend_rows(rows[-3:].tolist())
    for headline in filter(str.strip, map(recommender.catalogue.title, rows)):
        started = time.perf_counter()
        recommender.recommend(headline)
        yield (time.perf_counter() - started) * 1000
