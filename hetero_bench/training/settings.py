import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from hetero_bench.base.bounds import Count, InnerShare, NonNegative, Positive, Share, whole
from hetero_bench.base.errors import UserError

Span = Annotated[int, whole(1, 1_000_000_000)]  # of epochs. One longer than the training never ends.
MostNeighbors = Count | Literal[-1] | None  # -1, as in PyG, and None both mean all
# The first hop's limit leaves all but a hub its every neighbour, which accuracy needs.
FANOUT, STEPS = (2000, 10), 100


@dataclass(frozen=True)
class ParameterGroup:
    params: tuple[str, ...] | str  # patterns of names
    lr: NonNegative | None = None
    weight_decay: NonNegative | None = None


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
    groups: dict[str, ParameterGroup] = field(default_factory=dict, hash=False)
    clip: Positive | None = None
    label_smoothing: Share = 0.0
    warmup: Annotated[int, whole(0, 1_000_000_000)] = 0
    schedule: Literal["constant", "linear", "plateau", "cosine"] = "constant"
    schedule_every: Span = 50
    schedule_cut: InnerShare = 0.2
    select: Literal["val_score", "val_loss"] = "val_score"
    precision: Literal["float32", "tf32", "bf16"] = "float32"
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
    batch_size: Count | None = None
    fanout: tuple[MostNeighbors, ...] | MostNeighbors = FANOUT
    steps: Count = STEPS

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d*))?", self.device):
            raise UserError(f"train.device={self.device} is not a device. Use auto, cpu, cuda or cuda:N.")
        if self.fanout == ():
            raise UserError("train.fanout=[] is empty. Give it a number for each hop, as in [25,10], or null for all.")
        if self.batch_size is None and (self.fanout, self.steps) != (FANOUT, STEPS):
            key = "steps" if self.fanout == FANOUT else "fanout"
            raise UserError(f"train.{key} changes nothing without batches. Set train.batch_size too, as in 256.")

    def for_one_step(self, spills: bool) -> "TrainSettings":
        """Return those of a training that only shows whether the model works, or how much memory it takes."""
        steps = 1 if self.batch_size else self.steps
        return replace(self, epochs=1, steps=steps, gpu_check=False, spill=True if spills else self.spill)

    def saves(self, is_users_graph: bool) -> bool:
        return is_users_graph if self.save == "auto" else self.save

    def fanout_over(self, hops: int) -> list[int | None]:
        """List the most neighbours at each hop, or None for all. The last entry serves all further hops."""
        given = self.fanout if isinstance(self.fanout, tuple) else (self.fanout,)
        limits = [None if most == -1 else most for most in given]
        return [limits[min(hop, len(limits) - 1)] for hop in range(hops)]

    @property
    def balances_classes(self) -> bool:
        return self.class_weight == "balanced"
