"""The training loop, for every model and device."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.nn import Adjacency, NodeFeatures, SparseMatrix
from hetero_bench.training.history import History
from hetero_bench.training.machine import explain_out_of_memory
from hetero_bench.training.scores import Targets
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.stack import build_stack, trains_as_it_evaluates
from hetero_bench.training.task import Outcome, Stack, Task

# Asking whether any replicate is still active waits for the device, so it is done this rarely.
CHECK_EVERY = 25


class Trainer:
    """Holds a task's features and propagation matrices on a device, and trains stacks on them."""

    def __init__(self, task: Task, device: torch.device | str = "cpu") -> None:
        self.task, self.device = task, torch.device(device)
        self.graph = Adjacency(task.edge_index, task.x.shape[0], self.device)
        self.x: NodeFeatures = (
            torch.as_tensor(task.x, device=self.device)
            if isinstance(task.x, np.ndarray)
            else SparseMatrix.from_scipy(task.x, self.device)
        )

    def train(self, stack: Stack, on_epoch: Callable[[int, History], None] | None = None) -> list[Outcome]:
        """Train the replicates as one. `on_epoch` hears how many epochs are done, and may raise to abandon them."""
        with explain_out_of_memory():
            training = StackTraining(self, stack)
            for done in range(1, self.task.settings.epochs + 1):
                training.epoch()
                if on_epoch:
                    on_epoch(done, training.history)
                if done % CHECK_EVERY == 0 and not training.history.active.any():
                    break
        return training.history.outcomes()


class StackTraining:
    """One stack's model, optimiser and history."""

    def __init__(self, trainer: Trainer, stack: Stack) -> None:
        task, device = trainer.task, trainer.device
        self.inputs = trainer.x, trainer.graph
        self.model = build_stack(task, stack).to(device)
        self.optimizer = make_optimizer(self.model.parameters(), task.settings)
        self.targets = Targets([task.train[replicate.split] for replicate in stack], task.x.shape[0], device)
        self.history = History(task, stack, device)
        # Without dropout, an epoch's evaluation is also the next epoch's forward pass.
        self.reuses_pass = trains_as_it_evaluates(self.model)
        self.logits = self.forward(training=True) if self.reuses_pass else torch.empty(0)

    def epoch(self) -> None:
        """One step on the training nodes, then one evaluation."""
        logits = self.logits if self.reuses_pass else self.forward(training=True)
        loss = self.targets.loss(self.targets.pick(logits))
        self.optimizer.zero_grad()
        loss.sum().backward()  # replicates share no parameter, so each gets the gradient of its own loss
        self.optimizer.step()
        self.logits = self.forward(training=self.reuses_pass)
        self.history.record(loss, self.logits, getattr(self.model, "readings", {}))

    def forward(self, training: bool) -> Tensor:
        if self.model.training != training:
            self.model.train(training)
        with torch.set_grad_enabled(training):
            return self.model(*self.inputs)


def make_optimizer(parameters: Iterable[nn.Parameter], settings: TrainSettings) -> torch.optim.Optimizer:
    """Each of these updates every number on its own, which is what lets replicates share one optimiser."""
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "sgd": torch.optim.SGD}[settings.optimizer]
    return kind(parameters, lr=settings.lr, weight_decay=settings.weight_decay, fused=True)
