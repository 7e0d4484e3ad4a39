"""One query on all of HuffPost, side by side: `pytest benchmarks/test_recommender.py`.

Benchbox is timed through its public call, from the headline to explained hits. bm25s is handed the query's terms.
"""

from itertools import cycle

import bm25s
import numpy as np
import pytest

import benchbox
from benchbox.loading import load_table
from benchbox_text import counts

TERMS = "[max_features=5000,stop_words=english]"
QUERIES, TOP_K = 1000, 5
pytestmark = pytest.mark.benchmark(group="one query, top 5, 209,527 articles")


@pytest.fixture(scope="module")
def corpus():
    """The texts, and the rows and headlines to ask about."""
    try:
        with load_table("huffpost") as table:
            texts, titles = table.strings(), table.strings("title")
    except benchbox.Unavailable as reason:
        pytest.skip(str(reason))
    rows = [row for row in np.random.RandomState(42).permutation(len(texts)) if titles[row]][:QUERIES]
    return texts, rows, [titles[row] for row in rows]


def measure(benchmark, function, queries, rounds):
    """Each round is one query, and the next round another."""
    upcoming = cycle(queries)
    return benchmark.pedantic(function, setup=lambda: ((next(upcoming),), {}), rounds=rounds, warmup_rounds=5)


@pytest.mark.parametrize(
    ("featuriser", "model", "rounds"),
    [("tfidf", "cosine", 5 * QUERIES), ("counts", "bm25", 5 * QUERIES), ("tfidf", "cosine-brute", 100)],
    ids=["cosine", "bm25", "published"],
)
def test_benchbox(benchmark, corpus, featuriser, model, rounds):
    recommender = benchbox.recommender("huffpost", featuriser=featuriser + TERMS, model=model)
    assert len(measure(benchmark, recommender.recommend, corpus[2], rounds)) == TOP_K


def test_bm25s_numba(benchmark, corpus):
    texts, rows, _ = corpus
    matrix = counts(max_features=5000, stop_words="english").fit_transform(texts)
    bounds = zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True)
    tokens = [
        np.repeat(matrix.indices[start:end], matrix.data[start:end]).astype(str).tolist() for start, end in bounds
    ]
    index = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
    index.index(tokens, show_progress=False)

    def retrieve(terms):
        return index.retrieve([terms], k=TOP_K + 1, show_progress=False, n_threads=1, backend_selection="numba")

    found = measure(benchmark, retrieve, [tokens[row] for row in rows if tokens[row]], 5 * QUERIES)
    assert found.documents.shape == (1, TOP_K + 1)
