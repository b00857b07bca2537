from typing import NamedTuple

import numpy as np


class Labeled(NamedTuple):
    nodes: np.ndarray
    labels: np.ndarray
    rare_class: int = 1  # of two, among the split's training and validation nodes

    @classmethod
    def where(cls, mask: np.ndarray, labels: np.ndarray, rare_class: int = 1) -> "Labeled":
        return cls(np.flatnonzero(mask), labels[mask], rare_class)

    @property
    def balancing_weights(self) -> np.ndarray:
        """The nodes' weights average 1, and give every class the same total."""
        sizes = np.bincount(self.labels)
        return len(self.labels) / (np.count_nonzero(sizes) * sizes[self.labels])

    def spread_over(self, num_nodes: int) -> np.ndarray:
        labels = np.full(num_nodes, -1)
        labels[self.nodes] = self.labels
        return labels
