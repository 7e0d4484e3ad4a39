"""How a text is written, as a short dense vector. Embeddings keep its meaning and lose this."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import regex
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from benchbox_ensemble.views import WORDS_AND_MARKS

_OPENING = 1000  # Characters. A long text has every common habit somewhere.
_SHAPES = [
    (regex.compile(pattern), shape)
    for pattern, shape in ((r"[\p{Ll}\p{Lo}\p{M}]+", "a"), (r"\d+", "0"), (r"\p{Lu}{2,}", "AA"), (r"\p{Lu}", "A"))
]


@dataclass
class Habits:
    size: int

    def fit(self, texts: list[str], labels: object = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> Any:
        every_habit = CountVectorizer(analyzer=_habits, lowercase=False, binary=True, dtype=np.float32)
        found = every_habit.fit_transform(texts)
        # With `max_features`, ties would fall differently from one processor to another.
        kept = np.sort(np.argsort(-np.bincount(found.indices), kind="stable")[: self.size])
        self.counter_ = clone(every_habit).set_params(vocabulary=every_habit.get_feature_names_out()[kept].tolist())
        return found[:, kept].toarray()

    def transform(self, texts: list[str]) -> Any:
        return self.counter_.transform(texts).toarray()


def _habits(text: str) -> list[str]:
    """Its tokens, its length, and runs of up to three word shapes: "Top 10 (PHOTOS)" has the shape "Aa 0 (AA)"."""
    outline = text = text[:_OPENING]
    for pattern, shape in _SHAPES:
        outline = pattern.sub(shape, outline)
    shapes = ["^", *outline.split(), "$"]
    runs = (" ".join(shapes[at : at + size]) for size in (1, 2, 3) for at in range(len(shapes) - size + 1))
    return [*WORDS_AND_MARKS(text), f"length {len(text) // 6}", f"words {len(shapes)}", *runs]
