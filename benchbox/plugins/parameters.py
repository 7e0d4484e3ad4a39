"""Checks the options in a selector against the factory's signature."""

import inspect
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from benchbox.errors import BenchboxError, unknown
from benchbox.plugins.declarations import Buildable
from benchbox.plugins.selectors import read_value, write_value

_VARIADIC = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)


class Parameters:
    """What one factory takes."""

    def __init__(self, declaration: Buildable) -> None:
        try:
            signature = inspect.signature(declaration.factory, eval_str=True)
        except NameError:  # An annotation names something imported only for type checkers.
            signature = inspect.signature(declaration.factory)
        self.owner = f"{declaration.kind} {declaration.name}"
        self.named = {name: each for name, each in signature.parameters.items() if each.kind not in _VARIADIC}
        self.takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())

    def in_order(self, names: Iterable[str]) -> list[str]:
        """Check that the names are right and enough, and put them in the signature's order."""
        given = set(names)
        strangers = sorted(given - set(self.named))
        if strangers and not self.takes_any:
            raise unknown(f"parameter of {self.owner}:", strangers[0], self.named)
        for name, parameter in self.named.items():
            if parameter.default is parameter.empty and name not in given | {"seed"}:
                remedy = f"add [{name}=...] to its name"
                if name in ("text", "texts"):
                    remedy += ", or, if this function does the work, declare a factory that returns it"
                raise BenchboxError(f"The {self.owner} needs a value for {name!r}: {remedy}.")
        return [name for name in self.named if name in given] + strangers

    def read(self, name: str, typed: str) -> Any:
        """The value of one option. It is read as text where the annotation takes only that, as in `label=2024`."""
        value = read_value(typed)
        validator = _validator(self.named[name].annotation) if name in self.named else None
        if validator is None:
            return value
        problems: list[Any] = []
        for candidate in (value, typed) if isinstance(value, int | float) else (value,):
            try:
                validator.validate_python(candidate, strict=True)
            except ValidationError as error:
                problems += error.errors()
            else:
                return candidate
        raise BenchboxError(f"For the {self.owner}, {name}={write_value(value)} should {_expected(problems)}.")


def _expected(problems: list[Any]) -> str:
    """A limit that was broken says more than the other types that would have done."""
    limits = [each for each in problems if each["type"].startswith(("greater", "less", "too"))]
    rules = (re.sub(r"^\w+ should | after validation.*", "", each["msg"]) for each in limits or problems)
    return " or ".join(dict.fromkeys(rules)).replace(" or be ", " or ")


@cache
def _validator(annotation: Any) -> TypeAdapter[Any] | None:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return None
    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:
        return None
