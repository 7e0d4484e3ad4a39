"""One answer across datasets: each pipeline's mean rank, its mean gap to the best, and its wins, ties and losses."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from benchbox._utils import wording
from benchbox.pipeline.pipeline import AXES
from benchbox.results.comparisons import Comparison
from benchbox.results.leaderboard import Row
from benchbox.results.names import Names
from benchbox.results.rankings import Line, Ranking
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of

EXPLANATION = "On each dataset the top score wins, one that is not significantly worse ties, and the others lose."
Lines = dict[str, Line]
"""A pipeline's line on each dataset that it finished."""


@dataclass(frozen=True)
class Entry:
    """How one pipeline did on the datasets that it finished."""

    lines: Lines
    mean_rank: float
    mean_gap: float
    wins: int
    ties: int
    losses: int

    @property
    def elsewhere(self) -> bool:
        """Whether all its rows are from earlier runs or other studies."""
        return all(line.elsewhere for line in self.lines.values())

    def selectors(self, axis: str) -> list[str]:
        """Its plugin on one axis. There are several if a featuriser had other options for some dataset."""
        return list(dict.fromkeys(line.first[axis] for line in self.lines.values()))

    def name(self, names: Names) -> str:
        return wording.pipeline_name(" / ".join(names[each] for each in self.selectors(axis)) for axis in AXES)


@dataclass(frozen=True)
class Standings:
    """The pipelines of one study that met on several datasets, with the same task, protocol and metric."""

    study: str
    task: str
    metric: str
    split: str
    datasets: list[str]
    entries: list[Entry]
    """Best first. One that missed a dataset comes after those that did not."""

    def answer(self, names: Names) -> str:
        first = self.entries[0]
        level = [each for each in self.entries[1:] if _order(each)[:2] == _order(first)[:2]]
        rank = f"{'shares' if level else 'has'} the best mean rank, {first.mean_rank:.2f}"
        record = f"it wins {first.wins}, ties {first.ties} and loses {first.losses}"
        return f"{first.name(names)} {rank}. Of {len(first.lines)} datasets {record}."

    def as_rows(self) -> list[Row]:
        """Give a row for each entry, for a table."""
        return [
            {"study": self.study, "task": self.task, "metric": self.metric, "split": self.split}
            | {axis: without_secrets(" / ".join(entry.selectors(axis))) for axis in AXES}
            | {"datasets": len(entry.lines), "mean_rank": entry.mean_rank, "mean_gap": entry.mean_gap}
            | {"wins": entry.wins, "ties": entry.ties, "losses": entry.losses}
            for entry in self.entries
        ]


def standings(comparisons: Iterable[Comparison]) -> list[Standings]:
    """Sum up each set of comparisons in which two pipelines or more met on several datasets."""
    groups: dict[tuple[str, ...], dict[str, Ranking]] = defaultdict(dict)
    for ranking in (each.ranking for each in comparisons):
        if ranking.metric and ranking.ranked[1:]:
            task = ranking.lines[0].first["task"]
            groups[ranking.study, task, ranking.metric, ranking.split, ranking.protocol][ranking.dataset] = ranking
    found = []
    for (study, task, metric, split, _), rankings in groups.items():
        if len(rankings) > 1 and len(pipelines := _pipelines(rankings)) > 1:
            datasets = [name for name in rankings if any(name in lines for lines in pipelines)]
            merits = {name: sorted(lines[name].merit for lines in pipelines if name in lines) for name in datasets}
            entries = sorted((_entry(lines, rankings, merits) for lines in pipelines), key=_order)
            found.append(Standings(study, task, metric, split, datasets, entries))
    return found


def _pipelines(rankings: dict[str, Ranking]) -> list[Lines]:
    """Follow each pipeline from dataset to dataset, and keep those that are on several.

    A default featuriser may take other options for some datasets, as it does for text without spaces. So a pipeline
    is continued by another that differs only in those options and never meets it, if there is just one such.
    """
    families: dict[object, dict[str, Lines]] = defaultdict(lambda: defaultdict(dict))
    for dataset, ranking in rankings.items():
        for line in ranking.ranked:
            preprocessor, featuriser, model = line.pipelines[0]
            families[preprocessor, name_of(featuriser), model][featuriser].setdefault(dataset, line)
    found = []
    for family in families.values():
        continued: dict[frozenset[str], Lines] = {}
        for featuriser, lines in family.items():
            others = [other for other in family if family[other].keys().isdisjoint(lines)]
            members = [featuriser, *others] if len(others) == 1 else [featuriser]
            continued.setdefault(
                frozenset(members), {name: line for each in members for name, line in family[each].items()}
            )
        joined = {featuriser for members in continued if len(members) > 1 for featuriser in members}
        found += [lines for members, lines in continued.items() if len(members) > 1 or members.isdisjoint(joined)]
    return [lines for lines in found if len(lines) > 1]


def _entry(lines: Lines, rankings: dict[str, Ranking], merits: dict[str, list[float]]) -> Entry:
    outcomes = Counter(_outcome(line, rankings[dataset]) for dataset, line in lines.items())
    return Entry(
        lines,
        mean_rank=fmean(_rank(line.merit, merits[dataset]) for dataset, line in lines.items()),
        mean_gap=fmean(rankings[dataset].lines[0].merit - line.merit for dataset, line in lines.items()),
        wins=outcomes["win"],
        ties=outcomes["tie"],
        losses=outcomes["loss"],
    )


def _rank(merit: float, ascending: list[float]) -> float:
    """The place from 1. Equal scores share the mean of their places."""
    below, at_most = bisect_left(ascending, merit), bisect_right(ascending, merit)
    return len(ascending) - (below + at_most - 1) / 2


def _outcome(line: Line, ranking: Ranking) -> str:
    if not ranking.mark(line):
        return "loss"
    return "win" if line.merit > ranking.ranked[1].merit else "tie"


def _order(entry: Entry) -> tuple[int, float, float]:
    return -len(entry.lines), entry.mean_rank, entry.mean_gap
