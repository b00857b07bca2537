"""`train.batch_size`: an epoch of steps on sampled neighbourhoods.

Which nodes and neighbours a step gets depends only on the replicate's seed and on the number of the step. So a training
that is resumed needs nothing saved of its batches.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hetero_bench.nn import NodeFeatures, SparseMatrix
from hetero_bench.nn.batch import Batch
from hetero_bench.nn.foreign import at_least_float32
from hetero_bench.nn.norms import BatchNorm
from hetero_bench.training.batching.reach import fanout_of
from hetero_bench.training.batching.sampling import Sampler
from hetero_bench.training.stack import PlacedTask
from hetero_bench.training.task import Replicate
from hetero_bench.training.traits import ModelFactory, Traits

FOR_ORDER, FOR_STEP = range(2)  # what a stream of random numbers serves


class Step(NamedTuple):
    """The training nodes come first among the batch's."""

    x: NodeFeatures
    graph: Batch
    labels: Tensor
    weights: Tensor | None

    def loss(self, logits: Tensor, smoothing: float = 0.0) -> Tensor:
        picked = at_least_float32(logits[: len(self.labels)])
        losses = F.cross_entropy(picked, self.labels, reduction="none", label_smoothing=smoothing)
        return (losses if self.weights is None else losses * self.weights).mean(dim=0, keepdim=True)


class Batches:
    """Each pass over the training nodes shuffles them, and an epoch goes on where the last ended."""

    def __init__(self, placed: PlacedTask, replicate: Replicate, model: nn.Module, factory: ModelFactory) -> None:
        task, self.x, self.graph = placed
        assert task.settings.batch_size is not None
        self.task, self.replicate = task, replicate
        self.train = task.train[replicate.split]
        self.weights = self.train.balancing_weights.astype(np.float32) if task.settings.balances_classes else None
        self.in_a_pass = math.ceil(len(self.train.nodes) / task.settings.batch_size)
        self.in_an_epoch = min(self.in_a_pass, task.settings.steps)
        self.sampler = Sampler(self.graph, fanout_of(model, factory, task), Traits.of(model).reads_both_ways)
        self.norms = [module for module in model.modules() if isinstance(module, BatchNorm | nn.BatchNorm1d)]
        self.others = np.flatnonzero(self.train.spread_over(self.graph.num_nodes) < 0) if self.norms else None
        self._pass: tuple[int, list[np.ndarray]] = -1, []

    @contextmanager
    def after_epoch(self, epoch: int, take: Callable[[Step], Tensor], parameters: list[Tensor]) -> Iterator[Tensor]:
        """Have `take` take the epoch's steps, and yield the mean of their losses.

        Inside the block, the parameters hold their mean over those steps, in which the k-th step counts k times. That
        evens out the noise of single batches. The next epoch goes on from the last step's.
        """
        values = [parameter.detach() for parameter in parameters]
        means = [value.clone() for value in values]
        losses = []
        for number in range(epoch * self.in_an_epoch, (epoch + 1) * self.in_an_epoch):
            losses.append(take(self.step(number)).detach())
            for mean, value in zip(means, values, strict=True):
                mean.lerp_(value, 2 / (len(losses) + 1))
        _swap(values, means)
        yield torch.stack(losses).mean(dim=0)
        _swap(values, means)

    def step(self, number: int) -> Step:
        chosen, random = self._chosen(number), self._random(FOR_STEP, number)
        seeds = self.train.nodes[chosen]
        if self.others is not None:  # a batch norm's statistics stand for all nodes, and not for the training ones
            share = math.ceil(len(self.others) / self.in_a_pass)
            count = share if self.in_a_pass == 1 else min(len(seeds), share)
            seeds = np.concatenate([seeds, random.choice(self.others, count, replace=False)])
        for norm in self.norms:
            if isinstance(norm, BatchNorm):
                norm.sample = len(seeds)
        batch = self.sampler.around(seeds, random)
        labels = torch.as_tensor(self.train.labels[chosen], device=batch.device)
        weights = None if self.weights is None else torch.as_tensor(self.weights[chosen], device=batch.device)
        if isinstance(self.x, Tensor):
            return Step(self.x[batch.nodes], batch, labels, weights)
        return Step(SparseMatrix.from_scipy(self.task.x[batch.members], batch.device), batch, labels, weights)

    def _chosen(self, number: int) -> np.ndarray:
        """Return places among the training nodes. The batches of a pass differ in size by one at most."""
        this_pass, place = divmod(number, self.in_a_pass)
        if self._pass[0] != this_pass:
            order = self._random(FOR_ORDER, this_pass).permutation(len(self.train.nodes))
            self._pass = this_pass, np.array_split(order, self.in_a_pass)
        return np.sort(self._pass[1][place])

    def _random(self, purpose: int, number: int) -> np.random.Generator:
        key = *self.replicate, purpose, number
        return np.random.default_rng(np.random.SeedSequence(self.task.seed, spawn_key=key))


def _swap(these: list[Tensor], those: list[Tensor]) -> None:
    for this, that in zip(these, those, strict=True):
        spare = this.clone()
        this.copy_(that)
        that.copy_(spare)
