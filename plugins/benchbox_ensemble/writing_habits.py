"""The `habits` featuriser: how a text is written, as a short dense vector. Embeddings lose this."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import regex

import benchbox
from benchbox.features import count_new_terms, count_terms

_WORDS_AND_MARKS = regex.compile(r"\w+|[^\w\s]").findall
_OPENING = 1000  # Characters. A long text has every common habit somewhere.
_SHAPES = [
    (regex.compile(pattern), shape)
    for pattern, shape in ((r"[\p{Ll}\p{Lo}\p{M}]+", "a"), (r"\d+", "0"), (r"\p{Lu}{2,}", "AA"), (r"\p{Lu}", "A"))
]


@dataclass(eq=False)
class Habits(benchbox.Estimator):
    """Marks which of the `size` commonest habits each text has."""

    size: int

    def fit(self, texts: list[str], labels: object = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> Any:
        habits, counts = count_new_terms(map(_habits, texts), np.float32)
        # A stable sort, so that ties fall the same way on every processor.
        kept = np.sort(np.argsort(-np.bincount(counts.indices), kind="stable")[: self.size])
        self.vocabulary_ = {habits[old]: new for new, old in enumerate(kept.tolist())}
        return np.sign(counts[:, kept].toarray())

    def transform(self, texts: list[str]) -> Any:
        return np.sign(count_terms(map(_habits, texts), self.vocabulary_, np.float32).toarray())


def _habits(text: str) -> list[str]:
    """List its tokens, its length, and runs of up to three word shapes. "Top 10 (PHOTOS)" is shaped "Aa 0 (AA)"."""
    outline = text = text[:_OPENING]
    for pattern, shape in _SHAPES:
        outline = pattern.sub(shape, outline)
    shapes = ["^", *outline.split(), "$"]
    runs = (" ".join(shapes[at : at + size]) for size in (1, 2, 3) for at in range(len(shapes) - size + 1))
    return [*_WORDS_AND_MARKS(text), f"length {len(text) // 6}", f"words {len(shapes)}", *runs]
