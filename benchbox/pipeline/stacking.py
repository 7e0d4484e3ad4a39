"""A blend of whole pipelines that are fitted already. Their task says how their answers are combined."""

from dataclasses import dataclass, field
from typing import Any, Self

from benchbox._utils.errors import BenchboxError
from benchbox.pipeline import side_features
from benchbox.pipeline.evaluator import Details, supervised_evaluator
from benchbox.pipeline.pipeline import Pipeline, Transformer
from benchbox.spec.estimator import Estimator
from benchbox.spec.features import Prediction


@dataclass(eq=False)
class Stack(Estimator):
    """Asks each member, and blends the answers. A run fills it in from its members' own rows, and never calls `fit`."""

    task: str = ""
    details: Details = field(default_factory=dict)
    """The task's, about the target."""
    members: list[dict[str, Any]] = field(default_factory=list)
    """Each one's fitted `featuriser` and `model`, whether it `averages`, and the state of any `side` columns."""
    weights: dict[str, Any] = field(default_factory=dict)
    """What the task's blender learnt."""

    def fit(self, texts: list[str], labels: Any) -> Self:
        raise BenchboxError(
            "A stacked blend takes its weights from validation rows, so it must be the outermost model, "
            "under a protocol such as select. Elsewhere, use blend."
        )

    def predict(self, texts: list[str]) -> Any:
        return self.predict_with_scores(texts).labels

    def predict_with_scores(self, texts: list[str]) -> Prediction:
        evaluator = supervised_evaluator(self.task)
        cells = getattr(texts, "cells", None)
        predictions = (_pipeline(member).predict_with_scores(texts, cells) for member in self.members)
        answers = [evaluator.answers("in the blend", each, len(texts), self.details) for each in predictions]
        return evaluator.blender().apply(self.weights, answers)


def _pipeline(member: dict[str, Any]) -> Pipeline:
    side = member["side"] and side_features.from_state(member["side"])
    return Pipeline(list, Transformer("in the blend", member["featuriser"]), member["model"], member["averages"], side)
