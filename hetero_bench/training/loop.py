import math
import platform
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch

from hetero_bench.base.interrupts import LastWords
from hetero_bench.nn import Adjacency
from hetero_bench.nn.seeding import own_generators
from hetero_bench.nn.sparse import node_features
from hetero_bench.nn.spill import spilling
from hetero_bench.training.building import is_fitted
from hetero_bench.training.failures import GpuCheckError, explain_out_of_memory, is_filled_by_others, is_out_of_memory
from hetero_bench.training.fitting import fit_replicate
from hetero_bench.training.foreign.acceleration import Acceleration
from hetero_bench.training.hardware.gpu_check import check_gpu, confirm
from hetero_bench.training.hardware.machine import using_precision
from hetero_bench.training.hardware.replay import Paced, Replayed
from hetero_bench.training.history import History
from hetero_bench.training.resuming.keeper import Keeper, MisfitError, SavedState
from hetero_bench.training.stack import PlacedTask
from hetero_bench.training.stack_training import StackTraining, build_training
from hetero_bench.training.task import Outcome, Stack, Task, Variant

# Asking a GPU which replicates are still active waits for it, so it is done this rarely.
CHECK_EVERY = 25
NARROW_AT = 0.8  # of a stack's rows, still active

OnEpoch = Callable[[int, History], None]


class Trainer:
    """It holds a task's features and propagation matrices on a device, and trains stacks on them.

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
        """Place the task afresh, which lets go of the indices that earlier stacks had the matrices keep."""
        with self._on_device():
            self.whole = self.for_steps = self._place(self.task)
            if self.task.trained_on is not None:
                self.for_steps = self._place(self.task.for_training())

    def _place(self, task: Task) -> PlacedTask:
        return PlacedTask(task, node_features(task.x, self.device), Adjacency(task.edges, task.x.shape[0], self.device))

    def build(
        self, stack: Stack, variants: Sequence[Variant] | None = None, rows: range | None = None
    ) -> StackTraining:
        variants = variants or [self.task.variant] * len(stack)
        return build_training(self.whole, self.for_steps, stack, variants, rows or range(len(stack)), self.acceleration)

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        settings = self.task.settings
        with explain_out_of_memory(self.device), using_precision(settings.precision, bool(settings.batch_size)):
            if self.on_gpu and self.device.index is not None:
                torch.cuda.set_device(self.device)  # for good: going back to cuda:0 could open a context there
            with own_generators(self.device):
                yield

    def facts(self) -> dict[str, Any]:
        facts = self.acceleration.facts() | ({"spilled": True} if self.spills else {})
        if not self.on_gpu:
            return facts | {"device_name": platform.machine()}
        return facts | {
            "device_name": torch.cuda.get_device_name(self.device),
            "gpu_check": self.gpu_check,
            "tf32": self.task.settings.precision == "tf32",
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
            on_epoch = self.acceleration.unguarded(on_epoch) if on_epoch else None
            with spilling() if self.spills else nullcontext():
                build = partial(self.build, stack, variants, rows)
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
        self, build: Callable[[], StackTraining], on_epoch: OnEpoch | None, store: SavedState | None
    ) -> list[Outcome]:
        try:
            return self._run(build(), on_epoch, store)
        except MisfitError:
            warnings.warn("A saved state does not fit its model as it now runs, so it is not used.", stacklevel=1)
        assert store is not None
        store.discard()
        return self._run(build(), on_epoch, store)

    def _run(self, training: StackTraining, on_epoch: OnEpoch | None, store: SavedState | None) -> list[Outcome]:
        history = training.history
        epochs = self.task.settings.epochs
        epoch = self._epoch_of(training)
        epoch()
        keeper = Keeper(training, store)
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

    def _epoch_of(self, training: StackTraining) -> Callable[[], None]:
        if self.on_gpu and self.task.settings.replay and not self.spills and training.has_one_graph:
            return Paced(Replayed(training.epoch, self.device, training.model), self.device)
        return Paced(training.epoch, self.device) if self.on_gpu else training.epoch


def _train_all(task: Task, device: str, variants: Sequence[Variant]) -> list[Outcome]:
    return Trainer(task, device).train(tuple(task.replicates), variants=variants)
