"""Losses and scores of a whole stack, computed on its device."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hetero_bench.training.settings import Score
from hetero_bench.training.task import Labeled

PADDING = -1


class Targets:
    """Each replicate's labelled nodes, padded to one length. Results have shape (replicates,)."""

    def __init__(self, parts: Sequence[Labeled], num_nodes: int, device: torch.device | str = "cpu") -> None:
        longest = max(len(part.nodes) for part in parts)
        rows = np.stack([np.resize(part.nodes, longest) + i * num_nodes for i, part in enumerate(parts)])
        labels = [np.pad(p.labels, (0, longest - len(p.labels)), constant_values=PADDING) for p in parts]
        self.rows = torch.as_tensor(rows.ravel(), device=device)
        self.labels = torch.as_tensor(np.stack(labels), device=device)
        self.counts = (self.labels != PADDING).sum(dim=1)
        self.mask = np.zeros((len(parts), num_nodes), dtype=bool)
        self.mask.flat[rows] = True

    def pick(self, logits: Tensor) -> Tensor:
        """(..., nodes, classes) -> (replicates, classes, targets). Softmax is slow along a short last axis."""
        picked = logits.flatten(end_dim=-2).index_select(0, self.rows)
        return picked.view(*self.labels.shape, -1).mT.contiguous()

    def loss(self, picked: Tensor) -> Tensor:
        losses = F.cross_entropy(picked, self.labels, ignore_index=PADDING, reduction="none")
        return losses.sum(dim=1) / self.counts

    def score(self, picked: Tensor, score: Score) -> Tensor:
        return self._accuracy(picked) if score == "accuracy" else self._roc_auc(picked)

    def _accuracy(self, picked: Tensor) -> Tensor:
        return (picked.max(dim=1).indices == self.labels).sum(dim=1, dtype=torch.float64) / self.counts

    def _roc_auc(self, picked: Tensor) -> Tensor:
        """The share of (positive, negative) pairs that are ranked rightly, a tie counting half."""
        margin = picked[:, 1] - picked[:, 0]
        positive, negative = self.labels == 1, self.labels == 0
        negatives = torch.where(negative, margin, torch.inf).sort(dim=1).values
        halves = torch.searchsorted(negatives, margin) + torch.searchsorted(negatives, margin, side="right")
        pairs = positive.sum(dim=1) * negative.sum(dim=1)
        return (halves * positive).sum(dim=1, dtype=torch.float64) / (2 * pairs)


def score_nodes(logits: np.ndarray, part: Labeled, score: Score) -> float:
    """One replicate's score on any nodes; NaN for ROC AUC where they are all of one class."""
    targets = Targets([part], len(logits))
    return float(targets.score(targets.pick(torch.from_numpy(logits)), score))
