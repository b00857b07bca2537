"""Learning curves and the best epoch so far, kept on the device so that no epoch waits for it."""

from collections.abc import Callable

import torch
from torch import Tensor

from hetero_bench.training.scores import Targets
from hetero_bench.training.stopping import Stopping
from hetero_bench.training.task import Outcome, Stack, Task

CURVES = ("train_loss", "val_loss", "val_score")


class History:
    """A replicate is `active` until it diverges or runs out of patience; after that its record is frozen."""

    def __init__(self, task: Task, stack: Stack, device: torch.device) -> None:
        self.task, self.stack = task, stack
        self.val = Targets([task.val[replicate.split] for replicate in stack], task.x.shape[0], device)
        size = len(stack)
        self.epoch = torch.zeros(1, dtype=torch.long, device=device)
        self.curves = torch.zeros(task.settings.epochs, len(CURVES), size, dtype=torch.float64, device=device)
        self.best = torch.full((size,), -torch.inf, dtype=torch.float64, device=device)
        self.best_epoch = torch.zeros(size, dtype=torch.long, device=device)
        self.epochs_run = torch.zeros(size, dtype=torch.long, device=device)
        self.active = torch.ones(size, dtype=torch.bool, device=device)
        self.diverged = torch.zeros(size, dtype=torch.bool, device=device)
        self.stopping = Stopping(task.settings, size, device)
        self.kept: dict[str, Tensor] = {}
        self.on_device = device.type != "cpu"  # where asking whether any replicate improved would mean a wait

    @torch.no_grad()
    def record(self, train_loss: Tensor, logits: Tensor, outputs: Callable[[], dict[str, Tensor]]) -> Tensor:
        """Note an epoch: the loss before its step, the logits after, and what to keep. Returns the validation loss."""
        settings, size = self.task.settings, len(self.stack)
        picked = self.val.pick(logits)
        val_loss, val_score = self.val.loss(picked), self.val.score(picked, self.task.score)
        self.curves.index_copy_(0, self.epoch, torch.stack([train_loss, val_loss, val_score])[None])
        self.epochs_run += self.active

        finite = (logits.reshape(size, -1).sum(dim=1) + train_loss + val_loss).isfinite()
        self.diverged |= self.active & ~finite
        self.active &= finite

        merit = val_score if settings.select == "val_score" else -val_loss
        better = self.active & (merit > self.best)  # strictly: of equal epochs, the first counts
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
        """Each replicate's validation score at its best epoch so far."""
        return self.curves[:, CURVES.index("val_score")].gather(0, self.best_epoch[None])[0]

    def outcomes(self) -> list[Outcome]:
        curves = self.curves.permute(2, 1, 0).cpu().numpy()
        kept = {name: value.cpu().numpy() for name, value in self.kept.items()}
        logits = kept.pop("logits")
        best_epoch, epochs_run, diverged = (t.tolist() for t in (self.best_epoch, self.epochs_run, self.diverged))
        return [
            Outcome(
                replicate,
                state="diverged" if diverged[i] else "complete",
                best_epoch=best_epoch[i],
                val=float(curves[i, CURVES.index("val_score"), best_epoch[i]]),
                logits=logits[i],
                readings={name: value[i] for name, value in kept.items()},
                curves=dict(zip(CURVES, curves[i, :, : epochs_run[i]], strict=True)),
            )
            for i, replicate in enumerate(self.stack)
        ]
