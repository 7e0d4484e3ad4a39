"""Spends a time budget: the first pipelines, frozen encoders, fine-tuning, and then a blend and a test."""

import math
from dataclasses import dataclass, field

from benchbox.protocols import Proposal, Search
from benchbox_protocols.finishing import CLOSING_S, Finish
from benchbox_protocols.ladder import HEADS, LOADING_S, Candidate, Kind, Ladder, Language

_FIRST_ROUND_SHARE = 0.8
_FROZEN_SHARE = 0.45
"""Of the spare time, what frozen encoders may take before fine-tuning has had its turn."""
_MARGIN = 1.1
"""Estimates of time are multiplied by this, to be safe."""
_LAST_MARGIN = 0.85
# Until a kind has been timed, its time for some work is taken to be this share of another kind's. That is hopeful,
# since a candidate that proves too slow is stopped within seconds, and one that is never started is lost.
_HOPES: dict[Kind, dict[Kind, float]] = {
    "minilm": {},
    "frozen": {"minilm": 0.2, "tuned": 0.7},
    "tuned": {"frozen": 0.8, "minilm": 0.1},
}


def spend(search: Search, may_refit: bool) -> None:
    """Run the first pipelines, go on to pretrained ones while there is time, and test the winner."""
    finish = Finish(search, may_refit)
    proposals = [Proposal(pipeline, "validation") for pipeline in search.pipelines]
    first_round = search.run(proposals, _FIRST_ROUND_SHARE * (search.seconds_left() - CLOSING_S))
    if not finish.ranked():
        if first_round.stopped:
            search.note("The budget ended before any pipeline had finished. Raise it, or leave it out.")
        return
    if first_round.stopped:
        search.note("The budget was too small for the first pipelines. A larger one reuses those that finished.")
    elif search.task in HEADS:
        _Climb(search, finish).run()
    finish.blend()
    finish.test_winner()


