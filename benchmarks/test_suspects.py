"""The precision of `benchbox data suspects` beside cleanlab's, with 4% of banking77's training labels flipped."""

import numpy as np
import pandas as pd
import pytest
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores

import benchbox
from benchbox.commands import Record, ResultsFolder
from benchbox.views.suspects import calibrated, most_doubted, suspects
from benchbox_classify import GRID, classify

SIZES = 100, 200, 400


def precisions(is_flipped, ranked):
    """Give the share of flipped labels among the first rows. A list that ends early counts as wrong from there."""
    return np.array([is_flipped[ranked[:size]].sum() / size for size in SIZES])


@pytest.mark.parametrize("seed", range(3))
def test_suspects_are_as_precise_as_cleanlabs(corpus, tmp_path, seed):
    texts, labels, splits = map(np.array, corpus("banking77", "text", "label", "split"))
    names, codes = np.unique(labels[splits == "train"], return_inverse=True)
    draw = np.random.default_rng(seed)
    is_flipped = draw.permutation(len(codes)) < 0.04 * len(codes)
    codes = (codes + is_flipped * draw.integers(1, len(names), len(codes))) % len(names)
    file = tmp_path / "flipped.csv"
    pd.DataFrame({"text": texts[splits == "train"], "label": names[codes]}).to_csv(file, index=False)

    featuriser, (model, *_) = GRID[0]
    board = benchbox.run(datasets=file, featurisers=featuriser, models=model, protocol="cv", out=tmp_path / "out")
    result = Record.read(ResultsFolder(tmp_path / "out").record_path(board.id[0]), whole=True).result
    decider = classify().decider()
    unseen = calibrated(decider, result)
    ours = precisions(is_flipped, most_doubted(decider, unseen).arrays["rows"])
    found = {"the command": precisions(is_flipped, np.array(suspects(file, max(SIZES))["row"]) - 1), "Benchbox": ours}
    given, scores, rows = (unseen.arrays[name] for name in ("true", "class_scores", "rows"))
    found["cleanlab, label quality"] = precisions(is_flipped, rows[get_label_quality_scores(given, scores).argsort()])
    for ranking in "self_confidence", "normalized_margin", "confidence_weighted_entropy":
        issues = find_label_issues(given, scores, return_indices_ranked_by=ranking, n_jobs=1)
        found[f"cleanlab, issues by {ranking}"] = precisions(is_flipped, rows[issues])
    print(f"\nPrecision of the first {SIZES} rows, of which {is_flipped.sum()} are flipped")
    for name, figures in found.items():
        print(f"  {name:50}{figures.round(4)}")
    assert ours.mean() >= max(figures.mean() for name, figures in found.items() if name.startswith("cleanlab"))
