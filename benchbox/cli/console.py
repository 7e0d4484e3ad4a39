"""Results go to `out`, progress and warnings to `err`. Neither reads markup, so users' text stays text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from benchbox import listeners
from benchbox.terminal import EscapeFilter, without_escapes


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
        with listeners.listening(lambda text, done: bar.update(task, description=text, completed=done, visible=True)):
            yield
