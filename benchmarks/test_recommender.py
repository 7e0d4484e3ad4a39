"""One query on all of HuffPost, side by side: `pytest benchmarks/test_recommender.py`.

Benchbox is timed through its public call, from the headline to titled hits. bm25s is handed the query's terms
and returns row numbers. Only Benchbox's hits come with the terms that they share.
"""

from itertools import cycle, pairwise

import bm25s
import numpy as np
import pytest

import benchbox
from benchbox_text import counts

TERMS = "[max_features=5000,stop_words=english]"
QUERIES, TOP_K = 1000, 5


@pytest.fixture(scope="module")
def headlines(corpus):
    """Those to ask about, by row."""
    (titles,) = corpus("huffpost", "title")
    return {row: titles[row] for row in np.random.RandomState(42).permutation(len(titles))[:QUERIES] if titles[row]}


def ask(race, side, function, queries, rounds=10 * QUERIES):
    """Each round is one query, and the next round another."""
    upcoming = cycle(queries)
    return race(
        "one recommendation", side, function, setup=lambda: ((next(upcoming),), {}), rounds=rounds, warmup_rounds=5
    )


def test_cosine(race, headlines):
    recommender = benchbox.recommender("huffpost", featuriser=f"tfidf{TERMS}")
    assert len(ask(race, "benchbox", recommender.recommend, headlines.values())) == TOP_K


def test_published(race, headlines):
    recommender = benchbox.recommender("huffpost", featuriser=f"tfidf{TERMS}", model="cosine-brute")
    assert len(ask(race, "the published method", recommender.recommend, headlines.values(), rounds=200)) == TOP_K


def test_bm25s(race, corpus, headlines):
    matrix = counts(max_features=5000, stop_words="english").fit_transform(*corpus("huffpost", "text"))
    spans = (slice(*bounds) for bounds in pairwise(matrix.indptr))
    terms = [np.repeat(matrix.indices[span], matrix.data[span]).astype(str).tolist() for span in spans]
    index = bm25s.BM25(backend="numba")
    index.index(terms, show_progress=False)

    def retrieve(query):
        return index.retrieve([query], k=TOP_K + 1, show_progress=False, backend_selection="numba")

    found = ask(race, "bm25s with numba", retrieve, [terms[row] for row in headlines if terms[row]])
    assert found.documents.shape == (1, TOP_K + 1)
