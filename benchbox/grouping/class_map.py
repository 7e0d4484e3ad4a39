"""The map of the classes: how they correlate, and their principal components."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from benchbox.grouping.finding import Finding
from benchbox.storage import replacing

# Labels stay text: `$` starts no formula, and the viewer's fonts draw any script. The salt makes files repeatable.
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "benchbox", "font.size": 9}
_MOST_NAMES = 60


def save(finding: Finding, path: Path) -> None:
    with mpl.rc_context(_STYLE), warnings.catch_warnings(), replacing(path, "wb") as stream:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _figure(finding).savefig(stream, format=path.suffix[1:], metadata={"Date": None})


def _figure(finding: Finding) -> Figure:
    figure = Figure(figsize=(16, 8), layout="constrained")
    left, right = figure.subplots(1, 2)
    order = [member for members in finding.members for member in members]
    correlation = _correlation(finding.predictions.confusion())[np.ix_(order, order)]
    names = [name[:24] for name in finding.labels(order)] if len(order) <= _MOST_NAMES else []
    sizes = list(map(len, finding.members))
    _draw_matrix(left, correlation, names, sizes)
    _draw_components(right, correlation, names, sizes)
    return figure


def _correlation(confusion: NDArray[Any]) -> NDArray[Any]:
    """Between classes, in what their rows are taken for. Roots keep the right answers from drowning the errors."""
    profiles = np.sqrt(confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1))
    with np.errstate(invalid="ignore", divide="ignore"):  # A class with no validation rows is like no other.
        return np.asarray(np.nan_to_num(np.corrcoef(profiles)))


def _draw_matrix(axes: Axes, correlation: NDArray[Any], names: list[str], sizes: list[int]) -> None:
    image = axes.imshow(correlation, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none")
    axes.figure.colorbar(image, ax=axes, shrink=0.6)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=7)
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        axes.add_patch(Rectangle((end - size - 0.5, end - size - 0.5), size, size, fill=False))
    axes.set_title("Correlation of what classes are taken for, on validation rows. Boxes are groups", loc="left")


def _draw_components(axes: Axes, correlation: NDArray[Any], names: list[str], sizes: list[int]) -> None:
    vectors, lengths, _ = np.linalg.svd(correlation - correlation.mean(axis=0))
    points, shares = vectors[:, :2] * lengths[:2], lengths**2 / (lengths @ lengths or 1)
    for number, group in enumerate(np.split(points, np.cumsum(sizes)[:-1])):
        colour = mpl.colormaps["tab10"](number % 10)
        axes.scatter(*group.T, color=colour, marker="os^D"[number // 10 % 4])
        for point in group[1:]:
            axes.plot(*np.transpose([group[0], point]), color=colour, alpha=0.3, linewidth=1)
    for name, point, height in zip(names, points, _clear_heights(points), strict=False):
        axes.annotate(name, point, (point[0] + np.ptp(points[:, 0]) / 90, height), fontsize=7, va="center")
    axes.margins(0.12)
    axes.set(xlabel=f"First component ({shares[0]:.0%})", ylabel=f"Second component ({shares[1]:.0%})")
    axes.set_title("Principal components of the correlations. Lines join a group", loc="left")


def _clear_heights(points: NDArray[Any]) -> NDArray[Any]:
    """Where each name goes: level with its point, or just above the names in its way."""
    (width, line), heights = np.ptp(points, axis=0) / (7, 55), points[:, 1].copy()
    order = np.argsort(heights, kind="stable")
    for rank, at in enumerate(order):
        below = order[:rank][np.abs(points[order[:rank], 0] - points[at, 0]) < width]
        heights[at] = max([heights[at], *(heights[below] + line)])
    return heights
