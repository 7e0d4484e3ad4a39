import os
import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import benchbox
from benchbox._utils.progress import listening
from benchbox_keras import benchbox_models

FACTORIES = {model.name: model.factory for model in benchbox_models()}
RECURRENT = ["rnn", "gru", "lstm", "birnn", "bigru", "bilstm"]
CASES = [("keras-linear", "sparse"), ("dense-net", "sparse"), ("dense-net", "dense")]
CASES += [(name, "sequence") for name in RECURRENT]
CLASSES = np.array(["NA", "sport", "économie"])
EMBEDDINGS = np.random.default_rng(0).normal(size=(31, 24)).astype(np.float32)


def features(texts, kind="sequence"):
    ids = np.array([word for text in texts for word in text], np.int32)
    sequences = benchbox.Sequences(ids, np.cumsum([0, *map(len, texts)]), EMBEDDINGS)
    if kind == "sparse":
        return csr_array((np.ones(len(ids)), ids, sequences.offsets), shape=(len(texts), len(EMBEDDINGS)))
    return sequences.mean_vectors() if kind == "dense" else sequences


def corpus(size, kind, seed=0):
    """Each class has ten words of its own."""
    random = np.random.default_rng(seed)
    targets = random.integers(3, size=size)
    texts = [1 + 10 * target + random.integers(10, size=random.integers(3, 9)) for target in targets]
    return features(texts, kind), CLASSES[targets]


@cache
def fitted(name, kind="sequence"):
    return FACTORIES[name]().fit(*corpus(300, kind))


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_defaults_learn_from_a_small_file(name, kind):
    model, (unseen, labels) = fitted(name, kind), corpus(200, kind, seed=1)
    assert (model.predict(unseen) == labels).mean() > 0.9
    assert model.classes_.tolist() == sorted(CLASSES)
    assert model.history_["loss"][-1] < model.history_["loss"][0]


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_empty_texts_get_probabilities(name, kind):
    model = fitted(name, kind)
    np.testing.assert_allclose(model.predict_proba(features([[], []], kind)).sum(axis=1), [1, 1])
    assert model.predict_proba(features([], kind)).shape == (0, 3)


def test_a_new_process_repeats_both_loaded_and_refitted_models_to_the_last_bit(tmp_path):
    jobs = [(fitted(name, kind), *corpus(300, kind)) for name, kind in CASES]
    (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
    script = (
        "import numpy, pickle; jobs = pickle.load(open('jobs', 'rb'));"
        "numpy.save('scores', [(m.predict_proba(x), m.fit(x, y).predict_proba(x)) for m, x, y in jobs])"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    for (model, inputs, _), (loaded, refitted) in zip(jobs, np.load(tmp_path / "scores.npy"), strict=True):
        np.testing.assert_array_equal(loaded, model.predict_proba(inputs))
        np.testing.assert_array_equal(refitted, loaded)


def test_another_seed_gives_another_model():
    assert FACTORIES["rnn"](seed=1).fit(*corpus(300, "sequence")).history_ != fitted("rnn").history_


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.sampled_from(RECURRENT), st.lists(st.lists(st.integers(1, 30), max_size=20), min_size=2, max_size=5))
def test_padding_never_changes_a_score(name, texts):
    alone = [fitted(name).predict_proba(features([text]))[0] for text in texts]
    np.testing.assert_allclose(fitted(name).predict_proba(features(texts)), alone, atol=1e-5)


def test_only_the_opening_of_a_long_text_is_read():
    opening = [1] * 200
    scores = [fitted("bigru").predict_proba(features([text])) for text in (opening, opening + [25] * 100_000)]
    np.testing.assert_array_equal(*scores)


def test_training_on_noise_stops_early_and_restores_the_best_epoch():
    random = np.random.default_rng(0)
    inputs, labels = random.normal(size=(300, 50)), random.choice(CLASSES, 300)
    messages = []
    with listening(lambda message, _: messages.append(message)):
        model = FACTORIES["dense-net"](epochs=30, patience=2).fit(inputs, labels)
    best = np.argmin(model.history_["val_loss"]) + 1
    assert messages == [f"epoch {epoch + 1}/30" for epoch in range(best + 2)]
    stopped_there = FACTORIES["dense-net"](epochs=best, patience=2).fit(inputs, labels)
    np.testing.assert_array_equal(model.predict_proba(inputs), stopped_there.predict_proba(inputs))


def test_a_file_too_small_to_hold_rows_back_trains_on_them_all():
    model = FACTORIES["lstm"](epochs=20).fit(features([[1], [12, 13], []]), CLASSES)
    assert list(model.history_) == ["loss"]
    assert model.predict(features([[1], [12, 13]])).tolist() == ["NA", "sport"]


def test_train_share_leaves_rows_unseen():
    inputs, labels = csr_array(np.eye(50)), np.resize(CLASSES, 50)
    model = FACTORIES["keras-linear"](train_share=0.8).fit(inputs, labels)
    unlearnt = model.predict_proba(inputs) == model.predict_proba(csr_array((1, 50)))
    assert unlearnt.all(axis=1).sum() == 10


def test_a_matrix_too_large_to_densify_is_fine():
    rows = np.arange(100_000)
    inputs = csr_array((np.ones(len(rows)), (rows, rows % 3)), shape=(len(rows), 1_000_000))
    model = FACTORIES["dense-net"](units=8, dropout=0, epochs=1, learning_rate=0.01).fit(inputs, CLASSES[rows % 3])
    assert model.predict(inputs[:3]).tolist() == CLASSES.tolist()


def test_divergence_is_an_error_rather_than_a_score():
    with pytest.raises(benchbox.BenchboxError, match="diverged"):
        FACTORIES["dense-net"](learning_rate=1e30).fit(*corpus(100, "dense"))
