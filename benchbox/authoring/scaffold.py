"""Writes a plugin package that works as it stands."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from string import Template

from benchbox._utils.errors import BenchboxError
from benchbox.registry.discovery import Registry, plural_of
from benchbox.spec.hooks import KINDS

_TEMPLATES = Path(__file__).parent / "templates"
_COMMANDS = {
    "study": "benchbox run $name",
    "dataset": "benchbox run -d $name",
    "preprocessor": "benchbox run -d sample -p $name -p raw -m svm",
    "featuriser": "benchbox run -d sample -f $name -f tfidf -m svm",
    "model": "benchbox run -d sample -m $name -m svm",
    "metric": "benchbox run -d sample --metric $name",
}


@dataclass(frozen=True)
class Scaffold:
    """A new plugin package of one kind, named after its folder."""

    folder: Path
    kind: str

    @classmethod
    def of(cls, folder: Path, kind: str) -> "Scaffold":
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", folder.name):
            raise BenchboxError(
                f"{folder.name!r} cannot name a package. Start with a letter, and use ASCII letters, digits and dashes."
            )
        singular = KINDS[plural_of(kind)].kind
        if singular not in _COMMANDS:
            raise BenchboxError(f"There is no template for a {singular}. The manual's page on plugins has an example.")
        return cls(folder, singular)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def module(self) -> str:
        """The package's import name. The prefix keeps a name such as `json` from hiding another module."""
        return "benchbox_" + self.name.lower().replace("-", "_").removeprefix("benchbox_")

    @property
    def source(self) -> Path:
        return Path("src", self.module, "__init__.py")

    @property
    def command(self) -> str:
        """A command that tries the new plugin."""
        return Template(_COMMANDS[self.kind]).substitute(name=self.name)

    def write(self) -> None:
        self._check_free()
        for path, template in self._files().items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(self._filled(template), encoding="utf-8")

    def _check_free(self) -> None:
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise BenchboxError(f"{self.folder} already exists. Choose another name, or move it.")
        registry = Registry.discover()
        taken = (self.kind, self.name) in registry.offers or (
            self.kind == "metric" and self.name in registry.task_metrics
        )
        if taken or find_spec(self.module):
            what = f"a {self.kind} named {self.name!r}" if taken else f"a package named {self.module}"
            raise BenchboxError(f"There is already {what}. Choose another name.")

    def _files(self) -> dict[Path, str]:
        files = {
            Path("pyproject.toml"): "pyproject.toml",
            Path("README.md"): "README.md",
            Path("tests", f"test_{self.module}.py"): "test.py",
            self.source: f"{self.kind}.py",
        }
        return files | ({self.source.with_name("study.toml"): "study.toml"} if self.kind == "study" else {})

    def _filled(self, template: str) -> str:
        return Template((_TEMPLATES / f"{template}.template").read_text(encoding="utf-8")).substitute(
            name=self.name,
            kind=self.kind,
            module=self.module,
            distribution=self.module.replace("_", "-"),
            command=self.command,
        )
