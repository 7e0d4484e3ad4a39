"""Turns selectors into components."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, TypeVar, cast

from benchbox import files
from benchbox.errors import BenchboxError
from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Buildable, Dataset, Task
from benchbox.plugins.parameters import Parameters
from benchbox.plugins.registry import Registry
from benchbox.plugins.selectors import Selector, alternatives, read_value, write_value

B = TypeVar("B", bound=Buildable)
MAX_CELLS = 100_000


def resolve(registry: Registry, kind: type[B], *selectors: str, base: Path = Path()) -> list[Component[B]]:
    """The component that each selector names, or one for each point of its sweep.

    A dataset's paths start from `base`.
    """
    return [component for text in selectors for component in _sweep(registry, kind, text, base)]


def _sweep(registry: Registry, kind: type[B], text: str, base: Path) -> list[Component[B]]:
    selector = Selector.parse(text)
    declaration = _declaration(registry, kind, selector.name, base)
    if kind is Dataset:
        selector = replace(selector, name=declaration.name)
    parameters, code = Parameters(declaration), registry.code_of(declaration)
    if kind is Dataset and "groups" in selector.options and "groups" not in parameters.named:
        return _with_groups(registry, kind, selector, base)
    names = parameters.in_order(selector.options)
    axes = [list(_settings(registry, declaration, parameters, name, selector.options[name])) for name in names]
    if math.prod(map(len, axes)) > MAX_CELLS:
        raise BenchboxError(f"The sweep of {selector.name} has more than the limit of {MAX_CELLS:,} settings.")
    defaults = {
        name: next(_settings(registry, declaration, parameters, name, default))[1]
        for name in declaration.selectors
        if name not in names and isinstance(default := parameters.named[name].default, str)
    }
    methods = {task.name: task.method for task in registry.declarations(Task)}
    components = []
    for point in product(*axes):
        written = {name: spelling for name, (spelling, _) in zip(names, point, strict=True)}
        params = {name: value for name, (_, value) in zip(names, point, strict=True)}
        own_code = registry.code.given(code, declaration, params)
        spelling = str(Selector(selector.name, written))
        components.append(Component(declaration, spelling, defaults | params, own_code, task_methods=methods))
    return components


def _with_groups(registry: Registry, kind: type[B], selector: Selector, base: Path) -> list[Component[B]]:
    """The core applies this option, so a dataset's factory need not know of it."""
    options = dict(selector.options)
    paths = [str(read_value(typed)) for typed in alternatives(options.pop("groups"))]
    if absent := [path for path in paths if not (base / Path(path).expanduser()).is_file()]:
        raise BenchboxError(f"There is no file of label groups {absent[0]!r}. `benchbox groups` writes one.")
    found = []
    for dataset, path in product(_sweep(registry, kind, str(Selector(selector.name, options)), base), paths):
        written = {**Selector.parse(dataset.selector).options, "groups": write_value(path)}
        found.append(replace(dataset, selector=str(Selector(selector.name, written)), groups=path))
    return found


def resolve_one(registry: Registry, kind: type[B], text: str, base: Path = Path()) -> Component[B]:
    first, *others = resolve(registry, kind, text, base=base)
    if others:
        raise BenchboxError(f"{text!r} is a sweep, but one {kind.kind} is needed here.")
    return first


def _settings(
    registry: Registry, declaration: Buildable, parameters: Parameters, name: str, typed: str
) -> Iterator[tuple[str, Any]]:
    """Each value that an option sweeps over, with its spelling. Nested selectors reach the factory all together."""
    if name in declaration.selectors:
        inner = alternatives(typed, ("[]", "()"))
        yield typed, resolve(registry, declaration.selectors[name], *inner)
        return
    for alternative in alternatives(typed):
        value = parameters.read(name, alternative)
        yield write_value(value), value


def _declaration(registry: Registry, kind: type[B], name: str, base: Path) -> B:
    if kind is Dataset and name not in registry.names(kind):
        path = base / Path(name).expanduser()
        if path.exists():
            reader = partial(files.read_dataset, str(path.absolute()))
            if str(Path(name)) not in registry.names(kind):  # `./sample` must stay apart from the plugin `sample`.
                name = str(Path(name))
            return cast(B, Dataset(name, reader, files=partial(files.dataset_files, str(path.absolute())), requires=()))
        if path.suffix or len(Path(name).parts) > 1:
            raise BenchboxError(f"There is no file or folder {name!r}.")
    return registry.find(kind, name)


def files_of(dataset: Component[Dataset], base: Path) -> list[Path] | None:
    """The files that a dataset declares, or None. It may raise `Unavailable`. Relative paths start from `base`."""
    declared = dataset.declaration.files
    if callable(declared):
        declared = declared(**{name: _from(base, value) for name, value in dataset.params.items()})
    return None if declared is None else [base / path for path in declared]


def _from(base: Path, value: object) -> object:
    """A parameter as it reads from the working folder, if it names a file or folder in `base`."""
    if isinstance(value, str) and value and base.absolute() != Path.cwd() and os.path.exists(base / value):  # noqa: PTH110
        return str(base / value)
    return value
