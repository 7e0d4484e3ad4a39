"""Works with features, featurisers and models of any kind, for plugins that wrap other plugins."""

from benchbox._utils.words import word_pattern
from benchbox.spec.calibration import Calibration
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
    weigh_terms,
)

__all__ = [
    "Calibration",
    "SideTexts",
    "asks_for_context",
    "beside",
    "by_row",
    "copy_numbers",
    "count_new_terms",
    "count_terms",
    "fit",
    "fit_transform",
    "is_sparse",
    "predict",
    "row_count",
    "take",
    "typical_length",
    "weigh_terms",
    "word_pattern",
]
