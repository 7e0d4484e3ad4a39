"""Cleaning and vectorising, beside NLTK and scikit-learn."""

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import benchbox_text
import plain_preprocessors


def same_matrix(first, second):
    return first.shape == second.shape and abs(first - second).max() < 1e-12


@pytest.mark.parametrize("side", ["benchbox", "scikit-learn"])
@pytest.mark.parametrize("longest", [1, 2])
@pytest.mark.parametrize("dataset", ["huffpost", "bbc"])
def test_tfidf(race, corpus, dataset, longest, side):
    (texts,) = corpus(dataset, "text")
    vectoriser = benchbox_text.tfidf if side == "benchbox" else TfidfVectorizer
    work = f"tfidf on {dataset}, 1-{longest} grams"
    # scikit-learn's own words, since ours keep their combining marks.
    settings = {"ngram_range": (1, longest), "token_pattern": TfidfVectorizer().token_pattern}
    race(work, side, lambda: vectoriser(**settings).fit_transform(texts), agree=same_matrix)


@pytest.mark.parametrize("side", ["benchbox", "NLTK per token"])
@pytest.mark.parametrize("name", ["porter", "extreme", "optimum"])
def test_preprocessor(race, corpus, name, side):
    (texts,) = corpus("ag-news", "text")
    plain, ours = getattr(plain_preprocessors, name), getattr(benchbox_text, name)
    plain("Loads the libraries.")

    def clean():
        return ours()(texts) if side == "benchbox" else list(map(plain, texts))

    race(f"{name} on ag-news", side, clean, agree=list.__eq__, rounds=3 if side == "benchbox" else 1)
