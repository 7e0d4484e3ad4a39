"""Cross-validation folds over any kind of features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import copy_numbers

Rows = NDArray[np.intp]


def stratified_folds(features: Any, labels: NDArray[Any], count: int, seed: int) -> list[tuple[Rows, Rows]]:
    """Each fold's training rows and scoring rows. Identical rows stay together, so none is scored on its own copy.

    Distinct rows are dealt out like cards, class after class, which works however rare a class is.
    """
    original_of = copy_numbers(features)
    originals = np.unique(original_of, return_index=True)[1]
    shuffled = np.random.default_rng(seed).permutation(len(originals))
    dealt = shuffled[labels[originals[shuffled]].argsort(kind="stable")]
    fold_of = (dealt.argsort() % count)[original_of]
    folds = [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]
    if usable := [(train, scored) for train, scored in folds if len(set(labels[train])) > 1]:
        return usable
    raise benchbox.BenchboxError(
        f"search cannot cross-validate on {len(labels):,} rows: no fold is left with two classes to train on. "
        "Give it more distinct rows, or run one setting without search."
    )
