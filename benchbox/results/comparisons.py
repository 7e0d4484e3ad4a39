"""Who won on a dataset: the best of all comparable rows in a folder, its test, and the answer in words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from benchbox._utils import wording
from benchbox.results.cheapest import cheapest_tie
from benchbox.results.leaderboard import Row
from benchbox.results.names import Names
from benchbox.results.rankings import Line, Ranking, best_first, pipeline_of, rankings


@dataclass(frozen=True)
class Comparison:
    """The pipelines that a run scored alike, with their rivals from the rest of the folder."""

    ranking: Ranking
    tested: Line | None = None
    """This run's test of its winner, if the protocol makes one. Each seed may have had another winner."""
    best_tested: Line | None = None
    """The test of the best pipeline, if it has one for every seed."""
    test_uses: int = 0
    """How many fitted pipelines in the folder have been scored on the same test rows."""

    @property
    def best(self) -> Line:
        return self.ranking.lines[0]

    @property
    def own_best(self) -> Line:
        """The best of this run."""
        return next(line for line in self.ranking.lines if not line.elsewhere)

    @property
    def runner_up(self) -> Line | None:
        return self.ranking.ranked[1] if self.ranking.ranked[1:] and self.ranking.metric else None

    @property
    def margin(self) -> float | None:
        """The best's lead over the runner-up."""
        return self.best.merit - self.runner_up.merit if self.runner_up else None

    @cached_property
    def ties(self) -> list[Line]:
        return [line for line in self.ranking.contenders if line is not self.best]

    @cached_property
    def cheapest(self) -> Line | None:
        """The cheapest to serve of the best and those that tie with it, if any does."""
        return cheapest_tie(self.ranking) if self.ties else None

    @property
    def flaws(self) -> list[str]:
        """Why the winner may be of no use: it ties with a baseline, or its task finds fault with it."""
        return [*self.ranking.baseline_tie, *((self.best_tested and self.best_tested.note) or self.best.note)]

    @property
    def cautions(self) -> list[str]:
        """Why the winner may be of no use, and why its scores may not repeat."""
        found = [*self.flaws, *self.ranking.doubts]
        if self.best_tested:
            found += replace(self.ranking, split=self.best_tested.first["split"], lines=[self.best_tested]).doubts
        if self.test_uses > (1 if self.tested else sum(not line.elsewhere for line in self.ranking.lines)):
            times = "twice" if self.test_uses == 2 else f"{self.test_uses:,} times"
            uses = f"The test rows have been used {times} in this folder."
            found.append(f"{uses} If their scores guide your choice, they flatter it.")
        return found

    def answer(self, names: Names) -> list[str]:
        """Say who won, by how much, and how it did on the test rows."""
        if not self.ranking.metric:
            return []
        return [*self._winner(names), *self.explanation(names)]

    def explanation(self, names: Names) -> list[str]:
        """Give the part of the answer that follows the winner's name and score."""
        return [*self._lead(names), *self._other_tests(names), *self._cheapest(names)]

    def _winner(self, names: Names) -> list[str]:
        name = names.pipeline(self.best.first)
        result = _result(self.best_tested or self.best)
        if self.best_tested and self.test_uses == 1:
            result += ", used once"
        if not self.runner_up:
            return [f"{name} scores {result}."]
        origin = f", from {self.best.elsewhere}" if self.best.elsewhere else ""
        return [f"The best pipeline is {name}{origin}.", f"It scores {result}."]

    def _lead(self, names: Names) -> list[str]:
        if not self.runner_up:
            return []
        where = f"On {self.ranking.setting} it" if self.best_tested else "It"
        second, margin = names.pipeline(self.runner_up.first), wording.score(self.margin)
        lead = f"{where} leads {second} by {margin}" if float(margin) else f"{where} is level with {second}"
        if ties := len(self.ties):
            found = [f"{lead}, and ties with {wording.counted(ties, 'pipeline')}."]
        else:
            found = [f"{lead}, and ties with none."]
        if self.best.elsewhere and self.own_best.is_ranked:
            own = self.own_best
            verdict = "is significantly worse" if own.beaten else "ties with it"
            found.append(f"This run's best, {names.pipeline(own.first)}, {verdict}: {own.score:.4f}.")
        return found

    def _other_tests(self, names: Names) -> list[str]:
        """Give this run's test score, if that is not the best pipeline's."""
        if not self.tested or self.tested is self.best_tested:
            return []
        if len(self.tested.pipelines) == 1:
            return [f"This run tested {names.pipeline(self.tested.first)}, which scores {_result(self.tested)}."]
        winners = f"The seeds had {len(self.tested.pipelines)} different winners, and each tested its own."
        return [f"{winners} Together they score {_result(self.tested)}."]

    def _cheapest(self, names: Names) -> list[str]:
        if not (cheapest := self.cheapest):
            return []
        costs = [f"{wording.amount(cheapest.mean('latency_median_ms'))} ms a text"]
        if size := cheapest.mean("model_bytes"):
            costs.append(wording.show_size(size))
        if price := cheapest.mean("cost_per_1k"):
            costs.append(f"costing {wording.amount(price)} for 1,000 texts")
        if cheapest is self.best:
            return [f"None that ties is clearly cheaper to serve than the best: {', '.join(costs)}."]
        return [f"The cheapest that ties is {names.pipeline(cheapest.first)}: {', '.join(costs)}."]


