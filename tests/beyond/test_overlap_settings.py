import pickle

import numpy as np

from benchbox_baselines import word_overlap


def corpus(count, seed):
    """Each class favours its own 300 words, and never uses those of the class before it."""
    draw = np.random.default_rng(seed)
    classes = np.arange(count) % 3
    sources = (classes[:, None] + (draw.random((count, 5)) < 0.2)) % 3
    words = sources * 300 + draw.integers(300, size=sources.shape)
    return [" ".join(f"w{word}" for word in row) for row in words], classes.astype(str)


def test_bigrams_tell_word_order():
    texts, labels = ["dog bites man", "man bites dog"], np.array(["dull", "news"])
    assert list(word_overlap().fit(texts, labels).predict(texts)) == ["dull", "dull"]
    assert list(word_overlap(bigrams=True).fit(texts, labels).predict(texts)) == ["dull", "news"]


def test_a_bloom_filter_trades_accuracy_for_size():
    train, (texts, labels) = corpus(3000, 0), corpus(600, 1)
    models = [word_overlap(bloom_bytes=size).fit(*train) for size in (None, 8192, 128)]
    exact, roomy, tiny = ((model.predict(texts) == labels).mean() for model in models)
    assert abs(exact - roomy) < 0.03
    assert 0.36 < tiny < roomy - 0.2
    assert len(pickle.dumps(models[2])) < 1024


def test_a_filter_too_small_for_any_word_still_answers():
    model = word_overlap(bloom_bytes=1).fit(["a", "b"], np.array(["first", "second"]))
    assert list(model.predict(["", "b", "語"])) == ["first"] * 3
