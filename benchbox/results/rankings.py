"""The leaderboard as people read it: a table for each dataset and split, and a line for each pipeline."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import stdev

from benchbox._utils.statistics import SIGNIFICANCE
from benchbox.pipeline.pipeline import AXES
from benchbox.results.leaderboard import Row
from benchbox.spec.selectors import name_of


@dataclass(frozen=True)
class Line:
    """One pipeline, with a row for each seed. Where a protocol tests its winner, it is whichever won for that seed."""

    rows: list[Row]
    elsewhere: str = ""
    """Where it is from, such as `an earlier run`, if it is in a ranking only as a rival."""

    @property
    def first(self) -> Row:
        return self.rows[0]

    @property
    def pipelines(self) -> list[tuple[str, ...]]:
        """The selectors of its pipeline, or of each seed's winner."""
        return list(dict.fromkeys(map(pipeline_of, self.rows)))

    def by_pipeline(self) -> list["Line"]:
        """Part the winners of different seeds, so that no score stands under another pipeline's name."""
        return [Line([row for row in self.rows if pipeline_of(row) == each], self.elsewhere) for each in self.pipelines]

    def selectors(self, axis: str) -> list[str]:
        return list(dict.fromkeys(row[axis] for row in self.rows))

    def mean(self, column: str) -> float | None:
        values = [row[column] for row in self.rows if row.get(column) is not None]
        return math.fsum(values) / len(values) if values else None

    @property
    def score(self) -> float | None:
        """Its mean of the metric that ranks it."""
        return self.mean(self.first.get("metric") or "")

    @cached_property
    def merit(self) -> float:
        return (self.score or 0) * (-1 if self.first.get("metric") in self.first["lower_is_better"].split() else 1)

    @property
    def spread(self) -> str:
        """The standard deviation over seeds or folds, if there were several."""
        if len(self.rows) > 1 and self.first.get("metric"):
            return f"± {stdev(row[row['metric']] for row in self.rows):.4f} over {len(self.rows)} seeds"
        return "" if self.first.get("fold_sd") is None else f"± {self.first['fold_sd']:.4f} over folds"

    @property
    def setting(self) -> str:
        """The scored rows in words, such as `400 test rows`."""
        first = self.first
        rows = first.get("scored_unit") or f"{first['split']} rows"
        size = first["n_eval"] or first["n_train"]  # Clusters of unlabelled texts score none.
        shots = f", {first['shots']} examples a class" if first["shots"] else ""
        return f"{size:,} {rows}{shots}"

    @property
    def note(self) -> list[str]:
        """What its task has to say of it as a winner, such as that it never predicts some class."""
        notes = (row["note"] for row in self.rows if row.get("note"))
        return [re.sub(r"^It\b", "The winner", note) for note in islice(notes, 1)]

    @cached_property
    def is_ranked(self) -> bool:
        """False if its score cannot be set against others, as when it had trained on the scored rows."""
        return all(row.get("ranked") is not False for row in self.rows)

    @property
    def beaten(self) -> bool:
        """Whether the best comparable pipeline is significantly better. Every seed's row has the same test."""
        p_value = self.first["p_vs_best"]
        return p_value is not None and p_value < SIGNIFICANCE


@dataclass(frozen=True)
class Ranking:
    """The pipelines of one study that were scored on the same split of a dataset."""

    study: str
    dataset: str
    split: str
    protocol: str
    lines: list[Line]
    """Best first."""

    @cached_property
    def ranked(self) -> list[Line]:
        """The lines that compete. Any others come after them."""
        return [line for line in self.lines if line.is_ranked]

    @cached_property
    def contenders(self) -> list[Line]:
        """The best line, and those that tie with it."""
        return [line for line in self.lines if self.mark(line) in ("best", "tie")]

    @property
    def metric(self) -> str | None:
        return self.lines[0].first.get("metric")

    @property
    def setting(self) -> str:
        """The scored rows in words, such as `400 test rows`."""
        return self.lines[0].setting

    @property
    def rival(self) -> str | None:
        """The id of the row that ties are judged against, if it is from another run or study."""
        rivals = [row.get("best_id") for line in self.ranked for row in line.rows]
        return rivals[0] if rivals and all(rivals) else None

    @property
    def cautions(self) -> list[str]:
        """Why the winner may be of no use, and why its score may not repeat."""
        return [*self.baseline_tie, *self.lines[0].note, *self.doubts]

    @property
    def doubts(self) -> list[str]:
        """Why its scores, or the winner's, may not repeat."""
        winner = self.lines[0]
        found = []
        near = winner.first.get("near_overlap") or 0
        if near > (winner.first.get("overlap") or 0):
            rows = f"{near:,} of {winner.first['n_eval']:,} {self.split} rows"
            found.append(f"{rows} have a copy or near-copy in training, which can flatter the scores.")
        if not self.metric or winner.first.get("picked_on"):
            return found
        if len(self.ranked) > 1 and self.split != "validation":
            rows = "test rows" if self.split == "test" else "the rows that score it"
            found.append(f"The winner was picked on {rows}, so its score is a little lucky.")
        if len(winner.rows) == 1 and (winner.first.get("uses_seed") or winner.first["shots"]):
            found.append("The winner depends on its seed, and ran with one. Repeat --seed to count that luck too.")
        return found

    @property
    def baseline_tie(self) -> list[str]:
        """A warning, if a model that ignores the text is the best or ties with it."""
        for line in self.contenders:
            if line.first.get("baseline"):
                verdict = "Nothing beats" if line is self.lines[0] else "The winner ties with"
                return [
                    f"{verdict} {name_of(line.first['model'])}, which ignores the text: nothing is shown to be learnt."
                ]
        return []

    @property
    def notes(self) -> list[str]:
        """What to say under its table."""
        if not self.rival:
            return self.cautions
        return [f"Ties are judged against {self.rival}, the best so far on these rows.", *self.cautions]

    def mark(self, line: Line) -> str:
        """Return `best`, `tie`, `not ranked`, or nothing for a line that is beaten or has no rival."""
        if not line.is_ranked:
            return "not ranked"
        if len(self.ranked) == 1 or not self.metric:
            return ""
        if line.beaten and not (line.elsewhere and line is self.lines[0]):  # A rival may have lost on further seeds.
            return ""
        return "best" if line is self.lines[0] else "tie"


def best_first(lines: Iterable[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: (not line.is_ranked, -line.merit))


def pipeline_of(row: Row) -> tuple[str, ...]:
    return tuple(map(row.__getitem__, AXES))


def rankings(rows: list[Row]) -> list[Ranking]:
    """Arrange the rows that finished into rankings."""
    tables: dict[tuple[str, ...], dict[object, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["status"] == "ok":
            table = tables[row["study"], row["dataset"], row["split"], row["protocol"], row["task"]]
            table[() if row.get("picked_on") else pipeline_of(row)].append(row)
    return [
        Ranking(study, dataset, split, protocol, best_first(map(Line, table.values())))
        for (study, dataset, split, protocol, _), table in tables.items()
    ]
