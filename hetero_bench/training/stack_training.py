from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from hetero_bench.nn.dropout import MaskSource
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.training.batching.batches import Batches, Step
from hetero_bench.training.building import weights_of
from hetero_bench.training.foreign.acceleration import Acceleration
from hetero_bench.training.foreign.both_ways import BothWays
from hetero_bench.training.history import AVERAGES, WEIGHTS, History, take_tensors, tensors_of
from hetero_bench.training.optimizer import Optimizer
from hetero_bench.training.scoring.targets import Targets
from hetero_bench.training.stack import PlacedTask, build_stack, mode_switch, narrow_model, trains_as_it_evaluates
from hetero_bench.training.stopping import Schedule
from hetero_bench.training.task import Stack, Variant
from hetero_bench.training.traits import Traits, readings_of


def build_training(
    whole: PlacedTask,
    for_steps: PlacedTask,
    stack: Stack,
    variants: Sequence[Variant],
    rows: range,
    acceleration: Acceleration,
) -> "StackTraining":
    """Build the stack's model, and run it as far as it must have run before an optimiser can be made."""
    task, device, factory = whole.task, torch.device(whole.graph.device), variants[0].model
    model, masks = build_stack(task, stack, device, [variant.model for variant in variants])
    traits, is_foreign = Traits.of(model), bool(foreign_parts(model))
    if is_foreign or traits.take_labels:  # a user's model, which is never stacked
        known = task.train[stack[0].split].spread_over(task.x.shape[0])
        acceleration.offer(model, factory, BothWays(task.x, task.edges, known, task.num_classes, device))
    _give_labels(traits, whole, stack)
    if traits.stage_starts:
        traits.begin_stage(0)
    if any(map(is_lazy, model.parameters())):  # PyG's in_channels=-1: a first pass settles the shapes
        _run_once(model, whole)
    batches = Batches(for_steps, stack[0], model, factory) if task.settings.batch_size else None
    # A precomputation needs the whole graph first. And a class that caches it then fails on a smaller one.
    if is_foreign and (batches or for_steps is not whole):
        _run_once(model, whole)
    history = History(task, stack, device, rows, max(traits.stage_starts, default=0))
    training = StackTraining(
        whole, for_steps, model, masks, batches, Optimizer(model, task.settings, variants), history
    )
    training.get_ready()
    return training


def _give_labels(traits: Traits, placed: PlacedTask, stack: Stack) -> None:
    if traits.take_labels:
        known = placed.task.train[stack[0].split].spread_over(placed.graph.num_nodes)
        traits.take_labels(torch.as_tensor(known, device=placed.graph.device))


@torch.no_grad()
def _run_once(model: nn.Module, placed: PlacedTask) -> None:
    model.train(False)
    model(placed.x, placed.graph)


