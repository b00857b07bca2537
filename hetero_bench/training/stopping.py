"""When a replicate stops early, and how its learning rate falls. Both are kept on the device, for each replicate."""

import torch
from torch import Tensor

from hetero_bench.training.settings import TrainSettings

PLATEAU_MARGIN = 1e-4  # as in torch's ReduceLROnPlateau, a smaller relative gain does not count


class Stopping:
    def __init__(self, settings: TrainSettings, size: int, device: torch.device, last_stage: int = 0) -> None:
        self.settings = settings
        self.min_epochs = settings.min_epochs
        if last_stage:  # it gets its whole patience, however long ago the best epoch was
            self.min_epochs = max(self.min_epochs, last_stage + (settings.patience or 0))
        self.records = torch.full((2, size), -torch.inf, dtype=torch.float64, device=device)
        self.last_record = torch.zeros(size, dtype=torch.long, device=device)
        self.epochs = torch.arange(settings.epochs, device=device)[:, None]

    def narrow(self, rows: list[int]) -> None:
        self.records, self.last_record = self.records[:, rows], self.last_record[rows]

    def goes_on(self, epoch: Tensor, best_epoch: Tensor, val_losses: Tensor, val_score: Tensor) -> Tensor:
        """`val_losses` has a row for each epoch, filled up to this one."""
        patience, rule = self.settings.patience, self.settings.stop
        assert patience is not None
        if rule == "best":
            keep = epoch - best_epoch < patience
        elif rule == "either":
            merits = torch.stack([-val_losses.index_select(0, epoch)[0], val_score])
            torch.where((merits > self.records).any(dim=0), epoch, self.last_record, out=self.last_record)
            torch.maximum(self.records, merits, out=self.records)
            keep = epoch - self.last_record < patience
        else:
            window = (self.epochs >= epoch - patience) & (self.epochs < epoch)
            mean = (val_losses * window).sum(dim=0) / patience
            keep = (epoch < patience) | (val_losses.index_select(0, epoch)[0] <= mean)
        return keep | (epoch + 1 < self.min_epochs) if self.min_epochs else keep


class Schedule:
    """It gives each replicate's share of its learning rate. `factor` is what the cuts so far have left."""

    def __init__(self, settings: TrainSettings, size: int, device: torch.device) -> None:
        self.settings = settings
        self.factor = torch.ones(size, device=device)
        self.lowest = torch.full((size,), torch.inf, device=device)
        self.waited = torch.zeros(size, dtype=torch.long, device=device)

    def narrow(self, rows: list[int]) -> None:
        self.factor, self.lowest, self.waited = self.factor[rows], self.lowest[rows], self.waited[rows]

    def share_at(self, epoch: Tensor) -> Tensor:
        share, warmup = self.factor, self.settings.warmup
        if self.settings.schedule == "cosine":
            progress = (epoch - warmup).clamp_min(0) / max(1, self.settings.epochs - warmup)
            share = share * (1 + torch.cos(torch.pi * progress)) / 2
        return share * ((epoch + 1) / warmup).clamp_max(1) if warmup else share

    def advance(self, val_loss: Tensor) -> None:
        if self.settings.schedule not in ("linear", "plateau"):
            return
        cut, every = self.settings.schedule_cut, self.settings.schedule_every
        self.waited += 1
        if self.settings.schedule == "linear":
            due = self.waited >= every
            self.factor.sub_(cut * due).clamp_min_(0)
        else:
            better = val_loss < self.lowest * (1 - PLATEAU_MARGIN)
            torch.where(better, val_loss, self.lowest, out=self.lowest)
            due = self.waited.mul_(~better) > every
            self.factor.mul_(1 - cut * due)
        self.waited.mul_(~due)
