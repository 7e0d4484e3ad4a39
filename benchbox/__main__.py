"""Starts the `benchbox` command."""

from benchbox._utils import interrupts


def main() -> None:
    interrupts.hold()
    from benchbox import cli

    cli.main()


if __name__ == "__main__":
    main()