@dataclass(eq=False)
class StackTraining:
    whole: PlacedTask
    for_steps: PlacedTask  # the same, unless training must not see the validation nodes
    model: nn.Module
    masks: MaskSource
    batches: Batches | None
    optimizer: Optimizer
    history: History

    def __post_init__(self) -> None:
        self.task, self.device = self.whole.task, self.history.device
        self.traits, self.foreign = Traits.of(self.model), foreign_parts(self.model)
        self.set_training = mode_switch(self.model)
        self.has_one_graph = self.for_steps is self.whole and not self.batches
        self.present = self.whole  # the passes run on it
        self.stage, self.stage_starts = 0, self.traits.stage_starts
        settings, size = self.task.settings, len(self.history.stack)
        is_constant = settings.schedule == "constant" and not settings.warmup
        self.schedule = None if is_constant else Schedule(settings, size, self.device)

    def _turn_to(self, placed: PlacedTask) -> None:
        if placed is self.present:
            return
        self.present = placed
        _give_labels(self.traits, placed, self.history.stack)
        if self.foreign and self.batches and placed is self.for_steps:  # whose precomputation must be this graph's
            self.forward(training=False)

    def get_ready(self) -> None:
        self.targets = self.history.targets(self.for_steps.task, self.for_steps.task.train)
        # Without dropout, an epoch's evaluation is also the next epoch's forward pass. A CUDA graph cannot
        # carry autograd's record from one replay to the next.
        on_cpu = self.device.type == "cpu"
        self.reuses_pass = on_cpu and not self.foreign and self.has_one_graph and trains_as_it_evaluates(self.model)
        self.focused = on_cpu and not self.reuses_pass and self.traits.ignores_graph
        self.logits = self.forward(training=True) if self.reuses_pass else torch.empty(0)

    def narrow(self, rows: list[int]) -> None:
        """Go on with only these of the present rows, each with its optimiser state and its stream of masks."""
        self.history.narrow(rows)
        narrow_model(self.model, rows)
        self.masks.narrow(rows)
        self.optimizer = self.optimizer.narrowed(self.model, rows)
        if self.schedule:
            self.schedule.narrow(rows)
        self.get_ready()

    def begin_stage(self, stage: int) -> None:
        """Start from each row's best epoch so far: its weights, and the optimiser's averages."""
        with torch.no_grad():
            for name, tensor in self._state().items():
                tensor.copy_(self.history.kept[name].view_as(tensor))
        self.stage = stage
        self.traits.begin_stage(stage)
        self.get_ready()

    def state(self) -> dict[str, Any]:
        return {
            "live": self.history.live,
            "stage": self.stage,
            "history": self.history.state(),
            "moments": self.optimizer.moments,
            "schedule": tensors_of(self.schedule) if self.schedule else {},
            "masks": [stream.state for stream in self.masks.streams],
        }

    def take_shape(self, state: Mapping[str, Any]) -> None:
        if state["live"] != self.history.live:
            self.narrow(state["live"])
        self.stage = state["stage"]
        for stage in range(1, self.stage + 1):
            self.traits.begin_stage(stage)

    def take_state(self, state: Mapping[str, Any]) -> None:
        """Call this once it has the shape, and the model has its weights."""
        self.history.take_state(state["history"])
        for moments, stored in zip(self.optimizer.moments, state["moments"], strict=True):
            for moment, values in zip(moments, stored, strict=True):
                moment.copy_(values)
        if self.schedule:
            take_tensors(self.schedule, state["schedule"])
        for stream, position in zip(self.masks.streams, state["masks"], strict=True):
            stream.state = position
        self.get_ready()

    def epoch(self) -> None:
        """Take one step on the training nodes, or one on each of some batches. Then evaluate the whole graph."""
        self._turn_to(self.for_steps)
        if self.batches:
            with self.batches.after_epoch(int(self.history.epoch), self._step_on, self.optimizer.parameters) as loss:
                self._evaluate(loss)
        else:
            smoothing = self.task.settings.label_smoothing
            logits = self.logits if self.reuses_pass else self.forward(training=True, on=self.targets)
            self._evaluate(self._descend(self.targets.loss(self.targets.pick(logits), smoothing)))

    def _evaluate(self, loss: Tensor) -> None:
        self._turn_to(self.whole)
        self.logits = self.forward(training=self.reuses_pass, on=self.history.val)
        val_loss = self.history.record(loss, self.logits, self.outputs)
        if self.schedule:
            self.schedule.advance(val_loss)

    def _step_on(self, step: Step) -> Tensor:
        self.set_training(True)
        self.masks.focus = None
        with torch.enable_grad():
            return self._descend(step.loss(self.model(step.x, step.graph), self.task.settings.label_smoothing))

    def _descend(self, loss: Tensor) -> Tensor:
        total = loss + self.traits.penalty() if self.traits.penalty else loss
        # Replicates share no parameter, so each gets the gradient of its own loss.
        self.optimizer.step(total.sum(), self.schedule.share_at(self.history.epoch) if self.schedule else None)
        return total

    def forward(self, training: bool, on: Targets | None = None) -> Tensor:
        """With `on`, only those nodes' logits are sure to be right."""
        self.set_training(training)
        self.masks.focus = on.mask if on and self.focused else None
        with torch.set_grad_enabled(training):
            return self.model(self.present.x, self.present.graph)

    def outputs(self) -> dict[str, Tensor]:
        logits = self.forward(training=False) if self.focused else self.logits
        return {"logits": logits, **readings_of(self.model), **self._state()}

    def _state(self) -> dict[str, Tensor]:
        """Return as much as is saved, or needed to start another stage."""
        has_next_stage = self.stage < len(self.stage_starts)
        state = {}
        if self.task.keeps_weights or has_next_stage:
            state = {WEIGHTS + name: tensor for name, tensor in weights_of(self.model).items()}
        if has_next_stage:
            state |= {AVERAGES + name: tensor for name, tensor in self.optimizer.averages().items()}
        return state
