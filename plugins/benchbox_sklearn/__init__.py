"""Classic models from scikit-learn, and a search over any model's settings."""

from importlib import import_module
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt

import benchbox

Count = Annotated[int, Gt(0)]
Positive = Annotated[float, Gt(0)]
ClassWeight = Literal["balanced"] | dict[str, float] | None
SearchMetric = Literal["macro_f1", "weighted_f1", "accuracy", "mae", "rmse", "spearman", "weighted_kappa"]
LIBRARIES = ("numpy", "scikit-learn", "scipy")


def naive_bayes(
    alpha: Annotated[float, Ge(0)] = 1.0,
    force_alpha: bool = True,
    fit_prior: bool = True,
    class_prior: tuple[float, ...] | None = None,
) -> Any:
    """Multinomial naive Bayes: scikit-learn's MultinomialNB."""
    return _estimator("naive_bayes", "MultinomialNB", locals())


def logreg(
    C: Positive = 1.0,
    l1_ratio: float = 0.0,
    class_weight: ClassWeight = None,
    solver: Literal["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"] = "lbfgs",
    dual: bool = False,
    tol: float = 1e-4,
    max_iter: int = 100,
    fit_intercept: bool = True,
    intercept_scaling: float = 1,
    random_state: int | None = None,
) -> Any:
    """Logistic regression: scikit-learn's LogisticRegression."""
    return _estimator("linear_model", "LogisticRegression", locals())


def svm(
    C: Positive = 1.0,
    class_weight: ClassWeight = None,
    penalty: Literal["l1", "l2"] = "l2",
    loss: Literal["hinge", "squared_hinge"] = "squared_hinge",
    dual: Literal["auto"] | bool = "auto",
    tol: float = 1e-4,
    max_iter: int = 1000,
    multi_class: Literal["ovr", "crammer_singer"] = "ovr",
    fit_intercept: bool = True,
    intercept_scaling: float = 1,
    random_state: int | None = None,
) -> Any:
    """A linear support vector machine: scikit-learn's LinearSVC."""
    return _estimator("svm", "LinearSVC", locals())


def random_forest(
    n_estimators: Count = 100,
    criterion: Literal["gini", "entropy", "log_loss"] = "gini",
    max_depth: int | None = None,
    max_features: Literal["sqrt", "log2"] | int | float | None = "sqrt",
    min_samples_split: int | float = 2,
    min_samples_leaf: int | float = 1,
    class_weight: Literal["balanced", "balanced_subsample"] | dict[str, float] | None = None,
    min_weight_fraction_leaf: float = 0.0,
    max_leaf_nodes: int | None = None,
    min_impurity_decrease: float = 0.0,
    bootstrap: bool = True,
    max_samples: int | float | None = None,
    ccp_alpha: float = 0.0,
    random_state: int | None = None,
) -> Any:
    """A random forest: scikit-learn's RandomForestClassifier."""
    return _estimator("ensemble", "RandomForestClassifier", locals())


def search(
    model: list[benchbox.Component[benchbox.Model]],
    folds: Annotated[int, Ge(2)] = 5,
    rows: int | None = None,
    metric: SearchMetric | None = None,
    halve: str | None = None,
    seed: int = 0,
) -> Any:
    """Picks the best of a sweep by cross-validation inside the training rows, then refits it on them all.

    It chooses by the run's metric, unless `metric` names another.
    `rows` chooses on a random sample of that size. `halve` names a parameter that sets the cost, such as
    n_estimators: every setting starts with little of it, and only the better ones go on to get more.
    """
    from benchbox_sklearn.searching import Search

    return Search(model, folds, rows, metric, halve, seed)


def kmeans(
    n_clusters: Count = 8,
    n_init: int = 10,
    max_iter: int = 300,
    tol: float = 1e-4,
    random_state: int | None = None,
) -> Any:
    """k-means, with the tightest clusters of `n_init` starts: scikit-learn's KMeans."""
    return _estimator("cluster", "KMeans", locals())


def lsa(featuriser: Any = "tfidf[stop_words=english,sublinear_tf=True]", dimensions: Count = 100, seed: int = 0) -> Any:
    """Latent semantic analysis: the strongest directions of another featuriser's matrix, in rows of unit length."""
    from benchbox_sklearn.latent import LatentSemantics

    if len(featuriser) != 1 or featuriser[0].declaration.produces in ("text", "sequence"):
        raise benchbox.BenchboxError("lsa needs one featuriser that gives vectors.")
    return LatentSemantics(featuriser[0].build(seed), dimensions, seed)


def _estimator(module: str, class_name: str, params: dict[str, Any]) -> Any:
    estimator = getattr(import_module(f"sklearn.{module}"), class_name)(**params)
    try:
        estimator._validate_params()  # scikit-learn itself would wait until `fit`.
    except ValueError as error:
        raise benchbox.BenchboxError(str(error)) from error
    return estimator


def _saved_as(built: str, stand_in: str) -> benchbox.Saving:
    return benchbox.Saving(f"sklearn.{built}", stand_in=f"{__name__}.stand_ins:{stand_in}", requires=("numpy", "scipy"))


@benchbox.hookimpl
def benchbox_featurisers() -> list[benchbox.Featuriser]:
    inner = {"featuriser": benchbox.Featuriser}
    saving = benchbox.Saving("benchbox_sklearn.latent:LatentSemantics", requires=("numpy",))
    return [
        benchbox.Featuriser("lsa", lsa, produces="dense", selectors=inner, requires=LIBRARIES, cost=3, saving=saving)
    ]


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    return [
        benchbox.Model(
            "naive-bayes",
            naive_bayes,
            accepts=("sparse",),
            requires=LIBRARIES,
            cost=0.1,
            saving=_saved_as("naive_bayes:MultinomialNB", "NaiveBayes"),
        ),
        benchbox.Model(
            "logreg",
            logreg,
            requires=LIBRARIES,
            cost=2,
            saving=_saved_as("linear_model:LogisticRegression", "Logistic"),
        ),
        benchbox.Model("svm", svm, requires=LIBRARIES, saving=_saved_as("svm:LinearSVC", "Linear")),
        benchbox.Model(
            "random-forest",
            random_forest,
            requires=LIBRARIES,
            cost=20,
            saving=_saved_as("ensemble:RandomForestClassifier", "Forest"),
        ),
        benchbox.Model("kmeans", kmeans, task="cluster", requires=LIBRARIES, cost=2),
        benchbox.Model(
            "search",
            search,
            accepts=("sparse", "dense", "sequence", "text", "table"),
            selectors={"model": benchbox.Model},
            requires=LIBRARIES,
            uses_metric=True,
            inherits_task=True,
            saving=benchbox.Saving("benchbox_sklearn.searching:Search", requires=("numpy",)),
        ),
    ]
