"""Tells a model that calls a service which run it works for, so that it can keep its answers and its accounts."""

import uuid
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    """One command's work, in all its workers. It is in no cache key."""

    may_spend: bool = False
    """The user asked for these rows. It is False where Benchbox only repeats them, as to export one."""
    fresh: bool = False
    """Answers from earlier runs must not be used."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def call(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> T:
        """Call a function with this as the `current_run`."""
        token = _current.set(self)
        try:
            return function(*arguments, **options)
        finally:
            _current.reset(token)


_current: ContextVar[Run | None] = ContextVar("run", default=None)


def current_run() -> Run | None:
    """Give the run that is fitting or scoring the model, or None if there is none, as in an export."""
    return _current.get()
