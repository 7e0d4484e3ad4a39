import pickle

import numpy as np
import pytest

import benchbox
from benchbox._utils.progress import listening
from benchbox.pipeline import probes
from benchbox.pipeline.state import StateReader, StateWriter
from benchbox.registry.discovery import Registry
from benchbox_embed import fine_tune
from harness import FILLER

QUICK = {"epochs": 3, "learning_rate": 0.003}


def changed_weights(fitted, folder):
    before, after = fine_tune(folder).load().model.state_dict(), fitted.load().model.state_dict()
    return [name for name in before if not before[name].equal(after[name])]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_it_learns_what_the_frozen_encoder_does_not_know(bert, precision):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(FILLER[:4], 4)) for _ in range(400)]
    labels = np.array([("new" in text) != ("big" in text) for text in texts]).astype(str)  # No line parts these.

    def accuracy(**options):
        return (
            fine_tune(bert, precision=precision, **options)
            .fit(texts[:300], labels[:300])
            .score(texts[300:], labels[300:])
        )

    assert accuracy(epochs=0.01) < 0.8
    assert accuracy(epochs=6, learning_rate=0.005) > 0.95


def test_the_seed_alone_decides_the_probabilities(bert, topics):
    texts, labels = topics
    first, again, other = (fine_tune(bert, epochs=1, seed=seed).fit(texts, labels) for seed in (0, 0, 1))
    scores = first.predict_proba(texts)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    np.testing.assert_array_equal(first.predict(texts), first.classes_[scores.argmax(axis=1)])
    np.testing.assert_array_equal(again.predict_proba(texts), scores)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(first)).predict_proba(texts), scores)
    assert not np.array_equal(other.predict_proba(texts), scores)


def test_bfloat16_learns_what_float32_does(bert, topics):
    exact, quick = (fine_tune(bert, epochs=2, precision=each).fit(*topics) for each in ("float32", "bfloat16"))
    np.testing.assert_allclose(quick.predict_proba(topics[0]), exact.predict_proba(topics[0]), atol=0.03)


def test_it_learns_numbers_in_their_own_units(bert, topics):
    texts = topics[0]
    numbers = np.array([5000.0 + 100 * ("big" in text) for text in texts])
    fitted = fine_tune(bert, **QUICK).fit(texts[:140], numbers[:140])
    assert abs(fitted.predict(texts[140:]) - numbers[140:]).mean() < 15
    assert not hasattr(fitted, "predict_proba")


def test_it_learns_every_label_at_once(bert, topics):
    texts = topics[0]
    marks = np.array([[word in text.split() for word in ("big", "city", "week")] for text in texts])
    fitted = fine_tune(bert, epochs=12, learning_rate=0.005).fit(texts[:140], marks[:140])
    assert (fitted.predict(texts[140:]) == marks[140:]).mean() > 0.95


@pytest.mark.parametrize("kind", ["numbers", "label sets"])
def test_its_saved_form_predicts_the_same(prompted, topics, tmp_path, kind):
    texts = topics[0]
    marks = np.array([[word in text for word in ("big", "city")] for text in texts])
    fitted = fine_tune(prompted, epochs=1, learning_rate=0.01).fit(
        texts, marks @ [1.5, 2] if kind == "numbers" else marks
    )
    registry = Registry.discover()
    saved = StateWriter(registry).write(tmp_path / "model", fitted)
    before = fitted.predict_with_scores(texts)
    after = StateReader(registry, allow_pickle=False).read(tmp_path, saved).predict_with_scores(texts)
    np.testing.assert_equal((after.labels, after.scores), (before.labels, before.scores))


def test_only_the_top_layers_change(bert, static, topics):
    every, top = (changed_weights(fine_tune(bert, epochs=1, layers=each).fit(*topics), bert) for each in (None, 1))
    assert {name.split(".layer.")[1][0] for name in every} == {"0", "1"}
    assert {name.split(".layer.")[1][0] for name in top} == {"1"}
    assert changed_weights(fine_tune(static, epochs=1).fit(*topics), static) == ["0.embedding.weight"]


def test_progress_rises_once_to_the_end(bert, topics):
    shown = []
    with listening(lambda message, done: shown.append((message, done))):
        fitted = fine_tune(bert, epochs=1.5).fit(*topics)
    shares = [done for _, done in shown if done is not None]
    assert shares == sorted(shares)
    assert shown[-1] == ("epoch 2/2", pytest.approx(1))
    assert len(fitted.history_["loss"]) == 2
    assert fitted.chosen_.keys() == {"batch_size", "learning_rate"}


def test_a_network_that_overflows_is_an_error_and_not_a_score(make_bert, topics, tmp_path):
    from safetensors.torch import load_file, save_file

    file = f"{make_bert(tmp_path)}/model.safetensors"
    save_file({name: weights * 1e30 for name, weights in load_file(file).items()}, file)
    with pytest.raises(benchbox.BenchboxError, match="not finite"):
        fine_tune(str(tmp_path), epochs=1).fit(*topics)


def test_probes_allow_coarse_rounding_to_tip_a_label_but_not_to_change_the_scores():
    then = {"predict": np.array([[1.0, 0.0]]), "label_scores": np.array([[0.501, 0.1]])}
    tipped = {"predict": np.array([[0.0, 0.0]]), "label_scores": np.array([[0.4999, 0.1]])}
    assert probes._agree(then, tipped, tolerance=0.25)
    assert not probes._agree(then, then | {"predict": tipped["predict"]}, probes.TOLERANCE)
    assert not probes._agree(then, then | {"label_scores": np.array([[0.9, 0.1]])}, tolerance=0.25)