@dataclass
class _Climb:
    """Tries the strongest candidates that can finish, by the speed of those before them."""

    search: Search
    finish: Finish
    _seconds_per_work: dict[Kind, float] = field(default_factory=dict)
    _finished: list[Candidate] = field(default_factory=list)
    _stopped_within: dict[Candidate, float] = field(default_factory=dict)
    _unusable: set[tuple[Kind, str]] = field(default_factory=set)
    _obstacles: list[str] = field(default_factory=list)
    _margin: float = _MARGIN

    def run(self) -> None:
        finish = self.finish
        all_rows = finish.train_rows + finish.validation_rows + finish.test_rows
        ladder = Ladder(self.search.task, self.search.texts, finish.train_rows, finish.test_rows, all_rows)
        for_tuning = (1 - _FROZEN_SHARE) * finish.spare_seconds()
        languages = ladder.languages()
        merits = [self._try_language(ladder, each, for_tuning) for each in languages]
        language = languages[merits.index(max(merits))]
        frozen, tuned = ladder.frozen(language), ladder.tuned(language)

        self._climb(frozen, for_tuning)
        if self._choose(tuned):
            finish.blend()  # It is likely to be the best so far, should the search be interrupted.
            # The smallest goes first, to time the others by.
            self._climb([each for each in tuned if each.encoder == tuned[0].encoder])
        self._climb(tuned)
        self._climb(ladder.first(language))
        self._climb(frozen)
        # The time that is left would go unused, so a near miss is worth a try.
        self._margin = _LAST_MARGIN
        self._climb([*tuned, *frozen])
        self._explain([*frozen, *tuned])

    def _try_language(self, ladder: Ladder, language: Language, kept_back: float) -> float:
        """Run its quickest encoder, and give the merit of that."""
        candidates = ladder.first(language)
        self._climb(candidates, kept_back)
        own = (row for row in self.finish.ranked() if self.finish.origins.get(row.pipeline) in candidates)
        return max((row.score.merit for row in own if row.score), default=-math.inf)

    def _climb(self, candidates: list[Candidate], kept_back: float = 0) -> None:
        while candidate := self._choose(candidates, kept_back):
            self._try(candidate, self._allowed_s(candidate, kept_back))

    def _choose(self, candidates: list[Candidate], kept_back: float = 0) -> Candidate | None:
        """Take any that is cached, else the strongest that can finish, if possible in full."""
        if self.finish.spare_seconds() <= 0:
            return None
        untried = [each for each in reversed(candidates) if self._is_open(each)]
        if cached := [each for each in untried if all(map(self.search.is_cached, self._proposals(each)))]:
            return cached[0]
        in_time = [each for each in untried if self._can_finish(each, self._allowed_s(each, kept_back))]
        whole = [each for each in in_time if self._is_whole(each)]
        return next(iter(whole or in_time), None)

    def _is_open(self, candidate: Candidate) -> bool:
        """Tell whether it can run here, and would improve on each use of its encoder so far."""
        family = candidate.kind, candidate.encoder
        if family in self._unusable:
            return False
        if any((each.kind, each.encoder) == family and each.work >= candidate.work for each in self._finished):
            return False
        if obstacle := self.search.obstacle(self._proposals(candidate)[0]):
            self._unusable.add(family)
            self._obstacles.append(obstacle)
        return not obstacle

    def _can_finish(self, candidate: Candidate, allowed_s: float) -> bool:
        has_more_time = allowed_s > 1.5 * self._stopped_within.get(candidate, 0)
        return has_more_time and self._estimate_s(candidate, candidate.work) <= allowed_s

    def _is_whole(self, candidate: Candidate) -> bool:
        """Tell whether it is not shortened, and has time for a refit that is wanted, in place of any other's."""
        if candidate.is_shortened or candidate.kind != "tuned" or not self.finish.wants_slow_refit:
            return not candidate.is_shortened
        work = candidate.work * (1 + self.finish.growth) + candidate.test_work
        return self._estimate_s(candidate, work) + 2 * LOADING_S <= self.finish.spare_seconds()

    def _allowed_s(self, candidate: Candidate, kept_back: float) -> float:
        """Give the time for its own fit, which leaves enough to test it and to refit the best so far."""
        spare = self.finish.spare_seconds() - kept_back - self._testing_s(candidate)
        is_strongest = all(each.work < candidate.work for each in self._finished if each.kind == "tuned")
        if candidate.kind == "tuned" and is_strongest and self._is_whole(candidate):
            return spare
        return spare - _MARGIN * self.finish.slow_refit_seconds()

    def _testing_s(self, candidate: Candidate) -> float:
        return self._estimate_s(candidate, candidate.test_work) + candidate.loading_s

    def _estimate_s(self, candidate: Candidate, work: float) -> float:
        timed = self._seconds_per_work
        hopes = (share * timed[kind] for kind, share in _HOPES[candidate.kind].items() if kind in timed)
        return candidate.loading_s + self._margin * work * timed.get(candidate.kind, next(hopes, 0))

    def _try(self, candidate: Candidate, allowed_s: float) -> None:
        most_s = self.finish.spare_seconds() - self._testing_s(candidate)
        proposals = self._proposals(candidate)
        ended = self.search.run(proposals, most_s, expected_within=min(allowed_s, most_s / _MARGIN))
        if scored := [row for row in ended.rows if row.score]:
            self._finished.append(candidate)
            self.finish.origins |= {row.pipeline: candidate for row in scored}
            self._time(candidate, scored[0].shared_seconds or scored[0].seconds)
        elif ended.stopped:
            self._stopped_within[candidate] = max(allowed_s, 1)
            self._time(candidate, ended.needed_seconds or 1.5 * most_s)
        else:  # Its row says why.
            self._unusable.add((candidate.kind, candidate.encoder))

    def _time(self, candidate: Candidate, seconds: float) -> None:
        self._seconds_per_work[candidate.kind] = max(seconds - candidate.loading_s, seconds / 4) / candidate.work

    def _proposals(self, candidate: Candidate) -> list[Proposal]:
        return [Proposal((self.search.preprocessor, *steps), "validation") for steps in candidate.pipelines]

    def _explain(self, candidates: list[Candidate]) -> None:
        """Say why the search went no further."""
        untried = [each for each in candidates if self._is_open(each)]
        if self._obstacles:
            self.search.note(f"The search left out some encoders. {self._obstacles[0]}")
        elif untried:
            self.search.note("A larger budget would try more encoders, and reuse all that this run has done.")
        elif not self._unusable:
            self.search.note("The search has tried all its candidates, so a larger budget would add none.")
