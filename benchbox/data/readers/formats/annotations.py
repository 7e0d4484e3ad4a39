"""What the exports of annotation tools have in common."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import counted
from benchbox.data.readers.options import Options

Record = dict[str, Any]


def records_in(value: Any) -> list[Record]:
    """The objects in a JSON list. Anything else holds none."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def without(record: Record, *keys: str) -> Record:
    return {key: value for key, value in record.items() if key not in keys}


class Votes:
    """Settles each text's label by the majority of its annotators, and counts how often that was needed."""

    def __init__(self) -> None:
        self.outvoted = 0
        self.tied = 0

    def winner(self, answers: Iterable[str | None]) -> str | None:
        """The commonest answer, or None if there is a tie or no answer."""
        leaders = Counter(filter(None, answers)).most_common(2)
        if len(leaders) == 2 and leaders[0][1] == leaders[1][1]:
            self.tied += 1
            return None
        self.outvoted += len(leaders) == 2
        return leaders[0][0] if leaders else None

    def report(self, options: Options) -> None:
        if self.outvoted:
            options.notes.append(
                f"Took the majority's label for {counted(self.outvoted, 'text')} where annotators differ."
            )
        if self.tied:
            options.notes.append(f"Gave no label to {counted(self.tied, 'text')} where annotators are evenly split.")


def only_spans(tool: str) -> BenchboxError:
    return BenchboxError(
        f"This {tool} export labels spans of words, and Benchbox classifies whole texts. "
        "Export a text classification project."
    )
