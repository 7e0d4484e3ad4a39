"""Draws charts as lists of shapes, on a canvas that is narrow enough to read on a phone."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, product
from string import ascii_uppercase
from typing import Any, NamedTuple

from benchbox._utils.wording import printable

_MARGIN = 0.05
_MOST_TICKS = 6
_FINEST = 1e-6
WIDTH = 440
LEFT, RIGHT = 12, WIDTH - 12
CHARACTER = 6.6
"""A little more than the mean width of a letter."""
LINE_HEIGHT = 15
MOST_CURVES = 8
_PLOT_LEFT, _PLOT_TOP, _PLOT_BOTTOM = 54, 26, 220
_CELL_HEIGHT, _CELL_WIDTH = 26, 90
_MOST_DOTTED = 20
_LABEL_ROOM = 22
_KEY_INDENT = 30
_NUMBER_WIDTH, _NUMBER_HEIGHT = 17, 12
_NEAREST_FIRST = sorted(product(range(-8, 9), repeat=2), key=lambda step: (math.hypot(1.4 * step[0], step[1]), step[1]))
_MATRIX_EDGE = 84
_TINY_WIDTH, _TINY_CHARACTERS = 64, 16
_BREAKS = re.compile(r"(?<=[ ,])(?! )|(?=\[)")

Pairs = Sequence[tuple[float, float]]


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

    def text(self, x: float, y: float, text: str, style: str = "", **attributes: Any) -> None:
        self.add("text", style, text, x=round(x, 1), y=round(y, 1), **attributes)

    def paragraph(self, x: float, y: float, text: str, style: str, room: float) -> float:
        """Write a text on as many lines as it needs, and return their height. Cut short, two names could look alike."""
        lines = wrapped(printable(text), room * (1.12 if "muted" in style else 1))
        for number, line in enumerate(lines):
            self.text(x, y + number * LINE_HEIGHT, line, style)
        return len(lines) * LINE_HEIGHT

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
        """Add a text below all that has been drawn."""
        self.height += self.paragraph(LEFT + indent, self.height + 12, text, style, RIGHT - LEFT - indent) + 3

    def entry(self, label: str, figures: str, indent: float = 0) -> None:
        """Add a caption that has figures at its right."""
        room = RIGHT - LEFT - indent - _width(figures) - CHARACTER
        self.text(RIGHT, self.height + 12, figures, "end")
        self.height += self.paragraph(LEFT + indent, self.height + 12, label, "", room) + 2

    def arrow(self, x: float, y: float, direction: tuple[int, int]) -> None:
        """Mark a value that is off the scale, with a triangle that points towards it."""
        across, down = direction
        corners = (5 * across, 5 * down), (4 * (down - across), 4 * (across - down)), (-4 * (across + down),) * 2
        self.add("polygon", "plain", points=" ".join(f"{x + right:.1f},{y + below:.1f}" for right, below in corners))

    def append(self, other: "Drawing") -> None:
        """Put another drawing below this one."""
        shift = f"translate(0 {self.height:.1f})"
        for shape in other.shapes:
            moved = {"transform": f"{shift} {shape.attributes.get('transform', '')}".strip()}
            self.shapes.append(shape._replace(attributes=shape.attributes | moved))
        self.height += other.height

    def key(self, style: str, label: str) -> None:
        """Add a caption that names the line of that style."""
        self.line(f"curve {style}", (LEFT, self.height + 8), (LEFT + _KEY_INDENT - 6, self.height + 8))
        self.caption(label, "", indent=_KEY_INDENT)


def wrapped(text: str, room: float) -> list[str]:
    """Break a text into lines that fit, between words or a selector's options where it can."""
    if _width(text) <= room:
        return [text]
    lines, used = [""], 0.0
    for word in _BREAKS.split(text):
        for piece in [word] if _width(word) <= room else word:
            if used + _width(piece.rstrip()) > room and lines[-1]:
                lines.append("")
                used = 0
            lines[-1] += piece
            used += _width(piece)
    return lines


def _width(text: str) -> float:
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    return CHARACTER * (len(text) + 0.9 * wide + 0.3 * sum(map(str.isupper, text)))


def _abbreviated(names: list[str]) -> list[str]:
    """Shorten names by their middle. Any that would then look alike are numbered."""
    half = _TINY_CHARACTERS // 2
    short = [name if len(name) <= _TINY_CHARACTERS else f"{name[: half - 1]}…{name[-half:]}" for name in names]
    uses = Counter(short)
    numbers = {name: number for number, name in enumerate(sorted(names), 1)}
    return [cut if uses[cut] == 1 else f"{cut} {numbers[name]}" for name, cut in zip(names, short, strict=True)]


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


