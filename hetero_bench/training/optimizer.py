"""Torch's fused updates, called as functions.

`torch.optim.Optimizer` imports torch's compiler, which takes seconds, and costs more a step than a small model's
update. Each update treats every number on its own, which is what lets replicates share one optimiser.
"""

import fnmatch
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.stack import take_rows
from hetero_bench.training.task import Variant
from hetero_bench.training.traits import Traits

GROUP_KEYS = {"params", "lr", "weight_decay"}
Rates = tuple[float | None, float | None]  # a learning rate and a weight decay; None for the training's own


class Optimizer:
    """`variants` has each replicate's learning rate and weight decay. A model's `parameter_groups()` outrank them."""

    def __init__(self, model: nn.Module, settings: TrainSettings, variants: Sequence[Variant]) -> None:
        self.settings, self.variants = settings, variants
        named = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
        if not named:
            raise UserError("The model has no parameters to train. Give it at least one layer with weights.")
        self.parameters: list[Tensor] = list(named.values())
        self.moments = [] if settings.optimizer == "sgd" else [_fresh_moments(p) for p in self.parameters]
        exempt, declared = undecayed(named, settings), declared_rates(model)
        members: dict[Rates, list[int]] = {}
        for index, (name, parameter) in enumerate(named.items()):
            lr, decay = declared.get(id(parameter), (None, None))
            members.setdefault((lr, 0.0 if name in exempt else decay), []).append(index)
        device = self.parameters[0].device
        self.groups = [_RateGroup(indices, rates, variants, device) for rates, indices in members.items()]

    def narrowed(self, model: nn.Module, rows: list[int]) -> "Optimizer":
        optimizer = Optimizer(model, self.settings, [self.variants[row] for row in rows])
        optimizer.moments = [
            (take_rows(mean, rows), take_rows(square, rows), steps) for mean, square, steps in self.moments
        ]
        return optimizer

    def averages(self) -> dict[str, Tensor]:
        """Return Adam's running means, not copies. Its counts of steps are left out, as a stack's rows share them."""
        return {f"{index}.{kind}": moments[kind] for index, moments in enumerate(self.moments) for kind in (0, 1)}

    def step(self, loss: Tensor, factor: Tensor | None = None) -> None:
        """Follow the gradient of `loss`, at each replicate's `factor` of its learning rate.

        A parameter that the loss does not depend on stays as it is.
        """
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        with torch.no_grad():
            for group in self.groups:
                if used := [index for index in group.indices if gradients[index] is not None]:
                    self._step(group, used, [_laid_out_as(self.parameters[i], gradients[i]) for i in used], factor)

    def _step(self, group: "_RateGroup", used: list[int], gradients: list[Tensor], factor: Tensor | None) -> None:
        if group.lr_by_row is not None:
            factor = group.lr_by_row if factor is None else factor * group.lr_by_row
        if factor is None:
            self._update(group, used, gradients)
            return
        starts = [self.parameters[index].clone() for index in used]
        self._update(group, used, gradients)
        for index, start in zip(used, starts, strict=True):  # a step is proportional to its rate
            torch.lerp(start, self.parameters[index], _along_rows(factor, start), out=self.parameters[index])

    def _update(self, group: "_RateGroup", used: list[int], gradients: list[Tensor]) -> None:
        parameters = [self.parameters[index] for index in used]
        if group.decay_by_row is not None:
            for index, parameter in enumerate(parameters):
                decay = _along_rows(group.decay_by_row, parameter)
                if self.settings.optimizer == "adamw":
                    parameter.addcmul_(parameter, decay, value=-group.spans[0].lr)
                else:  # not in place: autograd may give two parameters the same tensor
                    gradients[index] = torch.addcmul(gradients[index], parameter, decay)
        moments = [self.moments[index] for index in used] if self.moments else []
        for span in group.spans[:-1]:  # the last one counts the step for all
            copies = [(mean, square, steps.clone()) for mean, square, steps in moments]
            self._update_span(span, parameters, gradients, copies)
        self._update_span(group.spans[-1], parameters, gradients, moments)

    def _update_span(
        self, span: "_Span", parameters: list[Tensor], gradients: list[Tensor], moments: Sequence[tuple[Tensor, ...]]
    ) -> None:
        kind = self.settings.optimizer
        parameters, gradients = span.of(parameters), span.of(gradients)
        shared: dict[str, Any] = {"lr": span.lr, "weight_decay": span.decay, "fused": True, "maximize": False}
        if kind == "sgd":
            sgd(parameters, gradients, [None] * len(parameters), momentum=0, dampening=0, nesterov=False, **shared)
            return
        means, squares, steps = map(list, zip(*moments, strict=True))
        shared |= {
            "beta1": 0.9,
            "beta2": 0.999,
            "eps": 1e-8,
            "amsgrad": False,
            "decoupled_weight_decay": kind == "adamw",
        }
        adam(parameters, gradients, span.of(means), span.of(squares), [], steps, **shared)


