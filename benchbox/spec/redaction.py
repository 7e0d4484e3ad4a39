"""Takes credentials, this machine's folders and users' texts out of what other people will see.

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
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType

from benchbox._utils.errors import AbsentColumns, BenchboxError, MissingExtra, PluginError
from benchbox.spec.selectors import Selector, read_value, split_items, value_length, write_value

HIDDEN = "***"
_FOLDERS = re.compile(r"""(?<![^\s'"`=,(\[])(?:file://|~)?(?:/[^/\s'"`,\[\]]+(?: [^/\s'"`,\[\]]+)?)+/(?=[\w.])""")
_OPTION = re.compile(r"""(?<![\w?&-])(\w+)\s*=\s*|['"]([\w-]+)['"]\s*:\s*""")  # Or the key of a dictionary.
_URL_USER = re.compile(r"(?<=://)[^/\s]+(?=@)")
_URL_QUERY = re.compile(r"""[?&]([\w.-]+)=([^&\s'",\])]+)""")
_SECRET_ENDINGS = (
    *("password", "passwd", "passphrase", "secret", "credential", "credentials", "authorization", "cookie"),
    *("apikey", "accesskey", "secretkey", "privatekey", "apitoken", "accesstoken", "authtoken"),
)
_SECRET_WORDS = {"auth", "bearer", "jwt", "pass", "pwd"}
_SECRET_IN_URLS = {"key", "sig", "signature"}
# `sort_key` and `pad_token` are settings. Any other name that ends in `_key` or `token` is taken for a credential.
_ORDINARY_BEFORE = {
    "key": {"column", "group", "id", "input", "join", "label", "output", "primary", "row", "sort", "target", "text"},
    "token": {"bos", "cls", "end", "eos", "mask", "max", "min", "oov", "pad", "per", "sep", "start", "stop", "unk"},
}
_MARKS = rf"\s{re.escape(string.punctuation.replace('_', ''))}"
_WORD = re.compile(rf"[0-9]+(?:[.,][0-9]+)+(?:e[+-]?[0-9]+)?|[^{_MARKS}]+")
_NUMBER = re.compile(r"[0-9][0-9.,]*(?:e[+-]?[0-9]+)?")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[-+#0-9.]*[a-z]|\n")
_QUOTATION = re.compile(r"""(?<!\w)b?(['"])(?:\\.|(?!\1)[^\\])*(?:\1|\\?$)""")
_RAISING_IN_PYTHON = {"RAISE_VARARGS", "RERAISE", "YIELD_VALUE", "RESUME", "RETURN_GENERATOR"}
_LONGEST = 2000
_LONGEST_PLAIN_NUMBER = 3
_NAME_IN_QUOTES = re.compile(r"(?=[ -~…]{,40}$)\S+(?: \S+){,2}")


def shareable_selector(text: str) -> str:
    """The selector without credentials, and with each absolute path cut down as `local_path` does."""
    try:
        return _local_selector(without_secrets(text))
    except BenchboxError:  # A value that only looks like a selector.
        return shareable_message(text)


def shareable_message(text: str) -> str:
    """The message without credentials, and with only the last part of each absolute path."""
    return _FOLDERS.sub("", without_secrets(text))


def local_path(path: Path) -> str:
    """The path from the working folder if it lies within that, else its name alone."""
    path = path.expanduser().absolute()
    here = Path.cwd()
    within = path.is_relative_to(here) and here != here.parent and ".." not in path.parts
    return str(path.relative_to(here)) if within else path.name


@lru_cache(maxsize=4096)  # A leaderboard repeats a few selectors in every row.
def without_secrets(text: str) -> str:
    """The text with `***` for the value of each option such as `api_key=`, and for the credentials in a URL."""
    kept = []
    position = 0
    for start, end in sorted(_secret_spans(text)):
        if start >= position:
            kept += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join([*kept, text[position:]])


def secrets_in(selector: str) -> list[str]:
    """The values that `without_secrets` hides."""
    return [selector[start:end].strip("'\"") for start, end in _secret_spans(selector)]


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span() for found in _URL_USER.finditer(text))
    for found in _URL_QUERY.finditer(text):
        if _is_secret(found[1]) or _words(found[1])[-1] in _SECRET_IN_URLS:
            yield found.span(2)
    for found in _OPTION.finditer(text):
        if _is_secret(found[1] or found[2]):
            end = found.end() + value_length(text[found.end() :])
            if text[found.end() : end].lower() not in ("", "true", "false", "none"):
                yield found.end(), end


def _is_secret(name: str) -> bool:
    *earlier, last = _words(name)
    if last in _ORDINARY_BEFORE:
        return earlier[-1] not in _ORDINARY_BEFORE[last] if earlier else last == "token"
    return last in _SECRET_WORDS or last.endswith(_SECRET_ENDINGS)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [name]


def _local_selector(text: str) -> str:
    if "/" not in text:
        return text
    selector = Selector.parse(text)
    name = local_path(Path(selector.name)) if _is_absolute(selector.name) else _FOLDERS.sub("", selector.name)
    return str(Selector(name, {key: _local_value(typed) for key, typed in selector.options.items()}))


def _local_value(typed: str) -> str:
    if "/" not in typed:
        return typed
    if typed[0] + typed[-1] in ("()", "[]"):
        items = ",".join(map(_local_value, split_items(typed)))
        return typed[0] + items + (",)" if typed.endswith(",)") else typed[-1])
    value = read_value(typed)
    if isinstance(value, str) and _is_absolute(value):
        return write_value(local_path(Path(value)))
    return _local_selector(typed) if value == typed else _FOLDERS.sub("", typed)


def _is_absolute(text: str) -> bool:
    return text.startswith(("/", "~/")) and len(text) > 1


class _Origin(IntEnum):
    """Where a character of a message came from."""

    UNKNOWN = 0
    NAME = 1
    """A name or a number. Beside an unknown word it may be part of the same text."""
    PHRASE = 2


@dataclass(frozen=True)
class Redactor:
    """Rewrites a plugin's messages without users' texts or credentials."""

    selectors: Sequence[str] = ()
    texts: Callable[[], Iterable[str]] = tuple
    """Reads the texts that the code was given."""

    def error(self, error: BaseException) -> str:
        """The exception on one line, as `errors.describe` gives it, without users' texts."""
        if isinstance(error, ModuleNotFoundError) and str(error) == f"No module named {error.name!r}":
            return f"ModuleNotFoundError: {error}"  # Python's own words, with the name that the user must install.
        if isinstance(error, MissingExtra):
            return str(error)
        frames = [frame for each in _chain(error) for frame, _ in traceback.walk_tb(each.__traceback__)]
        own = replace(self, selectors=[*self.selectors, *error.names]) if isinstance(error, AbsentColumns) else self
        message = own.message(str(error), [frame.f_code for frame in frames], native=_is_native(error))
        return message if isinstance(error, BenchboxError | PluginError) else f"{type(error).__name__}: {message}"

    def message(self, message: str, stack: Sequence[CodeType], native: bool = False) -> str:
        """Return a message with only what came from code.

        `stack` is the code that was running. A `native` message puts quotation marks round the values in it.
        """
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
    """Replace all but short quotations with an ellipsis.

    For what no `Redactor` saw: a dataset's notes, and the errors that release 0.1.0 recorded.
    """
    return _QUOTATION.sub(lambda found: found[0] if _NAME_IN_QUOTES.fullmatch(found[0]) else "'…'", message)


def _mark(origins: list[_Origin], spans: Iterable[tuple[int, int]], origin: _Origin) -> None:
    for start, end in list(spans):
        origins[start:end] = [origin] * (end - start)


def _occurrences(part: str, whole: str) -> Iterator[tuple[int, int]]:
    """Where `part` is in `whole`, other than within a longer word."""
    before = "(?<![A-Za-z0-9])" if part[0].isalnum() else ""
    after = "(?![A-Za-z0-9])" if part[-1].isalnum() else ""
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
