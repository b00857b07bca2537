"""Turning several replicates of a model into one module."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from hetero_bench.nn.dropout import Dropout, MaskSource
from hetero_bench.training.task import Replicate, Task


def replicate_seeds(seed: int, replicate: Replicate) -> tuple[int, int]:
    """The seeds of the initial weights and of the dropout masks. No stack or worker has a say in them."""
    weights, masks = np.random.SeedSequence(seed, spawn_key=replicate).generate_state(2, np.uint64)
    return int(weights), int(masks)


def build_stack(
    task: Task, replicates: Sequence[Replicate], device: torch.device | str = "cpu"
) -> tuple[nn.Module, MaskSource]:
    """A model whose parameters have a leading replicate axis, or for one replicate none; and its masks' source."""
    weight_seeds, mask_seeds = zip(*(replicate_seeds(task.seed, r) for r in replicates), strict=True)
    models = []
    for seed in weight_seeds:
        torch.manual_seed(seed)
        models.append(task.model(task.x.shape[1], task.num_classes))
    model = stack_models(models).to(device)
    source = MaskSource(mask_seeds)
    for module in model.modules():
        if isinstance(module, Dropout):
            module.source = source
    return model, source


def stack_models(models: Sequence[nn.Module]) -> nn.Module:
    """The first model, changed to hold every model's parameters and buffers."""
    if len(models) > 1:
        for target, *others in zip(*(model.modules() for model in models), strict=True):
            for name, own in [*target.named_parameters(recurse=False), *target.named_buffers(recurse=False)]:
                stacked = torch.stack([own, *(getattr(other, name) for other in others)]).detach()
                setattr(target, name, nn.Parameter(stacked) if isinstance(own, nn.Parameter) else stacked)
    return models[0]


def trains_as_it_evaluates(model: nn.Module) -> bool:
    """True when nothing in the model is random or keeps running statistics."""
    drops = any(isinstance(module, Dropout) and module.rate > 0 for module in model.modules())
    return not drops and not any(True for _ in model.buffers())


def mode_switch(model: nn.Module) -> Callable[[bool], object]:
    """`model.train`, without its cost: on a small graph, walking the modules twice is a twentieth of an epoch."""
    if any(type(module).train is not nn.Module.train for module in model.modules()):
        return model.train
    attributes = [vars(module) for module in model.modules()]

    def switch(training: bool) -> None:
        for own in attributes:
            own["training"] = training

    return switch
