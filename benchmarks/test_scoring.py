"""Scoring a row, writing its record and testing it against another, with many classes and with many rows."""

import numpy as np
import pytest
from scipy.special import softmax

from benchbox.results.leaderboard import leaderboard
from benchbox.results.records import Identity, Record
from benchbox.results.scoring import scored
from benchbox.tasks import Result
from benchbox_classify import classify


def unscored(model, rows, classes, seed):
    """Make the record of a model that is right on about four rows in five."""
    draw, each = np.random.default_rng(seed), np.arange(rows, dtype=np.int32)
    true = each % classes
    margins = draw.standard_normal((rows, classes), np.float32)
    margins[each, true] += np.sqrt(2 * np.log(classes)) + draw.normal(0.7, 1, rows)
    details = {"class_counts": dict.fromkeys(map(str, range(classes)), 1), "score_kind": "probability"}
    arrays = {"true": true, "predicted": margins.argmax(axis=1), "class_scores": softmax(2 * margins, axis=1)}
    result = Result({"data_fingerprint": "data"}, details, arrays | {"rows": each, "units": each, "copies": each})
    identity = Identity("study", "classify", "data", "raw", "text", model, 0, "test")
    return Record(identity, "run", "holdout", "roc_auc", result=result)


@pytest.mark.parametrize(("rows", "classes"), [(3080, 77), (5500, 151), (20_000, 1000), (1_000_000, 10)])
def test_scoring(benchmark, tmp_path, rows, classes):
    rival = scored(unscored("rival", rows, classes, seed=0), classify(), [], print, repr).light()
    record = unscored("model", rows, classes, seed=1)

    def score():
        finished = scored(record, classify(), [], print, repr)
        finished.write(tmp_path / "record.npz")
        return leaderboard([rival, finished], {})

    benchmark.group = "scoring one row"
    _, second = benchmark.pedantic(score, rounds=3)
    print(f"\n{rows:,} rows, {classes:,} classes: a record of {(tmp_path / 'record.npz').stat().st_size / 1e6:.1f} MB")
    assert 0 < second["p_vs_best"] <= 1
