"""Short names for plugins and datasets. None hides an option, and different things never get the same one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Self

from benchbox._utils.wording import pipeline_name
from benchbox.pipeline.pipeline import AXES
from benchbox.results.leaderboard import Row
from benchbox.spec.redaction import shareable_message, shareable_selector, without_secrets
from benchbox.spec.selectors import Selector, name_of

_SHORT = 30
"""Selectors up to this length are written out."""
_LONGEST = 50
"""Beyond this, even the options that tell a selector from its namesakes move to the legend."""


class Names:
    """The short names of some selectors. An ellipsis stands for options that the legend states once."""

    def __init__(self, selectors: Iterable[str]) -> None:
        full = distinct(selectors)
        short: dict[str, str] = {}
        self._legend: dict[str, str] = {}
        for namesakes in _grouped(full, lambda selector: name_of(full[selector])):
            short |= self._shorten({selector: full[selector] for selector in namesakes})
        self._short = _numbered(short)
        for selector, name in self._short.items():
            if self._legend.get(selector) == full[selector]:
                self._legend[selector] = f"{name} is {full[selector]}."

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        """Name the preprocessors, featurisers and models of some rows."""
        return cls(row[axis] for row in rows for axis in AXES)

    def __getitem__(self, selector: str) -> str:
        return self._short[selector]

    def pipeline(self, row: Row) -> str:
        return pipeline_name(self[row[axis]] for axis in AXES)

    def legend(self, selectors: Iterable[str] | None = None) -> list[str]:
        """Say what the ellipses stand for, in the names of these selectors or else of all."""
        wanted = self._short if selectors is None else selectors
        return list(dict.fromkeys(self._legend[selector] for selector in wanted if selector in self._legend))

    def _shorten(self, full: dict[str, str]) -> dict[str, str]:
        """Shorten the selectors of one plugin, and put in the legend what that leaves out."""
        if max(map(len, full.values())) <= _SHORT or not all(
            text.endswith("]") for text in full.values() if "[" in text
        ):
            return full
        parsed = {selector: Selector.parse(text) for selector, text in full.items()}
        first, *others = parsed.values()
        shared = [
            f"{key}={value}"
            for key, value in first.options.items()
            if all(each.options.get(key) == value for each in others)
        ]
        short = {}
        for selector, each in parsed.items():
            own = [option for key, value in each.options.items() if (option := f"{key}={value}") not in shared]
            short[selector] = f"{each.name}[{','.join([*own, '…'])}]" if shared else full[selector]
            if each.options and (not others or len(short[selector]) > _LONGEST):
                short[selector] = f"{each.name}[{','.join([*each.wrapped(), '…'])}]"
                self._legend[selector] = full[selector]
            elif shared:
                self._legend[selector] = f"Every {each.name}[…] has {','.join(shared)}."
        return short


def distinct(selectors: Iterable[str]) -> dict[str, str]:
    """Take credentials and absolute paths out of selectors, but keep the folders that tell two of them apart."""
    labels = {selector: shareable_selector(selector) for selector in sorted(set(selectors))}
    for alike in _grouped(labels, labels.__getitem__):
        folders = 0
        while len({labels[each] for each in alike}) < len(alike) and folders < max(each.count("/") for each in alike):
            folders += 1
            labels |= {each: _with_folders(each, folders) for each in alike}
    return _numbered(labels)


def _with_folders(selector: str, folders: int) -> str:
    """Cut a selector's path to its last folders, as in `april/tickets.csv`."""
    start, *parts = without_secrets(selector).split("/")
    if not parts or not (start in ("", "~") or start.endswith(("=", "'"))):  # The path is relative already.
        return shareable_selector(selector)
    return shareable_message(start.removesuffix("~") + "/".join(parts[-folders - 1 :]))


def _numbered(names: dict[str, str]) -> dict[str, str]:
    """Number the names that are still the same, as those of two selectors that differ only in a credential."""
    sizes = Counter(names.values())
    seen: Counter[str] = Counter()
    numbered = {}
    for selector, name in names.items():
        seen[name] += 1
        numbered[selector] = f"{name} #{seen[name]}" if sizes[name] > 1 else name
    return numbered


def _grouped(selectors: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups = defaultdict(list)
    for selector in selectors:
        groups[key(selector)].append(selector)
    return list(groups.values())
