"""The errors that Benchbox expects, and reports in a line rather than a traceback."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class BenchboxError(Exception):
    """Bad usage or input. The message names the cause and the remedy."""


class Unavailable(BenchboxError):
    """A corpus or pretrained model cannot be had here, so what needs it is skipped."""


class MissingExtra(Unavailable):
    """A built-in's extra is not installed. The message is all Benchbox's own, so it is never redacted."""


class AbsentColumns(BenchboxError):
    """A model asks for columns that it is not given. Their `names` are no user's text, so results may show them."""

    names: tuple[str, ...] = ()


class PluginError(Exception):
    """A plugin broke its contract, such as by returning too few predictions."""


def unknown(what: str, name: str, choices: Iterable[str]) -> BenchboxError:
    """Return the error for a wrong name, with the nearest right one and all the others."""
    choices = sorted(choices)
    return BenchboxError(f"Unknown {what} {name!r}.{nearest(name, choices)} Choices: {', '.join(choices) or 'none'}.")


def nearest(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest choice, or nothing if none is near."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    found = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[found[0]]!r}?" if found else ""


def check_format(source: object, found: float, known: int) -> None:
    """Refuse what a later release stored, or none did, rather than misread it."""
    if found < 1:
        raise BenchboxError(f"{source} has a format that no Benchbox writes. It should be {known}.")
    if found > known:
        raise BenchboxError(f"{source} has format {found:g}, from a later Benchbox. Upgrade to read it.")


def describe(error: BaseException) -> str:
    """Describe an exception on one line."""
    message = " ".join(str(error).split())
    return message if isinstance(error, BenchboxError | PluginError) else f"{type(error).__name__}: {message}"


def located(error: BaseException) -> str:
    """Describe an exception with the line of a plugin that raised it, for errors that leave no log."""
    return describe(error) + location(error)


@contextmanager
def blaming(plugin: str, expected: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn a plugin's unexpected exception into a `PluginError` that names it, such as `The task rank`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, (BenchboxError, PluginError, *expected)):
            raise
        raise PluginError(f"{plugin} failed. {located(error)}") from error


@contextmanager
def noting(consequence: str, note: Callable[[str], None]) -> Iterator[None]:
    """Say what a plugin's exception costs, and carry on."""
    try:
        yield
    except Exception as error:
        note(f"{consequence} {located(error)}")


def location(error: BaseException) -> str:
    """Name the line of a plugin that raised an exception, to append to its description."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((f"{Path(__file__).parents[1]}/", "<"))]
    own = [frame for frame in theirs if "site-packages" not in frame.filename] or theirs
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
