"""predictions.csv: a run's answers on a user's graph, in the user's own ids and class names."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hetero_bench.data.graph import Names

if TYPE_CHECKING:
    import pandas as pd

PREDICTIONS = "predictions.csv"


@dataclass(frozen=True, eq=False)
class Predictions:
    probabilities: np.ndarray  # (replicates, nodes, classes)
    seen: np.ndarray  # (replicates, nodes): whose labels each replicate trained or validated on
    thresholds: list[float] | None  # each replicate's, for the probability of the rarer class
    rare_class: int

    def frame(self, names: Names, y: np.ndarray) -> "pd.DataFrame":
        """A node's row is the mean over the replicates that never saw its label; if all did, over all."""
        import pandas as pd

        held_out = ~self.seen.all(axis=0)
        counts = ~self.seen | ~held_out
        weights = counts / counts.sum(axis=0)
        mean = np.einsum("rn,rnc->nc", weights, self.probabilities)
        predicted = mean.argmax(axis=1)
        if self.thresholds:
            is_rare = mean[:, self.rare_class] >= np.array(self.thresholds) @ weights
            predicted = np.where(is_rare, self.rare_class, 1 - self.rare_class)
        classes = np.array([*names.classes, ""], dtype=object)  # -1 takes the last
        columns = {"id": names.ids, "label": classes[y], "predicted": classes[predicted], "held_out": held_out}
        columns |= {f"probability_{name}": mean[:, index].round(6) for index, name in enumerate(names.classes)}
        return pd.DataFrame(columns).iloc[names.file_order].reset_index(drop=True)
