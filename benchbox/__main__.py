"""Starts the `benchbox` command."""

import atexit
import gc

from benchbox._utils import interrupts


def main() -> None:
    interrupts.hold()
    # A short command makes little but modules, which are no garbage. Searching them, now and at exit, is slow.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from benchbox import cli

    cli.main()


if __name__ == "__main__":
    main()
