"""The training loop, for every model and device."""

import math
import warnings
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from hetero_bench.nn import Adjacency, NodeFeatures, SparseMatrix
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.training.history import History
from hetero_bench.training.machine import explain_out_of_memory
from hetero_bench.training.optimizer import Optimizer
from hetero_bench.training.replay import Replayed
from hetero_bench.training.scores import Targets
from hetero_bench.training.stack import build_stack, mode_switch, trains_as_it_evaluates
from hetero_bench.training.stopping import Schedule
from hetero_bench.training.task import Outcome, Stack, Task

# Asking whether any replicate is still active waits for the device, so it is done this rarely.
CHECK_EVERY = 25


class Trainer:
    """Holds a task's features and propagation matrices on a device, and trains stacks on them."""

    def __init__(self, task: Task, device: torch.device | str = "cpu") -> None:
        self.task, self.device = task, torch.device(device)
        self.too_large = math.inf
        self._prepare()

    def _prepare(self) -> None:
        """Afresh, which lets go of the indices that earlier stacks had the matrices keep."""
        task = self.task
        self.graph = Adjacency(task.edge_index, task.x.shape[0], self.device)
        self.x: NodeFeatures = (
            torch.as_tensor(task.x, device=self.device)
            if isinstance(task.x, np.ndarray)
            else SparseMatrix.from_scipy(task.x, self.device)
        )

    def train(self, stack: Stack, on_epoch: Callable[[int, History], None] | None = None) -> list[Outcome]:
        """Train the replicates as one. `on_epoch` hears how many epochs are done, and may raise to abandon them.

        A stack that a GPU has no room for is halved, and so are later ones of its size.
        """
        with explain_out_of_memory():
            if len(stack) < self.too_large:
                try:
                    return self._train(stack, on_epoch)
                except torch.OutOfMemoryError:
                    if len(stack) == 1:
                        raise
            if len(stack) < self.too_large:  # outside the handler, whose traceback holds the tensors
                self.too_large = len(stack)
                warnings.warn(f"A stack of {len(stack)} ran out of memory, and is halved.", stacklevel=1)
                self._prepare()
        half = (len(stack) + 1) // 2
        return self.train(stack[:half], on_epoch) + self.train(stack[half:], on_epoch)

    def _train(self, stack: Stack, on_epoch: Callable[[int, History], None] | None) -> list[Outcome]:
        on_gpu = self.device.type == "cuda"
        with torch.cuda.device(self.device) if on_gpu else nullcontext():
            training = StackTraining(self, stack)
            replay = on_gpu and self.task.settings.replay and not training.foreign
            epoch = Replayed(training.epoch, self.device) if replay else training.epoch
            for done in range(1, self.task.settings.epochs + 1):
                epoch()
                if on_epoch:
                    on_epoch(done, training.history)
                if done % CHECK_EVERY == 0 and not training.history.active.any():
                    break
            return training.history.outcomes()


class StackTraining:
    """One stack's model, optimiser and history."""

    def __init__(self, trainer: Trainer, stack: Stack) -> None:
        task, device, nodes = trainer.task, trainer.device, trainer.task.x.shape[0]
        self.inputs = trainer.x, trainer.graph
        self.model, self.masks = build_stack(task, stack, device)
        self.set_training = mode_switch(self.model)
        self.foreign = bool(foreign_parts(self.model))
        if any(map(is_lazy, self.model.parameters())):  # PyG's in_channels=-1: a first pass settles the shapes
            self.forward(training=False)
        self.optimizer, self.penalty = Optimizer(self.model, task.settings), getattr(self.model, "penalty", None)
        self.schedule = None if task.settings.schedule == "constant" else Schedule(task.settings, len(stack), device)
        self.targets = Targets([task.train[replicate.split] for replicate in stack], nodes, device)
        self.history = History(task, stack, device)
        # Without dropout, an epoch's evaluation is also the next epoch's forward pass. A CUDA graph cannot
        # carry autograd's record from one replay to the next.
        self.reuses_pass = device.type == "cpu" and not self.foreign and trains_as_it_evaluates(self.model)
        self.logits = self.forward(training=True) if self.reuses_pass else torch.empty(0)
        self.focused = device.type == "cpu" and not self.reuses_pass and getattr(self.model, "ignores_graph", False)

    def epoch(self) -> None:
        """One step on the training nodes, then one evaluation."""
        logits = self.logits if self.reuses_pass else self.forward(training=True, on=self.targets)
        loss = self.targets.loss(self.targets.pick(logits))
        total = loss + self.penalty() if self.penalty else loss
        # Replicates share no parameter, so each gets the gradient of its own loss.
        self.optimizer.step(total.sum(), self.schedule.factor if self.schedule else None)
        self.logits = self.forward(training=self.reuses_pass, on=self.history.val)
        val_loss = self.history.record(loss, self.logits, self.outputs)
        if self.schedule:
            self.schedule.advance(val_loss)

    def forward(self, training: bool, on: Targets | None = None) -> Tensor:
        """With `on`, only those nodes' logits are sure to be right."""
        self.set_training(training)
        self.masks.focus = on.mask if on and self.focused else None
        with torch.set_grad_enabled(training):
            return self.model(*self.inputs)

    def outputs(self) -> dict[str, Tensor]:
        """All that is kept of a best epoch."""
        logits = self.forward(training=False) if self.focused else self.logits
        return {"logits": logits, **getattr(self.model, "readings", {})}
