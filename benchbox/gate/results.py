"""The results under judgement."""

import math
from dataclasses import dataclass
from pathlib import Path

from benchbox.errors import BenchboxError
from benchbox.gate import reading
from benchbox.gate.rows import Row
from benchbox.results.folder import ResultsFolder
from benchbox.results.unfinished import Notice, notices


@dataclass(frozen=True)
class Results:
    path: Path
    latest: list[Row]
    leftovers: list[Row]
    """Rows that their study's latest run did not make."""
    unfinished: list[Notice]

    @classmethod
    def read(cls, out: Path) -> "Results":
        """From an output folder, or a leaderboard saved under any name."""
        path = out if out.is_file() else ResultsFolder(out).leaderboard
        unfinished = notices(path.parent) if path == ResultsFolder(path.parent).leaderboard else []
        if not path.exists() and not unfinished:
            raise BenchboxError(f"There are no results in {out}. Make some with `benchbox run`, or pass --out.")
        rows = reading.read(path)[0] if path.exists() else []
        return cls(path, [row for row in rows if row.latest], [row for row in rows if not row.latest], unfinished)

    def freshly_timed(self) -> set[str]:
        """The ids of rows whose times a record beside the leaderboard vouches for."""
        fresh = {each.id: each.result.columns for each in ResultsFolder(self.path.parent).records() if each.fresh}
        return {row["id"] for row in self.latest if row["id"] in fresh and _same_times(row, fresh[row["id"]])}


def _same_times(row: Row, recorded: dict[str, float]) -> bool:
    return all(math.isclose(row.number(name) or 0, recorded.get(name, -1), abs_tol=1e-6) for name in row.times)
