"""Learning curves and the best epoch so far, kept on the device so that no epoch waits for it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from hetero_bench.nn.foreign import at_least_float32
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.scoring.scores import SCORES
from hetero_bench.training.scoring.targets import Targets
from hetero_bench.training.stopping import Stopping
from hetero_bench.training.task import Outcome, Replicate, Stack, Task

CURVES = ("train_loss", "val_loss", "val_score")
WEIGHTS, AVERAGES = "weights.", "averages."  # how the names of those begin, among what is kept of a best epoch


class History:
    """A replicate is `active` until it diverges, runs out of patience or is stopped; then its record is frozen.

    `stack` is what the history began with, and `rows` are its positions in the stack that the trainer was given.
    The tensors cover only the `live` part of `stack`, which narrowing has left. `last_stage` is the epoch at
    which the model's last stage begins.
    """

    def __init__(self, task: Task, stack: Stack, device: torch.device, rows: range, last_stage: int = 0) -> None:
        self.task, self.stack, self.device, self.rows = task, stack, device, rows
        self.live = list(range(len(stack)))
        self.taken_out: dict[int, Outcome] = {}
        self.stopped: set[int] = set()
        self.newly_stopped = False
        self.val = self.targets(task, task.val)
        size = len(stack)
        self.epoch = torch.zeros(1, dtype=torch.long, device=device)
        self.curves = torch.zeros(task.settings.epochs, len(CURVES), size, dtype=torch.float64, device=device)
        self.best = torch.full((size,), -torch.inf, dtype=torch.float64, device=device)
        self.best_loss = torch.full((size,), torch.inf, device=device)
        self.best_epoch = torch.zeros(size, dtype=torch.long, device=device)
        self.epochs_run = torch.zeros(size, dtype=torch.long, device=device)
        self.active = torch.ones(size, dtype=torch.bool, device=device)
        self.diverged = torch.zeros(size, dtype=torch.bool, device=device)
        self.stopping = Stopping(task.settings, size, device, last_stage)
        self.kept: dict[str, Tensor] = {}
        self.on_device = device.type != "cpu"  # where asking whether any replicate improved would mean a wait

    def targets(self, task: Task, by_split: Mapping[int, Labeled]) -> Targets:
        parts = [by_split[self.stack[index].split] for index in self.live]
        return Targets(parts, task.x.shape[0], self.device, balanced=task.settings.balances_classes)

    @torch.no_grad()
    def record(self, train_loss: Tensor, logits: Tensor, outputs: Callable[[], dict[str, Tensor]]) -> Tensor:
        """Note an epoch: the loss before its step, the logits after, and what to keep. Return the validation loss."""
        settings = self.task.settings
        size = len(self.live)
        picked = self.val.pick(logits)
        val_loss = self.val.loss(picked)
        val_score = SCORES[self.task.score].formula(self.val, picked)
        self.curves.index_copy_(0, self.epoch, torch.stack([train_loss, val_loss, val_score])[None])
        self.epochs_run += self.active

        finite = (logits.reshape(size, -1).sum(dim=1) + train_loss + val_loss).isfinite()
        self.diverged |= self.active & ~finite
        self.active &= finite

        merit = val_score if settings.select == "val_score" else -val_loss
        better = merit > self.best  # strictly: of equal epochs, the first counts
        if self.task.ties_by_loss:  # where a rare class can leave the score unmoved for the whole training
            better |= (merit == self.best) & (val_loss < self.best_loss)
            self.best_loss.copy_(torch.where(better, val_loss, self.best_loss))
        better &= self.active
        if self.on_device or not self.kept or better.any():
            torch.where(better, merit, self.best, out=self.best)
            torch.where(better, self.epoch, self.best_epoch, out=self.best_epoch)
            for name, value in outputs().items():
                value = value if size > 1 else value[None]
                if name not in self.kept:
                    self.kept[name] = torch.zeros_like(value)
                torch.where(better.view(size, *[1] * (value.dim() - 1)), value, self.kept[name], out=self.kept[name])

        if settings.patience is not None:
            val_losses = self.curves[:, CURVES.index("val_loss")]
            self.active &= self.stopping.goes_on(self.epoch, self.best_epoch, val_losses, val_score)
        self.epoch += 1
        return val_loss

    def best_scores(self) -> Tensor:
        """For each of `rows`, return the validation score at its best epoch so far. This waits for the device."""
        live = self.curves[:, CURVES.index("val_score")].gather(0, self.best_epoch[None])[0].tolist()
        scores = {index: outcome.val for index, outcome in self.taken_out.items()}
        scores |= zip(self.live, live, strict=True)
        return torch.tensor([scores[index] for index in range(len(self.stack))], dtype=torch.float64)

    def stop(self, rows: Iterable[int]) -> None:
        """End these of `rows` after the present epoch, and ignore any others. Their outcomes still come back."""
        self.stopped.update(map(int, rows))
        if places := [place for place, index in enumerate(self.live) if self.rows[index] in self.stopped]:
            self.active[places] = False
            self.newly_stopped = True

    def going_on(self) -> list[int]:
        """Return the places, among the live rows, of those that are active. This waits for the device."""
        self.newly_stopped = False
        ended = set((~self.active).nonzero().flatten().tolist())
        running = (place for place, index in enumerate(self.live) if self.rows[index] not in self.stopped)
        return [place for place in running if place not in ended]

    def narrow(self, places: list[int]) -> None:
        """Keep these of the live rows, and put the others' outcomes aside."""
        self.taken_out |= self._outcomes(sorted(set(range(len(self.live))) - set(places)))
        self.live = [self.live[place] for place in places]
        self.val = self.targets(self.task, self.task.val)
        self.curves = self.curves[..., places]
        self.best, self.best_epoch, self.epochs_run, self.active, self.diverged = (
            by_row[places] for by_row in (self.best, self.best_epoch, self.epochs_run, self.active, self.diverged)
        )
        self.best_loss = self.best_loss[places]
        self.kept = {name: value[places] for name, value in self.kept.items()}
        self.stopping.narrow(places)

    def state(self) -> dict[str, Any]:
        return {
            "tensors": tensors_of(self),
            "stopping": tensors_of(self.stopping),
            "kept": self.kept,
            "stopped": [index for index, row in enumerate(self.rows) if row in self.stopped],
            "taken_out": {
                index: vars(outcome) | {"replicate": tuple(outcome.replicate)}
                for index, outcome in self.taken_out.items()
            },
        }

    def take_state(self, state: Mapping[str, Any]) -> None:
        take_tensors(self, state["tensors"])
        take_tensors(self.stopping, state["stopping"])
        self.kept = {name: value.to(self.device) for name, value in state["kept"].items()}
        self.stopped = {self.rows[index] for index in state["stopped"]}
        self.taken_out = {
            index: Outcome(**values | {"replicate": Replicate(*values["replicate"])})
            for index, values in state["taken_out"].items()
        }

    def outcomes(self) -> list[Outcome]:
        """They come in the order of `stack`."""
        found = self.taken_out | self._outcomes(list(range(len(self.live))))
        return [found[index] for index in range(len(self.stack))]

    def _outcomes(self, places: list[int]) -> dict[int, Outcome]:
        curves = self.curves.permute(2, 1, 0)[places].cpu().numpy()
        unwanted = (AVERAGES,) if self.task.keeps_weights else (AVERAGES, WEIGHTS)
        wanted = (name for name in self.kept if not name.startswith(unwanted))
        kept = {name: at_least_float32(self.kept[name][places]).cpu().numpy() for name in wanted}
        logits = kept.pop("logits")
        weights = {name.removeprefix(WEIGHTS): kept.pop(name) for name in list(kept) if name.startswith(WEIGHTS)}
        by_row = torch.stack([self.best_epoch, self.epochs_run, self.diverged])
        best_epoch, epochs_run, diverged = by_row[:, places].tolist()
        return {
            index: Outcome(
                self.stack[index],
                state="diverged" if diverged[i] else "complete",
                best_epoch=best_epoch[i],
                val=float(curves[i, CURVES.index("val_score"), best_epoch[i]]),
                logits=logits[i],
                readings={name: value[i] for name, value in kept.items()},
                curves=dict(zip(CURVES, curves[i, :, : epochs_run[i]], strict=True)),
                weights={name: value[i] for name, value in weights.items()},
            )
            for i, index in enumerate(self.live[place] for place in places)
        }


def tensors_of(part: object) -> dict[str, Tensor]:
    return {name: value for name, value in vars(part).items() if isinstance(value, Tensor)}


def take_tensors(part: object, stored: Mapping[str, Tensor]) -> None:
    for name, tensor in tensors_of(part).items():
        tensor.copy_(stored[name])
