"""Prints results to `out`, and progress and warnings to `err`. Neither reads markup, so users' text stays text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

from benchbox._utils import progress
from benchbox._utils.wording import EscapeFilter, printable, without_escapes

_WIDEST = 90  # A longer cell pushes its own line out, rather than every line.
_STYLES = {"best": "bold green", "unclear": "yellow"}
_STYLES |= dict.fromkeys(["tie", "reproduced", "consistent", "met", "ok"], "green")
_STYLES |= dict.fromkeys(["differs", "inconsistent", "missed", "failed", "timeout"], "red")


class _Console(Console):
    """Sends its own colours and cursor movements to the terminal, but no escape code from the text that it is given."""

    @property  # type: ignore[misc]
    def file(self) -> IO[str]:
        stream = super().file
        return stream.unfiltered if isinstance(stream, EscapeFilter) else stream

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(without_escapes(segment.text), segment.style)


out = _Console(markup=False, highlight=False, emoji=False)
err = _Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show what plugins report through `benchbox.progress` while they work in this process."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("", total=1, visible=False)
        with progress.listening(lambda text, done: bar.update(task, description=text, completed=done, visible=True)):
            yield


def heading(title: str, aside: str = "") -> None:
    out.print(
        Text.assemble("\n", (printable(title), "bold"), (f"  {printable(aside)}" if aside else "", "dim")),
        soft_wrap=True,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a line for each row, never folded, so that it can be searched and pasted. Empty columns are left out."""
    body = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    used = [at for at in range(len(header)) if any(row[at] for row in body)]
    lengths = {at: [cell_len(row[at]) for row in [header, *body]] for at in used}
    widths = {at: max(length for length in lengths[at] if length <= _WIDEST) for at in used}
    text = Text()
    for row in [header, *body] if any(header) else body:
        cells = [row[at] + " " * (widths[at] - cell_len(row[at])) for at in used]
        line = Text("  " + "  ".join(cells).rstrip(), style="dim" if row is header else "")
        if out.is_terminal and row is not header:
            for word in _STYLES.keys() & set(row):
                line.highlight_regex(rf"(?<=  ){word}(?=  |$)", _STYLES[word])
        text.append_text(line).append("\n")
    out.print(text, end="", soft_wrap=True)
