"""How a plugin says what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Listener = Callable[[str, float | None], object]
_listeners: list[Listener] = []


def progress(message: str, done: float | None = None) -> None:
    """Show `message`, such as "epoch 2/5", beside the running work. `done` is the share finished, from 0 to 1."""
    for listener in _listeners:
        listener(message, done)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Pass all progress to the listener until the block ends."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
