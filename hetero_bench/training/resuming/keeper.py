import math
import random
import time
import warnings
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.models.custom import Custom
from hetero_bench.nn.accelerated.lazy import Lazy
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.training.building import is_built_in
from hetero_bench.training.hardware.host_state import Fingerprint, shared_variables
from hetero_bench.training.resuming.packing import REGISTERS, Arrays, Packed, Unpacker
from hetero_bench.training.stack_training import StackTraining

SLOW_SAVE = 10  # seconds. After a save that took longer than this, the next one comes later in proportion


class SavedState(Protocol):
    """It keeps a stack's state. If the stack is trained in parts, each has its own, by its `rows`."""

    @property
    def seconds(self) -> float:
        """Return the time between two saves."""

    def read(self, rows: range) -> Arrays | None: ...

    def write(self, rows: range, epochs: int, arrays: Arrays) -> None: ...

    def discard(self) -> None: ...


class MisfitError(Exception):
    """A saved state is not of this training."""


class Keeper:
    """It is made after a training's first epoch, which a resumed one runs again.

    Whatever a model builds on first use is then there, and only what changes later has to be stored.
    """

    def __init__(self, training: StackTraining, store: SavedState | None) -> None:
        self.training, self.store = training, store
        self.done = self.saved = 1  # epochs
        self.due = time.monotonic() + store.seconds if store else math.inf
        self.is_built_in = is_built_in(training.model)
        self.first_tensors: Mapping[str, Any] = {}
        self.unsaved: dict[str, bytes | None] = {}
        if store and not self.is_built_in:
            packed = Packed({"model": training.model}, {})
            self.first_tensors = packed.tensors
            self.unsaved = self._fingerprints(packed)

    def resume(self) -> bool:
        training = self.training
        arrays = self.store.read(training.history.rows) if self.store else None
        if arrays is None:
            return False
        try:
            stored = Unpacker(arrays, training.device)
            state = stored.unpack("state")
            if state.get("is_accelerated", self._is_accelerated) != self._is_accelerated:
                raise MisfitError  # the two ways draw other dropout masks
            training.take_shape(state)
            stored.unpack("model", training.model)
            for name, values in stored.unpack("inputs").items():
                _inputs(training.model)[name].copy_(values)
            training.take_state(state)
            self._set_generators(stored.unpack("generators"))
            self.done = self.saved = stored.unpack("done")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise MisfitError from error
        return True

    def count_an_epoch(self) -> None:
        self.done += 1
        if time.monotonic() >= self.due:
            self.save()

    def save(self) -> None:
        """A training that cannot be saved still goes on."""
        if self.store is None or self.saved == self.done:
            return
        started, training = time.monotonic(), self.training
        values = {
            "state": training.state() | {"is_accelerated": self._is_accelerated},
            "model": training.model,
            "inputs": _edited_inputs(training.model),
            "generators": self._generators(),
            "done": self.done,
        }
        packed = Packed(values, self.first_tensors)
        if changed := self._changed(packed):
            warnings.warn(
                f"The model changes {changed}, which cannot be saved, so a training that is cut short would start "
                "again. Keep what changes in the model's own attributes, as numbers, tensors, lists or dicts.",
                stacklevel=1,
            )
        else:
            try:
                self.store.write(training.history.rows, self.done, packed.arrays())
            except OSError as error:
                warnings.warn(f"The running training could not be saved ({error.strerror}).", stacklevel=1)
        self.saved, now = self.done, time.monotonic()
        self.due = now + self.store.seconds * max(1, (now - started) / SLOW_SAVE)

    @property
    def _is_accelerated(self) -> bool:
        return any(part.accelerator for part in foreign_parts(self.training.model))

    def _changed(self, packed: Packed) -> str | None:
        """Name something that is not stored, and is not as it was after the first epoch."""
        if self.is_built_in:
            return None
        now = self._fingerprints(packed)
        for path in [*now, *self.unsaved]:
            if now.get(path, b"") != self.unsaved.get(path, b""):
                words = path.removeprefix("model.").split(".")
                return ".".join(word for word in words if word not in REGISTERS).removeprefix("foreign.module.")
        return None

    def _fingerprints(self, packed: Packed) -> dict[str, bytes | None]:
        values = packed.left_out | dict(shared_variables(self.training.model))
        return {path: Fingerprint(value).content for path, value in values.items()}

    def _generators(self) -> dict[str, Any]:
        device = self.training.device
        states: dict[str, Any] = {"torch": torch.get_rng_state()}
        if device.type == "cuda":
            states["cuda"] = torch.cuda.get_rng_state(device)
        if not self.is_built_in:
            states |= {"numpy": np.random.get_state(), "python": random.getstate()}
        return states

    def _set_generators(self, states: Mapping[str, Any]) -> None:
        device = self.training.device
        torch.set_rng_state(states["torch"])
        if device.type == "cuda" and "cuda" in states:
            torch.cuda.set_rng_state(states["cuda"], device)
        if not self.is_built_in:
            np.random.set_state(states["numpy"])
            random.setstate(states["python"])


def _inputs(model: nn.Module) -> Mapping[str, Any]:
    return model.offered if isinstance(model, Custom) else {}


def _edited_inputs(model: nn.Module) -> dict[str, Tensor]:
    """Return those that the class has changed in place, or all on a torch that does not count edits."""
    edited = {}
    for name, value in _inputs(model).items():
        if isinstance(value, Lazy) and not value.is_intact:
            edited[name] = value.dense("saving")
        elif type(value) is Tensor and value.layout == torch.strided and getattr(value, "_version", 1) > 0:
            edited[name] = value
    return edited
