"""Turns selectors into components, checking their options against each factory's signature."""

from __future__ import annotations

import inspect
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from annotated_types import Gt
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from benchbox._utils.errors import BenchboxError, unknown
from benchbox.data import readers
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.spec.declarations import Buildable, Dataset, Task
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import Selector, alternatives, read_value, write_value

B = TypeVar("B", bound=Buildable)
MAX_CELLS = 100_000
_VARIADIC = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)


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
    parameters = Parameters(declaration)
    code = registry.code_of(declaration)
    for option in _options_of_any_dataset().named if kind is Dataset else ():
        if option in selector.options and option not in parameters.named:
            return _with_option(registry, kind, selector, option, base)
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


def _with_option(registry: Registry, kind: type[B], selector: Selector, option: str, base: Path) -> list[Component[B]]:
    """Resolve a dataset with an option that the core applies, so that a factory need not know of it."""
    options = dict(selector.options)
    values = [_options_of_any_dataset().read(option, typed) for typed in alternatives(options.pop(option))]
    if option == "groups" and (absent := [path for path in values if not (base / Path(path).expanduser()).is_file()]):
        raise BenchboxError(f"There is no file of label groups {absent[0]!r}. `benchbox groups` writes one.")
    found = []
    for dataset, value in product(_sweep(registry, kind, str(Selector(selector.name, options)), base), values):
        written = {**Selector.parse(dataset.selector).options, option: write_value(value)}
        found.append(replace(dataset, selector=str(Selector(selector.name, written)), **{option: value}))
    return found


@cache
def _options_of_any_dataset() -> Parameters:
    """Give the options that the core applies. Each is a field of `Component`."""

    def signature(groups: str, column_weight: Annotated[float, Gt(0)], columns: str | tuple[str, ...]) -> None: ...

    return Parameters(Dataset("option", signature))


def resolve_one(registry: Registry, kind: type[B], text: str, base: Path = Path()) -> Component[B]:
    """Return the component that a selector names, and refuse a sweep."""
    first, *others = resolve(registry, kind, text, base=base)
    if others:
        raise BenchboxError(f"{without_secrets(text)!r} is a sweep, but one {kind.kind} is needed here.")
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
            reader = partial(readers.read_dataset, str(path.absolute()))
            if str(Path(name)) not in registry.names(kind):  # `./sample` must stay apart from the plugin `sample`.
                name = str(Path(name))
            return cast(
                B, Dataset(name, reader, files=partial(readers.dataset_files, str(path.absolute())), requires=())
            )
        if path.suffix or len(Path(name).parts) > 1:
            raise BenchboxError(f"There is no file or folder {without_secrets(name)!r}.")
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
        unexpected = sorted(given - set(self.named))
        if unexpected and not self.takes_any:
            raise unknown(f"parameter of {self.owner}:", unexpected[0], self.named)
        for name, parameter in self.named.items():
            if parameter.default is parameter.empty and name not in given | {"seed"}:
                remedy = f"add [{name}=...] to its name"
                if name in ("text", "texts"):
                    remedy += ", or, if this function does the work, declare a factory that returns it"
                raise BenchboxError(f"The {self.owner} needs a value for {name!r}: {remedy}.")
        return [name for name in self.named if name in given] + unexpected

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
        option = without_secrets(f"{name}={write_value(value)}")
        raise BenchboxError(f"For the {self.owner}, {option} should {_expected(problems)}.")


def _expected(problems: list[Any]) -> str:
    """Say what a value should be. A limit that was broken says more than the other types that would have done."""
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
