"""Draws the map of the classes: how they correlate, and their principal components."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.commands import as_svg, charts, storage
from benchbox_classify.groups.finding import Finding

_MOST_CLASSES = 60


def save(finding: Finding, path: Path) -> None:
    largest = set(np.argsort(-finding.predictions.support, kind="stable")[:_MOST_CLASSES].tolist())
    groups = [shown for members in finding.members if (shown := [each for each in members if each in largest])]
    order, sizes = [member for members in groups for member in members], list(map(len, groups))
    correlation, names = _correlation(finding.predictions.confusion()[order]), finding.labels(order)
    drawing = charts.correlations(names, correlation.tolist(), sizes)
    drawing.caption("Blue: taken for the same classes. Orange: the opposite. Boxes are groups.")
    vectors, lengths, _ = np.linalg.svd(correlation - correlation.mean(axis=0))
    places, shares = vectors[:, :2] * lengths[:2], lengths**2 / (lengths @ lengths or 1)
    points = iter(charts.Point(name, x, y) for name, (x, y) in zip(names, places.tolist(), strict=True))
    titles = f"first component ({shares[0]:.0%})", f"second component ({shares[1]:.0%})"
    drawing.append(charts.clusters([[next(points) for _ in range(size)] for size in sizes], *titles))
    drawing.caption("Principal components of the correlations. Lines join a group.")
    part = f"the {len(order)} largest classes, " if len(order) < len(finding.predictions.classes) else ""
    chart = charts.Chart("classes", "What the classes are taken for", f"{part}on validation rows", drawing)
    with storage.replacing(path) as stream:
        stream.write(as_svg(chart, path.stem, chart.setting))


def _correlation(confusion: NDArray[Any]) -> NDArray[Any]:
    """Between classes, in what their rows are taken for. Roots keep the right answers from drowning the errors."""
    profiles = np.sqrt(confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1))
    with np.errstate(invalid="ignore", divide="ignore"):  # A class with no validation rows is like no other.
        return np.asarray(np.nan_to_num(np.corrcoef(profiles)))
