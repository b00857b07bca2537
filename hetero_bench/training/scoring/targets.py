from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hetero_bench.nn.foreign import at_least_float32
from hetero_bench.training.scoring.labeled import Labeled

PADDING = -1


class Targets:
    """Each replicate's labelled nodes are padded to one length. Results have shape (replicates,)."""

    def __init__(
        self,
        parts: Sequence[Labeled],
        num_nodes: int,
        device: torch.device | str = "cpu",
        balanced: bool = False,
    ) -> None:
        longest = max(len(part.nodes) for part in parts)
        rows = np.stack([np.resize(part.nodes, longest) + i * num_nodes for i, part in enumerate(parts)])
        labels = [np.pad(p.labels, (0, longest - len(p.labels)), constant_values=PADDING) for p in parts]
        self.rows = torch.as_tensor(rows.ravel(), device=device)
        self.labels = torch.as_tensor(np.stack(labels), device=device)
        self.counts = (self.labels != PADDING).sum(dim=1)
        self.mask = np.zeros((len(parts), num_nodes), dtype=bool)
        self.mask.flat[rows] = True
        rare_classes = torch.as_tensor([[part.rare_class] for part in parts], device=device)
        self.is_rare = self.labels == rare_classes
        self.toward_rare = 2 * rare_classes - 1
        self.weights = None
        if balanced:
            weights = np.stack([np.resize(part.balancing_weights, longest) for part in parts])
            self.weights = torch.as_tensor(weights, dtype=torch.float32, device=device)

    def pick(self, logits: Tensor) -> Tensor:
        """(..., nodes, classes) -> (replicates, classes, targets). Softmax is slow along a short last axis."""
        picked = at_least_float32(logits.flatten(end_dim=-2).index_select(0, self.rows))
        return picked.view(*self.labels.shape, -1).mT.contiguous()

    def loss(self, picked: Tensor, smoothing: float = 0.0) -> Tensor:
        losses = F.cross_entropy(picked, self.labels, ignore_index=PADDING, reduction="none", label_smoothing=smoothing)
        if self.weights is not None:
            losses = losses * self.weights
        return losses.sum(dim=1) / self.counts

    def accuracy(self, picked: Tensor) -> Tensor:
        return (picked.max(dim=1).indices == self.labels).sum(dim=1, dtype=torch.float64) / self.counts

    def balanced_accuracy(self, picked: Tensor) -> Tensor:
        """Average the recall of the classes that some node has."""
        hits, actual, _ = self._class_counts(picked.max(dim=1).indices, picked.shape[1])
        return (hits / actual).nanmean(dim=1)

    def average_precision(self, picked: Tensor) -> Tensor:
        flagged, hits = self._from_each_node_up(picked)
        return torch.where(self.is_rare, hits / flagged, 0).sum(dim=1) / self.is_rare.sum(dim=1)

    def best_f1_macro(self, picked: Tensor) -> Tensor:
        """With two classes, it is taken at the threshold that suits these very nodes best."""
        if picked.shape[1] == 2:
            return self.f1_by_threshold(picked, macro=True).amax(dim=1)
        return self.f1_macro(picked.max(dim=1).indices, picked.shape[1])

    def f1_macro(self, predicted: Tensor, num_classes: int) -> Tensor:
        """Average the F1 of the classes that some node has, or is predicted to have."""
        hits, actual, guessed = self._class_counts(predicted, num_classes)
        return (2 * hits / (actual + guessed)).nanmean(dim=1)

    def _class_counts(self, predicted: Tensor, num_classes: int) -> tuple[Tensor, Tensor, Tensor]:
        """Count, for each class, the right guesses, its nodes, and all guesses of it."""
        classes = torch.arange(num_classes, device=predicted.device)[:, None]
        actual = self.labels[:, None] == classes
        guessed = (predicted[:, None] == classes) & (self.labels[:, None] != PADDING)
        return (actual & guessed).sum(dim=2, dtype=torch.float64), actual.sum(dim=2), guessed.sum(dim=2)

    def f1_by_threshold(self, picked: Tensor, macro: bool) -> Tensor:
        """Take each node's margin as the threshold, and return the rarer class's F1, or the mean of both classes'."""
        flagged, hits = self._from_each_node_up(picked)
        nodes, rare = self.counts[:, None], self.is_rare.sum(dim=1, keepdim=True)
        f1 = 2 * hits / (flagged + rare)
        if macro:
            rightly_passed = nodes - rare - (flagged - hits)
            f1 = (f1 + 2 * rightly_passed / (2 * nodes - flagged - rare)) / 2
        return torch.where(self.labels == PADDING, -1, f1)

    def _from_each_node_up(self, picked: Tensor) -> tuple[Tensor, Tensor]:
        """For each node, count those with at least its margin: in all, and of the rarer class."""
        margins = (picked[:, 1] - picked[:, 0]) * self.toward_rare

        def counted(among: Tensor) -> Tensor:
            ascending = torch.where(among, margins, -torch.inf).sort(dim=1).values
            return (margins.shape[1] - torch.searchsorted(ascending, margins)).double()

        return counted(self.labels != PADDING), counted(self.is_rare)

    def roc_auc(self, picked: Tensor) -> Tensor:
        """Return the share of (positive, negative) pairs that are ranked rightly, a tie counting half."""
        margin = picked[:, 1] - picked[:, 0]
        positive, negative = self.labels == 1, self.labels == 0
        negatives = torch.where(negative, margin, torch.inf).sort(dim=1).values
        halves = torch.searchsorted(negatives, margin) + torch.searchsorted(negatives, margin, side="right")
        pairs = positive.sum(dim=1) * negative.sum(dim=1)
        return (halves * positive).sum(dim=1, dtype=torch.float64) / (2 * pairs)
