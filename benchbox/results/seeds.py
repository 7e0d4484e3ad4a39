"""A pipeline's score over its seeds, each of which may have drawn another split."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox import statistics
from benchbox.results.records import Record
from benchbox.statistics import Score


def by_pipeline(records: Iterable[Record]) -> list[list[Record]]:
    """Group the records of a run that differ only in their seed. A protocol's tested winners are one group."""
    groups = defaultdict(list)
    for record in records:
        of = record.identity
        pipeline = None if record.picked_on else of.pipeline
        groups[record.run, of.study, of.task, of.dataset, record.protocol, of.split, of.shots, pipeline].append(record)
    return list(groups.values())


def pooled(scored: Iterable[tuple[Record, Score]]) -> Score:
    """The mean of some records' scores, with the variance between seeds. Those of one seed have the same rows."""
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
