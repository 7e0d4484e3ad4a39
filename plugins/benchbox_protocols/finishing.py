"""The end of a budgeted search, and what it costs: a blend of what has finished, and one test of the winner."""

import math
from dataclasses import dataclass, field

from benchbox.protocols import Proposal, ScoredPipeline, Search
from benchbox_protocols.ladder import LOADING_S, Candidate

Selectors = tuple[str, str, str]
Rows = list[ScoredPipeline]

CLOSING_S = 1
"""To save a plain winner and write the report."""
_GRACE = 0.05
"""The share of the budget by which a refit may run over before it is given up."""
_WORTH_A_REFIT = 1.15
"""Time is kept back for a slow refit only if that trains on so many times the rows."""
_PLACES = {"plain": 2, "frozen": 2, "tuned": 3}
"""The most members of each kind in a blend."""


@dataclass
class Finish:
    """Says how much time the best so far leaves to spare, and in the end blends and tests it."""

    search: Search
    may_refit: bool
    origins: dict[Selectors, Candidate] = field(default_factory=dict)
    """The candidate behind each pretrained pipeline."""
    _blends: dict[Selectors, tuple[Rows, Rows]] = field(default_factory=dict)
    """Each one's members, and those of them that are refitted."""
    _blending_s: float = 1

    def __post_init__(self) -> None:
        self.train_rows, self.validation_rows = self.search.sizes("validation")
        refit_rows, self.test_rows = self.search.sizes("test")
        self.growth = refit_rows / self.train_rows
        self.wants_slow_refit = self.may_refit and self.growth >= _WORTH_A_REFIT
        self._grace_s = _GRACE * self.search.seconds_left()

    def ranked(self) -> Rows:
        return [row for row in self.search.so_far() if row.split == "validation" and row.score]

    def spare_seconds(self) -> float:
        """Give the time beyond what it takes to blend and test the best so far, with only its quick refits."""
        rows = self._contenders()
        quick = [row for row in rows if self.may_refit and self._refit_adds(row) < LOADING_S]
        return self._spare(rows, quick) - 2 * self._blending_s

    def slow_refit_seconds(self) -> float:
        """Give what a slow refit would add for the best row that there is time to refit, if that is worthwhile."""
        spare = self.spare_seconds() if self.wants_slow_refit else 0
        return next((added for added in map(self._refit_adds, self._contenders()) if LOADING_S <= added <= spare), 0)

    def blend(self) -> None:
        """Blend the best of each kind. As many of them as there is time for will be refitted for the test."""
        members, kept_back = self._members(), 2 * self._blending_s
        quickest = [row for row in members if self.may_refit and self._refit_adds(row) <= 0]
        allowed = self._spare(members, quickest) + self._grace_s
        if len(members) > 1 and allowed > kept_back:
            self._add_blend(members, self._affordable_refits(members, kept_back), allowed / 2)

    def test_winner(self) -> None:
        """Test the best row, after a refit if there is time. Should the refit overrun, test it as it stands."""
        winner = self.ranked()[0]
        members, refitted = self._blends.get(winner.pipeline) or ([winner], self._affordable_refits([winner]))
        if optional := [row for row in refitted if self._refit_adds(row) > 0]:
            instead = sum(map(self._retest_s, optional))
            allowed = self.search.seconds_left() + self._grace_s - self._closing_s(members) - instead
            if not self.search.run([Proposal(winner.pipeline, "test")], allowed).stopped:
                return self._note_refit(members, refitted)
            refitted = [row for row in refitted if self._refit_adds(row) <= 0]
            if winner.pipeline in self._blends:
                winner = self._add_blend(members, refitted, math.inf)
        self.search.run([Proposal(winner.pipeline, "test", refit=bool(refitted))], math.inf)
        return self._note_refit(members, refitted)

    def _note_refit(self, members: Rows, refitted: Rows) -> None:
        if self.may_refit and len(refitted) < len(members):
            subject = f"{len(members) - len(refitted)} of the winner's {len(members)} members"
            self.search.note(
                f"There was no time to refit {subject if len(members) > 1 else 'the winner'} with the validation rows."
            )

    def _members(self) -> Rows:
        """Choose the best row of each encoder, best first. Each kind has places of its own, since kinds err apart."""
        places, taken, members = dict(_PLACES), set(), []
        for row in self.ranked():
            origin = self.origins.get(row.pipeline)
            kind = "plain" if not origin else "tuned" if origin.kind == "tuned" else "frozen"
            use = (kind, origin.encoder) if origin else row.pipeline
            can_join = row.can_be_stacked and row.pipeline[0] == self.search.preprocessor
            if can_join and places[kind] and use not in taken:
                places[kind] -= 1
                taken.add(use)
                members.append(row)
        return members

    def _contenders(self) -> Rows:
        """List what the test may need: the members of a blend, and a leader that cannot join one."""
        members = self._members()
        known = {*self._blends, *(row.pipeline for row in members)}
        return [row for row in self.ranked()[:1] if row.pipeline not in known] + members

    def _add_blend(self, members: Rows, refitted: Rows, seconds: float) -> ScoredPipeline:
        _, featurisers, models = zip(*(row.pipeline for row in members), strict=True)
        options = f"featuriser=({','.join(featurisers)}),model=({','.join(models)})"
        if self.may_refit and len(refitted) < len(members):
            options += f",refit=({','.join(str(row in refitted) for row in members)})"
        pipeline = self.search.preprocessor, "text", f"stacked-blend[{options}]"
        [blend] = self.search.run([Proposal(pipeline, "validation")], seconds).rows
        self._blends[blend.pipeline] = members, refitted
        self._blending_s = max(self._blending_s, blend.seconds)
        return blend

    def _affordable_refits(self, rows: Rows, kept_back: float = 0) -> Rows:
        """Choose the rows to refit while the time lasts: the quick ones, and then the best of the rest."""
        refitted: Rows = []
        for row in sorted(rows, key=self._refit_order) if self.may_refit else ():
            if self._refit_adds(row) <= max(self._spare(rows, refitted) - kept_back, 0):
                refitted.append(row)
        return refitted

    def _refit_order(self, row: ScoredPipeline) -> tuple[bool, bool]:
        added = self._refit_adds(row)
        return added > 0, added >= LOADING_S

    def _spare(self, rows: Rows, refitted: Rows) -> float:
        testing = sum(map(self._retest_s, rows)) + sum(map(self._refit_adds, refitted))
        return self.search.seconds_left() - testing - self._closing_s(rows)

    def _closing_s(self, rows: Rows) -> float:
        loadings = [self._loading_s(row) for row in rows]  # Each encoder is saved, and then loaded as a check.
        return CLOSING_S + max(loadings, default=0) + sum(loadings) / 2

    def _loading_s(self, row: ScoredPipeline) -> float:
        origin = self.origins.get(row.pipeline)
        return origin.loading_s if origin else min(row.seconds, 1)

    def _retest_s(self, row: ScoredPipeline) -> float:
        """Estimate a test of the pipeline as it stands."""
        return self._loading_s(row) + row.predict_seconds * self.test_rows / self.validation_rows

    def _refit_adds(self, row: ScoredPipeline) -> float:
        """Estimate how much longer a test takes with a refit. It is shorter if the refit looks its vectors up."""
        if self.search.is_cached(Proposal(row.pipeline, "test")):
            return -self._retest_s(row)
        refit_s = row.seconds * self.growth
        return refit_s - (self._retest_s(row) if row.shared_seconds else self._loading_s(row))