class Entry(NamedTuple):
    """A point that a chart numbers, and names in its key."""

    label: str
    x: float
    y: float
    shown: str
    on_frontier: bool


def within_reach(values: Sequence[float], interval: float) -> int:
    """Count how many of these values, best first, a scale should hold.

    Those beyond a wide gap are left off if they would shrink the best's `interval` to a dot.
    """
    span = abs(values[-1] - values[0])
    if span > 4 * interval:
        for count, (better, worse) in enumerate(pairwise(values), 1):
            if abs(better - worse) > max(span / 3, abs(values[0]) / 10):
                return count
    return len(values)


def ranges(items: list[Range], axis: str, on_scale: int | None = None, logarithmic: bool = False) -> Drawing:
    """Draw each item as a dot on a bar, below its label. The scale holds the first `on_scale` of them."""
    held = items[:on_scale]
    x = Scale.over((end for item in held for end in (item.low, item.high)), LEFT + 16, RIGHT - 16, logarithmic)
    drawing, front = Drawing(), Drawing(height=4)
    for number, item in enumerate(items):
        top = front.height
        front.entry(item.label, item.shown)
        y = front.height + 4
        if number < len(held):
            front.line(f"bar {item.style}", (x(item.low), y), (x(item.high), y))
            front.dot(x(item.value), y, item.style, f"{item.low:.4g} to {item.high:.4g}")
        elif item.value < items[0].value:
            front.arrow(LEFT + 5, y, (-1, 0))
        else:
            front.arrow(RIGHT - 5, y, (1, 0))
        front.height += 13
        if number % 2 == 0:
            drawing.add("rect", "band", x=LEFT - 6, y=top - 2, width=RIGHT - LEFT + 12, height=front.height - top)
    drawing.x_axis(x, axis, 2, front.height - 2)
    drawing.shapes += front.shapes
    if len(held) < len(items):
        drawing.caption("An arrow is a score far off the scale.")
    return drawing


def scatter(entries: list[Entry], x_title: str, y_title: str, on_scale: int) -> Drawing:
    """Draw numbered points, best first, with their frontier. The vertical scale holds the first `on_scale`."""
    bottom = _PLOT_BOTTOM + (40 if len(entries) > 12 else 0)
    held, others = entries[:on_scale], entries[on_scale:]
    downwards = 1 if entries[-1].y <= entries[0].y else -1
    inner_bottom = bottom - (20 if others and downwards > 0 else 0)
    inner_top = _PLOT_TOP + (20 if others and downwards < 0 else 0)
    drawing = Drawing()
    x = Scale.over((entry.x for entry in entries), _PLOT_LEFT, RIGHT, logarithmic=True)
    y = Scale.over((entry.y for entry in held), inner_bottom, inner_top)
    drawing.x_axis(x, x_title, _PLOT_TOP, bottom)
    drawing.y_axis(y, y_title, _PLOT_LEFT)
    edge = bottom - 5 if downwards > 0 else _PLOT_TOP + 5
    places = [(x(entry.x), y(entry.y)) for entry in held] + [(x(entry.x), edge) for entry in others]
    frontier = sorted(place for place, entry in zip(places, entries, strict=True) if entry.on_frontier)
    steps = [corner for (_, level), after in pairwise(frontier) for corner in ((after[0], level), after)]
    drawing.line("curve tied", frontier[0], *steps, (RIGHT, frontier[-1][1]))
    labelled = zip(entries, places, _free_places(places, bottom), strict=True)
    for number, (entry, place, label) in enumerate(labelled, 1):
        style = "strong bold" if entry.on_frontier else "muted"
        drawing.line("plain faint", place, label)
        if number <= len(held):
            drawing.dot(*place, "strong" if entry.on_frontier else "plain", entry.label, radius=3.5)
        else:
            drawing.arrow(*place, (0, downwards))
        drawing.text(label[0], label[1] + 4, str(number), f"number middle {style}")
        drawing.text(LEFT + 14, drawing.height + 12, str(number), f"end {style}")
        drawing.entry(entry.label, entry.shown, indent=22)
    if others:
        drawing.caption("An arrow is a score far off the scale.")
    return drawing


def _free_places(points: Pairs, bottom: float) -> list[tuple[float, float]]:
    """Find a place for each point's number: the nearest cell of a grid that holds no point or other number."""

    def cell(x: float, y: float) -> tuple[int, int]:
        return round(x / _NUMBER_WIDTH), round(y / _NUMBER_HEIGHT)

    (left, top), (right, low) = cell(_PLOT_LEFT + _NUMBER_WIDTH, _PLOT_TOP), cell(RIGHT, bottom - _NUMBER_HEIGHT / 2)
    taken = {cell(x + across, y + down) for x, y in points for across in (-2, 2) for down in (-3, 3)}
    places = []
    for column, row in (cell(x, y) for x, y in points):
        near = ((column + across, row + down) for across, down in _NEAREST_FIRST)
        free = (each for each in near if each not in taken and left <= each[0] <= right and top <= each[1] <= low)
        found = next(free, (column, row))
        taken.add(found)
        places.append((float(found[0] * _NUMBER_WIDTH), float(found[1] * _NUMBER_HEIGHT)))
    return places


