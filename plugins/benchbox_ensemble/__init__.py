"""Combined featurisers, blended models, and the fast learners that make them affordable."""

from typing import Annotated, Any, Literal

from annotated_types import Gt, Interval

import benchbox

Count = Annotated[int, Gt(0)]
Positive = Annotated[float, Gt(0)]
Featurisers = list[benchbox.Component[benchbox.Featuriser]]
Models = list[benchbox.Component[benchbox.Model]]
_ARRAYS = ("numpy", "scipy")

# The network comes first: it needs the most memory to train, and the least once trained.
BEST = (
    "blend[model=("
    "pipeline[featuriser=union[featuriser=(minilm,habits)],model=mlp],"
    "pipeline[featuriser=ngrams,model=fast-svm],"
    "pipeline[featuriser=ngrams[views=(style,)],model=naive-bayes[alpha=0.02]])]"
)


def union(featuriser: Featurisers, seed: int = 0) -> Any:
    """Several featurisers side by side, as in union[featuriser=(lsa,minilm)]. It is sparse if any of them is."""
    from benchbox_ensemble.combining import Union

    for each in featuriser:
        produces = each.declaration.produces
        _check(produces not in ("text", "sequence"), "union", f"{each.name} should give vectors, not {produces}")
    return Union([each.build(seed) for each in featuriser])


def habits(size: Count = 384) -> Any:
    """How a text is written: which of the `size` commonest words, marks, word shapes and lengths its opening has."""
    from benchbox_ensemble.writing_habits import Habits

    return Habits(size)


def fast_svm(
    C: Positive = 0.5,
    class_weight: Literal["balanced", "sqrt"] | None = None,
    tol: Annotated[float, Interval(gt=0, lt=1)] = 0.05,
    log_ratios: bool = False,
    seed: int = 0,
) -> Any:
    """A linear SVM that trains every class in the same pass over the rows, so that many classes cost little.

    It stops when a pass moves `tol` times as far as the first did. `balanced` weighs a row by its class's rarity,
    and `sqrt` by the square root of that. `log_ratios` scales each sparse feature by how much it says about each class.
    """
    from benchbox_ensemble.svm import FastSVM, load_compiled_code

    load_compiled_code()
    return FastSVM(C, class_weight, tol, seed, log_ratios)


def calibrated_svm(C: Positive = 1.0, log_ratios: bool = False, seed: int = 0) -> Any:
    """A linear SVM with naive Bayes beside it, which gives calibrated probabilities and decides for the run's metric.

    Their weights, and how far to favour small classes, come from held-out training rows. The options are fast-svm's.
    """
    from benchbox_ensemble.calibrated import CalibratedSVM
    from benchbox_ensemble.svm import load_compiled_code

    load_compiled_code()
    return CalibratedSVM(C, log_ratios, seed)


def mlp(
    units: Count = 512,
    epochs: Count = 8,
    dropout: Annotated[float, Interval(ge=0, lt=1)] = 0.3,
    learning_rate: Positive = 0.003,
    seed: int = 0,
) -> Any:
    """A network with one hidden layer, for embeddings. On few rows it trains for more epochs, to make 300 steps."""
    from benchbox_ensemble.network import Network

    return Network(units, epochs, dropout, learning_rate, seed)


def pipeline(featuriser: Featurisers, model: Models, seed: int = 0) -> Any:
    """A model with its own featuriser, so that the members of a blend can each have different features."""
    from benchbox.tasks import averages, mismatch
    from benchbox_ensemble.combining import FeaturisingModel

    features, learner = _only(featuriser, "pipeline"), _only(model, "pipeline")
    _check(learner.task_methods.get(learner.task, "predict") == "predict", "pipeline", f"{learner.name} should predict")
    if reason := mismatch(features, learner):
        raise benchbox.BenchboxError(f"For pipeline, {learner.name} cannot take {features.name}'s features. {reason}")
    return FeaturisingModel(features.build(seed), learner.build(seed), averages(features, learner))


def blend(model: Models, metric: Literal["accuracy", "macro_f1"] = "accuracy", seed: int = 0) -> Any:
    """Calibrated probabilities from a weighted sum of models' scores, weighed on held-out training rows.

    With metric=macro_f1 it also corrects for class priors, as far as those rows reward it.
    """
    from benchbox_ensemble.blending import Blend

    return Blend([_classifier(each, "blend") for each in model], metric == "macro_f1", seed)


def prior_corrected(model: Models, seed: int = 0) -> Any:
    """Calibrates a model, then favours small classes as far as raises macro-F1 on held-out training rows."""
    return blend(model, "macro_f1", seed)


def best(model: Any = BEST, seed: int = 0) -> Any:
    """The strongest recipe here: an SVM and naive Bayes on n-grams, blended with a network on MiniLM (a download)."""
    return _only(model, "best").build(seed)


def _only(components: list[benchbox.Component[Any]], owner: str) -> benchbox.Component[Any]:
    _check(len(components) == 1, owner, "name one of each part; union joins featurisers, and blend joins models")
    return components[0]


def _classifier(model: benchbox.Component[benchbox.Model], owner: str) -> benchbox.Component[benchbox.Model]:
    _check(model.task == "classify", owner, f"{model.name} should be a classifier")
    return model


def _check(holds: bool, owner: str, rule: str) -> None:
    if not holds:
        raise benchbox.BenchboxError(f"For {owner}, {rule}.")


def _saving(built: str, requires: tuple[str, ...] = _ARRAYS) -> benchbox.Saving:
    return benchbox.Saving(f"{__name__}.{built}", requires=requires)


@benchbox.hookimpl
def benchbox_featurisers() -> list[benchbox.Featuriser]:
    parts, counting = {"featuriser": benchbox.Featuriser}, ("regex", *_ARRAYS)
    return [
        benchbox.Featuriser(
            "union",
            union,
            produces="matrix",
            selectors=parts,
            requires=_ARRAYS,
            cost=2,
            saving=_saving("combining:Union"),
        ),
        benchbox.Featuriser(
            "habits",
            habits,
            produces="dense",
            requires=counting,
            cost=2,
            saving=_saving("writing_habits:Habits", counting),
        ),
    ]


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    members = {"model": benchbox.Model}
    parts = {"featuriser": benchbox.Featuriser, "model": benchbox.Model}
    any_rows: Any = ("sparse", "dense", "text")
    return [
        benchbox.Model("fast-svm", fast_svm, requires=("numba", *_ARRAYS), cost=0.5, saving=_saving("svm:FastSVM")),
        benchbox.Model(
            "calibrated-svm",
            calibrated_svm,
            requires=("numba", *_ARRAYS),
            cost=1,
            uses_metric=True,
            saving=_saving("calibrated:CalibratedSVM"),
        ),
        benchbox.Model("mlp", mlp, ("dense",), requires=_ARRAYS, cost=3, saving=_saving("network:Network")),
        benchbox.Model(
            "pipeline",
            pipeline,
            ("text",),
            selectors=parts,
            requires=(),
            cost=4,
            inherits_task=True,
            joins_side_columns=True,
            saving=_saving("combining:FeaturisingModel"),
        ),
        benchbox.Model(
            "blend", blend, any_rows, selectors=members, requires=_ARRAYS, cost=10, saving=_saving("blending:Blend")
        ),
        # These two build other plugins' objects, which those plugins save.
        benchbox.Model("prior-corrected", prior_corrected, any_rows, selectors=members, requires=_ARRAYS, cost=3),
        benchbox.Model("best", best, ("text",), selectors=members, requires=(), cost=30),
    ]
