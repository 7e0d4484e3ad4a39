"""Makes the leaderboard: a row for each record, with its intervals and its test against the best."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils import statistics
from benchbox._utils.digests import digest
from benchbox._utils.statistics import Rivals, Score
from benchbox.results.records import Record

FORMAT = 1
Row = dict[str, Any]
"""A row's values by column. Tasks and metric plugins add columns of their own."""
# Every leaderboard starts with the first of these and ends with the second. Other measures go between.
_LEADING = (
    *("id", "study", "task", "dataset", "preprocessor", "featuriser", "model", "seed", "split", "status"),
    *("n_train", "n_eval", "accuracy", "macro_f1", "metric", "ci_low", "ci_high", "p_vs_best"),
    *("overlap", "score_without_overlap", "precision_at_k", "nmi"),
    *("latency_mean_ms", "latency_min_ms", "latency_max_ms", "fit_s", "predict_s", "peak_mb", "chosen"),
    *("latency_median_ms", "texts_per_s", "model_bytes"),
)
_TRAILING = (
    *("best_id", "protocol", "picked_on", "shots", "near_copies"),
    *("data_fingerprint", "train_fingerprint", "scored_fingerprint", "comparable"),
    *("latest", "warning", "log", "error", "format"),
)


def by_pipeline(records: Iterable[Record]) -> list[list[Record]]:
    """Group the records of a run that differ only in their seed. A protocol's tested winners are one group."""
    groups = defaultdict(list)
    for record in records:
        of = record.identity
        pipeline = None if record.picked_on else of.pipeline
        groups[record.run, of.study, of.task, of.dataset, record.protocol, of.split, of.shots, pipeline].append(record)
    return list(groups.values())


def pooled(scored: Iterable[tuple[Record, Score]]) -> Score:
    """Average some records' scores, counting the variance between seeds. Those of one seed have the same rows."""
    by_seed = defaultdict(list)
    for record, score in scored:
        by_seed[record.identity.seed].append((record, score))
    groups = [by_seed[seed] for seed in sorted(by_seed)]
    means = [statistics.mean([score for _, score in group]) for group in groups]
    if len(means) == 1:
        return means[0]
    return statistics.over_seeds(means, [_units(*group[0]) for group in groups])


def _units(record: Record, score: Score) -> NDArray[Any]:
    """Number each entry of the influence by its unit's first row in the data, which is the same in every split."""
    arrays = record.result.arrays
    firsts = np.unique(arrays["units"], return_index=True)[1] if "units" in arrays else range(len(arrays["rows"]))
    if len(firsts) != len(score.influence):  # A metric plugin's entries are blocks of units.
        return np.arange(len(score.influence))
    return np.asarray(arrays["rows"][firsts])


def columns(rows: Iterable[Row]) -> list[str]:
    """List the leaderboard's columns: the fixed ones, and any other that a row fills."""
    others = {name for row in rows for name, value in row.items() if value not in (None, "")}
    return [*_LEADING, *sorted(others - {*_LEADING, *_TRAILING}), *_TRAILING]


def leaderboard(records: Iterable[Record], latest_runs: Mapping[str, str]) -> list[Row]:
    """Make a row for each record, best first within each study, dataset and split."""
    ordered = sorted(records, key=rank_order)
    tests = _against_best(sorted(ordered, key=lambda record: not is_latest(record, latest_runs)))
    return [
        _row(record) | {"p_vs_best": None, "latest": is_latest(record, latest_runs)} | tests.get(record.id, {})
        for record in ordered
    ]


def is_latest(record: Record, latest_runs: Mapping[str, str]) -> bool:
    return latest_runs.get(record.identity.study, record.run) == record.run


def rank_order(record: Record) -> tuple[Any, ...]:
    """The sort key of the leaderboard. Ties go by name, so the order of the flags decides nothing."""
    of = record.identity
    merit = record.score.merit if record.score else -np.inf
    split = of.split != "validation", of.split == "test", of.split
    return of.study, of.task, of.dataset, split, of.shots or 0, -merit, of.pipeline, of.seed


def _against_best(records: list[Record]) -> dict[str, Row]:
    """Test each pipeline's mean over its seeds, among all the pipelines that were scored alike for those seeds."""
    groups = by_pipeline(record for record in records if record.score)
    pipelines = [{_setting(record): record for record in group} for group in groups]
    having = defaultdict(list)
    for pipeline in pipelines:
        for setting in pipeline:
            having[setting].append(pipeline)
    tests: dict[str, Row] = {}
    for settings in set(map(frozenset, pipelines)):
        tests |= _paired_tests([each for each in having[next(iter(settings))] if settings <= each.keys()], settings)
    return tests


def _setting(record: Record) -> str:
    """A key that is equal for records that can be tested against each other."""
    of, data = record.identity, record.result.columns["data_fingerprint"]
    return "c" + digest(data, of.task, of.split, of.shots, of.seed, record.scored_rows, record.ranked_by)[:11]


def _paired_tests(pipelines: list[dict[str, Record]], settings: frozenset[str]) -> dict[str, Row]:
    """Test the pipelines against their best, and return the resulting columns by row id.

    A pipeline that also ran with other seeds is a rival here, but has its own test where those count too.
    """
    if len(pipelines) == 1:
        return {}
    shared = ([pipeline[setting] for setting in settings] for pipeline in pipelines)
    scores = [pooled((record, record.score) for record in records if record.score) for records in shared]
    winner = pipelines[int(np.argmax([score.merit for score in scores]))]
    rivals = Rivals(scores)
    tests = {}
    for pipeline, score in zip(pipelines, scores, strict=True):
        if pipeline is not winner and pipeline.keys() == settings:
            p_value = rivals.p_value(score)
            for setting, record in pipeline.items():
                tests[record.id] = {"p_vs_best": p_value, "best_id": winner[setting].id}
    return tests


def measures(record: Record) -> Row:
    """Return the columns that come from a record's result alone."""
    row = dict(record.result.columns)
    metric = record.ranked_by
    for name, score in record.scores.items():
        row |= {name: score.value} | dict(zip((f"{name}_low", f"{name}_high"), score.interval, strict=True))
    if metric:
        row |= {"metric": metric, "ci_low": row[f"{metric}_low"], "ci_high": row[f"{metric}_high"]}
    if history := record.result.details.get("history"):
        row["epochs"] = max(map(len, history.values()))
    return row


def _row(record: Record) -> Row:
    lower = " ".join(name for name, score in record.scores.items() if score.lower_is_better)
    facts = {"id": record.id, "status": record.status, "protocol": record.protocol, "error": record.error}
    facts |= {"uses_seed": record.result.details.get("uses_seed"), "comparable": record.score and _setting(record)}
    facts |= {"scales": " ".join(f"{name}={each.scale:.3g}" for name, each in record.scores.items() if each.scale != 1)}
    return measures(record) | asdict(record.identity) | facts | {"lower_is_better": lower, "format": FORMAT}
