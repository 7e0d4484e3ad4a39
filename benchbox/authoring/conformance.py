"""Checks that plugins keep the contract."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchbox import listeners
from benchbox.authoring import elsewhere
from benchbox.authoring.examination import Examination, Finding
from benchbox.authoring.subjects import Subject, subjects
from benchbox.errors import BenchboxError
from benchbox.plugins import libraries
from benchbox.plugins.declarations import Declaration
from benchbox.plugins.hooks import KINDS
from benchbox.plugins.provenance import pack_helpers
from benchbox.plugins.registry import Registry
from benchbox.plugins.selectors import name_of

LOADING = "loading"


def check(names: Sequence[str], files: Sequence[str | Path] = ()) -> list[Finding]:
    """Check each selector, or all that a distribution or a plugin file offers. With no name, all that `files` offer."""
    names = names or [str(file) for file in files]
    if not names:
        raise BenchboxError("Say what to check: a plugin, a distribution or a plugin file.")
    registry = Registry.discover([*files, *filter(_is_file, names)])
    found = [each for name in dict.fromkeys(names) for each in _named(registry, name)]
    early = [each for each in found if isinstance(each, Finding)]
    with contextlib.redirect_stdout(sys.stderr):
        findings = early + _examine([each for each in found if isinstance(each, Subject)], registry)
    if all(finding.status == "skipped" for finding in findings):
        raise BenchboxError(" ".join(["Nothing could be checked.", *filter(None, (each.detail for each in findings))]))
    return findings


def _is_file(name: str) -> bool:
    return name.endswith(".py")


def _named(registry: Registry, name: str) -> Iterator[Subject | Finding]:
    source = Path(name).name if _is_file(name) else name
    offered = [each.declaration for each in registry.offers.values() if libraries.same(each.source, source)]
    faults = [fault for owner, each in registry.faults.items() if libraries.same(owner, source) for fault in each]
    yield from (Finding(source, LOADING, "failed", fault) for fault in faults)
    for declaration in offered:
        yield from _by_default(registry, declaration)
    if not offered and not faults:
        for offer in registry.named(name_of(name)):
            yield from subjects(registry, _kind_of(offer.declaration), name)


def _by_default(registry: Registry, declaration: Declaration) -> Iterator[Subject | Finding]:
    """One that has no default for a parameter can only be checked by its selector."""
    try:
        yield from subjects(registry, _kind_of(declaration), declaration.name)
    except BenchboxError as error:
        broken = libraries.missing(declaration.requires or ())
        yield Finding(f"{declaration.kind} {declaration.name}", LOADING, "failed" if broken else "skipped", str(error))


def _examine(chosen: list[Subject], registry: Registry) -> list[Finding]:
    """One new process serves them all, since starting it can take longer than the checks."""
    examinations = [Examination(subject) for subject in chosen]
    for number, examination in enumerate(examinations):
        listeners.progress(examination.subject.title, number / len(chosen))
        examination.begin()
    listeners.progress("in a new process")
    helpers = pack_helpers(code for subject in chosen for code in subject.code)
    calls = [call for examination in examinations for call in examination.errands.values()]
    answers = iter(elsewhere.call_all(calls, helpers, hidden={file.parent for file in registry.files}))
    return [finding for each in examinations for finding in each.conclude({key: next(answers) for key in each.errands})]


def _kind_of(declaration: Declaration) -> type[Declaration]:
    return next(kind for kind in KINDS.values() if isinstance(declaration, kind))
