"""The format of a study file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from benchbox._utils.errors import BenchboxError, check_format, unknown
from benchbox.spec.selectors import Selector, read_value

FORMAT = 2
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _StrictModel(BaseModel):
    """A table of a study file, which refuses unknown fields."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict | _StrictModel):
            raise ValueError(f"It should be a table, in braces, with some of: {', '.join(cls.model_fields)}.")
        if isinstance(given, dict) and (unexpected := sorted(given.keys() - cls.model_fields.keys())):
            raise ValueError(_misplaced(unexpected[0], cls) or unknown("field", unexpected[0], cls.model_fields))
        return given


class Corpus(_StrictModel):
    """The data that a publication used, and what to use without it."""

    own: str
    stand_in: Names = []
    """The study runs on each of these that can be had, and its claims get a verdict for each."""
    sample: str | None = None
    fingerprint: str | None = None
    rows: int | None = None
    class_sizes: list[int] = []
    """With `rows`, how a private corpus is recognised. It need not list every class."""


class Axes(_StrictModel):
    preprocessors: Names = []
    featurisers: Names = []
    models: Names = []
    protocol: str | None = None


class Grid(Axes):
    datasets: Names = []
    """Selectors, or names under `corpora`."""
    quick: Axes | None = None
    """What changes when the grid runs on the sample."""


class Rows(_StrictModel):
    """Some rows of the leaderboard, and the one figure to take from them."""

    dataset: Names = []
    preprocessor: Names = []
    featuriser: Names = []
    model: Names = []
    split: Names = []
    metric: str | None = None
    take: Literal["mean", "best", "worst"] = "mean"


class Claim(_StrictModel):
    claim: str
    of: Rows
    equals: float | str | None = None
    tolerance: float = 0.01
    below: float | None = None
    above: float | None = None
    exceeds: Rows | None = None
    times: float = 1
    """For figures with no test, such as times: the factor by which `of` must exceed."""
    published: str | None = None
    note: str = ""

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if sum(test is not None for test in (self.equals, self.below, self.above, self.exceeds)) != 1:
            raise ValueError("A claim needs exactly one of equals, below, above and exceeds.")
        for option, test in ("tolerance", "equals"), ("times", "exceeds"):
            if option in self.model_fields_set and getattr(self, test) is None:
                raise ValueError(f"`{option}` goes only with `{test}`.")
        if isinstance(self.equals, str):
            if isinstance(read_value(self.equals or "''"), int | float):
                raise ValueError("Write a number without quotation marks.")
            try:
                chosen_settings(self.equals)
            except BenchboxError as error:
                raise ValueError(str(error)) from error
        return self


def chosen_settings(chosen: str) -> dict[str, Any]:
    """Read settings from text such as `alpha=0.1,C=1`."""
    options = Selector.parse(f"chosen[{chosen}]").options if "=" in chosen else {"": chosen}
    return {name: read_value(value) for name, value in options.items() if value}


class StudyFile(_StrictModel):
    format: Literal[1, 2] = 1
    description: str = ""
    publication: str | None = None
    """What it reproduces. `--all` runs the studies that have one."""
    task: str | None = None
    metric: str | None = None
    protocol: str | None = None
    seeds: list[Seed] = []
    open_to_rivals: bool = False
    """Pipelines named by flags run beside the study's own, on the datasets that fit them, and do not replace them."""
    corpora: dict[str, Corpus] = {}
    grids: Annotated[list[Grid], Field(min_length=1)]
    claims: list[Claim] = []


def _misplaced(name: str, section: type[_StrictModel]) -> str | None:
    if section is Claim and name in Rows.model_fields:
        return f"`{name}` belongs inside `of`."
    if name in StudyFile.model_fields:
        return f"`{name}` belongs at the top of the file, above the first [[table]]."
    return None


def read_study(path: Path) -> StudyFile:
    """Read and check a study file, reporting all its mistakes at once."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(found := content.get("format"), int):
            check_format(path.name, found, FORMAT)
        return StudyFile.model_validate(content)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BenchboxError(f"{path.name} is not valid TOML, in UTF-8: {error}") from error
    except ValidationError as error:
        raise BenchboxError("\n".join(f"{path.name}: {_explain(each)}" for each in error.errors())) from error


def _explain(problem: Any) -> str:
    place = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "list_type" and isinstance(problem["input"], dict):
        return f"Write [[{place}]], with double brackets."
    return f"{place + ': ' if place else ''}{problem['msg'].removeprefix('Value error, ')}"
