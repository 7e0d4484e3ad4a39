import numpy as np
import pandas as pd
import pytest

import benchbox
from benchbox_recommend.evaluator import ndcg
from benchbox_recommend.serving.timing import exponent


def test_ndcg_takes_its_ideal_from_the_corpus():
    relevant = np.array([[1, 0, 0], [1, 0, 1], [0, 0, 0]], dtype=bool)
    assert ndcg(relevant, np.array([2, 2, 0])) == pytest.approx([0.613, 0.920, 0], abs=5e-4)


def test_quality_and_latency_reach_the_leaderboard(topics, stranger, tmp_path):
    models = ["cosine", "neighbours", "random-picks", "diverse[model=cosine]"]
    board = benchbox.run(datasets=[str(topics)], models=models, plugins=[stranger], out=tmp_path / "out", jobs=1)
    assert set(board.status) == {"ok"}
    cosine, neighbours, chance, diverse = (board.set_index("model").loc[model] for model in models)
    labels, lists = pd.read_csv(topics).label, benchbox.recommender(topics).recommend_rows(list(range(900)))
    matches = sum(labels[hit.row] == labels[row] for row, hits in enumerate(lists) for hit in hits)
    assert cosine.precision_at_k == pytest.approx(matches / 4500, abs=1e-6)
    assert neighbours.precision_at_k == pytest.approx(cosine.precision_at_k, abs=1e-3)
    assert chance.precision_at_k == pytest.approx(1 / 3, abs=0.04)
    assert chance.explained < cosine.explained == 1
    assert chance.diversity > diverse.diversity > cosine.diversity
    assert (board.latency_min_ms <= board.latency_mean_ms).all()
    assert (board.latency_mean_ms <= board.latency_max_ms).all()
    assert (board.latency_median_ms <= board.latency_p99_ms).all()
    assert (board.latency_exponent_low < board.latency_exponent).all()
    assert (board.latency_exponent < board.latency_exponent_high).all()


def test_unlabelled_data_has_no_precision(articles, tmp_path):
    pd.read_csv(articles)[["text"]].to_csv(articles, index=False)
    (row,) = benchbox.run(datasets=[str(articles)], models=["cosine"], out=tmp_path / "out", jobs=1).itertuples()
    assert row.status == "ok"
    assert pd.isna(row.precision_at_k)
    assert 0 < row.diversity < 1


def test_the_exponents_interval_covers_what_other_runs_measure():
    """Each run has its own luck for each size, as memory falls out, and each round some more."""
    generator, sizes = np.random.default_rng(0), np.array([1000, 2000, 4000, 8000])
    runs = [sizes**1.1 * generator.lognormal(0, 0.08, 4) * generator.lognormal(0, 0.05, (6, 4)) for _ in range(300)]
    slopes, margins = np.array([exponent(list(sizes), times) for times in runs]).T
    assert np.mean(abs(slopes - 1.1) <= margins) >= 0.95
    assert np.median(margins) < 0.3
    assert exponent(list(sizes), np.tile(sizes**2.0, (6, 1))) == pytest.approx((2, 0), abs=1e-6)
