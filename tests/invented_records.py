"""Records with as many mistakes as a test asks for, made without a run."""

import numpy as np
import pytest

from benchbox.results.records import Identity, Record
from benchbox.results.scoring import scored
from benchbox.tasks import Result
from benchbox_classify import classify

TRUE = np.arange(400) % 4


def record(model, mistakes, *, run="now", dataset="data", featuriser="text", split="validation", seed=0, **columns):
    """A classifier's row under `select`, which errs on its first rows."""
    rows = np.arange(len(TRUE))
    predicted = np.where(rows < mistakes, (TRUE + 1) % 4, TRUE)
    arrays = {"rows": rows, "true": TRUE, "predicted": predicted, "copies": rows, "units": rows, "overlap": rows < 0}
    facts = {"data_fingerprint": dataset, "scored_fingerprint": f"{dataset} {split} {seed}", "n_eval": len(rows)}
    facts["picked_on"] = "validation" if split == "test" else None
    result = Result(facts | columns, {"class_counts": dict.fromkeys("abcd", 100)}, arrays)
    identity = Identity("study", "classify", dataset, "raw", featuriser, model, seed, split)
    return scored(Record(identity, run, "select", "accuracy", result=result), classify(), [], pytest.fail, str)
