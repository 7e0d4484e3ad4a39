"""Models that were trained outside the run: exports, and files of predictions."""

from typing import Any

import benchbox


def exported(path: str) -> Any:
    """A pipeline that `benchbox export` saved, scored as it is. Rows that it trained on are counted."""
    from benchbox_outside.exports import Exported

    return Exported(path)


def imported(
    path: str,
    key: str | tuple[str, ...] = "row",
    prediction: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> Any:
    """A file of predictions, joined to the dataset by the column `key`. `prediction` names the column of answers.

    `benchbox data split` writes the rows to train on and to predict.
    """
    from benchbox_outside.prediction_files import Imported

    layout = {"sheet": sheet, "encoding": encoding, "separator": separator}
    return Imported(path, (key,) if isinstance(key, str) else key, prediction, layout)


def no_training() -> Any:
    """Train nothing, and score the data's own test rows, or else all its rows. `benchbox evaluate` uses it."""
    from benchbox_outside.protocol import NoTraining

    return NoTraining()


def evaluate_command() -> Any:
    """Score exports on new labelled data, against each other and their recorded scores. Trains nothing."""
    from benchbox_outside import command

    return command.evaluate


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    def files(path: str, **_: object) -> list[str]:
        return [path]

    return [
        benchbox.Model("exported", exported, ("text",), trained_elsewhere=True, files=files),
        benchbox.Model("imported", imported, ("text",), trained_elsewhere=True, files=files, requires=("pyarrow",)),
    ]


@benchbox.hookimpl
def benchbox_protocols() -> list[benchbox.Protocol]:
    return [benchbox.Protocol("no-training", no_training, requires=())]


@benchbox.hookimpl
def benchbox_commands() -> list[benchbox.Command]:
    return [benchbox.Command("evaluate", evaluate_command)]
