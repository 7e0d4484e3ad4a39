"""Compiles hot loops with Numba."""

from collections.abc import Callable
from typing import Any, cast

Function = Callable[..., Any]


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Decorate a function as `numba.njit(**options)` does, and keep the machine code on disk where that is possible."""
    from numba import njit

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # Neither the install nor the home folder can be written.
            return cast(Function, njit(**options)(function))

    return decorate
