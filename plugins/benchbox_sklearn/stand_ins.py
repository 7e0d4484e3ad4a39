"""Predicts as scikit-learn's fitted classifiers do, from their arrays alone. Exports hold these in their place."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, vstack

import benchbox

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
_CELLS_AT_ONCE = 1 << 22


@dataclass(eq=False)
class _WeightedSum(benchbox.Saveable):
    classes_: NDArray[Any]
    weights: Floats
    """Features by classes. With two classes there may be one column, for the second."""
    intercept: Floats

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self._by_class(features).argmax(axis=1)])

    def _sums(self, features: Any) -> Floats:
        sums = np.asarray(features @ self.weights) + self.intercept
        if np.isnan(sums).any():
            raise benchbox.BenchboxError("The features hold NaN, which this model cannot take.")
        return np.asarray(sums)

    def _by_class(self, features: Any) -> Floats:
        sums = self._sums(features)
        return sums if sums.shape[1] == len(self.classes_) else np.hstack([np.zeros_like(sums), sums])


class Linear(_WeightedSum):
    """Stands in for LinearSVC."""

    @classmethod
    def replacing(cls, fitted: Any) -> Self | None:
        if not isinstance(getattr(fitted, "coef_", None), np.ndarray):
            return None
        return cls(
            fitted.classes_, np.ascontiguousarray(fitted.coef_.T), np.asarray(fitted.intercept_, fitted.coef_.dtype)
        )

    def decision_function(self, features: Any) -> Floats:
        sums = self._sums(features)
        return sums[:, 0] if sums.shape[1] == 1 else sums


class Logistic(Linear):
    """Stands in for LogisticRegression."""

    def predict_proba(self, features: Any) -> Floats:
        return _softmax(self._by_class(features))


class NaiveBayes(_WeightedSum):
    """Stands in for MultinomialNB."""

    @classmethod
    def replacing(cls, fitted: Any) -> Self | None:
        if not hasattr(fitted, "feature_log_prob_"):
            return None
        return cls(fitted.classes_, np.ascontiguousarray(fitted.feature_log_prob_.T), fitted.class_log_prior_)

    def predict_proba(self, features: Any) -> Floats:
        return _softmax(self._sums(features))


@dataclass(eq=False)
class Forest(benchbox.Saveable):
    """Stands in for RandomForestClassifier. The nodes of all its trees lie end to end."""

    classes_: NDArray[Any]
    roots: Integers
    children: Integers
    """Each node's left and right child, or -1 at a leaf."""
    used_columns: Integers
    """The features that any node tests."""
    columns: Integers
    """Each node's feature, as a position in `used_columns`."""
    thresholds: Floats
    missing_goes_left: NDArray[np.bool_]
    shares: csr_array
    """Each leaf's share of each class."""

    @classmethod
    def replacing(cls, fitted: Any) -> Self | None:
        if getattr(fitted, "n_outputs_", None) != 1:
            return None
        trees = [each.tree_ for each in fitted.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        pairs = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        children = np.concatenate(
            [np.where(pair < 0, -1, pair + root) for pair, root in zip(pairs, roots, strict=True)]
        )
        tested = np.concatenate([tree.feature.clip(min=0) for tree in trees])
        used_columns, columns = np.unique(tested, return_inverse=True)
        shares = [csr_array(tree.value[:, 0] * (tree.children_left < 0)[:, None]) for tree in trees]
        return cls(
            classes_=fitted.classes_,
            roots=roots,
            children=children.astype(np.int32),
            used_columns=used_columns,
            columns=columns.astype(np.int32),
            thresholds=np.concatenate([tree.threshold for tree in trees]),
            missing_goes_left=np.concatenate([tree.missing_go_to_left for tree in trees]).astype(bool),
            shares=vstack(shares, format="csr"),
        )

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(features).argmax(axis=1)])

    def predict_proba(self, features: Any) -> Floats:
        matrix: Any = csr_array(features) if issparse(features) else np.asarray(features)
        matrix = matrix[:, self.used_columns].astype(np.float32)
        probabilities = np.empty((matrix.shape[0], len(self.classes_)))
        size = max(_CELLS_AT_ONCE // max(matrix.shape[1], len(self.roots)), 1)
        for start in range(0, matrix.shape[0], size):
            block = matrix[start : start + size]
            leaves = self._leaves(block.toarray() if issparse(block) else block)
            offsets = np.arange(0, len(leaves) + 1, len(self.roots))
            reached = csr_array((np.ones(len(leaves)), leaves, offsets), shape=(block.shape[0], len(self.children)))
            probabilities[start : start + size] = (reached @ self.shares).toarray()
        return probabilities / len(self.roots)

    def _leaves(self, block: Floats) -> Integers:
        """Walk every row down every tree at once, a level at a time. Returns the leaves, row after row."""
        leaves = np.tile(self.roots, len(block))
        walking = np.flatnonzero(self.children[leaves, 0] >= 0)
        while len(walking):
            nodes = leaves[walking]
            values = block[walking // len(self.roots), self.columns[nodes]]
            goes_left = (values <= self.thresholds[nodes]) | (np.isnan(values) & self.missing_goes_left[nodes])
            leaves[walking] = nodes = self.children[nodes, np.where(goes_left, 0, 1)]
            walking = walking[self.children[nodes, 0] >= 0]
        return leaves


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
