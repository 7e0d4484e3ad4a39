"""What a recommender gives back."""

from dataclasses import astuple, dataclass
from typing import Any

from benchbox.recommending.explaining import Explainer

Terms = tuple[str, ...]


@dataclass(slots=True)
class Explanations:
    """The shared terms of one query's hits, all found when the first is asked for."""

    explainer: Explainer
    query: Any
    rows: list[int]
    found: dict[int, Terms] | None = None

    def of(self, row: int) -> Terms:
        if self.found is None:
            self.found = dict(zip(self.rows, self.explainer.shared(self.query, self.rows), strict=True))
        return self.found[row]


class _OnDemand:
    """A field that reads as terms, though it may have been given `Explanations`."""

    def __set__(self, hit: Any, terms: Terms | Explanations) -> None:
        hit._terms = terms

    def __get__(self, hit: Any, owner: type) -> Terms:
        terms: Terms | Explanations = hit._terms  # The class has none, so the field has no default.
        return terms.of(hit.row) if isinstance(terms, Explanations) else terms


@dataclass
class Hit:
    """A recommended article."""

    row: int
    """Its position in the dataset."""
    title: str
    score: float
    shared_terms: _OnDemand = _OnDemand()
    """What it has in common with the query, the weightiest first. Only a caller who reads it pays for it."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the terms, not the index that finds them."""
        return Hit, astuple(self)
