"""Keeps this machine's folders, and any corpus text that a message quotes, out of the report."""

import re
from pathlib import Path

from benchbox.plugins.selectors import Selector, read_value, write_value

_FOLDERS = re.compile(r"""(?<![^\s'"`=,(\[])~?(?:/[^/\s'"`,\[\]]+(?: [^/\s'"`,\[\]]+)?)+/(?=[\w.])""")
_QUOTED = re.compile(r"""(?<!\w)b?(['"])(?:\\.|(?!\1)[^\\])*\1""")
_MOST_QUOTED_WORDS, _MOST_QUOTED_CHARACTERS = 3, 40


def local_path(path: Path) -> str:
    """From the working folder if it lies within that, else its name alone."""
    path, here = path.expanduser().absolute(), Path.cwd()
    within = path.is_relative_to(here) and here != here.parent and ".." not in path.parts
    return str(path.relative_to(here)) if within else path.name


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def local_selector(text: str) -> str:
    if "/" not in text:
        return text
    selector = Selector.parse(text)
    name = local_path(Path(selector.name)) if _is_absolute(selector.name) else selector.name
    return str(Selector(name, {key: _local_option(typed) for key, typed in selector.options.items()}))


def message(text: str, with_text: bool) -> str:
    """An error often quotes the value that it choked on. A short quotation is a name; a long one may be a text."""
    text = without_folders(text)
    return text if with_text else _QUOTED.sub(lambda found: "'…'" if _is_long(found[0]) else found[0], text)


def _local_option(typed: str) -> str:
    value = read_value(typed)
    if isinstance(value, str) and _is_absolute(value):
        return write_value(local_path(Path(value)))
    return without_folders(typed)


def _is_absolute(text: str) -> bool:
    return text.startswith(("/", "~/")) and len(text) > 1


def _is_long(quotation: str) -> bool:
    return len(quotation.split()) > _MOST_QUOTED_WORDS or len(quotation) > _MOST_QUOTED_CHARACTERS
