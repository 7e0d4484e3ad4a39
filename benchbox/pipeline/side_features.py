"""Gives a model the side columns: as more features beside a featuriser's, or in a DataFrame with the text."""

from dataclasses import asdict, dataclass, field
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import AbsentColumns
from benchbox._utils.wording import listed
from benchbox.data.side_columns import Column, spelt
from benchbox.data.table import Cell, Cells
from benchbox.spec.features import SideTexts, beside, is_sparse, row_count, selected_columns, typical_length

WEIGHT = 1.0
"""The length of a row's side features, as a multiple of its text's. examples/side-columns.toml chose it."""
_MOST_DENSE_CATEGORIES = 100


@dataclass
class SideFeatures:
    """Turns each column into features that are not negative, and that sum to one where the value is known.

    A category has a feature of its own. A number is shared between the two knots around it, so a linear model can
    follow any curve through the knots, and an outlier counts as the nearest. An unseen value has no feature.
    """

    weight: float = WEIGHT
    columns: dict[str, Column] = field(default_factory=dict)
    scale: float = 1

    def fit_joined(self, features: Any, cells: Cells) -> Any:
        """Learn the columns and their scale from the training rows, and join those rows."""
        self.columns = {name: Column.learnt_from(values) for name, values in cells.items()}
        self.scale = self.weight * (1 if _are_texts(features) else typical_length(features)) / len(cells) ** 0.5
        return self.joined(features, cells)

    def joined(self, features: Any, cells: Cells) -> Any:
        """Put the side features after the text's, in a matrix of the same kind. Texts carry them along."""
        most = None if is_sparse(features) else _MOST_DENSE_CATEGORIES
        entries, width = [], 0
        for name, column in self.columns.items():
            categories = len(column.categories[:most])
            entries += [(rows, width + at, values) for rows, at, values in _entries(column, cells[name], categories)]
            width += len(column.knots) + categories
        rows, at, values = map(np.concatenate, zip(*entries, strict=True))
        values, shape = self.scale * values, (row_count(features), width)
        if is_sparse(features):
            from scipy import sparse

            return beside(features, sparse.csr_matrix((values, (rows, at)), shape))
        are_texts = _are_texts(features)
        side = np.zeros(shape, np.float32 if are_texts or features.dtype == np.float32 else np.float64)
        side[rows, at] = values
        return SideTexts(features, side, cells) if are_texts else beside(features, side)

    def probe_cells(self, rows: int) -> Cells:
        """Invent cells that reach the knots, the commonest categories, a blank and an unseen value."""
        return {name: _cycled([None, "unseen", *_known(column)], rows) for name, column in self.columns.items()}


@dataclass
class SideFrame:
    """Makes the DataFrame of a model that takes a table. Numbers are floats, the rest strings, and blanks NaN."""

    text_name: str = "text"
    columns: dict[str, Column] = field(default_factory=dict)
    examples: dict[str, list[str]] = field(default_factory=dict)
    """Some categories as training spelt them, since the user's encoder may refuse any other."""

    @classmethod
    def for_model(cls, model: Any, text_columns: list[str], names: list[str]) -> Self:
        """Call the text `text`, unless the model asks for it by the name that it has in the user's data."""
        selected = selected_columns(model)
        own_name = text_columns[0] if len(text_columns) == 1 else "text"
        text_name = own_name if own_name in selected or "text" in names else "text"
        if absent := [name for name in selected if name not in (text_name, *names)]:
            error = AbsentColumns(
                f"The model asks for {listed(absent)}, but its table has {listed([text_name, *names])}. "
                "Name side columns with the dataset's option columns=."
            )
            error.names = *absent, text_name, *names
            raise error
        return cls(text_name)

    def fit_joined(self, features: Any, cells: Cells) -> Any:
        self.columns = {name: Column.learnt_from(values) for name, values in cells.items()}
        for name, column in self.columns.items():
            codes, first_rows = np.unique(column.codes(cells[name]), return_index=True)
            self.examples[name] = [spelt(cells[name][row]) for row in first_rows[codes >= 0][:3]]
        return self.joined(features, cells)

    def joined(self, features: Any, cells: Cells) -> Any:
        import pandas as pd

        frame = {self.text_name: pd.Series(list(features), dtype=object)}
        for name, column in self.columns.items():
            if column.knots:
                frame[name] = pd.Series(column.numbers(cells[name]))
            else:
                frame[name] = pd.Series([spelt(cell).strip() or np.nan for cell in cells[name]], dtype=object)
        return pd.DataFrame(frame)

    def probe_cells(self, rows: int) -> Cells:
        known = {name: [*column.knots, *self.examples[name]] for name, column in self.columns.items()}
        return {name: _cycled(values or [None], rows) for name, values in known.items()}


Side = SideFeatures | SideFrame


def state_of(side: Side) -> dict[str, Any]:
    """Turn fitted side columns into plain data."""
    return {"as_frame": isinstance(side, SideFrame), **asdict(side)}


def from_state(state: dict[str, Any]) -> Side:
    fields: dict[str, Any] = state | {"columns": {name: Column(**each) for name, each in state["columns"].items()}}
    as_frame = fields.pop("as_frame")
    return SideFrame(**fields) if as_frame else SideFeatures(**fields)


def _entries(column: Column, cells: list[Cell], categories: int) -> list[tuple[NDArray[Any], ...]]:
    """Give the rows, positions and values of one column's features: its knots' first, then its categories'."""
    codes = column.codes(cells)
    rows = np.flatnonzero((codes >= 0) & (codes < categories))
    entries = [(rows, len(column.knots) + codes[rows], np.ones(len(rows)))]
    if column.knots:
        numbers = column.numbers(cells)
        rows = np.flatnonzero(~np.isnan(numbers))
        beyond, below = np.modf(np.interp(numbers[rows], column.knots, np.arange(len(column.knots))))
        below, between = below.astype(np.int64), beyond > 0
        entries += [(rows, below, 1 - beyond), (rows[between], below[between] + 1, beyond[between])]
    return list(entries)


def _are_texts(features: Any) -> bool:
    return len(getattr(features, "shape", ())) < 2


def _known(column: Column) -> list[Cell]:
    halfway = np.convolve(column.knots, [0.5, 0.5], "valid").tolist() if column.knots[1:] else column.knots
    return [*halfway, *column.categories]


def _cycled(values: list[Any], rows: int) -> list[Cell]:
    return list(islice(cycle(values), rows))
