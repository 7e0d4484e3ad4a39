"""What can be done to features of any kind. Public, for plugins that wrap other plugins."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.sequences import Sequences
from benchbox.words import word_pattern

__all__ = ["by_row", "copy_numbers", "fit_transform", "is_sparse", "row_count", "take", "word_pattern"]


def fit_transform(featuriser: Any, texts: list[str], labels: Any = None) -> Any:
    """A featuriser need not have this method itself."""
    if hasattr(featuriser, "fit_transform"):
        return featuriser.fit_transform(texts, labels)
    featuriser.fit(texts, labels)
    return featuriser.transform(texts)


def is_sparse(features: Any) -> bool:
    return hasattr(features, "tocsr")


def by_row(features: Any) -> Any:
    """In a layout whose rows are quick to reach."""
    return features.tocsr() if is_sparse(features) else features


def row_count(features: Any) -> int:
    return int(features.shape[0]) if hasattr(features, "shape") else len(features)


def take(features: Any, rows: Sequence[int] | NDArray[np.integer[Any]]) -> Any:
    if isinstance(features, list | tuple):
        return [features[row] for row in rows]
    return by_row(features)[np.asarray(rows, np.intp)]


def copy_numbers(features: Any) -> NDArray[np.intp]:
    """Equal for equal rows, counting from 0 in order of appearance. A fair fold keeps such rows together."""
    numbers: dict[bytes, int] = {}
    digests = (blake2b(row, digest_size=16).digest() for row in _row_bytes(features))
    return np.array([numbers.setdefault(digest, len(numbers)) for digest in digests], np.intp)


def _row_bytes(features: Any) -> Iterator[bytes]:
    if is_sparse(features):
        matrix = features.tocsr()
        for start, stop in pairwise(matrix.indptr):
            order = start + matrix.indices[start:stop].argsort()
            yield matrix.indices[order].tobytes() + matrix.data[order].tobytes()
    elif isinstance(features, Sequences):
        yield from (features.ids[start:stop].tobytes() for start, stop in pairwise(features.offsets))
    else:
        yield from (row.encode(errors="surrogatepass") if isinstance(row, str) else row.tobytes() for row in features)
