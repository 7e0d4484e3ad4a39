"""Keeps a model that was trained elsewhere from winning on rows that it has already seen."""

import numpy as np
from numpy.typing import NDArray

from benchbox.results.records import Record

_MOST_LEAKED = 0.01
"""A few texts, such as `thanks`, recur in any new data. So small a share cannot move accuracy by more than a point."""


def leaked(record: Record) -> NDArray[np.bool_]:
    """Mark the scored rows that the model trained on, although the run had set them aside."""
    arrays = record.result.arrays
    return arrays["leaked"] if "leaked" in arrays else np.zeros(len(arrays["rows"]), bool)


def is_ranked(record: Record) -> bool:
    """Whether its score can be set against others. If not, it is listed after them, and is never the winner."""
    if record.result.details.get("trained_on_this_data"):
        return False
    return "leaked" not in record.result.arrays or bool(leaked(record).mean() <= _MOST_LEAKED)


def columns(record: Record) -> dict[str, object]:
    """Give the leaderboard's `warning`, with what the model has seen, and `ranked` if it is not."""
    if not record.result.columns.get("trained_elsewhere"):
        return {}
    warnings = [record.result.columns.get("warning"), *record.result.details.get("cautions", ())]
    if leaked(record).any():
        seen = record.result.arrays["overlap"]
        warnings.insert(0, f"It trained on {seen.sum():,} of the {len(seen):,} rows that score it.")
    if is_ranked(record):
        return {"warning": " ".join(filter(None, warnings)) or None}
    return {"warning": " ".join(filter(None, ["Not ranked.", *warnings])), "ranked": False}
