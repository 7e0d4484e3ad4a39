"""The checks of `benchbox plugin check`, for a plugin's own tests."""

from collections.abc import Sequence
from pathlib import Path

from benchbox.authoring import conformance
from benchbox.authoring.conformance import Finding

__all__ = ["Finding", "assert_conforms", "check"]


def check(*names: str, plugins: Sequence[str | Path] = ()) -> list[Finding]:
    """Check each selector, distribution or plugin file. `plugins` are files to load first."""
    return conformance.check(names, plugins)


def assert_conforms(*names: str, plugins: Sequence[str | Path] = ()) -> None:
    """As `check`, but raise `AssertionError` with every failure."""
    __tracebackhide__ = True
    if failures := [each for each in check(*names, plugins=plugins) if each.status == "failed"]:
        raise AssertionError("\n".join(f"{each.subject}, {each.check}: {each.detail}" for each in failures))
