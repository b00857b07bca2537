"""These number types state their own range, which `config/checks.py` enforces on every config value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from hetero_bench.base.errors import UserError

MOST_TRAININGS = {"train.seeds": 100_000, "sweep.trials": 1_000_000}  # of that key's value × the splits


@dataclass(frozen=True)
class Bound:
    """`words` complete the sentence "It must be ...", and `holds` tests a number."""

    words: str
    holds: Callable[[float], bool]

    def __get_pydantic_core_schema__(self, kind: type, handler: Any) -> Any:
        from pydantic import AfterValidator  # the core runs without pydantic

        return AfterValidator(self._require).__get_pydantic_core_schema__(kind, handler)

    def _require(self, value: float) -> float:
        if not self.holds(value):
            raise ValueError(self.words)
        return value


def whole(least: int, most: int) -> Bound:
    return Bound(f"a whole number from {least} to {most:,}", lambda value: least <= value <= most)


def limit_trainings(key: str, value: int, splits: int) -> None:
    if value * splits > MOST_TRAININGS[key]:
        raise UserError(
            f"{key}={value} on {splits:,} split(s) asks for {value * splits:,} trainings, and the limit is "
            f"{MOST_TRAININGS[key]:,}. Lower {key}, or take fewer splits with split.count or split.indices."
        )


Count = Annotated[int, Bound("a whole number of at least 1", lambda value: value >= 1)]
Natural = Annotated[int, Bound("a whole number of at least 0", lambda value: value >= 0)]
Width = Annotated[int, whole(1, 1_000_000)]
Depth = Annotated[int, whole(1, 1000)]  # of layers or hops
Heads = Annotated[int, whole(1, 128)]
Odd = Annotated[int, Bound("an odd number from 1 to 999", lambda value: 1 <= value <= 999 and value % 2 == 1)]
Port = Annotated[int, Bound("a port from 0 (any free one) to 65535", lambda value: 0 <= value < 2**16)]
Positive = Annotated[float, Bound("a number above 0", lambda value: value > 0)]
NonNegative = Annotated[float, Bound("a number of at least 0", lambda value: value >= 0)]
Share = Annotated[float, Bound("a number from 0 to 1", lambda value: 0 <= value <= 1)]
InnerShare = Annotated[float, Bound("a number above 0 and below 1", lambda value: 0 < value < 1)]
DropoutRate = Annotated[float, Bound("a number from 0 to below 1", lambda value: 0 <= value < 1)]
