"""The training loop, for every model and device."""

import math
import platform
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from hetero_bench.base.interrupts import LastWords
from hetero_bench.nn import Adjacency
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.nn.sparse import node_features
from hetero_bench.nn.spill import spilling
from hetero_bench.training.batching.batches import Batches, Step
from hetero_bench.training.building import is_fitted, weights_of
from hetero_bench.training.failures import GpuCheckError, explain_out_of_memory, is_filled_by_others, is_out_of_memory
from hetero_bench.training.fitting import fit_replicate
from hetero_bench.training.foreign.acceleration import Acceleration
from hetero_bench.training.foreign.both_ways import Trial
from hetero_bench.training.hardware.gpu_check import check_gpu, confirm
from hetero_bench.training.hardware.machine import full_precision
from hetero_bench.training.hardware.replay import Paced, Replayed
from hetero_bench.training.history import AVERAGES, WEIGHTS, History, take_tensors, tensors_of
from hetero_bench.training.optimizer import Optimizer
from hetero_bench.training.resuming.keeper import Keeper, MisfitError, SavedState
from hetero_bench.training.scoring.targets import Targets
from hetero_bench.training.stack import build_stack, mode_switch, narrow_model, trains_as_it_evaluates
from hetero_bench.training.stopping import Schedule
from hetero_bench.training.task import Outcome, Stack, Task, Variant
from hetero_bench.training.traits import Traits, readings_of

# Asking a GPU which replicates are still active waits for it, so it is done this rarely.
CHECK_EVERY = 25
NARROW_AT = 0.8  # of a stack's rows, still active

OnEpoch = Callable[[int, History], None]


class Trainer:
    """Holds a task's features and propagation matrices on a device, and trains stacks on them.

    `spills` is what a plan made of `train.spill=auto`.
    """

    def __init__(self, task: Task, device: torch.device | str = "cpu", spills: bool = False) -> None:
        self.task = task
        self.device = torch.device("cpu" if is_fitted(task.model) else device)
        self.on_gpu = self.device.type == "cuda"
        self.too_large = math.inf
        self.gpu_check = "off"
        self.acceleration = Acceleration(wanted=task.settings.kernels is not False)
        self.spills = task.settings.spill is True
        if spills and not self.spills:
            self._begin_to_spill()
        self._prepare()

    def _begin_to_spill(self) -> None:
        self.spills = True
        place = "the host" if self.on_gpu else "the disk"
        warnings.warn(
            f"The training needs more memory than {self.device} has free, so it spills to {place}. "
            "That takes longer, and changes no result.",
            stacklevel=1,
        )

    def _prepare(self) -> None:
        """Afresh, which lets go of the indices that earlier stacks had the matrices keep."""
        task = self.task
        with self._on_device():
            self.graph = Adjacency(task.edges, task.x.shape[0], self.device)
            self.x = node_features(task.x, self.device)
        # It holds the graph on which the steps are taken, if that lacks the validation nodes.
        self.for_steps: Trainer | None = None if task.trained_on is None else Trainer(task.for_training(), self.device)

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        with explain_out_of_memory(self.device), full_precision():
            if self.on_gpu and self.device.index is not None:
                torch.cuda.set_device(self.device)  # for good: going back to cuda:0 could open a context there
            with torch.random.fork_rng(devices=[self.device] if self.on_gpu else []):
                yield

    def facts(self) -> dict[str, Any]:
        """What a result records of the device, and of how a user's class ran."""
        facts = self.acceleration.facts() | ({"spilled": True} if self.spills else {})
        if not self.on_gpu:
            return facts | {"device_name": platform.machine()}
        return facts | {
            "device_name": torch.cuda.get_device_name(self.device),
            "gpu_check": self.gpu_check,
            "tf32": False,
        }

    def train(
        self,
        stack: Stack,
        on_epoch: OnEpoch | None = None,
        variants: Sequence[Variant] | None = None,
        store: SavedState | None = None,
    ) -> list[Outcome]:
        """Train the rows of `stack` as one. `on_epoch` hears how many epochs are done, and may raise to abandon them.

        `variants` has one entry for each row, and their models must pass `can_share_stack`.
        A stack that there is no room for is halved, and so are later ones of its size. A lone row spills.
        With a `store`, the training goes on from its state there, and is saved there as it runs.
        """
        variants = variants or [self.task.variant] * len(stack)
        if is_fitted(self.task.model):
            return [fit_replicate(self.task, row, variant.model) for row, variant in zip(stack, variants, strict=True)]
        parts = [range(len(stack))]
        if self.task.settings.batch_size:  # each replicate has batches of its own
            parts = [range(row, row + 1) for row in reversed(range(len(stack)))]
        outcomes: list[Outcome] = []
        checked = self.on_gpu and self.task.settings.gpu_check
        with self._on_device():
            if checked:
                self.gpu_check = check_gpu(self.task, self.device, _train_all)
            while parts:
                rows = parts.pop()
                part = slice(rows.start, rows.stop)
                if found := self._train_if_it_fits(stack[part], variants[part], rows, on_epoch, store):
                    outcomes += found
                elif len(rows) == 1:  # it spills now
                    parts.append(rows)
                else:
                    half = (len(rows) + 1) // 2
                    parts += [rows[half:], rows[:half]]
        if checked:
            try:
                confirm(outcomes, self.task, self.device)
            except GpuCheckError:
                if store:  # no other GPU is to go on from what this one computed
                    store.discard()
                raise
        return outcomes

    def _train_if_it_fits(
        self, stack: Stack, variants: Sequence[Variant], rows: range, on_epoch: OnEpoch | None, store: SavedState | None
    ) -> list[Outcome] | None:
        if len(stack) >= self.too_large:
            return None
        try:
            on_epoch = on_epoch and self.acceleration.unguarded(on_epoch)
            with spilling() if self.spills else nullcontext():
                build = partial(StackTraining, self, stack, variants, rows)
                return self.acceleration.or_as_written(lambda: self._run_or_restart(build, on_epoch, store))
        except (MemoryError, RuntimeError) as error:
            can_spill = self.task.settings.spill == "auto" and not self.spills
            if not is_out_of_memory(error) or (len(stack) == 1 and (not can_spill or is_filled_by_others(self.device))):
                raise
        if len(stack) == 1:
            self._begin_to_spill()
        else:
            self.too_large = len(stack)
            warnings.warn(f"A stack of {len(stack)} ran out of memory, and is halved.", stacklevel=1)
        self._prepare()  # outside the handler, whose traceback holds the tensors
        return None

    def _run_or_restart(
        self, build: Callable[[], "StackTraining"], on_epoch: OnEpoch | None, store: SavedState | None
    ) -> list[Outcome]:
        try:
            return self._run(build(), on_epoch, store)
        except MisfitError:
            warnings.warn("A saved state does not fit its model as it now runs, so it is not used.", stacklevel=1)
        assert store is not None
        store.discard()
        return self._run(build(), on_epoch, store)

    def _run(self, training: "StackTraining", on_epoch: OnEpoch | None, store: SavedState | None) -> list[Outcome]:
        history = training.history
        epochs = self.task.settings.epochs
        epoch = self._epoch_of(training)
        epoch()
        keeper = Keeper(training, store, training.rows)
        if keeper.resume():
            epoch = self._epoch_of(training)
        with LastWords(keeper.save) as signals:
            for done in range(keeper.done, epochs + 1):
                if on_epoch:
                    on_epoch(done, history)
                if done == epochs:
                    break
                signals.hold()
                if done in training.stage_starts:
                    epoch = self._epoch_of(training)
                    training.begin_stage(training.stage_starts.index(done) + 1)
                if not self.on_gpu or training.batches or done % CHECK_EVERY == 0 or history.newly_stopped:
                    going_on = history.going_on()
                    if not going_on:
                        break
                    if len(going_on) <= NARROW_AT * len(history.live):
                        epoch = self._epoch_of(training)  # first, which frees the old CUDA graph's memory
                        training.narrow(going_on)
                epoch()
                keeper.count_an_epoch()
                signals.rest()
        return history.outcomes()

    def _epoch_of(self, training: "StackTraining") -> Callable[[], None]:
        if self.on_gpu and self.task.settings.replay and not self.spills and training.has_one_graph:
            return Paced(Replayed(training.epoch, self.device, training.model), self.device)
        return Paced(training.epoch, self.device) if self.on_gpu else training.epoch


