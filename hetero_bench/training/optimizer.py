"""Torch's fused updates, called as functions.

`torch.optim.Optimizer` imports torch's compiler, which takes seconds, and costs more a step than a small model's
update. Each update treats every number on its own, which is what lets replicates share one optimiser.
"""

import fnmatch
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.stack import take_rows
from hetero_bench.training.task import Variant


class Optimizer:
    """`variants` has each replicate's learning rate and weight decay."""

    def __init__(self, model: nn.Module, settings: TrainSettings, variants: Sequence[Variant]) -> None:
        self.settings, self.variants = settings, variants
        named = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
        if not named:
            raise UserError("The model has no parameters to train. Give it at least one layer with weights.")
        self.parameters: list[Tensor] = list(named.values())
        exempt = undecayed(named, settings)
        self.decayed = [name not in exempt for name in named]
        self.moments = [] if settings.optimizer == "sgd" else [_fresh_moments(p) for p in self.parameters]
        # A fused update takes one rate and one decay. Where the replicates differ, it is given 1 and 0.
        device = self.parameters[0].device
        self.lr, self.lr_by_row = _common([variant.lr for variant in variants], 1.0, device)
        self.decay, self.decay_by_row = _common([variant.weight_decay for variant in variants], 0.0, device)

    def narrowed(self, model: nn.Module, rows: list[int]) -> "Optimizer":
        """For what `narrow_model` left of the model."""
        optimizer = Optimizer(model, self.settings, [self.variants[row] for row in rows])
        optimizer.moments = [
            (take_rows(mean, rows), take_rows(square, rows), steps) for mean, square, steps in self.moments
        ]
        return optimizer

    def step(self, loss: Tensor, factor: Tensor | None = None) -> None:
        """Follow the gradient of `loss`, at each replicate's `factor` of its learning rate.

        A parameter that the loss does not depend on stays as it is.
        """
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        if self.lr_by_row is not None:
            factor = self.lr_by_row if factor is None else factor * self.lr_by_row
        with torch.no_grad():
            starts = [] if factor is None else [parameter.clone() for parameter in self.parameters]
            for decayed in set(self.decayed):
                if used := [i for i, found in enumerate(gradients) if found is not None and self.decayed[i] == decayed]:
                    self._update(used, [_laid_out_as(self.parameters[i], gradients[i]) for i in used], decayed)
            if factor is not None:  # a step is proportional to its rate
                for parameter, start in zip(self.parameters, starts, strict=True):
                    torch.lerp(start, parameter, _along_rows(factor, start), out=parameter)

    def _update(self, used: list[int], gradients: list[Tensor], decayed: bool) -> None:
        parameters = [self.parameters[index] for index in used]
        kind = self.settings.optimizer
        if decayed and self.decay_by_row is not None:
            for index, parameter in enumerate(parameters):
                decay = _along_rows(self.decay_by_row, parameter)
                if kind == "adamw":
                    parameter.addcmul_(parameter, decay, value=-self.lr)
                else:  # not in place: autograd may give two parameters the same tensor
                    gradients[index] = torch.addcmul(gradients[index], parameter, decay)
        shared: dict[str, Any] = {"lr": self.lr, "weight_decay": self.decay if decayed else 0.0}
        shared |= {"fused": True, "maximize": False}
        if kind == "sgd":
            sgd(parameters, gradients, [None] * len(used), momentum=0, dampening=0, nesterov=False, **shared)
            return
        means, squares, steps = map(list, zip(*(self.moments[index] for index in used), strict=True))
        shared |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
        adam(parameters, gradients, means, squares, [], steps, decoupled_weight_decay=kind == "adamw", **shared)


def _common(values: list[float], neutral: float, device: torch.device) -> tuple[float, Tensor | None]:
    """The value of all rows and None; or else `neutral`, and each row's value."""
    if len(set(values)) == 1:
        return values[0], None
    return neutral, torch.tensor(values, dtype=torch.float32, device=device)


def _along_rows(values: Tensor, parameter: Tensor) -> Tensor:
    return values.view(-1, *[1] * (parameter.dim() - 1)) if len(values) > 1 else values[0]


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
