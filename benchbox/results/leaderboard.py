"""The leaderboard: a row for each record, with its intervals and its test against the best."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from benchbox.results.records import Record
from benchbox.results.subsets import on_subsets
from benchbox.statistics import Score, p_value
from benchbox.studies.spec import SPLITS
from benchbox.tasks import classify

FORMAT = 1
Row = dict[str, Any]

# Every leaderboard starts with the first of these and ends with the second. Other measures go between.
LEADING = (
    *("id", "study", "task", "dataset", "preprocessor", "featuriser", "model", "seed", "split", "status"),
    *("n_train", "n_eval", "accuracy", "macro_f1", "metric", "ci_low", "ci_high", "p_vs_best"),
    *("overlap", "score_without_overlap", "precision_at_k", "nmi"),
    *("latency_mean_ms", "latency_min_ms", "latency_max_ms", "fit_s", "predict_s", "peak_mb", "chosen"),
)
TRAILING = (
    *("best_id", "protocol", "shots", "data_fingerprint", "train_fingerprint", "scored_fingerprint"),
    *("latest", "warning", "log", "error", "format"),
)


def columns(rows: Iterable[Row]) -> list[str]:
    others = {name for row in rows for name, value in row.items() if value not in (None, "")}
    return [*LEADING, *sorted(others - {*LEADING, *TRAILING}), *TRAILING]


def leaderboard(records: Iterable[Record], latest_runs: Mapping[str, str]) -> list[Row]:
    """Best first within each study, dataset and split."""
    ordered = sorted(records, key=standing_order)
    tests = _against_best(sorted(ordered, key=lambda record: not is_latest(record, latest_runs)))
    return [
        _row(record) | {"p_vs_best": None, "latest": is_latest(record, latest_runs)} | tests.get(record.id, {})
        for record in ordered
    ]


def is_latest(record: Record, latest_runs: Mapping[str, str]) -> bool:
    return latest_runs.get(record.identity.study, record.run) == record.run


def standing_order(record: Record) -> tuple[Any, ...]:
    """Ties go by name, so the order in which plugins were asked for decides nothing."""
    of, merit = record.identity, record.score.merit if record.score else -np.inf
    return of.study, of.task, of.dataset, SPLITS.index(of.split), of.shots or 0, -merit, of.pipeline, of.seed


def _against_best(records: list[Record]) -> dict[str, Row]:
    """Each seed has its own contest, since the luckiest of several seeds is no pipeline's true score."""
    contests: dict[object, list[tuple[Record, Score]]] = defaultdict(list)
    for record in records:
        if record.score:
            of, data = record.identity, record.result.columns["data_fingerprint"]
            contest = data, of.task, of.split, of.shots, of.seed, record.scored_rows, record.ranked_by
            contests[contest].append((record, record.score))
    tests: dict[str, Row] = {}
    for entrants in contests.values():
        (winner, best), *others = sorted(entrants, key=lambda entrant: -entrant[1].merit)
        # A pipeline that gives the same result in two studies had only one chance to be lucky.
        contenders = max(len({(record.identity.pipeline, score.value) for record, score in entrants}), 2)
        for record, score in others:
            tests[record.id] = {"p_vs_best": p_value(best, score, contenders), "best_id": winner.id}
    return tests


def measures(record: Record) -> Row:
    """The columns that come from its result alone."""
    row, metric = dict(record.result.columns), record.ranked_by
    for name, score in record.scores.items():
        row |= {name: score.value} | dict(zip((f"{name}_low", f"{name}_high"), score.interval, strict=True))
    if metric:
        row |= {"metric": metric, "ci_low": row[f"{metric}_low"], "ci_high": row[f"{metric}_high"]}
    if metric in classify.METRICS:
        row |= on_subsets(record.result, row[metric], lambda part: part.score(metric).value)
    if history := record.result.details.get("history"):
        row["epochs"] = max(map(len, history.values()))
    return row


def _row(record: Record) -> Row:
    lower = " ".join(name for name, score in record.scores.items() if score.lower_is_better)
    facts = {"id": record.id, "status": record.status, "protocol": record.protocol, "error": record.error}
    return measures(record) | asdict(record.identity) | facts | {"lower_is_better": lower, "format": FORMAT}
