"""The protocol for models that are already trained."""

from dataclasses import dataclass

import numpy as np

from benchbox.protocols import Procedure, Sides, Splitter
from benchbox.tasks import UNLABELLED


@dataclass(frozen=True, kw_only=True)
class NoTraining(Procedure):
    trains = False

    def folds(self, splitter: Splitter, seed: int) -> dict[str, Sides]:
        table, labelled = splitter.table, np.flatnonzero(splitter.strata != UNLABELLED)
        marks = np.array(table.strings("split", labelled) if "split" in table.columns else ["test"] * len(labelled))
        test = labelled[marks == "test"]
        return {"test": Sides(train=labelled[:0], scored=test if len(test) else labelled)}
