"""The leaderboard as people read it: a table for each dataset and split, and a line for each pipeline."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev

from benchbox._utils.statistics import SIGNIFICANCE
from benchbox.pipeline.pipeline import AXES
from benchbox.results.leaderboard import Row
from benchbox.spec.selectors import Selector

_SHORT = 30


@dataclass(frozen=True)
class Line:
    """One pipeline, with a row for each seed. Where a protocol tests its winner, it is whichever won for that seed."""

    rows: list[Row]

    @property
    def first(self) -> Row:
        return self.rows[0]

    def selectors(self, axis: str) -> list[str]:
        return list(dict.fromkeys(row[axis] for row in self.rows))

    def mean(self, column: str) -> float | None:
        values = [row[column] for row in self.rows if row.get(column) is not None]
        return fmean(values) if values else None

    @property
    def merit(self) -> float:
        metric = self.first.get("metric") or ""
        return (self.mean(metric) or 0) * (-1 if metric in self.first["lower_is_better"].split() else 1)

    @property
    def spread(self) -> str:
        """The standard deviation over seeds or folds, if there were several."""
        if len(self.rows) > 1 and self.first.get("metric"):
            return f"± {stdev(row[row['metric']] for row in self.rows):.4f} over {len(self.rows)} seeds"
        return "" if self.first.get("fold_sd") is None else f"± {self.first['fold_sd']:.4f} over folds"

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

    @property
    def metric(self) -> str | None:
        return self.lines[0].first.get("metric")

    @property
    def setting(self) -> str:
        """The scored rows in words, such as `400 test rows`."""
        first = self.lines[0].first
        rows = first.get("scored_unit") or f"{self.split} rows"
        size = first["n_eval"] or first["n_train"]  # Clusters of unlabelled texts score none.
        shots = f", {first['shots']} examples a class" if first["shots"] else ""
        return f"{size:,} {rows}{shots}"

    @property
    def rival(self) -> str | None:
        """The id of the row that ties are judged against, if it is from another run or study."""
        rivals = [row.get("best_id") for line in self.lines for row in line.rows]
        return rivals[0] if all(rivals) else None

    @property
    def cautions(self) -> list[str]:
        """Why its scores, or the winner's, may not repeat."""
        winner = self.lines[0]
        found = []
        near = winner.first.get("near_overlap") or 0
        if near > (winner.first.get("overlap") or 0):
            rows = f"{near:,} of {winner.first['n_eval']:,} {self.split} rows"
            found.append(f"{rows} have a copy or near-copy in training, which can flatter the scores.")
        if not self.metric or winner.first.get("picked_on"):
            return found
        if len(self.lines) > 1 and self.split != "validation":
            rows = "test rows" if self.split == "test" else "the rows that score it"
            found.append(f"The winner was picked on {rows}, so its score is a little lucky.")
        if len(winner.rows) == 1 and (winner.first.get("uses_seed") or winner.first["shots"]):
            found.append("The winner depends on its seed, and ran with one. Repeat --seed to count that luck too.")
        return found

    @property
    def notes(self) -> list[str]:
        """What to say under its table."""
        if not self.rival:
            return self.cautions
        return [f"Ties are judged against {self.rival}, the best so far on these rows.", *self.cautions]

    def mark(self, line: Line) -> str:
        """Return `best`, `tie`, or nothing for a line that is beaten or has no rival."""
        if len(self.lines) == 1 or not self.metric:
            return ""
        if line.beaten:
            return ""
        return "best" if line is self.lines[0] else "tie"


def rankings(rows: list[Row]) -> list[Ranking]:
    """Arrange the rows that finished into rankings."""
    tables: dict[tuple[str, ...], dict[object, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["status"] == "ok":
            table = tables[row["study"], row["dataset"], row["split"], row["protocol"], row["task"]]
            table[() if row.get("picked_on") else tuple(map(row.get, AXES))].append(row)
    return [
        Ranking(study, dataset, split, protocol, sorted(map(Line, table.values()), key=lambda line: -line.merit))
        for (study, dataset, split, protocol, _), table in tables.items()
    ]


def shortened(selectors: Iterable[str]) -> dict[str, str]:
    """Map each selector to a short form, with only the options that tell it from others of its name."""
    namesakes: dict[str, dict[str, Selector]] = defaultdict(dict)
    for text in set(selectors):
        selector = Selector.parse(text)
        namesakes[selector.name][text] = selector
    short = {}
    for name, group in namesakes.items():
        keys = {key for each in group.values() for key in each.options}
        varying = {key for key in keys if len({each.options.get(key) for each in group.values()}) > 1}
        told_by_model = len({tuple(each.wrapped()) for each in group.values()}) == len(group)
        for text, each in group.items():
            options = {key: value for key, value in each.options.items() if key in varying}
            if len(text) <= _SHORT:
                short[text] = text
            elif told_by_model and each.wrapped():
                short[text] = f"{name}({', '.join(each.wrapped())})"
            else:
                short[text] = str(Selector(name, options))
    return short
