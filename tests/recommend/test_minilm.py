import pickle

import numpy as np
import pytest

import benchbox

TEXTS = ["The car would not start", "My automobile has broken down", "A recipe for plum jam", "", "雨", "word " * 900]


def test_paraphrases_are_close_and_an_empty_text_is_zero(minilm):
    vectors = minilm().fit_transform(TEXTS)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 1, 1, 0, 1, 1], atol=1e-5)


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_a_vector_does_not_depend_on_its_batch(minilm, precision):
    featuriser = minilm(precision)
    alone = np.vstack([featuriser.transform([text]) for text in TEXTS])
    np.testing.assert_allclose(featuriser.transform(TEXTS), alone, atol=1e-6)


def test_it_pickles_without_the_network(minilm):
    featuriser = minilm()
    vectors, pickled = featuriser.fit_transform(TEXTS), pickle.dumps(featuriser)
    assert len(pickled) < 1000
    np.testing.assert_array_equal(pickle.loads(pickled).transform(TEXTS), vectors)


@pytest.mark.parametrize("pipeline", [{"featuriser": "minilm", "model": "approximate"}, {"model": "hybrid"}])
def test_it_finds_an_article_that_shares_no_word(minilm, articles, pipeline):
    recommender = benchbox.recommender(articles, **pipeline)
    (hit,) = recommender.recommend_text("a loaf costs more", top_k=1)
    assert (hit.title, hit.shared_terms) == ("Bread prices", ())


def test_without_the_model_its_cells_are_skipped(articles, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    board = benchbox.run(
        datasets=[str(articles)], featurisers=["minilm", "tfidf"], models=["cosine"], out=tmp_path / "out"
    )
    board = board.set_index("featuriser")
    assert board.status.to_dict() == {"tfidf": "ok", "minilm": "skipped"}
    assert "Hugging Face" in board.error["minilm"]