class _Span(NamedTuple):
    """These neighbouring rows of a stack take one fused update. Without `rows`, the whole stack does."""

    lr: float
    decay: float
    rows: slice | None = None

    def of(self, stacked: list[Tensor]) -> list[Tensor]:
        return stacked if self.rows is None else [tensor[self.rows] for tensor in stacked]


class _RateGroup:
    """A fused update takes one rate and one decay.

    Where the rows differ, a CPU updates each span of equal ones by itself, which saves passes over memory.
    A GPU saves the launches: its update is given 1 and 0, and each row's own values are applied around that.
    """

    def __init__(self, indices: list[int], rates: Rates, variants: Sequence[Variant], device: torch.device) -> None:
        self.indices = indices
        lr, decay = rates
        lrs = [variant.lr if lr is None else lr for variant in variants]
        decays = [variant.weight_decay if decay is None else decay for variant in variants]
        self.lr_by_row = self.decay_by_row = None
        if device.type == "cpu":
            self.spans = _spans(list(zip(lrs, decays, strict=True)), variants[0].apart)
        else:
            lr, self.lr_by_row = _common(lrs, 1.0, device)
            decay, self.decay_by_row = _common(decays, 0.0, device)
            self.spans = [_Span(lr, decay)]


def _spans(rates: list[tuple[float, float]], apart: bool) -> list[_Span]:
    starts = [row for row in range(len(rates)) if apart or row == 0 or rates[row] != rates[row - 1]]
    if len(starts) == 1:
        return [_Span(*rates[0])]
    return [_Span(*rates[start], slice(start, end)) for start, end in pairwise([*starts, len(rates)])]


def declared_rates(model: nn.Module) -> dict[int, Rates]:
    declared: dict[int, Rates] = {}
    parameters = {id(parameter) for parameter in model.parameters()}
    for group in Traits.of(model).parameter_groups():
        if not (isinstance(group, Mapping) and {"params"} <= group.keys() <= GROUP_KEYS):
            raise UserError("parameter_groups() must return a list of dicts with params, and lr or weight_decay.")
        for parameter in [group["params"]] if isinstance(group["params"], Tensor) else group["params"]:
            if id(parameter) in declared or id(parameter) not in parameters:
                raise UserError("parameter_groups() may list only the model's own parameters, and each only once.")
            declared[id(parameter)] = group.get("lr"), group.get("weight_decay")
    return declared


def _common(values: list[float], neutral: float, device: torch.device) -> tuple[float, Tensor | None]:
    """Return the value of all rows and None; or else `neutral`, and each row's value."""
    if len(set(values)) == 1:
        return values[0], None
    return neutral, torch.tensor(values, dtype=torch.float32, device=device)


def _along_rows(values: Tensor, parameter: Tensor) -> Tensor:
    return values.view(-1, *[1] * (parameter.dim() - 1)) if len(values) > 1 else values[0]


def undecayed(names: Collection[str], settings: TrainSettings) -> set[str]:
    for pattern in settings.no_decay:
        if not fnmatch.filter(names, pattern):
            raise UserError(f"train.no_decay names '{pattern}', which is no parameter. {suggest(pattern, names)}")
    return {name for pattern in settings.no_decay for name in fnmatch.filter(names, pattern)}


def _fresh_moments(parameter: Tensor) -> tuple[Tensor, ...]:
    return torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros((), device=parameter.device)


def _laid_out_as(parameter: Tensor, gradient: Tensor) -> Tensor:
    """The fused updates walk memory in order, whatever the strides say."""
    return gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
