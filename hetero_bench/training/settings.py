"""The `train.*` keys."""

import re
from dataclasses import dataclass
from typing import Literal

from hetero_bench.base.bounds import Count, InnerShare, Natural, NonNegative, Positive
from hetero_bench.base.errors import UserError

Score = Literal["accuracy", "roc_auc"]


@dataclass(frozen=True)
class TrainSettings:
    lr: Positive = 0.01
    weight_decay: NonNegative = 5e-4
    epochs: Count = 500
    patience: Count | None = None
    stop: Literal["best", "either", "trend"] = "best"
    min_epochs: Natural = 0
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    no_decay: tuple[str, ...] = ()
    schedule: Literal["constant", "linear", "plateau"] = "constant"
    schedule_every: Count = 50
    schedule_cut: InnerShare = 0.2
    select: Literal["val_score", "val_loss"] = "val_score"
    seeds: Count = 1
    device: str = "auto"
    stack: Literal["auto"] | Count = "auto"
    workers: Literal["auto"] | Count = "auto"
    kernels: Literal["auto"] | bool = "auto"
    replay: bool = True
    gpu_check: bool = True

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d*))?", self.device):
            raise UserError(f"train.device={self.device} is not a device. Use auto, cpu, cuda or cuda:N.")
