"""Takes credentials and this machine's folders out of selectors and messages that other people will see."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from benchbox.errors import BenchboxError
from benchbox.plugins.selectors import Selector, read_value, split_items, value_length, write_value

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
    path, here = path.expanduser().absolute(), Path.cwd()
    within = path.is_relative_to(here) and here != here.parent and ".." not in path.parts
    return str(path.relative_to(here)) if within else path.name


@lru_cache(maxsize=4096)  # A leaderboard repeats a few selectors in every row.
def without_secrets(text: str) -> str:
    """The text with `***` for the value of each option such as `api_key=`, and for the credentials in a URL."""
    kept, position = [], 0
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