def _result(line: Line) -> str:
    """A score in words, such as `0.8408 macro-F1 (0.781 to 0.886) on 246 test rows`."""
    doubt = line.spread if line.rows[1:] else wording.interval(line.mean("ci_low"), line.mean("ci_high"))
    return f"{line.score:.4f} {wording.title(line.first['metric'])} ({doubt}) on {line.setting}"


def comparisons(rows: list[Row], all_rows: Iterable[Row] = ()) -> list[Comparison]:
    """Make a comparison of each ranking of `rows`, except the tests of winners, which join the one that picked them.

    Rivals are sought in `all_rows`, which may include `rows`.
    """
    folder = _Folder([*all_rows, *rows])
    tables = {_place(each, each.split): each for each in rankings(rows)}
    tests = {}
    for key, each in list(tables.items()):
        picked_on = each.lines[0].first.get("picked_on")
        if picked_on and _place(each, picked_on) in tables:
            tests[_place(each, picked_on)] = tables.pop(key).lines[0]
    found = []
    for key, own in tables.items():
        ranking = replace(own, lines=best_first([*own.lines, *folder.rivals(own)]))
        best, tested = ranking.lines[0], tests.get(key)
        best_tested = folder.test_of(best)
        if tested and best_tested and _ids(tested) == _ids(best_tested):
            best_tested = tested
        found.append(Comparison(ranking, tested, best_tested, folder.test_uses(best_tested or tested or best)))
    return found


def _place(ranking: Ranking, split: str) -> tuple[str, ...]:
    return ranking.study, ranking.dataset, ranking.lines[0].first["task"], ranking.protocol, split


def _ids(line: Line) -> set[str]:
    return {row["id"] for row in line.rows}


class _Folder:
    """A folder's finished rows, arranged for looking up."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._comparable: dict[str, list[Row]] = defaultdict(list)
        self._tests: dict[object, Row] = {}
        self._test_users: dict[str, set[object]] = defaultdict(set)
        for row in {row["id"]: row for row in rows if row.get("comparable")}.values():
            self._comparable[row["comparable"]].append(row)
            if row.get("picked_on"):
                self._tests[_cell(row), row["picked_on"]] = row
            if row["split"] == "test":
                self._test_users[_scored_rows(row)].add((pipeline_of(row), row.get("train_fingerprint")))

    def rivals(self, ranking: Ranking) -> list[Line]:
        """List the pipelines of other runs and studies that were scored on the same rows, with the same seeds."""
        own = [row for line in ranking.lines for row in line.rows]
        own_ids, settings = {row["id"] for row in own}, {row.get("comparable") for row in own}
        pipelines = defaultdict(list)
        for setting in sorted(filter(None, settings)):
            for row in self._comparable[setting]:
                if row["id"] not in own_ids:
                    pipelines[row["study"], row["dataset"], row["protocol"], pipeline_of(row)].append(row)
        # The same pipeline with the same score is no rival to itself.
        lines = {(line.pipelines[0], line.merit): line for line in ranking.lines}
        for (_, _, _, pipeline), rows in pipelines.items():
            if {row["comparable"] for row in rows} == settings:
                line = Line(rows, _origin(rows[0], ranking))
                lines.setdefault((pipeline, line.merit), line)
        return [line for line in lines.values() if line.elsewhere and line.is_ranked]

    def test_of(self, line: Line) -> Line | None:
        tests = [self._tests[key] for row in line.rows if (key := (_cell(row), row["split"])) in self._tests]
        # A test from an earlier run may be of other code, unless the row that picked it is left over too.
        current = [test for test, row in zip(tests, line.rows, strict=False) if test["latest"] == row["latest"]]
        return Line(current, line.elsewhere) if len(current) == len(line.rows) else None

    def test_uses(self, line: Line) -> int:
        return max(len(self._test_users[_scored_rows(row)]) if row["split"] == "test" else 0 for row in line.rows)


def _origin(rival: Row, ranking: Ranking) -> str:
    if rival["study"] != ranking.study:
        return f"the study {rival['study']}"
    return "another grid of this study" if rival["latest"] else "an earlier run"


def _cell(row: Row) -> object:
    return (
        row["study"],
        row["task"],
        row["data_fingerprint"],
        row["dataset"],
        row["protocol"],
        row["seed"],
        pipeline_of(row),
    )


def _scored_rows(row: Row) -> str:
    """A digest of the scored rows' contents. The rows of Benchbox 0.1.0 have only one of their places."""
    return str(row.get("scored_fingerprint") or row.get("comparable"))
