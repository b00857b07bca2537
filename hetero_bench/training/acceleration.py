"""Deciding whether a user's class is accelerated: it must give the same outputs and gradients as it does as written."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Features
from hetero_bench.nn import Adjacency, NodeFeatures, SparseMatrix
from hetero_bench.nn.accelerated.accelerator import Accelerator
from hetero_bench.nn.accelerated.state import Findings, UnfitError
from hetero_bench.nn.foreign import describe, foreign_parts
from hetero_bench.training.building import build_model
from hetero_bench.training.machine import is_device_fault, is_out_of_memory
from hetero_bench.training.traits import ModelFactory, Traits

# As written, a layer may hold a row for each edge. The comparison takes a part of the graph in which those rows have
# at most so many numbers, if each is as wide as the features or as a wide layer.
MOST_NUMBERS, WIDE_LAYER = 2**23, 128
# Of a tensor's norm. Rounding can move a ReLU's input across zero, which a gradient feels more than an output.
OUTPUT_TOLERANCE, GRADIENT_TOLERANCE = 2e-4, 5e-3
NOISE_FLOOR = 1e-5  # of the largest gradient. One that should be zero, such as a bias's before a norm, is all rounding
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Trial:
    """What a class is tried on. `known` has the labels that it may read, and -1 on every other node."""

    x: Features
    edges: Edges
    known: np.ndarray
    classes: int
    device: torch.device

    def obstacle(self, factory: ModelFactory) -> str | None:
        """Why the class must run as written, if it must."""
        part = self._part()
        if part is not self:
            try:
                self._results(factory, accelerated=True, only_forward=True)  # first, as a class may keep what it sees
                return part._compare(factory)
            except Exception as error:  # it may work on the whole graph alone
                _raise_if_not_the_class(error)
        try:
            return self._compare(factory)
        except Exception as error:
            _raise_if_not_the_class(error)
            return _cause(error)

    def _part(self) -> Self:
        """The first nodes, and the edges among them."""
        most = MOST_NUMBERS // max(self.x.shape[1], WIDE_LAYER) + 1
        later_ends = self.edges.edge_index[:2].max(axis=0)
        nodes = min(self.x.shape[0], most)
        if len(later_ends) > most:
            nodes = min(nodes, int(np.partition(later_ends, most)[most]) + 1)
        if nodes == self.x.shape[0]:
            return self
        return replace(self, x=self.x[:nodes], edges=self.edges.take(later_ends < nodes), known=self.known[:nodes])

    def _compare(self, factory: ModelFactory) -> str | None:
        outputs, gradients = self._results(factory, accelerated=False)
        try:
            fast_outputs, fast_gradients = self._results(factory, accelerated=True)
        except Exception as error:
            _raise_if_not_the_class(error)
            return _cause(error)
        if not _are_close(fast_outputs, outputs, OUTPUT_TOLERANCE):
            return "its outputs differed when it was accelerated"
        if not _are_close(fast_gradients, gradients, GRADIENT_TOLERANCE):
            return "its gradients differed when it was accelerated"
        return None

    def _results(
        self, factory: ModelFactory, accelerated: bool, only_forward: bool = False
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The outputs and the gradients of a new model, with dropout off."""
        nodes, width = self.x.shape
        x: NodeFeatures = (
            SparseMatrix.from_scipy(self.x, self.device)
            if sp.issparse(self.x)
            else torch.as_tensor(self.x, device=self.device)
        )
        graph = Adjacency(self.edges, nodes, self.device)
        with _same_random_numbers(self.device):
            model = build_model(factory, width, self.classes, nodes).to(self.device)
            if accelerated:
                accelerate(model, Findings())
            traits = Traits.of(model)
            if traits.take_labels:
                traits.take_labels(torch.tensor(self.known, device=self.device))
            if traits.stage_starts:
                traits.begin_stage(0)
            with _NoDropout(), _no_compiling():
                if only_forward:
                    with torch.no_grad():
                        model.train()(x, graph)
                    return [], []
                return _step(model, x, graph)


