"""All that a model may keep outside the GPU, and that a replayed epoch would therefore leave as it is."""

import inspect
import io
import pickle
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import ModuleType

import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.training.traits import readings_of

LIBRARIES = ("builtins", "abc", "torch", "torch_geometric", "hetero_bench")


class Fingerprint(pickle.Pickler):
    """It records any value at one moment. The pickle is only compared, and never loaded.

    A tensor counts by its identity, and on the CPU by its edits too.
    """

    def __init__(self, value: object, readings: Sequence[object] = ()) -> None:
        file = io.BytesIO()
        super().__init__(file)
        self.readings = readings
        self.held: list[object] = []  # so that no later object gets the id of one of these
        self.content: bytes | None = None
        with suppress(Exception):  # a user's attribute may refuse in any way, and then nothing is known
            self.dump(value)
            self.content = file.getvalue()

    def persistent_id(self, value: object) -> str | None:
        if any(value is readings for readings in self.readings):  # written in every pass, and read on the GPU
            return "readings"
        if not (isinstance(value, Tensor | ModuleType | type | property) or inspect.isroutine(value)):
            return None
        self.held.append(value)
        edits = value._version if isinstance(value, Tensor) and value.is_cpu else 0
        return f"{id(getattr(value, '__func__', value))} {edits}"


class HostState(Fingerprint):
    """It covers a model's attributes, the variables that its methods name, and the CPU's random generators."""

    def __init__(self, model: nn.Module) -> None:
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
        readings = [readings_of(module) for module in model.modules()]
        super().__init__((model, list(shared_variables(model)), generators), readings)

    def equals(self, other: "HostState") -> bool:
        return self.content is not None and self.content == other.content


def shared_variables(model: nn.Module) -> Iterator[tuple[str, object]]:
    """Yield the attributes of the user's classes, and the global and enclosed variables of their methods."""
    for kind in dict.fromkeys(base for module in model.modules() for base in type(module).__mro__):
        if kind.__module__.partition(".")[0] in LIBRARIES:
            continue
        for name, member in vars(kind).items():
            if inspect.isfunction(member):
                named = inspect.getclosurevars(member)
                for variable, value in {**named.globals, **named.nonlocals}.items():
                    yield f"{variable} in {kind.__name__}.{name}", value
            elif not name.startswith(("__", "_abc_")):
                yield f"{kind.__name__}.{name}", member