def curves(
    series: dict[str, Pairs],
    x_title: str,
    y_title: str,
    *,
    reference: tuple[str, Pairs] | None = None,
    logarithmic: bool = False,
) -> Drawing:
    """Draw lines, each with a colour and dashes of its own, over a grey line to judge them by."""
    lines = [(f"c{number} d{number}", label, pairs) for number, (label, pairs) in enumerate(series.items())]
    lines += [("plain thin", *reference)] if reference else []
    points = [Point(label, x, y) for _, label, pairs in lines for x, y in pairs]
    whole = all(float(point.x).is_integer() for point in points) and max(point.x for point in points) > 1
    drawing, x, y = _plot(points, x_title, y_title, logarithmic, whole)
    for style, _, pairs in reversed(lines):
        drawing.line(f"curve {style}", *((x(across), y(up)) for across, up in pairs))
    for style, label, pairs in lines[: len(series)]:
        for across, up in pairs if len(pairs) <= _MOST_DOTTED else ():
            drawing.dot(x(across), y(up), style, f"{label}: {up:.4f} at {across:.4g}", radius=2.5)
    for style, label, _ in lines:
        drawing.key(style, label)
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
        drawing.caption(f"{point.label}, {y_title} {point.y:.4f}", "", indent=_KEY_INDENT)
    drawing.key("plain", floor[0].label)
    return drawing


def heat_map(rows: list[str], columns: list[str], values: dict[tuple[str, str], float], on_scale: int) -> Drawing:
    """Draw a table of shaded values, which come best first. Columns with long names are lettered, and named below."""
    drawing = Drawing(height=24)
    width = min(_CELL_WIDTH, max(240 / len(columns), 42))
    left = RIGHT - width * len(columns)
    best, *_, worst = list(values.values())[:on_scale] * 2
    lettered = max(map(_width, columns)) > width
    for across, column in enumerate(columns):
        drawing.text(left + (across + 0.5) * width, 16, ascii_uppercase[across] if lettered else column, "middle")
    for row in rows:
        top = drawing.height
        height = drawing.paragraph(LEFT, top + 16.5, row, "", left - 6 - LEFT) + _CELL_HEIGHT - LINE_HEIGHT
        for across, column in enumerate(columns):
            if (value := values.get((row, column))) is not None:
                share = max((value - worst) / (best - worst), 0) if best != worst else float(value == best)
                box = {"x": round(left + across * width, 1), "y": top, "width": width - 2, "height": height - 2}
                drawing.add("rect", "heat", "", "", **box, rx=3, opacity=round(0.08 + 0.62 * share, 2))
                figure = f"{value:.3f}" if abs(value) < 10 else f"{value:.3g}"
                drawing.text(left + (across + 0.5) * width - 1, top + 16.5, figure, "middle")
        drawing.height += height
    drawing.height += 6
    for letter, column in zip(ascii_uppercase, columns if lettered else (), strict=False):
        drawing.caption(f"{letter}: {column}", "")
    return drawing


def correlations(names: list[str], values: list[list[float]], block_sizes: list[int]) -> Drawing:
    """Draw a square matrix of values from -1 to 1, with a box round each block on its diagonal."""
    drawing = Drawing()
    side = min((RIGHT - _MATRIX_EDGE) / len(names), _CELL_HEIGHT)
    for at, (name, line) in enumerate(zip(_abbreviated(names), values, strict=True)):
        middle = _MATRIX_EDGE + (at + 0.5) * side
        edge = _MATRIX_EDGE - 4
        drawing.text(edge, middle + 2, name, "tiny end")
        drawing.text(middle - 2, edge, name, "tiny end", transform=f"rotate(90 {middle - 2:.1f} {edge})")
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
    names = [point.label for point in points]
    short = dict(zip(names, _abbreviated(names), strict=True))
    placed: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: point.y):
        is_right = x(point.x) > RIGHT - _TINY_WIDTH
        left = x(point.x) - 4 - _TINY_WIDTH if is_right else x(point.x) + 4
        height = y(point.y) + 2
        while any(abs(left - other) < _TINY_WIDTH * 0.7 and abs(height - level) < 6.5 for other, level in placed):
            height -= 1
        placed.append((left, height))
        anchor = left + _TINY_WIDTH if is_right else left
        drawing.text(anchor, height, short[point.label], "tiny end" if is_right else "tiny")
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
