"""Draws charts as lists of shapes, on a canvas that is narrow enough to read on a phone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from benchbox._utils.wording import printable

_MARGIN = 0.05
_MOST_TICKS = 6
_FINEST = 1e-6
WIDTH = 440
LEFT, RIGHT = 12, WIDTH - 12
CHARACTER = 6.4
"""A little more than the mean width of a letter."""
MOST_CURVES = 8
_PLOT_LEFT, _PLOT_TOP, _PLOT_BOTTOM = 54, 26, 220
_RANGE_HEIGHT, _CELL_HEIGHT, _CELL_WIDTH = 30, 26, 90
_MOST_NUMBERED, _MOST_DOTTED = 8, 20
_LABEL_ROOM = 22
_MATRIX_EDGE = 84
_TINY_WIDTH, _TINY_ROOM = 64, 16 * CHARACTER


@dataclass(frozen=True)
class Scale:
    """Maps values to positions along one axis."""

    low: float
    high: float
    """Both are logarithms if the scale is logarithmic."""
    start: float
    end: float
    logarithmic: bool

    @classmethod
    def over(cls, values: Iterable[float], start: float, end: float, logarithmic: bool = False) -> "Scale":
        points = [_log(value) if logarithmic else value for value in values]
        low, high = min(points), max(points)
        margin = (high - low) * _MARGIN if high - low > _FINEST else max(abs(high) * _MARGIN, 0.01)
        return cls(low - margin, high + margin, start, end, logarithmic)

    def __call__(self, value: float) -> float:
        share = ((_log(value) if self.logarithmic else value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def labels(self, whole: bool = False) -> dict[float, str]:
        """Return each tick's label, by position. Evenly spaced ticks have equally many decimals."""
        ticks = self._ticks(whole)
        decimals = [len(f"{tick:.9f}".rstrip("0").partition(".")[2]) for tick in ticks]
        return {
            self(tick): f"{tick:,.{own if self.logarithmic else max(decimals)}f}"
            for tick, own in zip(ticks, decimals, strict=True)
        }

    def _ticks(self, whole: bool) -> list[float]:
        if not self.logarithmic:
            return _round_values(self.low, self.high, whole)
        low = 10**self.low
        high = 10**self.high
        powers = range(math.floor(self.low), math.ceil(self.high) + 1)
        for digits in (1, 2, 5), (1, 3), (1,):
            ticks = [value for power in powers for digit in digits if low <= (value := digit * 10.0**power) <= high]
            if len(ticks) <= _MOST_TICKS:
                break
        return ticks[:: math.ceil(len(ticks) / _MOST_TICKS)] if len(ticks) > 1 else _round_values(low, high, whole)


def _round_values(low: float, high: float, whole: bool) -> list[float]:
    least = max((high - low) / _MOST_TICKS, whole)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(digit * unit for digit in (1, 2, 5, 10) if digit * unit >= least)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log(value: float) -> float:
    """Return the logarithm of a time, which may be zero."""
    return math.log10(max(value, 1e-4))


class Shape(NamedTuple):
    tag: str
    attributes: dict[str, Any]
    text: str
    tip: str


@dataclass
class Drawing:
    """Shapes in the order that they are drawn, and the height that they fill."""

    shapes: list[Shape] = field(default_factory=list)
    height: float = 0

    def add(self, tag: str, style: str, text: str = "", tip: str = "", **attributes: Any) -> None:
        self.shapes.append(Shape(tag, {"class": style} | attributes, printable(text), printable(tip)))

    def text(self, x: float, y: float, text: str, style: str = "", room: float = WIDTH, **attributes: Any) -> None:
        shown = elided(text, int(room / CHARACTER))
        self.add("text", style, shown, "" if shown == text else text, x=round(x, 1), y=round(y, 1), **attributes)

    def line(self, style: str, *points: tuple[float, float]) -> None:
        self.add("polyline", style, points=" ".join(f"{x},{y}" for x, y in points))

    def dot(self, x: float, y: float, style: str, tip: str = "", radius: float = 4) -> None:
        self.add("circle", style, tip=tip, cx=x, cy=y, r=radius)

    def x_axis(self, scale: Scale, title: str, top: float, bottom: float, whole: bool = False) -> None:
        for x, label in scale.labels(whole).items():
            self.line("grid", (x, top), (x, bottom))
            self.text(x, bottom + 16, label, "muted middle")
        title += " (log scale)" if scale.logarithmic else ""
        self.text((scale.start + scale.end) / 2, bottom + 34, title, "muted middle")
        self.height = bottom + 44

    def y_axis(self, scale: Scale, title: str, left: float) -> None:
        self.text(LEFT, scale.end - 10, title, "muted")
        for y, label in scale.labels().items():
            self.line("grid", (left, y), (RIGHT, y))
            self.text(left - 6, y + 4, label, "muted end")

    def caption(self, text: str, style: str = "muted", indent: float = 0) -> None:
        """Add a line of text below all that has been drawn."""
        self.text(LEFT + indent, self.height + 12, text, style, RIGHT - LEFT - indent)
        self.height += 18

    def append(self, other: "Drawing") -> None:
        """Put another drawing below this one."""
        shift = f"translate(0 {self.height:.1f})"
        for shape in other.shapes:
            moved = {"transform": f"{shift} {shape.attributes.get('transform', '')}".strip()}
            self.shapes.append(shape._replace(attributes=shape.attributes | moved))
        self.height += other.height

    def key(self, colour: str, label: str) -> None:
        """Add a caption that names the line of that colour."""
        self.line(f"bar {colour}", (LEFT, self.height + 8), (LEFT + 14, self.height + 8))
        self.caption(label, "", indent=22)


def elided(text: str, most: int) -> str:
    """Shorten a text by its middle, since the settings of a sweep differ at their ends."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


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
    """Draw each item as a dot on a bar, below its label."""
    drawing = Drawing()
    ends = [end for item in items for end in (item.low, item.high)]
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
    """Draw points with their frontier, from left to right. Its last points are numbered, and named below."""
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
    """Draw lines over whole numbers, each in its own colour."""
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
    """Draw a line through points, labelled where there is room, above a floor. The marked ones are named below."""
    drawing, x, y = _plot(points + marked + floor, x_title, y_title, logarithmic=False)
    for style, line in ("strong", points), ("plain", floor):
        drawing.line(f"curve {style}", *((x(point.x), y(point.y)) for point in line))
    labelled = (-math.inf, -math.inf)
    for point in points:
        at = x(point.x), y(point.y)
        drawing.dot(*at, "strong", f"{point.label}: {point.y:.4f}", radius=2.5)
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
    """Draw a table of shaded values. The larger `sign` times a value, the stronger its cell."""
    drawing = Drawing()
    width = min(_CELL_WIDTH, max(260 / len(columns), 42))
    left = RIGHT - width * len(columns)
    longest = min(max(map(len, columns)), 20) * CHARACTER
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
    """Draw a square matrix of values from -1 to 1, with a box round each block on its diagonal."""
    drawing = Drawing()
    side = min((RIGHT - _MATRIX_EDGE) / len(names), _CELL_HEIGHT)
    for at, (name, line) in enumerate(zip(names, values, strict=True)):
        middle = _MATRIX_EDGE + (at + 0.5) * side
        edge = _MATRIX_EDGE - 4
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
    """Draw named points, each joined to the first of its group. A name moves up until it is clear of others."""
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
