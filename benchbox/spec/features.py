"""Works with features, featurisers and models of any kind."""

import inspect
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import count, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from benchbox.spec.clock import timed


@dataclass(frozen=True)
class Sequences:
    """Token ids for each text, with the vector of each id. Id 0 is padding, and never occurs in a text."""

    ids: NDArray[np.int32]
    """Every text's ids, end to end."""
    offsets: NDArray[np.int64]
    """Text `i` is `ids[offsets[i]:offsets[i + 1]]`."""
    embeddings: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Sequences":
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - self.offsets[:-1][rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Sequences(self.ids[positions], offsets, self.embeddings)

    def mean_vectors(self) -> NDArray[np.float32]:
        """Each text's mean vector, or zeros for a text with no known word."""
        from scipy.sparse import csr_array

        weights = np.repeat(1 / np.maximum(self.lengths, 1), self.lengths).astype(np.float32)
        shares = csr_array((weights, self.ids, self.offsets), shape=(len(self), len(self.embeddings)))
        return np.asarray(shares @ self.embeddings)


class SideTexts(list[str]):
    """Texts with their side columns' features, for a model that featurises the texts itself."""

    def __init__(self, texts: Iterable[str], side: NDArray[np.float32], cells: Mapping[str, Any] | None = None) -> None:
        super().__init__(texts)
        self.side = side
        """A line for each text, weighed to go beside features whose `typical_length` is 1."""
        self.cells = cells
        """The columns as they were, for a stacked blend, whose members each have their own side features."""


@dataclass(frozen=True)
class Prediction:
    """All that a model says about some rows."""

    labels: Any
    scores: NDArray[Any] | None = None
    """A line for each row, and a column for each of `classes`."""
    score_kind: Literal["probability", "margin"] | None = None
    classes: Sequence[Any] | NDArray[Any] = ()
    measures: Mapping[str, Any] = field(default_factory=dict)
    """Any other number for each row, such as tokens. Each one's mean becomes a leaderboard column."""
    unanswered: NDArray[np.bool_] | None = None
    """Marks the rows for which the model gave no valid label. They count as wrong, whatever `labels` has there."""
    seconds: float = 0
    """How long the model took. `predict` fills this in."""


def fit(model: Any, features: Any, labels: Any, context: object) -> None:
    """Fit a model, with the `benchbox.Context` of these rows if its `fit` asks for one."""
    if context is not None and asks_for_context(model):
        model.fit(features, labels, context=context)
    else:
        model.fit(features, labels)


def asks_for_context(model: Any) -> bool:
    return inspect.ismethod(getattr(model, "fit", None)) and "context" in inspect.signature(model.fit).parameters


def predict(model: Any, features: Any) -> Prediction:
    """Ask a model once, by its `predict_with_scores`.

    An estimator without that must be asked again for its scores, which is not counted as its time.
    """
    if hasattr(model, "predict_with_scores"):
        predict_once: Callable[[Any], Prediction] = model.predict_with_scores
        prediction, seconds = timed(predict_once, features)
        return replace(prediction, seconds=seconds)
    labels, seconds = timed(model.predict, features)
    return _with_scores(Prediction(labels, seconds=seconds), model, features)


def _with_scores(prediction: Prediction, estimator: Any, features: Any) -> Prediction:
    """Add the estimator's probabilities if it has them, else its margins."""
    method = next((name for name in ("predict_proba", "decision_function") if hasattr(estimator, name)), None)
    classes = getattr(estimator, "classes_", ())
    if method is None or not len(classes):
        return prediction
    scores = getattr(estimator, method)(features)
    if isinstance(classes, list) and np.ndim(classes[0]) and isinstance(scores, list):  # An array for each output.
        scores = np.column_stack([each[:, own == 1].sum(axis=1) for each, own in zip(scores, classes, strict=True)])
        classes = np.arange(len(classes))
    scores = np.asarray(scores)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    if scores.shape[1:] != (len(classes),):  # One margin for each pair of classes, say.
        return prediction
    is_probability = method == "predict_proba" and not ((scores < -1e-6) | (scores > 1 + 1e-6)).any()
    return replace(prediction, scores=scores, score_kind="probability" if is_probability else "margin", classes=classes)


def fit_transform(featuriser: Any, texts: list[str], labels: Any = None) -> Any:
    """Fit a featuriser and return the texts' features, whether or not it has this method itself."""
    if hasattr(featuriser, "fit_transform"):
        return featuriser.fit_transform(texts, labels)
    featuriser.fit(texts, labels)
    return featuriser.transform(texts)


def column_choices(estimator: Any) -> list[Any]:
    """List how each part of each scikit-learn `ColumnTransformer` within an estimator chooses its columns."""
    parts = [estimator, *(estimator.get_params().values() if hasattr(estimator, "get_params") else ())]
    choosers = (part for part in parts if "ColumnTransformer" in (kind.__name__ for kind in type(part).__mro__))
    return [columns for chooser in choosers for _, _, columns in chooser.transformers]


def selected_columns(estimator: Any) -> list[str]:
    """List the columns that an estimator asks for by name."""
    choices = (each if np.ndim(each) else [each] for each in column_choices(estimator))
    return list(dict.fromkeys(name for choice in choices for name in choice if isinstance(name, str)))


def is_sparse(features: Any) -> bool:
    return hasattr(features, "tocsr")


def by_row(features: Any) -> Any:
    """Return the features in a layout whose rows are quick to reach."""
    return features.tocsr() if is_sparse(features) else features


def row_count(features: Any) -> int:
    return int(features.shape[0]) if hasattr(features, "shape") else len(features)


def take(features: Any, rows: Sequence[int] | NDArray[np.integer[Any]]) -> Any:
    """Select rows from features of any kind."""
    if isinstance(features, list | tuple):
        texts = [features[row] for row in rows]
        return SideTexts(texts, take(features.side, rows)) if isinstance(features, SideTexts) else texts
    if hasattr(features, "iloc"):
        return features.iloc[rows]
    return by_row(features)[np.asarray(rows, np.intp)]


def typical_length(matrix: Any) -> float:
    """Give the root mean square of the rows' lengths, or 1 if all are empty. It is 1 for TF-IDF."""
    values = matrix.tocsr().data if is_sparse(matrix) else np.ravel(matrix)
    squares = np.einsum("i,i->", values, values, dtype=np.float64)
    return float(np.sqrt(squares / row_count(matrix))) or 1


def beside(matrix: Any, more: Any) -> Any:
    """Put more features after a matrix's, in a matrix of the same kind."""
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    if not is_sparse(matrix):
        return np.hstack([matrix, more], dtype=dtype)
    from scipy import sparse

    return sparse.hstack([sparse.csr_matrix(matrix), sparse.csr_matrix(more)], format="csr", dtype=dtype)


def copy_numbers(features: Any) -> NDArray[np.intp]:
    """Number the distinct rows from 0, in order of appearance. A fair fold keeps equal rows together."""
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


def count_terms(documents: Iterable[Iterable[str]], vocabulary: Mapping[str, int], dtype: Any) -> Any:
    """Count each document's terms into a sparse matrix. Terms outside the vocabulary are ignored."""
    return _count(documents, vocabulary.get, vocabulary, dtype)


def count_new_terms(documents: Iterable[Iterable[str]], dtype: Any) -> tuple[list[str], Any]:
    """Count every term of the documents. Returns the terms in order, and a sparse matrix with a column for each."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    counts = _count(documents, numbers.__getitem__, numbers, dtype)
    terms = sorted(numbers)
    columns = np.empty(len(terms), counts.indices.dtype)
    columns[np.fromiter(map(numbers.__getitem__, terms), np.intp)] = np.arange(len(terms))
    return terms, type(counts)((counts.data, columns[counts.indices], counts.indptr), shape=counts.shape)


def _count(
    documents: Iterable[Iterable[str]], column_of: Callable[[str], Any], vocabulary: Mapping[str, int], dtype: Any
) -> Any:
    from scipy.sparse import csr_matrix

    columns = array("i")
    values = array("i")
    starts = [0]
    for terms in documents:
        found = Counter(map(column_of, terms))
        found.pop(None, None)
        columns.extend(found)
        values.extend(found.values())
        starts.append(len(columns))
    shape = len(starts) - 1, len(vocabulary)
    counts = csr_matrix((np.asarray(values, dtype), np.asarray(columns), starts), shape=shape)
    counts.sort_indices()
    return counts