def _train_all(task: Task, device: str, variants: Sequence[Variant]) -> list[Outcome]:
    return Trainer(task, device).train(tuple(task.replicates), variants=variants)


class StackTraining:
    """One stack's model, optimiser and history."""

    def __init__(
        self, trainer: Trainer, stack: Stack, variants: Sequence[Variant] | None = None, rows: range | None = None
    ) -> None:
        self.task = task = trainer.task
        self.device = device = trainer.device
        self.trainer, self.for_steps = trainer, trainer.for_steps or trainer
        self.has_one_graph = not (trainer.for_steps or task.settings.batch_size)
        self.split = stack[0].split
        variants = variants or [task.variant] * len(stack)
        self.model, self.masks = build_stack(task, stack, device, [variant.model for variant in variants])
        self.set_training = mode_switch(self.model)
        self.foreign = foreign_parts(self.model)
        self.traits = Traits.of(self.model)
        if self.foreign or self.traits.take_labels:  # a user's model, which is never stacked
            known = task.train[stack[0].split].spread_over(task.x.shape[0])
            trial = Trial(task.x, task.edges, known, task.num_classes, device)
            trainer.acceleration.offer(self.model, variants[0].model, trial)
        self._turn_to(trainer)
        self.stage_starts = self.traits.stage_starts
        self.stage = 0
        if self.stage_starts:
            self.traits.begin_stage(0)
        if any(map(is_lazy, self.model.parameters())):  # PyG's in_channels=-1: a first pass settles the shapes
            self.forward(training=False)
        self.batches = None
        if task.settings.batch_size:
            inputs = self.for_steps.x, self.for_steps.graph
            self.batches = Batches(self.for_steps.task, stack[0], self.model, variants[0].model, inputs)
        # A precomputation needs the whole graph first. And a class that caches it then fails on a smaller one.
        if self.foreign and not self.has_one_graph:
            self.forward(training=False)
        self.optimizer = Optimizer(self.model, task.settings, variants)
        self.schedule = None if task.settings.schedule == "constant" else Schedule(task.settings, len(stack), device)
        self.rows = rows or range(len(stack))
        self.history = History(task, stack, device, self.rows, max(self.stage_starts, default=0))
        self._get_ready()

    def _turn_to(self, trainer: Trainer) -> None:
        """The passes from here on run on its graph."""
        self.inputs = trainer.x, trainer.graph
        if self.traits.take_labels:
            known = trainer.task.train[self.split].spread_over(trainer.graph.num_nodes)
            self.traits.take_labels(torch.as_tensor(known, device=self.device))

    def _get_ready(self) -> None:
        """For the rows that the stack now has."""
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
        self._get_ready()

    def begin_stage(self, stage: int) -> None:
        """From each row's best epoch so far: its weights, and the optimiser's averages."""
        with torch.no_grad():
            for name, tensor in self._state().items():
                tensor.copy_(self.history.kept[name].view_as(tensor))
        self.stage = stage
        self.traits.begin_stage(stage)
        self._get_ready()

    def state(self) -> dict[str, Any]:
        """All that it needs to go on, but for the model and torch's random numbers."""
        return {
            "live": self.history.live,
            "stage": self.stage,
            "history": self.history.state(),
            "moments": self.optimizer.moments,
            "schedule": tensors_of(self.schedule) if self.schedule else {},
            "masks": [stream.state for stream in self.masks.streams],
        }

    def take_shape(self, state: Mapping[str, Any]) -> None:
        """Get the rows and the stage of a saved `state`."""
        if state["live"] != self.history.live:
            self.narrow(state["live"])
        self.stage = state["stage"]
        for stage in range(1, self.stage + 1):
            self.traits.begin_stage(stage)

    def take_state(self, state: Mapping[str, Any]) -> None:
        """Once it has the shape, and the model has its weights."""
        self.history.take_state(state["history"])
        for moments, stored in zip(self.optimizer.moments, state["moments"], strict=True):
            for moment, values in zip(moments, stored, strict=True):
                moment.copy_(values)
        if self.schedule:
            take_tensors(self.schedule, state["schedule"])
        for stream, position in zip(self.masks.streams, state["masks"], strict=True):
            stream.state = position
        self._get_ready()

    def epoch(self) -> None:
        """One step on the training nodes, or one on each of some batches; then one evaluation of the whole graph."""
        if self.for_steps is not self.trainer:
            self._turn_to(self.for_steps)
            if self.foreign and self.batches:  # whose precomputation must be this graph's
                self.forward(training=False)
        if self.batches:
            with self.batches.after_epoch(int(self.history.epoch), self._step_on, self.optimizer.parameters) as loss:
                self._evaluate(loss)
        else:
            logits = self.logits if self.reuses_pass else self.forward(training=True, on=self.targets)
            self._evaluate(self._descend(self.targets.loss(self.targets.pick(logits))))

    def _evaluate(self, loss: Tensor) -> None:
        if self.for_steps is not self.trainer:
            self._turn_to(self.trainer)
        self.logits = self.forward(training=self.reuses_pass, on=self.history.val)
        val_loss = self.history.record(loss, self.logits, self.outputs)
        if self.schedule:
            self.schedule.advance(val_loss)

    def _step_on(self, step: Step) -> Tensor:
        self.set_training(True)
        self.masks.focus = None
        with torch.enable_grad():
            return self._descend(step.loss(self.model(step.x, step.graph)))

    def _descend(self, loss: Tensor) -> Tensor:
        total = loss + self.traits.penalty() if self.traits.penalty else loss
        # Replicates share no parameter, so each gets the gradient of its own loss.
        self.optimizer.step(total.sum(), self.schedule.factor if self.schedule else None)
        return loss

    def forward(self, training: bool, on: Targets | None = None) -> Tensor:
        """With `on`, only those nodes' logits are sure to be right."""
        self.set_training(training)
        self.masks.focus = on.mask if on and self.focused else None
        with torch.set_grad_enabled(training):
            return self.model(*self.inputs)

    def outputs(self) -> dict[str, Tensor]:
        """All that is kept of a best epoch."""
        logits = self.forward(training=False) if self.focused else self.logits
        return {"logits": logits, **readings_of(self.model), **self._state()}

    def _state(self) -> dict[str, Tensor]:
        """As much as is saved, or needed to start another stage."""
        has_next_stage = self.stage < len(self.stage_starts)
        state = {}
        if self.task.keeps_weights or has_next_stage:
            state = {WEIGHTS + name: tensor for name, tensor in weights_of(self.model).items()}
        if has_next_stage:
            state |= {AVERAGES + name: tensor for name, tensor in self.optimizer.averages().items()}
        return state
