from collections.abc import Callable, Collection
from contextlib import nullcontext
from functools import wraps
from inspect import isbuiltin
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hetero_bench.nn import dense
from hetero_bench.nn.accelerated.features import Features
from hetero_bench.nn.accelerated.lazy import true_values
from hetero_bench.nn.accelerated.state import SpeedNotes, State, is_plain, saving_hooks
from hetero_bench.nn.accelerated.support import is_as_shipped
from hetero_bench.nn.sparse import SparseMatrix


class Swap(NamedTuple):
    owner: Any
    name: str
    as_written: Any
    replacement: Any


class Accelerator:
    """It serves one model, and adds what it sees to `notes`.

    `tried` is what a trial found could be made faster. The trial itself has none, and replaces all that it can.

    Functions are swapped for the length of a pass, and nothing is put on the model. A `TorchFunctionMode` could
    catch dropout too, but would slow down every other operation.
    """

    def __init__(self, model: nn.Module, notes: SpeedNotes, tried: Collection[str] | None = None) -> None:
        self.state = State(notes, thorough=tried is None)
        self.swaps: list[Swap] = []
        self._swap(F, "dropout", _dropout)
        self._swap(F, "linear", _linear)
        kinds = {type(module) for module in model.modules() if tried is None or type(module).__name__ in tried}
        if any(hasattr(kind, "propagate") for kind in kinds):  # only then, as importing PyG takes seconds
            from hetero_bench.nn.accelerated import layers, messages

            self._swap(messages.MessagePassing, "_index_select", messages.gather)
            self._swap(messages.MessagePassing, "aggregate", messages.aggregate)
            for cls in kinds.intersection(layers.REPLACED):
                if all(is_as_shipped(getattr(cls, step)) for step in layers.STEPS):
                    self._swap(cls, "forward", layers.forward)

    def __getstate__(self) -> None:
        """Its caches are no part of the model's state."""

    def features(self, x: SparseMatrix) -> Tensor:
        return Features.of(self.state, x) if is_plain(x.values) else x.to_dense()

    def run(
        self, forward: Callable[[], Any], device: torch.device | str, edge_tensors: list[Any], nodes: int = 0
    ) -> Any:
        """`edge_tensors` are the edges and weights that the class was handed."""
        state = self.state
        state.known.begin_pass()
        on_gpu = torch.device(device).type != "cpu"
        for tensor in edge_tensors:
            state.known.watch(tensor)
        state.in_pass, state.saving_hooks, state.nodes = True, saving_hooks(), nodes
        swaps = [swap for swap in self.swaps if getattr(swap.owner, swap.name) is swap.as_written]
        try:
            for swap in swaps:
                setattr(swap.owner, swap.name, swap.replacement)
            with state.known if on_gpu else nullcontext():
                return true_values(forward(), "the output")
        finally:
            state.in_pass = False
            for swap in swaps:
                setattr(swap.owner, swap.name, swap.as_written)

    def _swap(self, owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        as_written: Any = getattr(owner, name, None)
        state = self.state

        @wraps(as_written)
        def swapped(*args: Any, **kwargs: Any) -> Any:
            return replacement(state, as_written, *args, **kwargs)

        if is_as_shipped(as_written) or isbuiltin(as_written):
            self.swaps.append(Swap(owner, name, as_written, swapped))


def _linear(state: State, as_written: Callable[..., Tensor], input: Any, weight: Any, bias: Any = None) -> Tensor:
    """The rows must be the nodes, since the number of edges may change in each pass."""
    fits = is_plain(input) and is_plain(weight) and input.dim() == weight.dim() == 2 and len(input) == state.nodes
    if fits and (bias is None or is_plain(bias)) and dense.suits_onednn(input, weight.T) and state.applies_to(input):
        state.notes.faster.add("large linear layers")
        return dense.product(input, weight.T, bias)
    return as_written(input, weight, bias)


def _dropout(
    state: State,
    as_written: Callable[..., Tensor],
    input: Any,
    p: Any = 0.5,
    training: bool = True,
    inplace: bool = False,
) -> Tensor:
    is_usual = training and not inplace and isinstance(p, float) and 0 < p < 1
    if is_usual and is_plain(input) and not torch.overrides.has_torch_function_unary(input) and state.applies_to(input):
        return state.dropout(input, p)
    return as_written(input, p, training, inplace)
