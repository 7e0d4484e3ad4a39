"""Compares the classes of the splits that a dataset comes with."""

from collections.abc import Iterator
from typing import Any

from benchbox import files
from benchbox.wording import counted, listed

_SCORED = ("validation", "test")


def without_placeholders(frame: Any) -> Any:
    """A tidy frame, less the label of a split whose rows all have one label that training lacks, such as GLUE's -1."""
    classes = _classes(frame)
    for split in _SCORED:
        own = classes.get(split, set())
        if len(own) == 1 and classes.get("train") and not own & classes["train"]:
            shown = listed(own)
            notes = [note for note in frame.attrs["notes"] if shown not in note]  # They took it for a class.
            frame.loc[frame["split"] == split, "label"] = None
            frame.attrs["notes"] = [
                *notes,
                f"Took {shown} to mean no label: no training row has it, and no {split} row has another.",
            ]
            frame = files.tidy(frame)
    return frame


def remarks(frame: Any) -> Iterator[str]:
    """What a user should know about the classes of the validation and test rows."""
    classes = _classes(frame)
    trained = classes.get("train")
    if not trained:
        return
    for split in (split for split in _SCORED if split in classes):
        own = classes[split]
        if not own:
            rows = counted(int((frame["split"] == split).sum()), f"unlabelled {split} row")
            yield f"It has {rows}, so any {split} rows that a run needs are set aside from the training rows."
        elif len(own) == 1 < len(trained):
            yield f"Every {split} row is labelled {listed(own)}. If that hides the true labels, empty those cells."
        if unknown := sorted(own - trained):
            yield f"Classes in {split} but not in training, so always missed: {listed(unknown, most=5)}."
    last = next((split for split in reversed(_SCORED) if classes.get(split)), None)
    if last and (unscored := sorted(trained - classes[last])):
        yield (
            f"Classes in training but not in {last}: {listed(unscored, most=5)}. "
            "If one stands for no label, empty its cells."
        )


def _classes(frame: Any) -> dict[str, set[str]]:
    if "label" not in frame or "split" not in frame:
        return {}
    return {split: set(labels.dropna().unique()) for split, labels in frame["label"].groupby(frame["split"])}
