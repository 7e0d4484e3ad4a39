"""Reads what the user says that each label means."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import benchbox
from benchbox.tasks import listed
from benchbox_llm.questions import plain


def read_descriptions(given: str | Mapping[Any, str] | None, labels: Sequence[str] | None) -> dict[str, str]:
    """Give the descriptions by label, from a mapping or a file. With `labels`, each must be of one of them."""
    described = _read_file(Path(given).expanduser()) if isinstance(given, str) else given or {}
    if labels is None:
        return {str(name): meaning for name, meaning in described.items()}
    known = {plain(label): label for label in labels}
    if strangers := [str(name) for name in described if plain(str(name)) not in known]:
        raise benchbox.BenchboxError(
            f"The descriptions name labels that the data does not have, {listed(strangers, most=5)}. "
            "Spell them as the data does."
        )
    return {name if name in labels else known[plain(str(name))]: meaning for name, meaning in described.items()}


def _read_file(path: Path) -> Mapping[Any, str]:
    if path.suffix.lower() not in (".json", ".toml"):
        table = benchbox.read_dataset(path, text="description", label="label", split=False, merge_labels=False)
        return dict(zip(table["label"], table["text"], strict=True))
    try:
        is_json = path.suffix.lower() == ".json"
        described = json.loads(path.read_bytes()) if is_json else tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise benchbox.BenchboxError(f"The file of descriptions cannot be read as its name suggests: {error}") from None
    if not isinstance(described, dict) or not all(isinstance(meaning, str) for meaning in described.values()):
        raise benchbox.BenchboxError("The file of descriptions should map each label to a string.")
    return described
