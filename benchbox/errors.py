"""The errors that Benchbox expects, and reports in a line rather than a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class BenchboxError(Exception):
    """Bad usage or input. The message names the cause and the remedy."""


class Unavailable(BenchboxError):
    """A corpus or pretrained model cannot be had here, so what needs it is skipped."""


class PluginError(Exception):
    """A plugin broke its contract, such as by returning too few predictions."""


def unknown(what: str, name: str, choices: Iterable[str]) -> BenchboxError:
    """The error for a wrong name, with the nearest right one and all the others."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    return BenchboxError(f"Unknown {what} {name!r}.{hint} Choices: {', '.join(by_folded.values()) or 'none'}.")


def check_format(source: object, found: float, known: int) -> None:
    """Refuse what a later release stored, rather than misread it."""
    if found > known:
        raise BenchboxError(f"{source} has format {found:g}, from a later Benchbox. Upgrade to read it.")


def describe(error: BaseException) -> str:
    """An exception on one line."""
    message = " ".join(str(error).split())
    return message if isinstance(error, BenchboxError | PluginError) else f"{type(error).__name__}: {message}"
