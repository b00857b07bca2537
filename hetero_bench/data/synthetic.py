"""Generate graphs of a chosen homophily, by label-dependent preferential attachment."""

import random
import warnings
from bisect import bisect
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

import numpy as np

from hetero_bench.base import memory
from hetero_bench.base.bounds import Count, Natural, Share
from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph, Size, compact
from hetero_bench.data.readers import Reader
from hetero_bench.data.sources import DataFolder

MIN_FEATURES = 16
# Class c has mean SEPARATION on feature c and 0 elsewhere, with unit variance. Features alone
# then reach at best 86% with two classes and 70% with four, which leaves the graph room to help.
SEPARATION = 1.5
EDGE_BYTES, FEATURE_BYTES = 80, 16  # at the peak of generating and measuring the graph


@dataclass(frozen=True)
class Synthetic:
    """Each new node joins `m` distinct nodes v, drawn with weight degree(v) × H[own class, v's class]."""

    num_nodes: Count = 500
    num_classes: Count = 4
    homophily: Share = 0.1
    m: Count = 5
    mixing: Literal["uniform", "circular"] = "uniform"
    seed: Natural = 0

    def __post_init__(self) -> None:
        if self.num_classes < 2:
            raise UserError("dataset.num_classes=1 leaves nothing to classify. Use at least 2.")
        if self.num_nodes <= self.core_size:
            raise UserError(
                f"dataset.num_nodes={self.num_nodes} is too few: the graph grows from a core of "
                f"num_classes × m = {self.core_size} nodes. Raise it, or lower dataset.m."
            )

    @property
    def core_size(self) -> int:
        """With `m` nodes of each class, a new node always finds enough partners, even at homophily 0 or 1."""
        return self.num_classes * self.m

    @property
    def size(self) -> Size:
        """It is known before the graph is, so that a job that cannot fit is refused without generating it."""
        features = max(MIN_FEATURES, self.num_classes)
        return Size(self.num_nodes, features, self.num_classes, 2 * self.m * self.num_nodes, features * self.num_nodes)

    @property
    def map_bound(self) -> float:
        """The best accuracy from a node's own features is the chance that its class's feature is the largest."""
        from scipy.special import ndtr

        noise, weights = np.polynomial.hermite_e.hermegauss(96)
        return float(weights @ ndtr(noise + SEPARATION) ** (self.num_classes - 1) / weights.sum())

    def compatibility(self) -> np.ndarray:
        """Return H. Circular mixing halves the weight with each step between classes placed on a circle."""
        classes = np.arange(self.num_classes)
        gap = np.abs(classes[:, None] - classes)
        steps = np.minimum(gap, self.num_classes - gap)
        others = (steps > 0) * (0.5**steps if self.mixing == "circular" else 1.0)
        return self.homophily * (steps == 0) + (1 - self.homophily) * others / others.sum(1, keepdims=True)

    def files(self) -> list[str]:
        return []

    def read(self, folder: DataFolder) -> tuple[Graph, None]:
        return self.generate(), None

    def generate(self) -> Graph:
        needed = EDGE_BYTES * self.size.edges + FEATURE_BYTES * self.size.stored_features
        memory.require(needed, memory.available_bytes(), "This graph", "Lower dataset.num_nodes or dataset.m.")
        numbers = np.random.default_rng(self.seed)
        y = numbers.integers(self.num_classes, size=self.num_nodes)
        y[: self.core_size] = np.arange(self.core_size) % self.num_classes
        x = numbers.standard_normal((self.num_nodes, self.size.features), dtype=np.float32)
        x[np.arange(self.num_nodes), y] += SEPARATION
        return Graph.create(x, y, self._attach(y.tolist()), directed=False)

    def _attach(self, labels: list[int]) -> np.ndarray:
        # A class's list holds each of its nodes once for each of its edges, so a uniform draw from
        # the list is a draw by degree, in constant time.
        core = np.arange(self.core_size)
        ends = [2 * core[label :: self.num_classes].tolist() for label in range(self.num_classes)]
        uniform, compatibility = random.Random(self.seed).random, self.compatibility().tolist()
        targets = np.empty((self.num_nodes - self.core_size, self.m), dtype=np.int64)
        for node in range(self.core_size, self.num_nodes):
            label = labels[node]
            weights = list(accumulate(h * len(e) for h, e in zip(compatibility[label], ends, strict=True)))
            partners: dict[int, list[int]] = {}
            while len(partners) < self.m:
                pool = ends[bisect(weights, uniform() * weights[-1])]
                partners[pool[int(uniform() * len(pool))]] = pool
            for partner, pool in partners.items():
                pool.append(partner)
            ends[label] += [node] * self.m
            targets[node - self.core_size] = list(partners)
        ring = np.stack([core, np.roll(core, 1)])
        grown = np.stack([np.arange(self.core_size, self.num_nodes).repeat(self.m), targets.ravel()])
        return np.concatenate([ring, grown], axis=1)


@dataclass(frozen=True)
class Borrowed:
    """Class c of the generated graph carries the features of random nodes of the donor's c-th largest class."""

    generated: Synthetic
    donor: Reader

    def files(self) -> list[str]:
        return self.donor.files()

    def read(self, folder: DataFolder) -> tuple[Graph, None]:
        donor, _ = self.donor.read(folder)
        sizes = np.bincount(donor.y[donor.y >= 0])
        if (classes := np.count_nonzero(sizes)) < self.generated.num_classes:
            raise UserError(f"dataset.features_from has {classes} classes. Lower dataset.num_classes to that.")
        graph, numbers = self.generated.generate(), np.random.default_rng([self.generated.seed, 1])
        rows = np.empty(graph.num_nodes, dtype=np.int64)
        for label, matched in enumerate(np.argsort(-sizes, stable=True)[: self.generated.num_classes]):
            members = graph.y == label
            rows[members] = np.resize(numbers.permutation(np.flatnonzero(donor.y == matched)), members.sum())
        if repeated := len(rows) - len(np.unique(rows)):
            warnings.warn(
                f"dataset.features_from has too few nodes, so {repeated:,} nodes repeat another's features, which "
                "leaks labels between splits. Lower dataset.num_nodes.",
                stacklevel=1,
            )
        return replace(graph, x=compact(donor.x[rows])), None
