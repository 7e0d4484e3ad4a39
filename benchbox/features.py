"""Works with features, featurisers and models of any kind, for plugins that wrap other plugins."""

from benchbox._utils.words import english_stop_words, is_in_unspaced_script, is_word_mark, word_pattern
from benchbox.spec.calibration import Calibration, softmax
from benchbox.spec.decisions import Rule, rules_for
from benchbox.spec.features import (
    SideTexts,
    asks_for_context,
    beside,
    by_row,
    copy_numbers,
    count_new_terms,
    count_terms,
    fit,
    fit_transform,
    is_sparse,
    predict,
    row_count,
    take,
    typical_length,
)

__all__ = [
    "Calibration",
    "Rule",
    "SideTexts",
    "asks_for_context",
    "beside",
    "by_row",
    "copy_numbers",
    "count_new_terms",
    "count_terms",
    "english_stop_words",
    "fit",
    "fit_transform",
    "is_in_unspaced_script",
    "is_sparse",
    "is_word_mark",
    "predict",
    "row_count",
    "rules_for",
    "softmax",
    "take",
    "typical_length",
    "word_pattern",
]
