"""Reads the results of Benchbox 0.1.0. Nothing else knows how they differ from today's."""

from typing import Any

import numpy as np

from benchbox._utils.statistics import Score
from benchbox.pipeline.evaluator import Result, evaluator_of
from benchbox.pipeline.metrics import task_scores
from benchbox.spec.selectors import name_of

# What the gate says when a baseline from that release no longer matches.
MOVED_PROTOCOL = (
    "The baseline is from Benchbox 0.1.0, which used `holdout` for data with its own test rows. The default is now "
    "`select`. --protocol holdout runs as before."
)
MOVED_SPLIT = (
    "The baseline is from Benchbox 0.1.0, whose splits parted near-copies. They now stay together, so other rows are "
    "scored, and a score that they flattered is lower. Upgrade in a commit of its own, on a gate that passed before."
)
UNKNOWN_ROWS = (
    "The baseline is from Benchbox 0.1.0, which did not record which rows were scored, so any change of data stops "
    "the comparison. If you changed none, this release loads it differently, as the changelog says: upgrade in a "
    "commit of its own, on a gate that passed before."
)
_SCORED_UNITS = {"cv": "cross-validated rows", "all": "rows"}


def is_new_default(baseline_protocol: str, protocol: str) -> bool:
    """Whether the first was that release's default for data with its own test rows, and the second is today's."""
    return (baseline_protocol, protocol) == ("holdout", "select")


def picked_on(split: str, protocol: str) -> str | None:
    """Work out the column `picked_on`, which that release lacked. Only one protocol tested a winner then."""
    return "validation" if split == "test" and name_of(protocol) == "select" else None


def upgrade_record(header: dict[str, Any], task: str, split: str, result: Result) -> None:
    """Add to a record's header and result what it lacks. It stored the scores of metric plugins, but not its task's."""
    stored, evaluator = header.pop("plugin_scores"), evaluator_of(task)
    header["scores"] = {}
    result.columns["picked_on"] = picked_on(split, header["protocol"])
    result.columns["scored_unit"] = "queries" if task == "recommend" else _SCORED_UNITS.get(split)
    if header["status"] == "ok" and evaluator:
        own_metric = "" if header["metric"] in stored else header["metric"]  # A plugin's name may be built in by now.
        header["scores"], columns = task_scores(evaluator, result, own_metric)
        result.columns |= columns
        for name, fields in stored.items():
            header["scores"][name] = Score(**fields | {"influence": np.array(fields["influence"])})
