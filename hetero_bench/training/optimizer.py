"""Torch's fused updates, called as functions.

`torch.optim.Optimizer` imports torch's compiler, which takes seconds, and costs more a step than a small model's
update. Each update treats every number on its own, which is what lets replicates share one optimiser.
"""

import fnmatch
from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.training.settings import TrainSettings


class Optimizer:
    def __init__(self, model: nn.Module, settings: TrainSettings) -> None:
        self.settings = settings
        named = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
        if not named:
            raise UserError("The model has no parameters to train. Give it at least one layer with weights.")
        self.parameters: list[Tensor] = list(named.values())
        exempt = undecayed(named, settings)
        self.decays = [0.0 if name in exempt else settings.weight_decay for name in named]
        self.moments = [] if settings.optimizer == "sgd" else [_fresh_moments(p) for p in self.parameters]

    def step(self, loss: Tensor, factor: Tensor | None = None) -> None:
        """Follow the gradient of `loss`, at each replicate's `factor` of the learning rate.

        A parameter that the loss does not depend on stays as it is.
        """
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        with torch.no_grad():
            starts = [] if factor is None else [parameter.clone() for parameter in self.parameters]
            for decay in set(self.decays):
                if used := [i for i, own in enumerate(self.decays) if own == decay and gradients[i] is not None]:
                    self._update(used, [_laid_out_as(self.parameters[i], gradients[i]) for i in used], decay)
            if factor is not None:  # a fused update takes one rate, but its step is proportional to it
                for parameter, start in zip(self.parameters, starts, strict=True):
                    by_replicate = factor.view(-1, *[1] * (start.dim() - 1)) if len(factor) > 1 else factor[0]
                    torch.lerp(start, parameter, by_replicate, out=parameter)

    def _update(self, used: list[int], gradients: list[Tensor], decay: float) -> None:
        parameters, kind = [self.parameters[index] for index in used], self.settings.optimizer
        shared: dict[str, Any] = {"lr": self.settings.lr, "weight_decay": decay, "fused": True, "maximize": False}
        if kind == "sgd":
            sgd(parameters, gradients, [None] * len(used), momentum=0, dampening=0, nesterov=False, **shared)
            return
        means, squares, steps = map(list, zip(*(self.moments[index] for index in used), strict=True))
        shared |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
        adam(parameters, gradients, means, squares, [], steps, decoupled_weight_decay=kind == "adamw", **shared)


def undecayed(names: Collection[str], settings: TrainSettings) -> set[str]:
    """The parameters that `train.no_decay` names, with `*` as a wildcard."""
    for pattern in settings.no_decay:
        if not fnmatch.filter(names, pattern):
            raise UserError(f"train.no_decay names '{pattern}', which is no parameter. {suggest(pattern, names)}")
    return {name for pattern in settings.no_decay for name in fnmatch.filter(names, pattern)}


def _fresh_moments(parameter: Tensor) -> tuple[Tensor, ...]:
    return torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros((), device=parameter.device)


def _laid_out_as(parameter: Tensor, gradient: Tensor) -> Tensor:
    """The fused updates walk memory in order, whatever the strides say."""
    return gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
