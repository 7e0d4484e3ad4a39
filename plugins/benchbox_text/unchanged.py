"""The featuriser that does nothing."""

from collections.abc import Iterable
from typing import Self


class Unchanged:
    def fit(self, texts: Iterable[str], labels: object = None) -> Self:
        return self

    def transform(self, texts: Iterable[str]) -> list[str]:
        return list(texts)

    def fit_transform(self, texts: Iterable[str], labels: object = None) -> list[str]:
        return self.transform(texts)
