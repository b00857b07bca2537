"""predictions.csv holds a run's answers on a user's graph, in the user's own ids and class names."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hetero_bench.data.graph import Names

if TYPE_CHECKING:
    import pandas as pd

PREDICTIONS = "predictions.csv"


@dataclass(frozen=True, eq=False)
class Predictions:
    probabilities: np.ndarray  # (replicates, nodes, classes)
    counted: np.ndarray  # (replicates, nodes): which replicates a node's row is the mean of
    held_out: np.ndarray  # (nodes,): whether none of those has seen the node's label
    thresholds: list[float]  # each replicate's, for the probability of the rarer class; or none
    rare_class: int

    @classmethod
    def out_of_sample(
        cls, probabilities: np.ndarray, seen: np.ndarray, thresholds: list[float], rare_class: int
    ) -> Self:
        """A node's row is the mean over the replicates that have not `seen` its label; if all have, over all."""
        held_out = np.count_nonzero(~seen, axis=0) > 0
        return cls(probabilities, ~seen | ~held_out, held_out, thresholds, rare_class)

    @cached_property
    def mean(self) -> np.ndarray:
        return np.einsum("rn,rnc->nc", self._weights, self.probabilities)

    @cached_property
    def predicted(self) -> np.ndarray:
        if not self.thresholds:
            return self.mean.argmax(axis=1)
        is_rare = self.mean[:, self.rare_class] >= np.array(self.thresholds) @ self._weights
        return np.where(is_rare, self.rare_class, 1 - self.rare_class)

    def frame(self, names: Names, y: np.ndarray) -> "pd.DataFrame":
        import pandas as pd

        classes = np.array([*names.classes, ""], dtype=object)  # -1 takes the last
        columns = {
            "id": names.ids,
            "label": classes[y],
            "predicted": classes[self.predicted],
            "held_out": self.held_out,
        }
        columns |= {f"probability_{name}": self.mean[:, index].round(6) for index, name in enumerate(names.classes)}
        return pd.DataFrame(columns).iloc[names.file_order].reset_index(drop=True)

    @property
    def _weights(self) -> np.ndarray:
        return self.counted / self.counted.sum(axis=0)
