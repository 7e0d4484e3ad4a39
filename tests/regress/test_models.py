import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from benchbox_regress import ridge_regression


@pytest.mark.parametrize(("shape", "is_sparse"), [((300, 40), True), ((300, 40), False), ((30, 90), False)])
def test_ridge_equals_scikit_learns_within_the_range_of_the_labels(shape, is_sparse):
    matrix = sparse.random(*shape, density=0.2, format="csr", rng=0)
    features = matrix if is_sparse else matrix.toarray()
    labels = 1e6 + 1000 * (matrix @ np.random.default_rng(0).normal(size=shape[1]))
    expected = Ridge(alpha=2).fit(matrix.toarray(), labels).predict(3 * matrix.toarray())
    if is_sparse:  # There the intercept is penalised as a weight is.
        own, tripled = (np.column_stack([factor * matrix.toarray(), np.ones(len(labels))]) for factor in (1, 3))
        expected = labels.mean() + Ridge(alpha=2, fit_intercept=False).fit(own, labels - labels.mean()).predict(tripled)
    found = ridge_regression(alpha=2, tol=1e-5).fit(features, labels).predict(3 * features)
    assert found == pytest.approx(expected.clip(labels.min(), labels.max()), abs=0.5)


def test_ridge_can_give_the_nearest_label():
    model = ridge_regression(alpha=1e-9, nearest_label=True).fit(np.array([[1.0], [2], [10]]), np.array([1.0, 2, 10]))
    assert model.predict(np.array([[-5], [1.6], [5.9], [6.1]])).tolist() == [1, 2, 2, 10]
