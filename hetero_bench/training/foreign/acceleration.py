"""Which of a user's models are accelerated, and going back to the class as written if that fails."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import nn

from hetero_bench.nn.accelerated.state import SpeedNotes
from hetero_bench.nn.accelerated.support import why_unsupported
from hetero_bench.nn.foreign import accelerate, foreign_parts
from hetero_bench.training.foreign.both_ways import BothWays, Clearance, cause_of
from hetero_bench.training.hardware.machine import using_precision
from hetero_bench.training.traits import ModelFactory

T = TypeVar("T")


class Acceleration:
    """It serves the models of one graph. `notes` are those of the last one that had code of the user's."""

    def __init__(self, wanted: bool) -> None:
        self.wanted = wanted
        self.notes: SpeedNotes | None = None
        self._clearances: dict[str, Clearance] = {}
        self._failure: str | None = None
        self._is_at_work = False

    def offer(self, model: nn.Module, factory: ModelFactory, both_ways: BothWays) -> None:
        """Accelerate the user's parts of a model that `factory` built, unless something stands in the way."""
        if not foreign_parts(model):
            return
        if repr(factory) not in self._clearances:
            self._clearances[repr(factory)] = self._clear(model, factory, both_ways)
        clearance = self._clearances[repr(factory)]
        self.notes = SpeedNotes()
        if obstacle := self._failure or clearance.obstacle:
            self.notes.slow.add(f"all of it, because {obstacle}")
            return
        self.notes.slow |= clearance.slow
        if clearance.faster:
            accelerate(model, self.notes, tried=clearance.faster)
            self._is_at_work = True

    def _clear(self, model: nn.Module, factory: ModelFactory, both_ways: BothWays) -> Clearance:
        if not self.wanted:
            return Clearance("train.kernels is false")
        if obstacle := why_unsupported(model):
            return Clearance(obstacle)
        # A count of the training's memory must not see it, and a lower precision would hide a difference.
        with torch.utils._python_dispatch._disable_current_modes(), using_precision("float32"):
            return both_ways.clearance(factory)

    def facts(self) -> dict[str, Any]:
        if self.notes is None:
            return {}
        return {"acceleration": {"faster": sorted(self.notes.faster), "slow": sorted(self.notes.slow)}}

    def or_as_written(self, work: Callable[[], T]) -> T:
        """`work` builds a model, offers it and runs it. A class can do in a late epoch what no trial has shown."""
        self._failure, self._is_at_work = None, False
        try:
            return work()
        except Exception as error:
            if not self._is_at_work:
                raise
            self._failure = cause_of(error)
        return work()

    def unguarded(self, listener: Callable[..., None]) -> Callable[..., None]:
        """Wrap a function that `work` calls, and whose errors are not the model's."""

        def listen(*args: Any) -> None:
            was_at_work, self._is_at_work = self._is_at_work, False
            listener(*args)
            self._is_at_work = was_at_work

        return listen
