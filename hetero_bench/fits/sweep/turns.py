"""What a sweep's ledger hands out to be trained, and what it gets back."""

from dataclasses import dataclass, field
from typing import Any

Point = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    """A point that is due to be trained, for a `share` of its epochs."""

    slot: int
    point: Point = field(compare=False)
    share: float = 1.0
    split: int | None = None  # the only one to train on, where each split has a search of its own
    number: int | None = field(default=None, compare=False)  # of its Optuna trial, once it has one


@dataclass(frozen=True)
class TurnEnd:
    """With a validation score for each split that has one. A pruned turn has none."""

    val_by_split: dict[int, float] = field(default_factory=dict)
    pruned: bool = False
    error: str = ""
    epochs: int = 0  # trained, over all splits
    seconds: float = 0
