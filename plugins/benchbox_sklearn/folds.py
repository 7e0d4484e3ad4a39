"""Cross-validation folds over any kind of features."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

import benchbox

Rows = NDArray[np.intp]


def take(features: Any, rows: Rows) -> Any:
    if isinstance(features, list):
        return [features[row] for row in rows]
    return features.tocsr()[rows] if issparse(features) else features[rows]


def stratified_folds(features: Any, labels: NDArray[Any], count: int, seed: int) -> list[tuple[Rows, Rows]]:
    """Each fold's training rows and scoring rows. Identical rows stay together, so none is scored on its own copy.

    Distinct rows are dealt out like cards, class after class, which works however rare a class is.
    """
    _, originals, original_of = np.unique(_digests(features), return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(originals.argsort())
    dealt = shuffled[labels[originals[shuffled]].argsort(kind="stable")]
    fold_of = (dealt.argsort() % count)[original_of]
    folds = [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]
    if usable := [(train, scored) for train, scored in folds if len(set(labels[train])) > 1]:
        return usable
    raise benchbox.BenchboxError(
        f"search cannot cross-validate on {len(labels):,} rows: no fold is left with two classes to train on. "
        "Give it more distinct rows, or run one setting without search."
    )


def _digests(features: Any) -> NDArray[np.bytes_]:
    return np.array([blake2b(row, digest_size=16).digest() for row in _row_bytes(features)])


def _row_bytes(features: Any) -> Iterator[bytes]:
    if issparse(features):
        matrix = features.tocsr()
        for start, stop in pairwise(matrix.indptr):
            order = start + matrix.indices[start:stop].argsort()
            yield matrix.indices[order].tobytes() + matrix.data[order].tobytes()
    elif isinstance(features, benchbox.Sequences):
        yield from (features.ids[start:stop].tobytes() for start, stop in pairwise(features.offsets))
    else:
        yield from (row.encode(errors="surrogatepass") if isinstance(row, str) else row.tobytes() for row in features)
