import numpy as np
import pytest
from benchbox_nbsvm import nbsvm
from scipy.sparse import csr_array

import benchbox
from benchbox.testing import assert_conforms

COUNTS = csr_array(np.array([[3, 0, 1], [1, 0, 0], [0, 2, 1], [0, 1, 1]]))
LABELS = np.array(["a", "a", "b", "b"])


def test_it_keeps_the_plugin_contract():
    assert_conforms("benchbox-nbsvm")


def test_without_the_svm_its_weights_are_the_log_count_ratios():
    ratios = np.log(np.array([3, 1, 2]) / 6) - np.log(np.array([1, 3, 3]) / 7)
    weights = nbsvm(beta=0).fit(COUNTS, LABELS).coef_[0]
    assert weights / np.linalg.norm(weights) == pytest.approx(ratios / np.linalg.norm(ratios))


def test_only_presence_counts():
    model = nbsvm().fit(COUNTS, LABELS)
    assert model.decision_function(COUNTS * 5) == pytest.approx(model.decision_function(COUNTS))
    assert model.predict(COUNTS).tolist() == LABELS.tolist()


def test_a_bad_setting_is_named():
    with pytest.raises(benchbox.BenchboxError, match="beta"):
        nbsvm(beta=2)


def test_it_is_ranked_above_the_majority(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHBOX_CACHE", str(tmp_path / "cache"))
    board = benchbox.run(datasets="sample", models=["majority", "nbsvm"], protocol="holdout", out=tmp_path, jobs=1)
    assert board["model"].tolist() == ["nbsvm", "majority"]
    assert board["status"].tolist() == ["ok", "ok"]
