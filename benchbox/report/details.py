"""What the page needs to draw one row on demand, as compact JSON."""

from typing import Any

import numpy as np

from benchbox import wording
from benchbox.recipe import AXES
from benchbox.report.commands import Commands
from benchbox.report.contents import Contents
from benchbox.results.leaderboard import Row
from benchbox.results.records import Record
from benchbox.shareable import shareable_message, shareable_selector
from benchbox.tasks.classify import Predictions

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
        if classes := tuple(record.result.details.get("class_counts", ())):
            detail["classes"] = class_lists.setdefault(classes, len(class_lists))
        detail |= _findings(record, contents.with_text) | examples.get(record.id, {})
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


def _findings(record: Record, with_text: bool) -> Detail:
    result = record.result
    found: Detail = {}
    if "predicted" in result.arrays:
        found["confusion"] = _confusion(Predictions.of(result))
    if "clusters" in result.arrays:
        found["clusters"] = _clusters(record, with_text)
    if history := result.details.get("history"):
        found["history"] = [[wording.title(name), *map(wording.score, values)] for name, values in history.items()]
    return found


def _confusion(predictions: Predictions) -> list[int]:
    """The cells that are not empty, in reading order: the step from the last such cell, then the count."""
    flat = predictions.true.astype(np.int64) * len(predictions.classes) + predictions.predicted
    cells, counts = np.unique(flat, return_counts=True)
    pairs: list[int] = np.column_stack([np.diff(cells, prepend=0), counts]).ravel().tolist()
    return pairs


def _clusters(record: Record, with_text: bool) -> list[Detail]:
    """Each cluster's size and commonest label. Its top terms are words of the corpus."""
    arrays, facts = record.result.arrays, record.result.details
    found: list[Detail] = [{"size": size} for size in np.bincount(arrays["clusters"]).tolist()]
    assigned, width = arrays["clusters"][arrays["rows"]].astype(np.int64), max(len(facts["class_counts"]), 1)
    cells, counts = np.unique(assigned * width + arrays["true"], return_counts=True)
    labelled = np.bincount(assigned)
    for at in np.argsort(counts, kind="stable").tolist():  # The commonest comes last, and stays.
        cluster, label = divmod(int(cells[at]), width)
        found[cluster] |= {"label": label, "share": round(float(counts[at] / labelled[cluster]), 3)}
    for entry, terms in zip(found, facts["top_terms"] if with_text else (), strict=False):
        entry["terms"] = ", ".join(terms)
    return found
