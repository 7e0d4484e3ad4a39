"""Collects articles from the Guardian's Content API, for users whose licence allows it. Nothing else calls that API."""

from typing import Any

import benchbox


def guardian() -> Any:
    """Collect Guardian articles with the key in GUARDIAN_API_KEY, if your licence allows it."""
    from benchbox_guardian import command

    return command.guardian


@benchbox.hookimpl
def benchbox_commands() -> list[benchbox.Command]:
    return [benchbox.Command("data guardian", guardian)]
