"""What `embed` and `fine-tune` share: an encoder that is loaded when it is needed, and exported with them."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import torch

import benchbox
from benchbox_embed.network import Network, Precision
from benchbox_embed.sources import Source


class Pretrained(benchbox.Estimator):
    """An estimator with an encoder. Its pickle names the encoder, while its export holds all of it."""

    source: Source
    prompt: str | None
    precision: Precision
    probe_tolerance = 0.05
    """One processor may use bfloat16 and another float32."""

    def load(self) -> Network:
        """Load a copy of the encoder that can be trained or saved."""
        return Network(self.source, self.prompt, self.precision)

    @property
    def network(self) -> Network:
        """The encoder, ready for predicting."""
        if "_network" not in vars(self):
            self._network = self.load()
            self._network.freeze()
        return self._network

    def encode(self, texts: list[str], max_tokens: int | None) -> torch.Tensor:
        if not len(texts):
            return torch.zeros(0, self.network.width)
        return self.network.encode(self.network.windows(list(texts), max_tokens))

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
        restored.network  # noqa: B018  Load it now, since the export's folder may be replaced later.
        return restored

    def _save(self, folder: Path) -> None:
        self.load().save(folder)
