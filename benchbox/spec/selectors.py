"""The syntax of `name[key=value,...]`, in which a list of values is a sweep."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from benchbox._utils.errors import BenchboxError

_WORDS = {"true": True, "false": False, "none": None}
_OPTIONS = re.compile(r"\[\s*(?:\w+\s*=|\]$)")
# A quote opens a string only where a value starts, so the apostrophe in `text=user's note` is a letter.
_TOKEN = re.compile(r"""(?:^|(?<=[=,(\[{:]))\s*(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|.""", re.DOTALL)
_PLAIN = re.compile(r"[\w./~][\w./~ +&-]*(?<! )")


@dataclass(frozen=True)
class Selector:
    """A name with its options, each as it was typed."""

    name: str
    options: Mapping[str, str]

    @classmethod
    def parse(cls, text: str) -> "Selector":
        text = text.strip()
        opening = _OPTIONS.search(text)
        if not opening:
            return cls(text, {})
        if not text.endswith("]"):
            raise BenchboxError(f"The selector {shown_name(text)!r} should end with ']', as in name[key=value].")
        options: dict[str, str] = {}
        items = split_items(text[opening.start() :], owner=repr(shown_name(text)))
        for number, item in enumerate(items, 1):
            key, equals, value = (part.strip() for part in item.partition("="))
            if not (equals and value) or key in options:
                raise BenchboxError(
                    f"In {shown_name(text)!r}, option {number} should be key=value, with each key once. "
                    "Give several values together with key=(a,b), or sweep over them with key=[a,b]. "
                    "Put quotation marks round a value that holds a comma."
                )
            options[key] = value
        return cls(text[: opening.start()].strip(), options)

    def wrapped(self) -> list[str]:
        """The names in its `model` option, as a search has."""
        inner = alternatives(self.options["model"], ("[]", "()")) if "model" in self.options else []
        return list(dict.fromkeys(map(name_of, inner)))

    def spellings(self) -> set[str]:
        """What a claim may call it: `svm` also means a search over SVMs."""
        return {str(self), self.name, *self.wrapped()}

    def __str__(self) -> str:
        options = ",".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}[{options}]" if options else self.name


def name_of(selector: str) -> str:
    """Return a selector without its options. A file's own brackets, as in `tickets [old].csv`, stay."""
    return _OPTIONS.split(selector, maxsplit=1)[0].strip()


def shown_name(selector: str) -> str:
    """Return the start of a selector for an error. If it is malformed, any of the rest may be a credential."""
    without_user = re.sub(r"(?<=://)[^/\s]+@", "", selector)
    return re.sub(r"(?s)([\[({=?]).+", r"\1…", without_user)


def split_items(bracketed: str, owner: str = "a selector") -> Iterator[str]:
    """The comma-separated items between a pair of brackets."""
    depth = 0
    item = ""
    for token in _TOKEN.findall(bracketed[1:-1]):
        depth += _depth_change(token)
        if depth < 0:
            break
        if token == "," and depth == 0:
            yield item.strip()
            item = ""
        else:
            item += token
    if depth:
        raise BenchboxError(f"The brackets in {owner} do not match.")
    if item.strip():
        yield item.strip()


def value_length(text: str) -> int:
    """How much of the text is one value: up to a comma or a closing bracket that is not the value's own."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += _depth_change(token[0])
        if depth < 0 or (token[0] == "," and depth == 0):
            return token.start()
    return len(text)


def _depth_change(token: str) -> int:
    return (token in ("(", "[", "{")) - (token in (")", "]", "}"))


def alternatives(typed: str, brackets: tuple[str, ...] = ("[]",)) -> list[str]:
    """The values of a sweep, or the one value."""
    values = list(split_items(typed)) if typed[0] + typed[-1] in brackets else [typed]
    if not values:
        raise BenchboxError(f"{typed} is an empty sweep: give it at least one value.")
    return values


def read_value(typed: str) -> Any:
    """Read a typed value as a Python literal, or else as the bare words themselves."""
    if typed.lower() in _WORDS:
        return _WORDS[typed.lower()]
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of words such as `1st`.
            return ast.literal_eval(typed)
    except (ValueError, SyntaxError, TypeError):
        return tuple(map(read_value, split_items(typed))) if typed[0] + typed[-1] == "()" else typed


def write_value(value: Any) -> str:
    """Spell a value so that `read_value` gives it back."""
    if isinstance(value, tuple):
        return f"({','.join(map(write_value, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and read_value(value) == value:
        return value
    return repr(value)
