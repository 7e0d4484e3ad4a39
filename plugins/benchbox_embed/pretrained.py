"""What `embed` and `fine-tune` share: an encoder that is loaded when it is needed, and exported with them."""

import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.tasks import counted_as
from benchbox_embed.sources import Source

if TYPE_CHECKING:
    from benchbox_embed.network import Network

Precision = Literal["auto", "float32", "bfloat16"]


class Pretrained(benchbox.Estimator):
    """An estimator with an encoder. Its pickle names the encoder, while its export holds all of it."""

    source: Source
    prompt: str | None
    precision: Precision

    @property
    def probe_tolerance(self) -> float:
        """Allow for one processor using bfloat16 and another float32."""
        return 0.01 if self.precision == "float32" else 0.25

    def load(self) -> "Network":
        """Load a copy of the encoder, with its exact weights."""
        from benchbox_embed.network import Network

        return Network(self.source, self.prompt, self.precision)

    def open(self) -> None:
        """Make the encoder ready for predicting. That is no part of any prediction's time."""
        with counted_as():
            self._network = self.load()
            self._network.prepare()

    def encode(self, texts: list[str], max_tokens: int | None) -> NDArray[np.float32]:
        if "_network" not in vars(self):
            self.open()
        if not len(texts):
            return np.zeros((0, self._network.width), np.float32)
        return np.asarray(self._network.encode(self._network.windows(list(texts), max_tokens), share=1).numpy())

    def external_bytes(self) -> dict[str, int]:
        return {f"{self.source.name}@{self.source.revision}": self.source.size()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}

    def get_state(self) -> dict[str, Any]:
        state = {name: value for name, value in super().get_state().items() if name != "source"}
        state |= {"model": self.source.name, "revision": self.source.revision}
        state["encoder"] = benchbox.SavedFolder(self._save)
        if self.source.trust_remote_code:
            # Only a pickle can hold this, and an export that has a pickle says that loading it runs code.
            state["trust"] = SimpleNamespace(remote_code=True)
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        is_trusted = isinstance(state.pop("trust", None), SimpleNamespace)
        source = Source.copied(state.pop("model"), state.pop("encoder"), is_trusted)
        restored = super().from_state(state | {"source": source}, version)
        restored.open()  # The export's folder may be replaced later.
        return restored

    def _save(self, folder: Path) -> None:
        self.load().save(folder)
        if self.source.trust_remote_code:  # sentence-transformers looks for code here, but saves some of it elsewhere.
            for file in self.source.files().glob("*.py"):
                shutil.copyfile(file, folder / file.name)
