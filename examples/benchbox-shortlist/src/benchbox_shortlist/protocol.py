"""The protocol: does a model that learnt from short texts cope with long ones?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchbox.protocols import Procedure, Proposal, ScoredPipeline, Sides, Splitter


@dataclass(frozen=True, kw_only=True)
class Longest(Procedure):
    first_split = "validation"
    share: float

    def folds(self, splitter: Splitter, seed: int) -> dict[str, Sides]:
        rows = splitter.given("train")
        lengths = np.array([len(text) for text in splitter.table.strings(rows=rows)])
        units = splitter.units[rows]
        is_long = np.isin(units, units[lengths > np.quantile(lengths, 1 - self.share)])  # Copies stay together.
        return {
            "validation": splitter.hold_out(rows[~is_long], self.share),
            "test": Sides(rows[~is_long], rows[is_long]),
        }

    def propose(self, so_far: Sequence[ScoredPipeline]) -> Sequence[Proposal]:
        finished = [each for each in so_far if each.split == "validation" and each.score]
        return [Proposal(winner.pipeline, "test") for winner in finished[:1]]
