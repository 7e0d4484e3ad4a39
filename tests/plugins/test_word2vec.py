import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchbox
from benchbox_gensim import word2vec

TEXTS = ["The cat sat on the mat.", "The dog sat on the log!", "A cat, a dog; a mat, a log"]


def words_of(featuriser, text):
    names = {index: word for word, index in featuriser.vocabulary_.items()}
    return [names[index] for index in featuriser.transform([text]).ids]


@pytest.fixture(scope="module")
def fitted():
    return word2vec().fit(TEXTS)


def test_known_words_keep_their_order_and_zero_is_padding(fitted):
    assert words_of(fitted, "DOG, zebra... cat") == ["dog", "cat"]
    assert fitted.embeddings_.shape == (len(fitted.vocabulary_) + 1, 100)
    assert not fitted.embeddings_[0].any()


def test_empty_and_unknown_texts_keep_their_rows(fitted):
    means = fitted.transform(["", "zebra", "cat"]).mean_vectors()
    assert means.any(axis=1).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cafe\u0301 au lait", ["café", "au", "lait"]),
        ("हिन्दी समाचार", ["हिन्दी", "समाचार"]),
        ("Новости дня", ["новости", "дня"]),
        ("新闻abc报道", ["新", "闻", "abc", "报", "道"]),
    ],
)
def test_any_script_is_split_even_when_no_word_repeats(text, words):
    assert words_of(word2vec(epochs=1).fit([text]), text) == words


def test_words_in_the_same_company_are_close_even_at_the_end_of_a_long_article():
    random = np.random.default_rng(0)
    opening = [f"filler{number}" for number in random.integers(2000, size=15_000)]
    ending = [f"{topic}{number}" for topic in "ab" for number in random.integers(30, size=3000)]
    featuriser = word2vec(epochs=5).fit([" ".join(opening + ending)])
    first, same, other = featuriser.transform(["a1", "a2", "b1"]).mean_vectors()
    assert np.linalg.norm(first - same) < np.linalg.norm(first - other) / 2


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.text(max_size=30), max_size=6))
def test_fit_transform_equals_a_pickled_transform(texts):
    texts = [*texts, "word"]
    featuriser = word2vec(vector_size=4, epochs=1, min_count=1)
    direct, later = featuriser.fit_transform(texts), pickle.loads(pickle.dumps(featuriser)).transform(texts)
    assert len(direct) == len(texts)
    assert direct.ids.min() > 0
    for field in ("ids", "offsets", "embeddings"):
        np.testing.assert_array_equal(getattr(direct, field), getattr(later, field))


def test_the_seed_alone_decides_the_vectors(fitted):
    script = f"import benchbox_gensim as g; print(g.word2vec().fit({TEXTS}).embeddings_.tobytes().hex())"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert printed.decode().strip() == fitted.embeddings_.tobytes().hex()
    assert not np.array_equal(word2vec(seed=1).fit(TEXTS).embeddings_, fitted.embeddings_)


def test_bad_input_is_explained():
    with pytest.raises(benchbox.BenchboxError, match="no words"):
        word2vec().fit(["", "?!"])
