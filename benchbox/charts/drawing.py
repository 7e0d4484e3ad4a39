"""Shapes on a canvas that is narrow enough to read on a phone. Classes in `chart.css` colour them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchbox.charts.scales import Scale
from benchbox.wording import printable

WIDTH = 440
LEFT, RIGHT = 12, WIDTH - 12
CHARACTER = 6.4
"""A little more than the mean width of a letter."""


class Shape(NamedTuple):
    tag: str
    attributes: dict[str, Any]
    text: str
    tip: str


@dataclass
class Drawing:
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
        """A line below all that has been drawn."""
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
        """A caption that names the line of that colour."""
        self.line(f"bar {colour}", (LEFT, self.height + 8), (LEFT + 14, self.height + 8))
        self.caption(label, "", indent=22)


def elided(text: str, most: int) -> str:
    """The middle goes, since the settings of a sweep differ at their ends."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"
