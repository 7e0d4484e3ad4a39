"""NB-SVM for Benchbox. Every command imports this module, so the heavy imports wait in the factory."""

from pathlib import Path
from typing import Any

import benchbox


def nbsvm(C: float = 1.0, alpha: float = 1.0, beta: float = 0.25, seed: int = 0) -> Any:
    """A linear SVM on features weighted by naive Bayes log-count ratios.

    `alpha` smooths the counts. `beta` is the SVM's share of each weight, and the rest is naive Bayes.
    """
    if not (C > 0 and alpha > 0 and 0 <= beta <= 1):
        raise benchbox.BenchboxError("For nbsvm, C and alpha should be above 0, and beta from 0 to 1.")

    from benchbox_nbsvm.model import NBSVM

    return NBSVM(C, alpha, beta, seed)


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    return [benchbox.Model("nbsvm", nbsvm, accepts=("sparse",), requires=("scikit-learn",))]


@benchbox.hookimpl
def benchbox_studies() -> list[benchbox.Study]:
    return [benchbox.Study("nbsvm-baselines", Path(__file__).with_name("baselines.toml"))]
