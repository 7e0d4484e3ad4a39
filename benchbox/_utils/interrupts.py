"""Holds back Ctrl-C while the command starts, so that a run can first leave its notice for the gate."""

import signal
from contextlib import ExitStack

_on_release = ExitStack()


def hold() -> None:
    """Remember Ctrl-C instead of acting on it, until `release`."""
    pressed: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))

    @_on_release.callback
    def resume() -> None:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def release() -> None:
    """Let Ctrl-C through again, and act on one that was held back."""
    _on_release.close()
