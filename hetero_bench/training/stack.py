"""Turning several replicates of a model into one module, and taking some of them out again."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.nn import Adjacency, NodeFeatures
from hetero_bench.nn.dropout import Dropout, MaskSource, joint_rate
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.nn.seeding import seed_generators
from hetero_bench.nn.sparse import node_features
from hetero_bench.training.building import blank_model, build_model, is_built_in, is_fitted
from hetero_bench.training.task import Replicate, Task
from hetero_bench.training.traits import ModelFactory, Traits


class PlacedTask(NamedTuple):
    task: Task
    x: NodeFeatures
    graph: Adjacency


def replicate_seeds(seed: int, replicate: Replicate) -> tuple[int, int]:
    """Derive the seeds of the initial weights and of the dropout masks. No stack or worker has a say in them."""
    weights, masks = np.random.SeedSequence(seed, spawn_key=replicate).generate_state(2, np.uint64)
    return int(weights), int(masks)


def build_stack(
    task: Task,
    replicates: Sequence[Replicate],
    device: torch.device | str = "cpu",
    factories: Sequence[ModelFactory] | None = None,
) -> tuple[nn.Module, MaskSource]:
    """The model's parameters get a leading replicate axis, unless there is only one replicate."""
    weight_seeds, mask_seeds = zip(*(replicate_seeds(task.seed, r) for r in replicates), strict=True)

    def inputs() -> tuple[NodeFeatures, Adjacency]:
        return node_features(task.x, torch.device(device)), Adjacency(task.edges, task.x.shape[0], device)

    def build(seed: int, factory: ModelFactory) -> nn.Module:
        seed_generators(seed, device)
        return build_model(factory, task.x.shape[1], task.num_classes, task.x.shape[0], inputs)

    models = map(build, weight_seeds, factories or [task.model] * len(replicates))
    model = next(models).to(device)
    if len(replicates) > 1:
        _add_rows(model, models, len(replicates))
    source = MaskSource(mask_seeds)
    for module in model.modules():
        if isinstance(module, Dropout):
            module.source = source
    return model, source


def _add_rows(model: nn.Module, others: Iterator[nn.Module], rows: int) -> None:
    """Give `model` the others' parameters, buffers and dropout rates.

    Each is copied to the device before the next is built, since a GPU's stack may be larger than the host's memory.
    """
    modules = list(model.modules())
    rates: dict[Any, list[Any]] = {module: [module.rate] for module in modules if isinstance(module, Dropout)}
    for module in modules:
        for name, tensor in _tensors(module):
            _replace(module, name, torch.stack([tensor.detach()] * rows))
    for row, other in enumerate(others, start=1):
        for module, twin in zip(modules, other.modules(), strict=True):
            for name, tensor in _tensors(twin):
                getattr(module, name).detach()[row].copy_(tensor.detach())
            if isinstance(twin, Dropout):
                rates[module].append(twin.rate)
    for dropout, by_row in rates.items():
        dropout.rate = joint_rate(by_row)


def narrow_model(model: nn.Module, rows: list[int]) -> None:
    for module in model.modules():
        for name, tensor in _tensors(module):
            _replace(module, name, take_rows(tensor.detach(), rows))
        if isinstance(module, Dropout) and isinstance(module.rate, tuple):
            module.rate = joint_rate([module.rate[row] for row in rows])


def take_rows(stacked: Tensor, rows: list[int]) -> Tensor:
    return stacked[rows].squeeze(0)


def _tensors(module: nn.Module) -> list[tuple[str, Tensor]]:
    return [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]


def _replace(module: nn.Module, name: str, tensor: Tensor) -> None:
    old = getattr(module, name)
    setattr(module, name, nn.Parameter(tensor, old.requires_grad) if isinstance(old, nn.Parameter) else tensor)


def can_share_stack(factories: Sequence[ModelFactory], features: int, classes: int) -> bool:
    """Say whether the models can be stacked, and differ only in the rates of their `Dropout` blocks."""
    first, *others = (blank_model(factory, features, classes) for factory in factories)
    if foreign_parts(first) or is_fitted(factories[0]):
        return False
    layout = list(_layout(first))
    try:
        return all(list(_layout(other)) == layout for other in others)
    except (RuntimeError, ValueError):  # an attribute is an array, which `==` does not settle
        return False


def _layout(model: nn.Module) -> Iterator[object]:
    rates_may_differ = is_built_in(model) or Traits.of(model).allows_mixed_dropout
    for path, module in model.named_modules(remove_duplicate=False):
        stacked = {"_modules", "_parameters", "_buffers"}
        if isinstance(module, Dropout):
            stacked |= {"source", "rate"} if rates_may_differ else {"source"}
        yield path, type(module), {name: value for name, value in vars(module).items() if name not in stacked}
        yield [(name, tensor.shape, tensor.dtype, tensor.requires_grad) for name, tensor in _tensors(module)]


def trains_as_it_evaluates(model: nn.Module) -> bool:
    drops = any(isinstance(module, Dropout) and module.rate for module in model.modules())
    return not drops and not list(model.buffers())


def mode_switch(model: nn.Module) -> Callable[[bool], object]:
    """Return `model.train` without its cost: on a small graph, walking the modules twice is a twentieth of an epoch."""
    if any(type(module).train is not nn.Module.train for module in model.modules()):
        return model.train
    all_attributes = [vars(module) for module in model.modules()]

    def switch(training: bool) -> None:
        for attributes in all_attributes:
            attributes["training"] = training

    return switch