def _step(model: nn.Module, x: NodeFeatures, graph: Adjacency) -> tuple[list[np.ndarray], list[np.ndarray]]:
    with torch.no_grad():
        if any(map(is_lazy, model.parameters())):
            model.eval()(x, graph)
        parameters = [each for each in model.parameters() if each.requires_grad and not is_lazy(each)]
        for parameter in parameters:  # one that starts at zero would hide all that it multiplies
            parameter += 0.01 * torch.randn_like(parameter)
    with torch.enable_grad():
        logits, penalty = model.train()(x, graph), Traits.of(model).penalty
        loss = (logits * torch.randn_like(logits)).mean() + (penalty() if penalty else 0)
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    with torch.no_grad():
        outputs = logits, model.eval()(x, graph)
    return [_array(each) for each in outputs], [_array(each) for each in gradients]


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to_dense().cpu().float().numpy()


def _are_close(found: list[np.ndarray], expected: list[np.ndarray], tolerance: float) -> bool:
    """Where a class gives NaN, nothing can be told, and they do not count as close."""
    if [each.shape for each in found] != [each.shape for each in expected]:
        return False
    norms = [np.linalg.norm(each) for each in expected]
    errors = [np.linalg.norm(one - other) for one, other in zip(found, expected, strict=True)]
    return all(error <= tolerance * norm + NOISE_FLOOR * max(norms) for error, norm in zip(errors, norms, strict=True))


class _NoDropout(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.__name__ == "dropout" and kwargs.get("training") and kwargs.get("p"):
            return args[0] if kwargs.get("inplace") else args[0].clone()
        return func(*args, **kwargs)


@contextmanager
def _no_compiling() -> Iterator[None]:
    """Compiled code then fails, which shows that the class has some."""
    with ExitStack() as stack:
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("fail_on_recompile"))
        yield


@contextmanager
def _same_random_numbers(device: torch.device) -> Iterator[None]:
    with ExitStack() as undo, torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(0)
        np.random.seed(0)
        torch.default_generator.manual_seed(0)
        if device.type == "cuda":
            torch.cuda.manual_seed(0)
        yield


def _raise_if_not_the_class(error: Exception) -> None:
    if is_out_of_memory(error) or is_device_fault(error):
        raise error


def _cause(error: Exception) -> str:
    if "fail_on_recompile" in str(error):
        return "it uses torch.compile"
    return str(error) if isinstance(error, UnfitError) else f"it failed when it was accelerated ({describe(error)})"


def accelerate(model: nn.Module, findings: Findings) -> None:
    accelerator = Accelerator(findings)
    for part in foreign_parts(model):
        part.accelerator = accelerator


class Acceleration:
    """For the models of one graph. `findings` are those of the last one that had code of the user's."""

    def __init__(self, wanted: bool) -> None:
        self.wanted = wanted
        self.findings: Findings | None = None
        self._obstacles: dict[str, str | None] = {}
        self._failure: str | None = None
        self._is_at_work = False

    def offer(self, model: nn.Module, factory: ModelFactory, trial: Trial) -> None:
        """Accelerate the user's parts of a model that `factory` built, unless something stands in the way."""
        if not foreign_parts(model):
            return
        if self.wanted and repr(factory) not in self._obstacles:
            with _disable_current_modes():  # a count of the training's memory must not see the trial
                self._obstacles[repr(factory)] = trial.obstacle(factory)
        obstacle = self._failure or self._obstacles.get(repr(factory), "train.kernels is false")
        self.findings = Findings(slow={f"all of it, because {obstacle}"} if obstacle else set())
        if not obstacle:
            accelerate(model, self.findings)
            self._is_at_work = True

    def facts(self) -> dict[str, Any]:
        """For a result's environment."""
        if self.findings is None:
            return {}
        return {"acceleration": {"faster": sorted(self.findings.faster), "slow": sorted(self.findings.slow)}}

    def or_as_written(self, work: Callable[[], T]) -> T:
        """`work` builds a model, offers it and runs it. A class can do in a late epoch what no trial has shown."""
        self._failure, self._is_at_work = None, False
        try:
            return work()
        except Exception as error:
            _raise_if_not_the_class(error)
            if not self._is_at_work:
                raise
            self._failure = _cause(error)
        return work()

    def unguarded(self, listener: Callable[..., None]) -> Callable[..., None]:
        """For a function that `work` calls, and whose errors are not the model's."""

        def listen(*args: Any) -> None:
            was_at_work, self._is_at_work = self._is_at_work, False
            listener(*args)
            self._is_at_work = was_at_work

        return listen
