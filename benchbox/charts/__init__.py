"""The kinds of chart. They know nothing of benchmarks."""

import math
from itertools import accumulate
from typing import NamedTuple

from benchbox.charts.drawing import CHARACTER, LEFT, RIGHT, Drawing
from benchbox.charts.scales import Scale

MOST_CURVES = 8
_PLOT_LEFT, _PLOT_TOP, _PLOT_BOTTOM = 54, 26, 220
_RANGE_HEIGHT, _CELL_HEIGHT, _CELL_WIDTH = 30, 26, 90
_MOST_NUMBERED, _MOST_DOTTED = 8, 20
_LABEL_ROOM = 22
_MATRIX_EDGE = 84
_TINY_WIDTH, _TINY_ROOM = 64, 16 * CHARACTER


class Chart(NamedTuple):
    kind: str
    title: str
    setting: str
    drawing: Drawing


class Range(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    shown: str
    style: str


class Point(NamedTuple):
    label: str
    x: float
    y: float


def ranges(items: list[Range], axis: str, logarithmic: bool = False) -> Drawing:
    """A dot on a bar for each, below its label."""
    drawing, ends = Drawing(), [end for item in items for end in (item.low, item.high)]
    x = Scale.over(ends, LEFT + 8, RIGHT - 8, logarithmic)
    for number in range(0, len(items), 2):
        drawing.add(
            "rect", "band", x=LEFT - 6, y=number * _RANGE_HEIGHT + 2, width=RIGHT - LEFT + 12, height=_RANGE_HEIGHT
        )
    drawing.x_axis(x, axis, 2, len(items) * _RANGE_HEIGHT + 2)
    for number, item in enumerate(items):
        y = number * _RANGE_HEIGHT + 16
        drawing.text(LEFT, y, item.label, room=RIGHT - LEFT - (len(item.shown) + 2) * CHARACTER)
        drawing.text(RIGHT, y, item.shown, "end")
        drawing.line(f"bar {item.style}", (x(item.low), y + 9), (x(item.high), y + 9))
        drawing.dot(x(item.value), y + 9, item.style, f"{item.label}: {item.low:.4g} to {item.high:.4g}")
    return drawing


def scatter(points: list[Point], frontier: list[Point], x_title: str, y_title: str) -> Drawing:
    """The frontier runs from left to right. Its last points are numbered, and named below."""
    drawing, x, y = _plot(points, x_title, y_title, logarithmic=True)
    for point in points:
        drawing.dot(x(point.x), y(point.y), "plain", f"{point.label}: {point.y:.4f}", radius=3.5)
    corners = ((x(one.x), y(level.y)) for at, one in enumerate(frontier) for level in (frontier[max(at - 1, 0)], one))
    drawing.line("curve strong", *corners, (RIGHT, y(frontier[-1].y)))
    for point in frontier[:-_MOST_NUMBERED]:
        drawing.dot(x(point.x), y(point.y), "strong", f"{point.label}: {point.y:.4f}")
    for number, point in reversed(list(enumerate(frontier[::-1][:_MOST_NUMBERED], 1))):
        _numbered(drawing, x(point.x), y(point.y), number, f"{point.label}: {point.y:.4f}")
    for number, point in enumerate(frontier[::-1][:_MOST_NUMBERED], 1):
        _numbered(drawing, LEFT + 7, drawing.height + 8, number)
        drawing.caption(point.label, "", indent=22)
    return drawing


def curves(
    series: dict[str, list[tuple[float, float]]], x_title: str, y_title: str, logarithmic: bool = False
) -> Drawing:
    """Lines over whole numbers, each in its own colour."""
    points = [Point(label, x, y) for label, pairs in series.items() for x, y in pairs]
    drawing, x, y = _plot(points, x_title, y_title, logarithmic, whole=True)
    for number, (label, pairs) in enumerate(series.items()):
        colour = f"c{number % MOST_CURVES}"
        drawing.line(f"curve {colour}", *((x(across), y(up)) for across, up in pairs))
        for across, up in pairs if len(pairs) <= _MOST_DOTTED else ():
            drawing.dot(x(across), y(up), colour, f"{label}: {up:.4f} at {across:g}", radius=2.5)
        drawing.key(colour, label)
    return drawing


def trail(points: list[Point], marked: list[Point], floor: list[Point], x_title: str, y_title: str) -> Drawing:
    """A line through points, labelled where there is room, above a floor. The marked ones are named below."""
    drawing, x, y = _plot(points + marked + floor, x_title, y_title, logarithmic=False)
    for style, line in ("strong", points), ("plain", floor):
        drawing.line(f"curve {style}", *((x(point.x), y(point.y)) for point in line))
    labelled = (-math.inf, -math.inf)
    for point in points:
        drawing.dot(*(at := (x(point.x), y(point.y))), "strong", f"{point.label}: {point.y:.4f}", radius=2.5)
        if math.dist(at, labelled) > _LABEL_ROOM:
            drawing.text(at[0] + 4, at[1] - 5, point.label, "muted")
            labelled = at
    for number, point in enumerate(marked, 1):
        drawing.dot(x(point.x), y(point.y), f"c{number}", point.label)
        drawing.dot(LEFT + 7, drawing.height + 8, f"c{number}")
        drawing.caption(f"{point.label}, {y_title} {point.y:.4f}", "", indent=22)
    drawing.key("plain", floor[0].label)
    return drawing


def heat_map(rows: list[str], columns: list[str], values: dict[tuple[str, str], float], sign: int) -> Drawing:
    """The larger `sign` times a value, the stronger its cell."""
    drawing, width = Drawing(), min(_CELL_WIDTH, max(260 / len(columns), 42))
    left, longest = RIGHT - width * len(columns), min(max(map(len, columns)), 20) * CHARACTER
    top = 24 if longest <= width else 20 + math.ceil(longest * 0.65)
    strength = Scale.over([sign * value for value in values.values()], 5, 75)
    for across, column in enumerate(columns):
        x, y = left + (across + 0.5) * width, top - 8
        slanted = {"style": "end", "transform": f"rotate(40 {x:.1f} {y})"} if longest > width else {"style": "middle"}
        drawing.text(x, y, column, room=longest + 1, **slanted)
    for down, row in enumerate(rows):
        y = top + down * _CELL_HEIGHT
        drawing.text(left - 8, y + 17, row, "end", room=left - 8 - LEFT)
        for across, column in enumerate(columns):
            if (value := values.get((row, column))) is not None:
                box = {"x": left + across * width, "y": y, "width": width - 2, "height": _CELL_HEIGHT - 2}
                drawing.add("rect", "heat", "", "", **box, rx=3, opacity=round(strength(sign * value) / 100, 2))
                drawing.text(left + (across + 0.5) * width - 1, y + 16.5, f"{value:.3f}", "middle")
    drawing.height = top + len(rows) * _CELL_HEIGHT + 6
    return drawing


def correlations(names: list[str], values: list[list[float]], block_sizes: list[int]) -> Drawing:
    """A square matrix of values from -1 to 1, with a box round each block on its diagonal."""
    drawing, side = Drawing(), min((RIGHT - _MATRIX_EDGE) / len(names), _CELL_HEIGHT)
    for at, (name, line) in enumerate(zip(names, values, strict=True)):
        middle, edge = _MATRIX_EDGE + (at + 0.5) * side, _MATRIX_EDGE - 4
        drawing.text(edge, middle + 2, name, "tiny end", _TINY_ROOM)
        drawing.text(middle - 2, edge, name, "tiny end", _TINY_ROOM, transform=f"rotate(90 {middle - 2:.1f} {edge})")
        for across, value in enumerate(line):
            box = _square(_MATRIX_EDGE + across * side, _MATRIX_EDGE + at * side, side)
            drawing.add("rect", "c0" if value > 0 else "c1", "", "", **box, opacity=round(abs(value), 2))
    for end, size in zip(accumulate(block_sizes), block_sizes, strict=True):
        corner = _MATRIX_EDGE + (end - size) * side
        drawing.add("rect", "outline", "", "", **_square(corner, corner, size * side))
    drawing.height = _MATRIX_EDGE + len(names) * side + 6
    return drawing


def clusters(groups: list[list[Point]], x_title: str, y_title: str) -> Drawing:
    """Named points, each joined to the first of its group. A name moves up until it is clear of the others."""
    points = [point for group in groups for point in group]
    drawing, x, y = _plot(points, x_title, y_title, logarithmic=False, bottom=RIGHT)
    for number, group in enumerate(groups):
        for point in group:
            drawing.line(f"faint c{number % MOST_CURVES}", (x(group[0].x), y(group[0].y)), (x(point.x), y(point.y)))
            drawing.dot(x(point.x), y(point.y), f"c{number % MOST_CURVES}", point.label, radius=2.5)
    placed: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: point.y):
        is_right = x(point.x) > RIGHT - _TINY_WIDTH
        left = x(point.x) - 4 - _TINY_WIDTH if is_right else x(point.x) + 4
        height = y(point.y) + 2
        while any(abs(left - other) < _TINY_WIDTH * 0.7 and abs(height - level) < 6.5 for other, level in placed):
            height -= 1
        placed.append((left, height))
        anchor = left + _TINY_WIDTH if is_right else left
        drawing.text(anchor, height, point.label, "tiny end" if is_right else "tiny", room=_TINY_ROOM)
    return drawing


def _square(x: float, y: float, side: float) -> dict[str, float]:
    return {"x": round(x, 1), "y": round(y, 1), "width": round(side, 1), "height": round(side, 1)}


def _plot(
    points: list[Point], x_title: str, y_title: str, logarithmic: bool, whole: bool = False, bottom: int = _PLOT_BOTTOM
) -> tuple[Drawing, Scale, Scale]:
    drawing = Drawing()
    x = Scale.over((point.x for point in points), _PLOT_LEFT, RIGHT, logarithmic)
    y = Scale.over((point.y for point in points), bottom, _PLOT_TOP)
    drawing.x_axis(x, x_title, _PLOT_TOP, bottom, whole)
    drawing.y_axis(y, y_title, _PLOT_LEFT)
    return drawing, x, y


def _numbered(drawing: Drawing, x: float, y: float, number: int, tip: str = "") -> None:
    drawing.dot(x, y, "strong", tip, radius=7.5)
    drawing.text(x, y + 3.5, str(number), "number middle")
