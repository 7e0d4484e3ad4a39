"""What the page needs to draw one row on demand, as compact JSON."""

from typing import Any

import numpy as np

from benchbox import wording
from benchbox.pipeline.evaluator import Confusion, TextTable
from benchbox.recipe import AXES
from benchbox.report.commands import Commands
from benchbox.report.contents import Contents
from benchbox.results.leaderboard import Row
from benchbox.results.records import Record
from benchbox.shareable import shareable_message, shareable_selector

Detail = dict[str, Any]
_FACTS = {
    "chosen": "Chosen",
    "n_train": "Training rows",
    "n_eval": "Scored rows",
    "overlap": "Also in training",
    "score_without_overlap": "Score on unseen rows",
    "near_overlap": "Copy or near-copy in training",
    "fold_sd": "Deviation over folds",
    "model_bytes": "Model, bytes",
    "latency_median_ms": "Median latency, ms",
    "latency_p99_ms": "99th percentile, ms",
    "data_fingerprint": "Data fingerprint",
}


def details(contents: Contents, commands: Commands, examples: dict[str, Detail]) -> dict[str, Any]:
    """Rows share their lists of classes, by position."""
    class_lists: dict[tuple[str, ...], int] = {}
    rows = {}
    for row in contents.rows:
        record = contents.records[row["id"]]
        detail = rows[record.id] = _summary(row, record, contents) | {"command": commands.of(record)}
        evaluator = contents.evaluators.get(row["task"]) if record.status == "ok" else None
        blocks = evaluator.details(record.result, contents.with_text) if evaluator else ()
        detail["blocks"] = [_block(block, class_lists) for block in blocks]
        detail |= examples.get(record.id, {})
        if history := record.result.details.get("history"):
            detail["history"] = [[wording.title(name), *map(wording.score, values)] for name, values in history.items()]
    return {"rows": rows, "classes": list(class_lists), "facts": list(_FACTS.values()), "sources": wording.SOURCES}


def _summary(row: Row, record: Record, contents: Contents) -> Detail:
    dataset, *plugins = (shareable_selector(row[axis]) for axis in ("dataset", *AXES))
    return {
        "pipeline": " · ".join(plugins),
        "where": f"{row['study']} on {dataset}; {row['split']}, seed {row['seed']}",
        "source": row["source"],
        "trouble": contents.message(row["error"] or row.get("warning") or ""),
        "scores": [
            [wording.title(name), wording.score(row[name]), wording.interval(row[f"{name}_low"], row[f"{name}_high"])]
            for name in record.scores
            if name in row
        ],
        "facts": [_fact(name, row.get(name)) for name in _FACTS],
    }


def _fact(name: str, value: Any) -> str:
    return wording.score(value) if name == "score_without_overlap" else shareable_message(wording.amount(value))


def _block(block: TextTable | Confusion, class_lists: dict[tuple[str, ...], int]) -> Detail:
    if isinstance(block, Confusion):
        return {"classes": class_lists.setdefault(tuple(block.classes), len(class_lists)), "confusion": _cells(block)}
    rows = [list(map(wording.score, row)) for row in block.rows]
    return {
        "name": block.name,
        "title": block.title,
        "remark": block.remark,
        "header": list(block.header),
        "rows": rows,
    }


def _cells(confusion: Confusion) -> list[int]:
    """The cells that are not empty, in reading order: the step from the last such cell, then the count."""
    flat = confusion.true.astype(np.int64) * len(confusion.classes) + confusion.predicted
    cells, counts = np.unique(flat, return_counts=True)
    pairs: list[int] = np.column_stack([np.diff(cells, prepend=0), counts]).ravel().tolist()
    return pairs
