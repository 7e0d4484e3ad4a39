"""Built-ins work wherever a scikit-learn estimator does."""

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import benchbox
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from harness import labelled_rows

FRAME = pd.DataFrame(labelled_rows(150))


def build(kind, selector):
    return resolve_one(Registry.discover(), kind, selector).build()


@pytest.mark.parametrize(
    ("featuriser", "model"),
    [
        ("ngrams", "fast-svm"),
        ("tfidf", "search[model=svm[C=[0.1,1]],folds=2]"),
        ("counts", "prior-corrected[model=naive-bayes]"),
        ("union[featuriser=(lsa[dimensions=8],habits[size=8])]", "mlp[units=16]"),
        ("text", "pipeline[featuriser=tfidf,model=logreg]"),
    ],
)
def test_built_ins_are_cross_validated_in_a_pipeline(featuriser, model):
    pipeline = make_pipeline(build(benchbox.Featuriser, featuriser), build(benchbox.Model, model))
    assert cross_val_score(pipeline, FRAME.text, FRAME.label, cv=2, error_score="raise").mean() > 0.55


def test_a_grid_search_sets_a_built_ins_parameters():
    pipeline = make_pipeline(build(benchbox.Featuriser, "tfidf"), build(benchbox.Model, "fast-svm"))
    search = GridSearchCV(pipeline, {"tfidf__max_features": [1, 100], "fastsvm__C": [0.3]}, cv=2)
    best = search.fit(FRAME.text, FRAME.label).best_estimator_
    assert (best[0].max_features, best[1].C) == (100, 0.3)
    assert not hasattr(clone(best[1]), "classes_")


def test_two_classes_have_one_margin_that_can_be_calibrated():
    model = CalibratedClassifierCV(build(benchbox.Model, "fast-svm"), cv=2)
    pipeline = make_pipeline(build(benchbox.Featuriser, "tfidf"), model)
    assert cross_val_score(pipeline, FRAME.text, FRAME.label == "food", cv=2, scoring="roc_auc").mean() > 0.7
