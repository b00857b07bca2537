"""The `train.*` keys."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from hetero_bench.base.bounds import Count, InnerShare, NonNegative, Positive, whole
from hetero_bench.base.errors import UserError

Span = Annotated[int, whole(1, 1_000_000_000)]  # of epochs. One longer than the training never ends.


@dataclass(frozen=True)
class TrainSettings:
    lr: Positive = 0.01
    weight_decay: NonNegative = 5e-4
    epochs: Annotated[int, whole(1, 10_000_000)] = 500
    patience: Span | None = None
    stop: Literal["best", "either", "trend"] = "best"
    min_epochs: Annotated[int, whole(0, 1_000_000_000)] = 0
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    no_decay: tuple[str, ...] = ()
    schedule: Literal["constant", "linear", "plateau"] = "constant"
    schedule_every: Span = 50
    schedule_cut: InnerShare = 0.2
    select: Literal["val_score", "val_loss"] = "val_score"
    seeds: Annotated[int, whole(1, 10_000)] = 1
    device: str = "auto"
    stack: Literal["auto"] | Count = "auto"
    workers: Literal["auto"] | Annotated[int, whole(1, 1024)] = "auto"
    kernels: Literal["auto"] | bool = "auto"
    spill: Literal["auto"] | bool = "auto"
    replay: bool = True
    gpu_check: bool = True
    class_weight: Literal["none", "balanced"] = "none"
    save: Literal["auto"] | bool = "auto"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d*))?", self.device):
            raise UserError(f"train.device={self.device} is not a device. Use auto, cpu, cuda or cuda:N.")

    @property
    def balances_classes(self) -> bool:
        return self.class_weight == "balanced"
