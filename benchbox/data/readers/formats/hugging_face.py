"""A Hugging Face dataset: a copy of its repository, or a folder that `save_to_disk` wrote."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import listed
from benchbox.data.readers.folders import Part, children, choose_among, files_under, splits_in
from benchbox.data.readers.options import SPLITS, Options
from benchbox.data.readers.sources import Entry, TextFile, explaining, format_of

_CARD = "README.md"
_INFO = ("dataset_info.json", "dataset_infos.json")
_METADATA = {*_INFO, "dataset_dict.json", "state.json"}
_SHARD = re.compile(r".*-(\d{5})-of-(\d{5})\b.*")
_FRONT_MATTER = re.compile(r"\s*---\n(.*?)\n---", re.DOTALL)
_CARD_KEYS = re.compile(r"^(dataset_info|configs|task_categories):", re.MULTILINE)

ClassNames = dict[str, list[str]]
Files = dict[tuple[str, ...], Entry]


def parts_of(folder: Entry, options: Options) -> list[Part]:
    """The dataset's files, split by split. There are none if the folder is something else."""
    inside = children(folder)
    front_matter = _front_matter(inside.get(_CARD) or card_above(folder))
    names = [*inside, *(children(inside["data"]) if "data" in inside and inside["data"].is_dir() else ())]
    has_shards = any(map(_SHARD.fullmatch, names)) or _is_numbered_parquet(inside.get("train"))
    if not (_CARD_KEYS.search(front_matter) or _METADATA & set(names) or has_shards):
        return []
    files = files_under(folder)
    tables = {steps: file for steps, file in files.items() if _is_table(file)}
    by_split = _by_split(folder, tables, options)
    parts = []
    for split, shards in by_split.items():
        _check_shards(folder, shards)
        folders = next(iter(shards))[:-1]
        class_names = _in_card(front_matter, configs=[*folders, folder.name]) | _in_info_files(files, folders)
        parts += [Part(file, split if len(by_split) > 1 else None, class_names) for file in shards.values()]
    return parts


def card_above(folder: Entry) -> Path | None:
    """The dataset card of the repository, if the folder is one of the configurations that it describes."""
    if not isinstance(folder, Path) or not folder.is_dir():
        return None
    card = folder.absolute().parent / _CARD
    mention = rf"(config_name|path): {re.escape(folder.absolute().name)}(/|$)"
    return card if re.search(mention, _front_matter(card), re.MULTILINE) else None


def names_in_schema(metadata: dict[bytes, bytes] | None, source: str) -> ClassNames:
    """The class names that a Parquet or Arrow file holds itself."""
    with explaining(source):
        described = json.loads((metadata or {}).get(b"huggingface", b"{}"))
    match described:
        case {"info": {"features": dict(features)}}:
            return _class_names(features)
    return {}


def _is_numbered_parquet(split: Entry | None) -> bool:
    """The Hub converts every dataset to files such as `train/0000.parquet`."""
    return split is not None and split.is_dir() and "0000.parquet" in children(split)


def _is_table(file: Entry) -> bool:
    is_cached_step = file.name.startswith("cache-")
    return format_of(file) not in ("lines", None) and file.name not in _METADATA and not is_cached_step


def _by_split(folder: Entry, tables: Files, options: Options) -> dict[str | None, Files]:
    configs: dict[str, dict[str | None, Files]] = defaultdict(lambda: defaultdict(dict))
    others: Files = {}
    for steps, file in tables.items():
        split = next((split for step in reversed(steps) for split in splits_in(step) if split), None)
        config = "/".join(step for step in steps[:-1] if step.lower() not in SPLITS)
        if split:
            configs[config][split][steps] = file
        else:
            others[steps] = file
    if not configs:
        return {None: others} if others else {}
    chosen = [name for name in configs if name in ("data", "default")] or list(configs)
    if len(chosen) > 1:
        raise BenchboxError(f"{folder.name} holds several datasets, in {listed(chosen)}. Give one of those folders.")
    found = configs[chosen[0]]
    if unread := [steps for steps in tables if not any(steps in shards for shards in found.values())]:
        names = listed(map("/".join, unread), most=3)
        options.notes.append(f"Left out {names}, beside the train, validation and test files of {folder.name}.")
    return {split: found[split] for split in dict.fromkeys(SPLITS.values()) if split in found}


def _check_shards(folder: Entry, shards: Files) -> None:
    """Refuse files that are not all the shards of one table."""
    names = ["/".join(steps) for steps in shards]
    if len({re.sub(r"-of-\d{5}[^.]*|\d+", "", name) for name in names}) > 1:
        raise BenchboxError(
            f"{folder.name} has several tables for one split: {listed(names)}. {choose_among(shards.values())}"
        )
    numbered = _SHARD.fullmatch(names[0])
    if numbered and int(numbered[2]) != len(names):
        raise BenchboxError(
            f"{folder.name} has {len(names)} of the {int(numbered[2])} shards that {listed(names[:1])} belongs to. "
            "Download it again, or give one shard as the dataset."
        )


def _front_matter(card: Entry | None) -> str:
    if card is None or not card.is_file():
        return ""
    with explaining(card.name), card.open("rb") as stream:
        text = stream.read(10_000_000).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    found = _FRONT_MATTER.match(text)
    return found[1] if found else ""


def _in_card(front_matter: str, configs: list[str]) -> ClassNames:
    import yaml

    with explaining(_CARD, yaml.YAMLError):
        card = yaml.load(front_matter, yaml.BaseLoader)  # It builds only strings, so a class called `no` stays one.
    info = card.get("dataset_info") if isinstance(card, dict) else None
    described = [each for each in (info if isinstance(info, list) else [info]) if isinstance(each, dict)]
    match _for_config({str(each.get("config_name")): each for each in described}, configs):
        case {"features": list(features)}:
            return _class_names({str(each.get("name")): each for each in features if isinstance(each, dict)})
    return {}


def _in_info_files(files: Files, folders: tuple[str, ...]) -> ClassNames:
    found = [files[steps] for name in _INFO for steps in ((*folders, name), (name,)) if steps in files]
    if not found:
        return {}
    with explaining(found[0].name):
        info = json.loads(TextFile.of(found[0], Options()).read())
    if isinstance(info, dict) and "features" not in info:
        info = _for_config(info, list(folders))
    return _class_names(info["features"]) if isinstance(info, dict) and isinstance(info.get("features"), dict) else {}


def _for_config(described: dict[str, Any], configs: list[str]) -> Any:
    if len(described) == 1:
        return next(iter(described.values()))
    return next((described[name] for name in (*configs, "default") if name in described), None)


def _class_names(features: dict[str, Any]) -> ClassNames:
    with explaining("the dataset's description"):
        found = {column: _names(feature) for column, feature in features.items()}
    return {column: names for column, names in found.items() if names}


def _names(feature: Any) -> list[str]:
    """The names of a `ClassLabel` or of a list of them, as JSON or a dataset card describes it."""
    match feature:
        case {"names": dict(names)}:
            return _names({"names": [names.get(str(number)) for number in range(len(names))]})
        case {"names": list(names)}:
            return [str(name) for name in names] if all(isinstance(name, str | int) for name in names) else []
        case {"class_label": inner} | {"feature": inner} | {"sequence": inner} | {"list": inner} | [inner]:
            return _names(inner)
        case {"dtype": inner}:
            return _names(inner)
    return []
