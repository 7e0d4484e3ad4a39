"""An exported pipeline: a folder with three pickles and a JSON file that describes them."""

import json
import pickle
import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.digests import digest_files
from benchbox.errors import BenchboxError, check_format, describe
from benchbox.plugins import libraries
from benchbox.stages.featurising import cleaned
from benchbox.tasks.classify import class_indices, class_scores
from benchbox.wording import listed

FORMAT = 1
DESCRIPTION = "pipeline.json"
PARTS = ("preprocessor", "transformer", "model")
HELPERS = "helpers.zip"


@dataclass(frozen=True)
class Pipeline:
    """Raw texts in, labels out."""

    about: dict[str, Any]
    """Its selectors, classes, scores and library versions."""
    preprocessor: Any
    transformer: Any
    model: Any

    @property
    def classes(self) -> list[str]:
        return list(self.about["classes"])

    @property
    def score_kind(self) -> str | None:
        """What `predict_with_scores` gives for each class: `probability`, `margin`, or None."""
        return self.about["score_kind"] or None

    def predict(self, texts: Iterable[str]) -> list[str]:
        texts = _checked(texts)
        return self._labels(self._features(texts), len(texts)) if texts else []

    def predict_with_scores(self, texts: Iterable[str]) -> tuple[list[str], NDArray[np.float32] | None]:
        """The labels, and a score for each text and each of `classes`."""
        if not (texts := _checked(texts)):
            return [], np.empty((0, len(self.classes)), np.float32) if self.score_kind else None
        features = self._features(texts)
        return self._labels(features, len(texts)), class_scores(self.model, features, self.classes)[1]

    def _features(self, texts: list[str]) -> Any:
        features = self.transformer.transform(cleaned(self.about["preprocessor"], self.preprocessor, texts))
        return features.mean_vectors() if self.about["averages"] else features

    def _labels(self, features: Any, count: int) -> list[str]:
        classes = self.classes
        return [classes[at] for at in class_indices(self.about["model"], self.model.predict(features), count, classes)]


def load(path: str | Path) -> Pipeline:
    """Open what `benchbox export` wrote. It holds pickles, which can run code: open only what you trust."""
    folder = Path(path).expanduser()
    about = read_description(folder)
    if damaged := damaged_files(folder, about):
        raise BenchboxError(f"In {folder}, {damaged[0]} is missing or damaged. Export it again.")
    if changed := _changed_versions(about["versions"]):
        warnings.warn(f"{folder} was made with other versions, so its predictions may differ: {changed}.", stacklevel=2)
    if (helpers := (folder / HELPERS).absolute()).exists() and str(helpers) not in sys.path:
        sys.path.append(str(helpers))
    try:
        return Pipeline(about, *(pickle.loads((folder / f"{part}.pickle").read_bytes()) for part in PARTS))
    except Exception as error:
        remedy = f"Install the versions that it was made with: {changed}." if changed else "Export it again."
        raise BenchboxError(f"The pipeline in {folder} cannot be loaded. {describe(error)}. {remedy}") from error


def read_description(folder: Path) -> dict[str, Any]:
    try:
        about: dict[str, Any] = json.loads((folder / DESCRIPTION).read_bytes())
        found = int(about["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BenchboxError(f"{folder} is not a pipeline written by `benchbox export`.") from error
    check_format(folder, found, FORMAT)
    return about


def checksums(files: Iterable[Path]) -> dict[str, str]:
    return {file.name: digest_files([file]) for file in files}


def damaged_files(folder: Path, about: dict[str, Any]) -> list[str]:
    """Those that differ from their recorded checksums. The first release recorded none."""
    recorded = about.get("checksums", {})
    found = checksums(file for file in folder.iterdir() if file.name in recorded)
    return [name for name in recorded if found.get(name) != recorded[name]]


def _changed_versions(recorded: dict[str, str]) -> str:
    now = libraries.installed() | {"python": libraries.python()}
    changes = [f"{name} {then} (now {now[name]})" for name, then in recorded.items() if now.get(name, then) != then]
    if absent := [name for name in recorded if name not in now]:  # A plugin without `requires` records everything.
        changes.append(f"{listed(absent, most=3)} (now absent)")
    return ", ".join(changes)


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise BenchboxError("predict takes a list of texts. For one text, pass [text].")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise BenchboxError(
            'predict takes a list of texts, not a table or a mapping. Pass one column, as in df["text"].'
        )
    texts = list(texts)
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise BenchboxError(f"Text {position} is {text!r}, not a string.")
    return texts
