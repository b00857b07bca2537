"""Torch's fused updates, called as functions.

`torch.optim.Optimizer` imports torch's compiler, which takes seconds, and costs more a step than a small model's
update. Each update treats every number on its own, which is what lets replicates share one optimiser.
"""

import torch
from torch import nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from hetero_bench.training.settings import TrainSettings


class Optimizer:
    def __init__(self, model: nn.Module, settings: TrainSettings) -> None:
        self.settings = settings
        self.parameters: list[torch.Tensor] = [p for p in model.parameters() if p.requires_grad]
        self.moments = [] if settings.optimizer == "sgd" else [self._fresh(p) for p in self.parameters]

    def step(self, loss: torch.Tensor) -> None:
        """Follow the gradient of `loss`. A parameter that it does not depend on stays as it is."""
        found = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        used = [index for index, gradient in enumerate(found) if gradient is not None]
        parameters = [self.parameters[index] for index in used]
        gradients = [_laid_out_as(self.parameters[index], found[index]) for index in used]
        lr, decay = self.settings.lr, self.settings.weight_decay
        with torch.no_grad():
            if self.settings.optimizer == "sgd":
                plain = {"momentum": 0, "dampening": 0, "nesterov": False, "maximize": False}
                sgd(parameters, gradients, [None] * len(used), fused=True, lr=lr, weight_decay=decay, **plain)
                return
            means, squares, steps = map(list, zip(*(self.moments[index] for index in used), strict=True))
            usual = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
            decoupled = self.settings.optimizer == "adamw"
            adam(
                *(parameters, gradients, means, squares, [], steps),
                fused=True,
                lr=lr,
                weight_decay=decay,
                decoupled_weight_decay=decoupled,
                **usual,
            )

    @staticmethod
    def _fresh(parameter: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros((), device=parameter.device)


def _laid_out_as(parameter: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    """The fused updates walk memory in order, whatever the strides say."""
    return gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
