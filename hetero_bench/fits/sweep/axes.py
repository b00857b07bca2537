"""An axis lays a swept key's values along a line from 0 to 1."""

import math
from typing import Any

from hetero_bench.config.sweep import SpaceEntry

GROUPS = 5  # that a range is cut into
MOST_LISTED = 10  # whole numbers of a range that are taken one by one
LONGEST_STEP = 10  # the factor by which an end is moved at most


class Axis:
    """It has at least two values. Listed ones are evenly spaced, and numbers among them are in order."""

    def __init__(self, key: str, entry: SpaceEntry) -> None:
        self.key, self.entry = key, entry
        self.is_ordered = all(type(choice) in (int, float) for choice in entry.values)
        self.listed: list[Any] = []
        if entry.kind == "list" or entry.size <= MOST_LISTED:
            self.listed = sorted(entry.listed) if self.is_ordered else entry.values
        self.groups = len(self.listed) or GROUPS

    def position(self, value: Any) -> float:
        if self.listed:
            return self.listed.index(value) / (len(self.listed) - 1)
        low, high = self.entry.values
        if self.entry.kind == "log":
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)

    def value_at(self, position: float) -> Any:
        """Return a range's value, rounded for people. The range goes on beyond its ends."""
        low, high = self.entry.values
        value = low * (high / low) ** position if self.entry.kind == "log" else low + (high - low) * position
        return round(value) if self.entry.kind == "int" else _rounded(value)

    def group(self, value: Any) -> int:
        return self.listed.index(value) if self.listed else min(GROUPS - 1, int(GROUPS * self.position(value)))

    def distance(self, one: Any, other: Any) -> float:
        return abs(self.position(one) - self.position(other)) if self.is_ordered else float(one != other)

    def end_of(self, value: Any) -> int:
        """Return -1 at the low end, 1 at the high end, and 0 between them or where the values have no order."""
        return {0: -1, self.groups - 1: 1}.get(self.group(value), 0) if self.is_ordered else 0

    def widened(self, end: int) -> list[Any]:
        """Return entries of `sweep.space` that go on beyond an end, the boldest first. None goes past 0."""
        kind = self.entry.kind
        if kind == "list":
            last, before = self.listed[:2] if end < 0 else reversed(self.listed[-2:])
            return [sorted([*self.listed, value]) for value in _next_values(last, before)]
        low, high = self.entry.values
        last = low if end < 0 else high
        entries = []
        for step in (1 / 3, 1 / 6):
            value = self.value_at(-step if end < 0 else 1 + step)
            if kind == "int" and value == last:
                value += end
            if value * last > 0:
                entries.append(f"{kind}({min(low, value):g},{max(high, value):g})")
        return entries


def _next_values(last: float, before: float) -> list[float]:
    """Take a list's last step once more, as a factor if it is at least a doubling, and then smaller steps."""
    values = [last + (last - before), last + (last - before) / 2, last / 2 if last < before else last]
    if last and not 0.5 < before / last < 2:
        factor = last / before if before else LONGEST_STEP
        values.insert(0, last * min(max(factor, 1 / LONGEST_STEP), LONGEST_STEP))
    is_whole = isinstance(last, int) and isinstance(before, int)
    values = [round(value) if is_whole else _rounded(value) for value in values]
    return [value for value in values if value * last > 0 and (value - last) * (last - before) > 0]


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
