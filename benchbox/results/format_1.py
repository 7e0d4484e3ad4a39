"""Reads the results of Benchbox 0.1.0. Nothing else knows how they differ from today's."""

from typing import Any

import numpy as np

from benchbox._utils.statistics import Score
from benchbox.pipeline.evaluator import Result, evaluator_of
from benchbox.pipeline.metrics import task_scores
from benchbox.spec.selectors import name_of


def picked_on(split: str, protocol: str) -> str | None:
    """The column `picked_on`, which its rows lack. Only one protocol tested a winner then."""
    return "validation" if split == "test" and name_of(protocol) == "select" else None


def upgrade_record(header: dict[str, Any], task: str, split: str, result: Result) -> None:
    """Add to a record's header and result what it lacks. It stored the scores of metric plugins, but not its task's."""
    stored, evaluator = header.pop("plugin_scores"), evaluator_of(task)
    header["scores"] = {}
    result.columns["picked_on"] = picked_on(split, header["protocol"])
    if header["status"] == "ok" and evaluator:
        header["scores"], columns = task_scores(evaluator, result, header["metric"])
        result.columns |= columns
        for name, fields in stored.items():
            header["scores"][name] = Score(**fields | {"influence": np.array(fields["influence"])})
