"""Trying a user's class as written and accelerated. Both ways must give the same outputs and gradients."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from hetero_bench.base.importing import Scope
from hetero_bench.base.watching import watching
from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Features
from hetero_bench.models.precomputed import forget_precomputed
from hetero_bench.nn import Adjacency, NodeFeatures
from hetero_bench.nn.accelerated.state import HOLDS_ROWS, SpeedNotes, UnfitError
from hetero_bench.nn.foreign import accelerate, describe
from hetero_bench.nn.seeding import own_generators, seed_generators
from hetero_bench.nn.sparse import node_features
from hetero_bench.training.building import build_model
from hetero_bench.training.failures import is_out_of_memory, is_the_machines
from hetero_bench.training.traits import ModelFactory, Traits

# As written, a layer may hold a row for each edge. The comparison takes a part of the graph in which those rows have
# at most so many numbers, if each is as wide as the features or as a wide layer.
MOST_NUMBERS, WIDE_LAYER = 2**23, 128
SHORTEST_ROW = 16  # fewer numbers for each edge, such as one for each head of attention, are not worth telling of
# Of a tensor's norm. Rounding can move a ReLU's input across zero, which a gradient feels more than an output.
OUTPUT_TOLERANCE, GRADIENT_TOLERANCE = 2e-4, 5e-3
NOISE_FLOOR = 1e-5  # of the largest gradient. One that should be zero, such as a bias's before a norm, is all rounding


class Clearance(NamedTuple):
    obstacle: str | None = None  # why the class must run as written
    faster: frozenset[str] = frozenset()  # what in it can be made faster
    slow: frozenset[str] = frozenset()  # what cannot


class _Results(NamedTuple):
    outputs: list[np.ndarray]
    gradients: list[np.ndarray]
    watch: "_Watch"


@dataclass(frozen=True, eq=False)
class BothWays:
    """A class is tried on this graph. `known` has the labels that it may read, and -1 on every other node."""

    x: Features
    edges: Edges
    known: np.ndarray
    classes: int
    device: torch.device

    def clearance(self, factory: ModelFactory) -> Clearance:
        part = self._part()
        if part is not self:
            try:
                # A class may keep the first graph that it sees, in a global variable or a file.
                with self._model(factory, SpeedNotes()) as (model, inputs), torch.no_grad():
                    model.train()(*inputs)
                return part._compare(factory)
            except Exception as error:  # it may work on the whole graph alone
                raise_if_the_machines(error)
        try:
            return self._compare(factory)
        except Exception as error:
            return Clearance(cause_of(error))

    def watch(self, factory: ModelFactory, scope: Scope) -> None:
        """Run the class to see which files it reads. If it fails, the check of its first epoch says why."""
        is_small = self._part() is self
        for training in (True, False):
            with suppress(Exception), watching(scope) as window, torch.no_grad():
                with self._model(factory, None if is_small else SpeedNotes()) as (model, inputs):
                    model.train(training)(*inputs)
                if window.written:  # it may be a cache, which the next command would read
                    forget_precomputed()

    def _part(self) -> Self:
        most = MOST_NUMBERS // max(self.x.shape[1], WIDE_LAYER) + 1
        later_ends = self.edges.edge_index[:2].max(axis=0)
        nodes = min(self.x.shape[0], most)
        if len(later_ends) > most:
            nodes = min(nodes, int(np.partition(later_ends, most)[most]) + 1)
        if nodes == self.x.shape[0]:
            return self
        return replace(self, x=self.x[:nodes], edges=self.edges.take(later_ends < nodes), known=self.known[:nodes])

    def _compare(self, factory: ModelFactory) -> Clearance:
        expected = self._step(factory, None)
        if not all(np.isfinite(each).all() for each in (*expected.outputs, *expected.gradients)):
            raise UnfitError("it gave NaN or infinity in a trial, so the two ways could not be compared")
        notes = SpeedNotes()
        try:
            found = self._step(factory, notes)
        except Exception as error:
            return Clearance(cause_of(error))
        if not _are_close(found.outputs, expected.outputs, OUTPUT_TOLERANCE):
            return Clearance("its outputs differed when it was accelerated")
        if not _are_close(found.gradients, expected.gradients, GRADIENT_TOLERANCE):
            return Clearance("its gradients differed when it was accelerated")
        if found.watch.saw_rows and not any(HOLDS_ROWS in cause for cause in notes.slow):
            notes.slow.add(f"its own code {HOLDS_ROWS}")
        if found.watch.saw_dropout:
            notes.faster.add("dropout")
        return Clearance(faster=frozenset(notes.faster), slow=frozenset(notes.slow))

    def _step(self, factory: ModelFactory, notes: SpeedNotes | None) -> _Results:
        with self._model(factory, notes) as (model, inputs), _Watch(self.x.shape[0]) as watch, torch.no_grad():
            if any(map(is_lazy, model.parameters())):
                model.eval()(*inputs)
            parameters = [each for each in model.parameters() if each.requires_grad and not is_lazy(each)]
            for parameter in parameters:  # one that starts at zero would hide all that it multiplies
                parameter.add_(torch.randn_like(parameter), alpha=0.01)
            with torch.enable_grad():
                logits, penalty = model.train()(*inputs), Traits.of(model).penalty
                loss = (logits * torch.randn_like(logits)).mean() + (penalty() if penalty else 0)
                gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
            outputs = logits, model.eval()(*inputs)
        return _Results([*map(_array, outputs)], [*map(_array, gradients)], watch)

    @contextmanager
    def _model(
        self, factory: ModelFactory, notes: SpeedNotes | None
    ) -> Iterator[tuple[nn.Module, tuple[NodeFeatures, Adjacency]]]:
        """Build a model and its inputs, always with the same random numbers. With `notes`, it is accelerated."""
        nodes, width = self.x.shape
        inputs = node_features(self.x, self.device), Adjacency(self.edges, nodes, self.device)
        with own_generators(self.device):
            seed_generators(0, self.device)
            model = build_model(factory, width, self.classes, nodes, lambda: inputs).to(self.device)
            if notes:
                accelerate(model, notes)
            traits = Traits.of(model)
            if traits.take_labels:
                traits.take_labels(torch.tensor(self.known, device=self.device))
            if traits.stage_starts:
                traits.begin_stage(0)
            # Compiled code then fails, which shows that the class has some.
            with torch.compiler.set_stance("fail_on_recompile") if "torch._dynamo" in sys.modules else nullcontext():
                yield model, inputs


def raise_if_the_machines(error: Exception) -> None:
    """Such an error says nothing about the class."""
    if is_the_machines(error) or is_out_of_memory(error):
        raise error


def cause_of(error: Exception) -> str:
    raise_if_the_machines(error)
    if "fail_on_recompile" in str(error):
        return "it uses torch.compile"
    return str(error) if isinstance(error, UnfitError) else f"it failed when it was accelerated ({describe(error)})"


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to_dense().cpu().float().numpy()


def _are_close(found: list[np.ndarray], expected: list[np.ndarray], tolerance: float) -> bool:
    if [each.shape for each in found] != [each.shape for each in expected]:
        return False
    norms = [np.linalg.norm(each) for each in expected]
    errors = [np.linalg.norm(one - other) for one, other in zip(found, expected, strict=True)]
    return all(error <= tolerance * norm + NOISE_FLOOR * max(norms) for error, norm in zip(errors, norms, strict=True))


class _Watch(TorchFunctionMode):
    """It turns dropout into a copy, and notices a selection of more rows than there are nodes."""

    def __init__(self, nodes: int) -> None:
        super().__init__()
        self.nodes = nodes
        self.saw_dropout = self.saw_rows = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.__name__ == "dropout" and kwargs.get("training") and kwargs.get("p"):
            self.saw_dropout = True
            return args[0] if kwargs.get("inplace") else args[0].clone()
        out = func(*args, **kwargs)
        if func.__name__ in ("__getitem__", "index_select") and out.dim() > 1 and out.is_floating_point():
            self.saw_rows |= len(out) > max(self.nodes, len(args[0])) and out[0].numel() >= SHORTEST_ROW
        return out
