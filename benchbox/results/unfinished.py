"""Notices of runs that began and did not finish, so that the gate never passes on the results before them.

A run leaves its notice before it does anything that could fail, and takes it away last.
"""

import json
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from benchbox._utils.errors import check_format
from benchbox._utils.ownership import is_leaderboard
from benchbox._utils.storage import write_json

if TYPE_CHECKING:
    from benchbox.results.study_runs import StudyRun

FORMAT = 1
ALL = "--all"
AD_HOC_NAME = "custom"


@dataclass(frozen=True)
class Notice:
    """A file that says that a run of some studies began."""

    path: Path
    studies: list[str]
    """As they were asked for, so they may be misspelt."""

    def write(self) -> None:
        write_json(self.path, {"format": FORMAT, "studies": self.studies})


def notices(out: Path) -> list[Notice]:
    """Read the notices in an output folder."""
    found = []
    for path in sorted(out.glob(f"unfinished-{'[0-9a-f]' * 32}.json")):
        try:
            content = json.loads(path.read_bytes())
            check_format(path, content["format"], FORMAT)
            found.append(Notice(path, content["studies"]))
        except FileNotFoundError:  # Its run has just finished.
            continue
        except (ValueError, KeyError, TypeError):  # Damaged, but it still shows that a run began.
            found.append(Notice(path, []))
    return found


def study_names(studies: Iterable[str], everything: bool, name: str | None) -> list[str]:
    """Name the studies that a run's rows would belong to, without reading any file."""
    names = [Path(each).stem if each.lower().endswith(".toml") else each for each in studies] + [ALL] * everything
    return names or [name or AD_HOC_NAME]


class Attempt:
    """One run's notice. Making it writes the notice, if the folder has results that could pass for this run's."""

    def __init__(self, out: str | Path, studies: list[str]) -> None:
        self._out = Path(out).expanduser().absolute()
        self._path = self._out / f"unfinished-{uuid.uuid4().hex}.json"
        self._earlier = notices(self._out)
        with suppress(OSError):  # The run itself explains a folder that cannot be used.
            if is_leaderboard(self._out / "leaderboard.csv"):
                self.announce(studies)

    def announce(self, studies: list[str]) -> None:
        Notice(self._path, studies).write()

    def finish(self, finished: Collection[str], in_folder: Mapping[str, "StudyRun"]) -> None:
        """Take away this notice, and strike the studies that finished off those of earlier runs."""
        for notice in self._earlier:
            waiting = {meant for name in notice.studies for meant in _meant_by(name, in_folder)} - set(finished)
            if not waiting:
                notice.path.unlink(missing_ok=True)
            elif notice.path.exists():
                Notice(notice.path, sorted(waiting)).write()
        self._path.unlink(missing_ok=True)


def _meant_by(name: str, in_folder: Mapping[str, "StudyRun"]) -> list[str]:
    """List the studies that a run of this name would have replaced. A misspelt name stands for the nearest."""
    if name == ALL:
        return [study.name for study in in_folder.values() if study.publication]
    return get_close_matches(name, in_folder, n=1)
