"""Finds an encoder's files, in a folder or on the Hugging Face Hub, at one fixed revision."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import benchbox

_COMMIT = re.compile("[0-9a-f]{40}")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_SETTINGS = ["*.json", "*.txt", "*.model", "*.codes", "*.jinja"]
_UNUSED = ["onnx/*", "openvino/*", "coreml/*", "*checkpoint*/*"]
"""Copies of the encoder for other runtimes, and from its training."""
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""In order of preference. PyTorch reads the second as tensors only, so neither can run code."""
_LATER_MODULES = "[1-9]_*"
"""The folders of the small steps after the network, such as 2_Dense. Their kind of weights may differ from its own."""


@dataclass(frozen=True)
class Source:
    """An encoder as the user named it, and exactly which one that was."""

    name: str
    revision: str
    """The Hub's commit, or a digest of the folder's files."""
    folder: str | None = None
    trust_remote_code: bool = False

    @classmethod
    def find(cls, name: str, revision: str | None = None, trust_remote_code: bool = False) -> Self:
        folder = Path(name).expanduser()
        if not _is_folder(name):
            return cls(name, _commit(name, revision), None, trust_remote_code)
        if revision:
            raise benchbox.BenchboxError(f"{name} is a folder, so it has no revision. Leave out revision=.")
        return cls(name, _digest(folder), str(folder.resolve()), trust_remote_code)

    @classmethod
    def copied(cls, name: str, folder: Path, trust_remote_code: bool) -> Self:
        """Give the copy of an encoder that an export holds."""
        return cls(name, _digest(folder), str(folder), trust_remote_code)

    def files(self) -> Path:
        """Give the folder of its files, downloading those that are not here yet."""
        if self.folder is None:
            return self._download()
        if _digest(Path(self.folder)) != self.revision:
            raise benchbox.BenchboxError(f"The encoder in {self.folder} has changed or gone since. Run it again.")
        return Path(self.folder)

    def size(self) -> int:
        """Give the bytes of its weights and its tokenizer."""
        folder = Path(self.folder) if self.folder else self._download()
        return sum(file.stat().st_size for file in (*_weights_in(folder), *_matching(folder, _SETTINGS)))

    def _download(self) -> Path:
        from huggingface_hub import snapshot_download

        folder = _repository(self.name) / "snapshots" / self.revision
        code = ["*.py"] if self.trust_remote_code else []
        later_modules = [f"{_LATER_MODULES}/{weights}" for weights in _WEIGHTS]
        try:
            for weights in _WEIGHTS:
                with downloading(self.name, _has_network(folder)):
                    snapshot_download(
                        self.name,
                        revision=self.revision,
                        allow_patterns=[*_SETTINGS, *code, *later_modules, weights, f"*/{weights}"],
                        ignore_patterns=_UNUSED,
                        local_files_only=benchbox.offline(),
                    )
                if _has_network(folder):
                    return folder
        except benchbox.Unavailable:
            if _has_network(folder):  # Another program has fetched it, leaving out only files that it did not need.
                return folder
            raise
        raise benchbox.Unavailable(f"No weights for PyTorch were found for {self.name}, here or on Hugging Face.")


def revision_files(model: str, revision: str | None = None, **_: object) -> list[Path]:
    """Give the file in the Hub's cache that holds the model's commit, which thereby joins every cache key.

    There is none for a commit that the selector gives, or for a folder, whose contents count in any case.
    """
    if _is_folder(model) or _COMMIT.fullmatch(revision or ""):
        return []
    _commit(model, revision)
    return [_reference(model, revision)]


@contextmanager
def downloading(name: str, is_here: bool = False) -> Iterator[None]:
    """Announce a download, unless its files are here already, and turn a failure into an error that says what to do."""
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    if not is_here and not benchbox.offline():
        benchbox.progress(f"downloading {name}")
    try:
        yield
    except GatedRepoError as error:
        raise benchbox.Unavailable(f"{name} is gated. Accept its terms on Hugging Face, and set HF_TOKEN.") from error
    except RepositoryNotFoundError as error:
        remedy = "Write its name as OWNER/NAME, and set HF_TOKEN if it is private."
        raise benchbox.BenchboxError(f"{name} is neither a folder nor a model on Hugging Face. {remedy}") from error
    except RevisionNotFoundError as error:
        raise benchbox.BenchboxError(f"{name} has no such revision on Hugging Face.") from error
    except Exception as error:  # The hub's errors, and those of its HTTP client, share no narrower base.
        cause = "BENCHBOX_OFFLINE forbids downloads" if benchbox.offline() else type(error).__name__
        raise benchbox.Unavailable(
            f"{name} could not be downloaded from Hugging Face ({cause}). "
            "Run it once with a connection, or set HF_HOME to a cache that holds it."
        ) from error
    finally:
        benchbox.progress(f"loading {name}")


def _is_folder(name: str) -> bool:
    """Tell a folder from a name on the Hub. A mistyped path is refused here, and never sent there."""
    folder = Path(name).expanduser()
    if any((folder / file).is_file() for file in ("config.json", "modules.json")):
        return True
    if folder.exists():
        raise benchbox.BenchboxError(f"{name} is not an encoder's folder: it has no config.json or modules.json.")
    if not _HUB_NAME.fullmatch(name):
        raise benchbox.BenchboxError(f"There is no folder {name!r}. A model on Hugging Face is named as OWNER/NAME.")
    return False


def _commit(name: str, revision: str | None) -> str:
    """Resolve a branch or tag. The Hub is asked only the first time, so that a later run means the same model."""
    if revision and _COMMIT.fullmatch(revision):
        return revision
    reference = _reference(name, revision)
    if not reference.is_file():
        from huggingface_hub import snapshot_download

        with downloading(name):
            snapshot_download(
                name, revision=revision, allow_patterns="config.json", local_files_only=benchbox.offline()
            )
    return reference.read_text().strip()


def _reference(name: str, revision: str | None) -> Path:
    return _repository(name) / "refs" / (revision or "main")


def _repository(name: str) -> Path:
    """Give a model's folder in the Hub's cache."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, "--".join(["models", *name.split("/")]))


def _has_network(folder: Path) -> bool:
    return any(not file.parent.match(_LATER_MODULES) for file in _weights_in(folder))


def _weights_in(folder: Path) -> list[Path]:
    """List the weights of each module. Where it has both kinds of file, only the preferred one is read."""
    safe, pickled = (_matching(folder, [pattern]) for pattern in _WEIGHTS)
    return [*safe, *(file for file in pickled if file.parent not in {each.parent for each in safe})]


def _digest(folder: Path) -> str:
    """Digest all that loading may read."""
    whole = hashlib.sha256()
    for file in _matching(folder, [*_SETTINGS, *_WEIGHTS, "*.py"]):
        with file.open("rb") as stream:
            whole.update(file.relative_to(folder).as_posix().encode() + hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{whole.hexdigest()}"


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    """List a folder's files of these kinds, less a trainer's checkpoints and a clone's history."""
    files = {file for pattern in patterns for file in folder.rglob(pattern)}
    return sorted(file for file in files if not file.relative_to(folder).as_posix().startswith((".", "checkpoint-")))
