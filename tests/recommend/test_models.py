import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.sparse import csr_matrix

import benchbox
from benchbox_recommend import approximate, bm25, cosine, cosine_brute, random_picks

matrices = arrays(
    np.float64, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.sampled_from([0, 0, 1, 2, -1])
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(matrices, st.sampled_from([csr_matrix, np.asarray]), st.integers(1, 9))
def test_cosine_scores_as_brute_force_does(matrix, kind, count):
    features, count = kind(matrix), min(count, len(matrix))
    model = cosine().fit(features)
    distances, rows = model.kneighbors(features, count)
    expected, _ = cosine_brute().fit(features).kneighbors(features, count)
    np.testing.assert_allclose(distances, np.minimum(expected, 1), atol=1e-6)
    found, scores = model.row_neighbours(0, count)
    np.testing.assert_allclose(scores, 1 - distances[0, : len(scores)], atol=2e-6)
    assert len(set(found)) == len(found)
    assert (distances[rows < 0] == 1).all()


def test_cosine_is_exact_on_many_rows_with_weights_of_either_sign():
    generator = np.random.default_rng(0)
    features = csr_matrix(generator.normal(size=(30_000, 40)) * (generator.random((30_000, 40)) < 0.2))
    found, expected = (model.fit(features).kneighbors(features[:50], 20)[0] for model in (cosine(), cosine_brute()))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_tie_for_the_last_place_goes_to_the_lower_row():
    features = csr_matrix([[0, 1], [0, 1], [1, 0], [1, 0]])
    assert cosine().fit(features).kneighbors(csr_matrix([[1, 1]]), 3)[1].tolist() == [[0, 1, 2]]


def test_fitting_leaves_the_features_alone():
    features = csr_matrix(np.float32([[3, 4], [0, 2]]))
    for model in cosine(), bm25():
        model.fit(features)
    assert features.toarray().tolist() == [[3, 4], [0, 2]]


def test_bm25_follows_its_formula():
    counts = csr_matrix([[2, 1, 0], [0, 1, 0], [1, 0, 4]])
    distances, rows = bm25(k1=1.5, b=0.5).fit(counts).kneighbors(csr_matrix([[1, 0, 0]]), 3)
    rarity = math.log(1 + (3 - 2 + 0.5) / (2 + 0.5))
    expected = [rarity * 2 / (2 + 1.5), rarity / (1 + 1.5 * (0.5 + 0.5 * 5 / 3)), 0]
    assert rows.tolist() == [[0, 2, -1]]
    np.testing.assert_allclose(1 - distances[0], expected, atol=1e-6)


def test_bm25_refuses_negative_features():
    with pytest.raises(benchbox.BenchboxError, match="counts"):
        bm25().fit(csr_matrix([[-1.0]]))


@pytest.mark.parametrize("target", [0.5, 0.97])
def test_the_reported_recall_holds_for_other_queries(target):
    vectors = np.random.default_rng(0).normal(size=(3000, 12))
    model = pickle.loads(pickle.dumps(approximate(recall=target).fit(vectors)))
    found, true = (each.kneighbors(vectors[:400], 11)[1][:, 1:] for each in (model, cosine().fit(vectors)))
    recall = np.mean([len(set(one) & set(other)) / 10 for one, other in zip(found, true, strict=True)])
    assert model.measures_["recall"] == pytest.approx(recall, abs=0.03)
    assert recall > target - 0.03
    assert model.chosen_["probes"] < model.chosen_["cells"] / 2


@pytest.mark.parametrize("size", [1, 2, 50])
def test_approximate_is_exact_on_a_tiny_corpus(size):
    vectors = np.random.default_rng(0).random((size, 4))
    found, true = (model.fit(vectors).kneighbors(vectors, min(size, 3))[1] for model in (approximate(), cosine()))
    np.testing.assert_array_equal(found, true)


@pytest.mark.parametrize("features", [csr_matrix(np.eye(50)), np.eye(50), [f"text {row}" for row in range(50)]])
def test_random_picks_depend_on_the_query_and_the_seed_alone(features):
    first, again, other = (random_picks(seed).fit(features).kneighbors(features, 5)[1] for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()
    assert len(np.unique(first)) > 25


def test_brute_force_gives_a_tie_to_the_first_row():
    features = np.tile(np.eye(3), (100, 1))
    assert cosine_brute().fit(features).kneighbors(features[:1], 5)[1].tolist() == [[0, 3, 6, 9, 12]]
