"""Results go to `out`, progress and warnings to `err`. Neither reads markup, so users' text stays text."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from benchbox import listeners

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show what plugins report through `benchbox.progress` while they work in this process."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("", total=1, visible=False)
        with listeners.listening(lambda text, done: bar.update(task, description=text, completed=done, visible=True)):
            yield
