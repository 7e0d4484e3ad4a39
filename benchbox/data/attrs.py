"""Declares what a dataset's frame may say about itself in `frame.attrs`."""

from typing import TYPE_CHECKING, Literal, TypedDict, cast

if TYPE_CHECKING:
    import pandas as pd


class DatasetAttrs(TypedDict, total=False):
    notes: list[str]
    """Lines for the user: what was chosen, changed or left out."""
    expires: float
    """The Unix time at which everything cached from these texts must go."""
    empty_texts: Literal["keep"]
    """Keep the rows with no text, which are otherwise dropped."""
    merge_labels: bool
    """False keeps apart labels that differ only by case."""
    text_columns: list[str]
    """The columns of the user's file that were joined into the text."""
    column_names: dict[str, str]
    """The name in the user's file of each other column that has been renamed."""
    row_numbers: list[list[str]]
    """Each file's name, and the numbers that the frame's rows have in it."""
    not_classes: str | None
    """Why the labels cannot be classes, if they cannot."""
    class_notes: list[str]
    """Lines for the user that hold only if the labels are taken for classes."""
    side_columns: list[str]
    """The columns that models get beside the text."""
    no_label: str
    """Why no column was taken as the label, and what to do about it."""


def attrs_of(frame: "pd.DataFrame") -> DatasetAttrs:
    """Return the frame's own `attrs`, to read or change, with its keys typed."""
    return cast(DatasetAttrs, frame.attrs)
