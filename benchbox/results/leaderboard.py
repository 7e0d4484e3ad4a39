"""Makes the leaderboard: a row for each record, with its intervals and its test against the best."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchbox._utils import statistics
from benchbox._utils.digests import digest
from benchbox._utils.statistics import Rivals, Score
from benchbox._utils.storage import to_json
from benchbox.results import leaks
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


class Listing(NamedTuple):
    """What the leaderboard needs of a record, bar the influences for its test. JSON can hold it."""

    row: Row
    """The columns that depend on no other record."""
    run: str
    order: list[Any]
    pipeline: str
    """A key that it shares with its other seeds."""
    merit: float | None
    """None if it takes no part in the tests against the best."""
    score_digest: str

    @classmethod
    def of(cls, record: Record) -> "Listing":
        row, score = _row(record), record.score
        merit = score.merit if score and row.get("ranked") is not False else None
        fields = score and vars(score) | {"influence": hashlib.sha256(score.influence.tobytes()).hexdigest()}
        score_digest = digest(row["comparable"], to_json(fields))
        return cls(row, record.run, list(rank_order(record)), _pipeline_key(record), merit, score_digest)

    def is_latest(self, latest_runs: Mapping[str, str]) -> bool:
        return latest_runs.get(self.row["study"], self.run) == self.run


Remember = Callable[[str, Callable[[], list[float]]], list[float]]
"""Gives the p-values that were kept under a key, or else works them out with the function."""


def by_pipeline(records: Iterable[Record]) -> list[list[Record]]:
    """Group the records of a run that differ only in their seed. A protocol's tested winners are one group."""
    groups = defaultdict(list)
    for record in records:
        groups[record.run, _pipeline_key(record)].append(record)
    return list(groups.values())


def _pipeline_key(record: Record) -> str:
    of = record.identity
    pipeline = None if record.picked_on else of.pipeline
    return digest(of.study, of.task, of.dataset, record.protocol, of.split, of.shots, pipeline)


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
    rows = list(rows)
    others = set().union(*rows) - {*_LEADING, *_TRAILING}
    filled = (name for name in others if any(row.get(name) not in (None, "") for row in rows))
    return [*_LEADING, *sorted(filled), *_TRAILING]


def leaderboard(records: Iterable[Record], latest_runs: Mapping[str, str]) -> list[Row]:
    """Make a row for each record, best first within each study, dataset and split."""
    by_id = {record.id: record for record in records}
    return from_listings(map(Listing.of, by_id.values()), latest_runs, by_id.__getitem__, lambda _, work: work())


def from_listings(
    listings: Iterable[Listing], latest_runs: Mapping[str, str], record_of: Callable[[str], Record], remember: Remember
) -> list[Row]:
    """Make the leaderboard, and ask for records only where the tests between them are not remembered."""
    ordered = sorted(listings, key=lambda each: each.order)
    rows = {each.row["id"]: {**each.row, "p_vs_best": None, "latest": each.is_latest(latest_runs)} for each in ordered}
    latest_first = sorted(ordered, key=lambda each: not rows[each.row["id"]]["latest"])
    for settings, pipelines in _contests(latest_first):
        p_values = _p_values(pipelines, settings, record_of, remember)
        winner = max(pipelines, key=lambda pipeline: fmean(pipeline[each].merit or 0 for each in settings))
        for pipeline, p_value in zip(pipelines, p_values, strict=True):
            # A pipeline that also ran with other seeds is a rival here, but has its own test where those count too.
            if pipeline is not winner and len(pipeline) == len(settings):
                for setting, listing in pipeline.items():
                    rows[listing.row["id"]].update(p_vs_best=p_value, best_id=winner[setting].row["id"])
    return list(rows.values())


def rank_order(record: Record) -> tuple[Any, ...]:
    """The sort key of the leaderboard. Ties go by name, so the order of the flags decides nothing."""
    of = record.identity
    merit = record.score.merit if record.score and leaks.is_ranked(record) else -np.inf
    split = of.split != "validation", of.split == "test", of.split
    return of.study, of.task, of.dataset, split, of.shots or 0, -merit, of.pipeline, of.seed


def _contests(listings: list[Listing]) -> Iterable[tuple[list[str], list[dict[str, Listing]]]]:
    """Give each set of settings that some pipeline ran with, and the two or more pipelines that ran with them all."""
    pipelines: dict[object, dict[str, Listing]] = defaultdict(dict)
    for each in listings:
        if each.merit is not None:
            pipelines[each.run, each.pipeline][each.row["comparable"]] = each
    having = defaultdict(list)
    for pipeline in pipelines.values():
        for setting in pipeline:
            having[setting].append(pipeline)
    for settings in set(map(frozenset, pipelines.values())):
        rivals = [each for each in having[next(iter(settings))] if settings <= each.keys()]
        if len(rivals) > 1:
            yield sorted(settings), rivals


def _setting(record: Record) -> str:
    """A key that is equal for records that can be tested against each other."""
    of, data = record.identity, record.result.columns["data_fingerprint"]
    return "c" + digest(data, of.task, of.split, of.shots, of.seed, record.scored_rows, record.ranked_by)[:11]


def _p_values(
    pipelines: list[dict[str, Listing]], settings: list[str], record_of: Callable[[str], Record], remember: Remember
) -> list[float]:
    """Test each pipeline's mean over its seeds against the best's. That depends on the scores alone, in any order."""
    keys = ["".join([pipeline[setting].score_digest for setting in settings]) for pipeline in pipelines]
    distinct = dict(zip(keys, pipelines, strict=True))
    ordered = sorted(distinct)

    def work_out() -> list[float]:
        groups = ([record_of(distinct[key][setting].row["id"]) for setting in settings] for key in ordered)
        scores = [pooled((record, record.score) for record in records if record.score) for records in groups]
        return list(map(Rivals(scores).p_value, scores))

    p_values = dict(zip(ordered, remember(f"tests {digest(ordered)}", work_out), strict=True))
    return [p_values[key] for key in keys]


def measures(record: Record) -> Row:
    """Return the columns that come from a record's result alone."""
    row = record.result.columns | leaks.columns(record)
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
    facts |= {
        "uses_seed": record.result.details.get("uses_seed"),
        "comparable": _setting(record) if record.score else None,
    }
    facts |= {"scales": " ".join(f"{name}={each.scale:.3g}" for name, each in record.scores.items() if each.scale != 1)}
    return measures(record) | asdict(record.identity) | facts | {"lower_is_better": lower, "format": FORMAT}
