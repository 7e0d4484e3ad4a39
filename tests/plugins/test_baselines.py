import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import benchbox
from benchbox_baselines import majority, random, word_overlap

LABELS = np.array(["b", "a", "b", "b"])
KINDS = [
    csr_matrix((4, 2)),
    np.zeros((4, 2)),
    benchbox.Sequences(np.ones(4, np.int32), np.arange(5), np.zeros((2, 2), np.float32)),
    [""] * 4,
]


@pytest.mark.parametrize("features", KINDS)
def test_guessers_take_every_kind_of_features(features):
    assert majority().fit(features, LABELS).predict(features).tolist() == ["b"] * 4
    assert len(random().fit(features, LABELS).predict(features)) == 4


def test_random_follows_the_training_shares_and_its_seed():
    first, again, other = (random(seed).fit([""] * 4, LABELS).predict([""] * 5000) for seed in (1, 1, 2))
    assert (first == "b").mean() == pytest.approx(0.75, abs=0.02)
    assert first.tolist() == again.tolist() != other.tolist()


def plain_overlap(rows, text):
    counts = {label: Counter() for _, label in rows}
    for row, label in rows:
        counts[label].update(row.split(" "))
    words = [word for word in text.split(" ") if not all(word in each for each in counts.values())]
    return max(counts, key=lambda label: sum(counts[label][word] + 1 for word in words if word in counts[label]))


text = st.text("aAé中 \n", max_size=8)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(text, st.sampled_from("zxy")), min_size=1), st.lists(text))
def test_word_overlap_follows_its_definition(rows, unseen):
    texts, labels = zip(*rows, strict=True)
    model = pickle.loads(pickle.dumps(word_overlap().fit(list(texts), np.array(labels))))
    assert model.predict(unseen).tolist() == [plain_overlap(rows, each) for each in unseen]


def test_word_overlap_predicts_many_texts_in_order():
    model = word_overlap().fit(["tea", "goal"], np.array(["food", "sport"]))
    assert model.predict(["tea", "goal", "goal"] * 3000).tolist() == ["food", "sport", "sport"] * 3000


def test_baselines_import_no_scikit_learn():
    script = "import sys, benchbox_baselines as b; b.random(), b.majority(), b.word_overlap(); print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
