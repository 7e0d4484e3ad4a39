"""How a plugin says what it is doing."""

from collections.abc import Callable

listeners: list[Callable[[str, float | None], None]] = []


def progress(message: str, done: float | None = None) -> None:
    """Show `message`, such as "epoch 2/5", beside the running work. `done` is the share finished, from 0 to 1."""
    for listener in listeners:
        listener(message, done)
