"""The folds of each protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchbox.protocols import Procedure, Proposal, ScoredPipeline, Search, Sides, Splitter, without_refit


@dataclass(frozen=True, kw_only=True)
class Holdout(Procedure):
    test_size: float

    def folds(self, splitter: Splitter, seed: int) -> dict[str, Sides]:
        train, test = splitter.given("train"), splitter.given("test")
        return {"test": Sides(train, test) if len(test) else splitter.hold_out(train, self.test_size)}


@dataclass(frozen=True, kw_only=True)
class FewShot(Holdout):
    seeds = (0, 1, 2, 3, 4)
    follows_seed = True

    def folds(self, splitter: Splitter, seed: int) -> dict[str, Sides]:
        """Train on the first rows of each class in one shuffle, so that a larger draw contains every smaller one."""
        sides = super().folds(splitter, seed)["test"]
        shuffled = np.random.default_rng(seed).permutation(sides.train)
        classes = splitter.strata[shuffled]
        drawn = np.concatenate([shuffled[classes == each][: self.shots] for each in np.unique(classes)])
        return {"test": replace(sides, train=np.sort(drawn))}


@dataclass(frozen=True, kw_only=True)
class Select(Holdout):
    first_split = "validation"
    takes_budget = True
    validation_size: float
    refit: bool

    def folds(self, splitter: Splitter, seed: int) -> dict[str, Sides]:
        final = super().folds(splitter, seed)["test"]
        regrouped = splitter.regrouped(splitter.given("train")) if final.regrouped else final.train[:0]
        if len(validation := splitter.given("validation")):
            first = Sides(final.train, validation)
            final = replace(final, train=np.union1d(final.train, validation))
        else:
            own = splitter.for_validation()
            first = own.hold_out(final.train, self.validation_size)
            regrouped = np.union1d(regrouped, own.regrouped(final.train))
        first = replace(first, regrouped=len(regrouped))
        as_fitted = replace(first, scored=final.scored)
        if not self.refit:
            return {"validation": first, "test": as_fitted}
        return {"validation": first, "test": final, without_refit("test"): as_fitted}

    def propose(self, so_far: Sequence[ScoredPipeline]) -> Sequence[Proposal]:
        """Test the winner of validation, and no other."""
        finished = [each for each in so_far if each.split == self.first_split and each.score]
        return [Proposal(winner.pipeline, "test", self.refit) for winner in finished[:1]]

    def spend(self, search: Search) -> None:
        from benchbox_protocols.searching import spend

        spend(search, self.refit)


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Procedure):
    first_split = "cv"
    scored_unit = "cross-validated rows"
    count: int

    def fold_names(self, split: str) -> list[str]:
        return [f"fold-{number + 1}" for number in range(self.count)]

    def folds(self, splitter: Splitter, seed: int) -> dict[str, Sides]:
        rows = splitter.given("train", "validation")
        numbers, regrouped = splitter.fold_numbers(rows, self.count), len(splitter.regrouped(rows))
        return {
            name: Sides(rows[numbers != number], rows[numbers == number], regrouped)
            for number, name in enumerate(self.fold_names(self.first_split))
        }


@dataclass(frozen=True, kw_only=True)
class AllRows(Procedure):
    first_split = "all"
    scored_unit = "rows"

    def folds(self, splitter: Splitter, seed: int) -> dict[str, Sides]:
        return {"all": Sides(np.arange(len(splitter.table)), np.arange(0))}
