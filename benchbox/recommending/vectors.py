"""The few things done to features, whichever kind they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_sparse(features: Any) -> bool:
    return hasattr(features, "tocsr")


def by_row(features: Any) -> Any:
    return features.tocsr() if is_sparse(features) else features


def length(features: Any) -> int:
    return int(features.shape[0]) if hasattr(features, "shape") else len(features)


def take(features: Any, rows: Sequence[int]) -> Any:
    return [features[row] for row in rows] if isinstance(features, list | tuple) else features[list(rows)]


def blend(features: Any) -> Any:
    """Several rows as one query: their mean, or if they are texts, all of them in turn."""
    if is_sparse(features):
        return type(features)(np.full((1, length(features)), 1 / length(features))) @ features
    return [" ".join(features)] if isinstance(features[0], str) else np.mean(features, axis=0, keepdims=True)


def overlap(queries: Any, features: Any, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each query has a positive dot product with each of the rows in its line."""
    products = (features[line] @ queries[[query]].T for query, line in enumerate(rows))
    return np.array([(each.toarray() if is_sparse(each) else each).ravel() > 0 for each in products])
