"""Tests two rows against each other, paired on the examples that neither was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from benchbox._utils.errors import blaming
from benchbox._utils.folds import Mask
from benchbox._utils.statistics import SIGNIFICANCE, Score
from benchbox.pipeline.evaluator import TextTable, evaluator_of
from benchbox.results import leaks
from benchbox.views.examples import OpenRow
from benchbox.views.slices import Slice, metric_for_parts, score_on, slices_of

Scores = tuple[Score, Score]


@dataclass(frozen=True)
class PairedRows:
    """Two rows, A and B, that were scored on the same examples."""

    a: OpenRow
    b: OpenRow

    def __post_init__(self) -> None:
        self.a.check_same_examples(self.b)

    @cached_property
    def seen(self) -> Mask:
        """Mark the examples that either row, being trained elsewhere, has already seen."""
        return leaks.leaked(self.a.record) | leaks.leaked(self.b.record)

    @property
    def is_fair(self) -> bool:
        """Whether some examples are known to be new to both."""
        unknown = (row.record.result.details.get("trained_on_this_data") for row in (self.a, self.b))
        return not self.seen.all() and not any(unknown)

    @property
    def left_out(self) -> int:
        return int(self.seen.sum()) if self.is_fair else 0

    @property
    def size(self) -> int:
        return int(self.a.record.result.columns["n_eval"]) - self.left_out

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """The scores that both have, by name."""
        first, second = self.a.record.scores, self.b.record.scores
        shared = {name: (first[name], second[name]) for name in first if name in second}
        if not self.left_out:
            return shared
        return {name: scores for name in shared if (scores := self._scores_on(~self.seen, name))}

    @property
    def metric(self) -> str:
        return next(name for name in (self.a.record.ranked_by or "", *self.scores) if name in self.scores)

    @property
    def verdict(self) -> str:
        if not self.is_fair:
            return "One of them trained on these examples, so this does not show which is better."
        a, b = self.scores[self.metric]
        better = "A" if a.merit > b.merit else "B"
        real = a.minus(b).p_value < SIGNIFICANCE
        return f"On {self.metric}, {f'{better} is better' if real else 'the difference is within noise'}."

    def breakdown(self) -> TextTable | None:
        """Ask the task where the difference comes from. It can say only if both rows have the same classes."""
        task, results = self.a.record.identity.task, [row.record.result for row in (self.a, self.b)]
        evaluator = evaluator_of(task, self.a.registry)
        if not evaluator or len({tuple(each.details.get("class_counts", ())) for each in results}) > 1:
            return None
        with blaming(f"The task {task}", expected=(OSError,)):
            return evaluator.compare(*(each.subset(~self.seen) if self.left_out else each for each in results))

    @cached_property
    def metric_for_slices(self) -> str:
        return metric_for_parts(self.a)

    def by(self, column: str) -> Iterator[tuple[Slice, Scores | None]]:
        """Give both scores on each slice that allows them."""
        for whole in slices_of(self.a, column):
            part = Slice(whole.name, whole.mask & ~self.seen) if self.left_out else whole
            if part.size:
                yield part, self._scores_on(part.mask, self.metric_for_slices)

    def _scores_on(self, mask: Mask, metric: str) -> Scores | None:
        a, b = score_on(self.a, mask, metric), score_on(self.b, mask, metric)
        return (a, b) if a and b else None
