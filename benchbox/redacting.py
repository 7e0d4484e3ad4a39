"""Takes users' texts out of errors and warnings, so that only the logs hold them.

A message keeps what can be shown to come from code: the strings, names and file names of the source that raised
it, the interpreter's own wording, the selectors, and numbers. The rest becomes `…`, and so does any text of the
dataset.
"""

import dis
import linecache
import re
import string
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from types import CodeType

from benchbox.errors import BenchboxError, PluginError
from benchbox.shareable import secrets_in, without_secrets

_MARKS = rf"\s{re.escape(string.punctuation.replace('_', ''))}"
_WORD = re.compile(rf"[0-9]+(?:[.,][0-9]+)+(?:e[+-]?[0-9]+)?|[^{_MARKS}]+")
_NUMBER = re.compile(r"[0-9][0-9.,]*(?:e[+-]?[0-9]+)?")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[-+#0-9.]*[a-z]|\n")
_QUOTATION = re.compile(r"""(?<!\w)b?(['"])(?:\\.|(?!\1)[^\\])*(?:\1|\\?$)""")
_RAISING_IN_PYTHON = {"RAISE_VARARGS", "RERAISE", "YIELD_VALUE", "RESUME", "RETURN_GENERATOR"}
_LONGEST = 2000
_LONGEST_PLAIN_NUMBER = 3
_NAME_IN_QUOTES = re.compile(r"(?=[ -~…]{,40}$)\S+(?: \S+){,2}")


class _Origin(IntEnum):
    """Where a character of a message came from."""

    UNKNOWN = 0
    NAME = 1
    """A name or a number. Beside an unknown word it may be part of the same text."""
    PHRASE = 2


@dataclass(frozen=True)
class Redactor:
    selectors: Sequence[str] = ()
    texts: Callable[[], Iterable[str]] = tuple
    """Reads the texts that the code was given."""

    def error(self, error: BaseException) -> str:
        """The exception on one line, as `errors.describe` gives it, without users' texts."""
        frames = [frame for each in _chain(error) for frame, _ in traceback.walk_tb(each.__traceback__)]
        message = self.message(str(error), [frame.f_code for frame in frames], native=_is_native(error))
        return message if isinstance(error, BenchboxError | PluginError) else f"{type(error).__name__}: {message}"

    def message(self, message: str, stack: Sequence[CodeType], native: bool = False) -> str:
        """`stack` is the code that was running. A `native` message puts quotation marks round the values in it."""
        files = {code.co_filename: Path(code.co_filename).name for code in stack if code.co_filename.endswith(".py")}
        for path, name in files.items():
            message = message.replace(path, name)
        message = " ".join(message.split())[:_LONGEST]
        literals = {literal for code in stack for literal in (*_literals(code), *_file_literals(code.co_filename))}
        origins = [_Origin.UNKNOWN] * len(message)
        _mark(origins, self._names(message, literals), _Origin.NAME)
        _mark(origins, _unquoted(message) if native else _phrases(message, literals), _Origin.PHRASE)
        _mark(origins, _phrases(message, set(files.values())), _Origin.PHRASE)
        _mark(origins, self._observed(message, origins), _Origin.UNKNOWN)
        return _without_unknown(message, origins)

    def _names(self, message: str, literals: set[str]) -> Iterator[tuple[int, int]]:
        names = literals | _class_names()
        names.update(word for selector in self.selectors for word in _WORD.findall(without_secrets(selector)))
        return (word.span() for word in _WORD.finditer(message) if word[0] in names or _NUMBER.fullmatch(word[0]))

    def _observed(self, message: str, origins: list[_Origin]) -> Iterator[tuple[int, int]]:
        """Where the message holds a secret, a whole text, or a long number from a text, such as an account's."""
        words = (word[0] for word in _WORD.finditer(message) if origins[word.start()] == _Origin.NAME)
        numbers = {word for word in words if _NUMBER.fullmatch(word) and len(word) > _LONGEST_PLAIN_NUMBER}
        private = {secret for selector in self.selectors for secret in secrets_in(selector)}
        for text in self.texts():
            private.update(number for number in numbers if number in text and any(_occurrences(number, text)))
            if len(text) <= 2 * len(message) and (spaced := " ".join(text.split())) in message:
                private.add(spaced)
        return (span for each in private if each for span in _occurrences(each, message))


def without_long_quotations(message: str) -> str:
    """For what no `Redactor` saw: a dataset's notes, and the errors that release 0.1.0 recorded."""
    return _QUOTATION.sub(lambda found: found[0] if _NAME_IN_QUOTES.fullmatch(found[0]) else "'…'", message)


def _mark(origins: list[_Origin], spans: Iterable[tuple[int, int]], origin: _Origin) -> None:
    for start, end in list(spans):
        origins[start:end] = [origin] * (end - start)


def _occurrences(part: str, whole: str) -> Iterator[tuple[int, int]]:
    """Where `part` is in `whole`, other than within a longer word."""
    before, after = (rf"(?{look}![A-Za-z0-9])" * end.isalnum() for look, end in (("<", part[0]), ("", part[-1])))
    return (found.span() for found in re.finditer(before + re.escape(part) + after, whole))


def _phrases(message: str, literals: set[str]) -> Iterator[tuple[int, int]]:
    """Where the message repeats a string of the code that is more than a bare name."""
    for literal in literals:
        phrase = literal.strip()
        if phrase in message and not _WORD.fullmatch(literal) and _WORD.search(phrase):
            yield from _occurrences(phrase, message)


def _unquoted(message: str) -> Iterator[tuple[int, int]]:
    outside = _QUOTATION.sub(lambda found: " " * len(found[0]), message)
    return (word.span() for word in _WORD.finditer(outside) if word[0].isascii())


def _without_unknown(message: str, origins: list[_Origin]) -> str:
    """Between two phrases lies a value. Of that, all from its first unknown word to its last is left out."""
    values: list[list[re.Match[str]]] = [[]]
    for word in _WORD.finditer(message):
        if min(origins[word.start() : word.end()]) == _Origin.PHRASE:
            values.append([])
        else:
            values[-1].append(word)
    for words in reversed(values):
        unknown = [at for at, word in enumerate(words) if _Origin.UNKNOWN in origins[word.start() : word.end()]]
        if unknown:
            first, last = unknown[0], unknown[-1]
            while first > 0 and _are_joined(words[first - 1], words[first]):
                first -= 1
            while last + 1 < len(words) and _are_joined(words[last], words[last + 1]):
                last += 1
            message = message[: words[first].start()] + "…" + message[words[last].end() :]
    return message


def _are_joined(word: re.Match[str], following: re.Match[str]) -> bool:
    """Whether they may be of one value: no quotation mark or bracket, and no folder's end, lies between them."""
    return not re.search(r"""['"()\[\]/]""", word.string[word.end() : following.start()])


def _chain(error: BaseException) -> list[BaseException]:
    """The error, and those that it may have taken its message from."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    return chain


def _is_native(error: BaseException) -> bool:
    """Whether compiled code wrote the message of a built-in exception, as in `division by zero`."""
    if isinstance(error, MemoryError):
        return True
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last or type(error).__module__ != "builtins" or isinstance(error, SystemExit | Warning):
        return False
    instructions = dis.get_instructions(last.tb_frame.f_code)
    running = [each.opname for each in instructions if each.offset <= last.tb_lasti]
    return bool(running) and running[-1] not in _RAISING_IN_PYTHON


def _literals(code: CodeType) -> Iterator[str]:
    """The names in the code, and its strings cut at their placeholders."""
    for name in (*code.co_names, *code.co_varnames, code.co_name):
        yield from name.split(".")
    constants = list(code.co_consts)
    while constants:
        constant = constants.pop()
        if isinstance(constant, str):
            yield from (re.sub(r"\s+", " ", piece) for piece in _PLACEHOLDER.split(constant))
        elif isinstance(constant, tuple | frozenset):
            constants += constant
        elif isinstance(constant, CodeType):
            yield from _literals(constant)


@cache
def _file_literals(filename: str) -> frozenset[str]:
    """A message is often put together from its module's constants, or by a function that has returned."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return frozenset(_literals(compile("".join(linecache.getlines(filename)), filename, "exec")))
    except (SyntaxError, ValueError):  # It is not Python, or has been edited since.
        return frozenset()


def _class_names() -> set[str]:
    seen: dict[int, type] = {}
    waiting: list[type] = [object]
    while waiting:
        if id(kind := waiting.pop()) not in seen:
            seen[id(kind)] = kind
            waiting += type.__subclasses__(kind)
    return {kind.__name__ for kind in seen.values()}
