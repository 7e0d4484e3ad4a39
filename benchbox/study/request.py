"""What a user asked for, by flags or in Python, as studies."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from benchbox._utils.errors import BenchboxError
from benchbox.registry.discovery import Registry
from benchbox.results.unfinished import AD_HOC_NAME
from benchbox.spec import declarations
from benchbox.spec.selectors import name_of
from benchbox.spec.study_file import Grid, StudyFile, read_study

_TIME = r"(\d+(?:\.\d+)?)\s*((?:h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)(?![a-z]))?"
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1, "": 1}


@dataclass(frozen=True)
class Request:
    """What to run: some studies, or a grid of flags."""

    studies: Sequence[str] = ()
    all: bool = False
    datasets: Sequence[str] = ()
    preprocessors: Sequence[str] = ()
    featurisers: Sequence[str] = ()
    models: Sequence[str] = ()
    task: str | None = None
    protocol: str | None = None
    metric: str | None = None
    seeds: Sequence[int] = ()
    name: str | None = None
    quick: bool = False
    strict: bool = False
    budget: float | None = None
    """The seconds in which to find the best pipeline."""


@dataclass(frozen=True)
class NamedStudy:
    """A study file, with the name that its rows will bear."""

    name: str
    file: StudyFile
    base: Path = field(default_factory=Path.cwd)
    """The folder that its datasets' paths start from."""
    ad_hoc: bool = False


def requested_studies(request: Request, registry: Registry) -> list[NamedStudy]:
    """Read the studies that a request names. A grid of flags becomes a study of its own."""
    for seed in request.seeds:
        if not 0 <= seed < 2**32:
            raise BenchboxError(f"A seed must be between 0 and {2**32 - 1}, not {seed}.")
    studies = [_study(name, registry) for name in dict.fromkeys(request.studies)]
    if request.all:
        offered = [_study(name, registry) for name in registry.names(declarations.Study) if name not in request.studies]
        studies += [study for study in offered if study.file.publication]
    if not studies and not request.datasets and not (request.quick and request.models):
        raise BenchboxError("Say what to run: --all, a study, or -d DATASET. `benchbox list` shows the names.")
    if not studies:
        return [NamedStudy(_valid_name(request.name or AD_HOC_NAME), StudyFile(grids=[Grid()]), ad_hoc=True)]
    if request.name:
        raise BenchboxError("--name is for a run without a study: a study has its own name.")
    if len({study.name for study in studies}) < len(studies):
        raise BenchboxError("Two of these studies have the same name. Rename one of the files.")
    return studies


def read_budget(given: str | float | timedelta | None) -> float | None:
    """Give the seconds of a time such as `90s`, `15m` or `1h30m`. A bare number is seconds."""
    if given is None:
        return None
    text = str(given.total_seconds() if isinstance(given, timedelta) else given).lower()
    parts = re.findall(_TIME, text)
    is_known = not re.sub(_TIME, "", text).strip() and (len(parts) == 1 or all(unit for _, unit in parts))
    seconds = sum(float(number) * _UNIT_SECONDS[unit[:1]] for number, unit in parts)
    if not (is_known and seconds):
        raise BenchboxError(f"{given!r} is no time to spend. Write the budget like 90s, 15m or 1h30m.")
    return seconds


def _study(name: str, registry: Registry) -> NamedStudy:
    if name.lower().endswith(".toml"):
        path = Path(name).expanduser().absolute()
        if not path.is_file():
            raise BenchboxError(f"There is no study file {name!r}.")
        return NamedStudy(path.stem, read_study(path), path.parent)
    if name not in registry.names(declarations.Study) and Path(name_of(name)).expanduser().exists():
        raise BenchboxError(f"{name!r} is not a study. To run on it as a dataset, use -d {shlex.quote(name)}.")
    if name.isdigit():
        raise BenchboxError(f"{name} is not a study. For several seeds, repeat the flag: --seed 0 --seed {name}.")
    path = Path(registry.find(declarations.Study, name).path).absolute()
    return NamedStudy(name, read_study(path), path.parent)


def _valid_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise BenchboxError(f"A run's name may hold letters, digits, dots and dashes, unlike {name!r}.")
    return name
