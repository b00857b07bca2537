"""Torch's fused updates, called as functions.

`torch.optim.Optimizer` imports torch's compiler, which takes seconds, and costs more a step than a small model's
update. Each update treats every number on its own, which is what lets replicates share one optimiser.
"""

import fnmatch
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.base.grouping import grouped
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.stack import take_rows
from hetero_bench.training.task import Variant
from hetero_bench.training.traits import Traits

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
GROUP_KEYS = {"params", "lr", "weight_decay"}
WRAPPER = "foreign.module."  # comes before the names that a user's class gives its parameters
Rates = dict[str, float]  # a parameter's `lr` and `weight_decay`, where they are not the training's own


class Optimizer:
    """`variants` has each replicate's learning rate and weight decay. A parameter's own rates outrank them."""

    def __init__(self, model: nn.Module, settings: TrainSettings, variants: Sequence[Variant]) -> None:
        self.settings, self.variants = settings, variants
        named = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
        if not named:
            raise UserError("The model has no parameters to train. Give it at least one layer with weights.")
        self.parameters: list[Tensor] = list(named.values())
        self.moments = [] if settings.optimizer == "sgd" else [_fresh_moments(p) for p in self.parameters]
        declared, configured = declared_rates(model), configured_rates(model, settings)
        rates = [declared.get(id(parameter), {}) | configured.get(name, {}) for name, parameter in named.items()]
        alike = grouped(range(len(rates)), lambda index: frozenset(rates[index].items())).values()
        device = self.parameters[0].device
        self.groups = [_RateGroup(indices, rates[indices[0]], variants, device) for indices in alike]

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
            if self.settings.clip:
                gradients = _clipped(gradients, self.settings.clip, len(self.variants))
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
                    parameter.addcmul_(parameter, decay, value=-group.rates[0][0])
                else:  # not in place: autograd may give two parameters the same tensor
                    gradients[index] = torch.addcmul(gradients[index], parameter, decay)
        moments = [list(kind) for kind in zip(*(self.moments[index] for index in used if self.moments), strict=True)]
        if len(group.sizes) == 1:
            self._fused_update(*group.rates[0], parameters, gradients, *moments)
            return
        spans = [[tensor.split(group.sizes) for tensor in kind] for kind in (parameters, gradients, *moments[:2])]
        if moments:  # an update counts its step, so each span gets a copy of the count
            spans.append([steps.repeat(len(group.sizes)).unbind() for steps in moments[2]])
            for steps in moments[2]:
                steps.add_(1)
        for rates, places in grouped(range(len(group.sizes)), lambda place: group.rates[place]).items():
            self._fused_update(*rates, *([tensor[place] for tensor in kind for place in places] for kind in spans))

    def _fused_update(
        self, lr: float, decay: float, parameters: list[Tensor], gradients: list[Tensor], *moments: list[Tensor]
    ) -> None:
        kind = self.settings.optimizer
        shared: dict[str, Any] = {"lr": lr, "weight_decay": decay, "fused": True, "maximize": False}
        if kind == "sgd":
            sgd(parameters, gradients, [None] * len(parameters), momentum=0, dampening=0, nesterov=False, **shared)
            return
        means, squares, steps = moments
        adam(parameters, gradients, means, squares, [], steps, decoupled_weight_decay=kind == "adamw", **ADAM, **shared)


class _RateGroup:
    """A fused update takes one rate and one decay.

    Where the rows differ, a CPU updates each span of equal ones by itself, which saves passes over memory.
    A GPU saves the launches: its update is given 1 and 0, and each row's own values are applied around that.
    """

    def __init__(self, indices: list[int], rates: Rates, variants: Sequence[Variant], device: torch.device) -> None:
        self.indices = indices
        lrs = [rates.get("lr", variant.lr) for variant in variants]
        decays = [rates.get("weight_decay", variant.weight_decay) for variant in variants]
        self.lr_by_row = self.decay_by_row = None
        if device.type == "cpu":
            rows = list(zip(lrs, decays, strict=True))
            starts = [row for row in range(len(rows)) if variants[0].apart or row == 0 or rows[row] != rows[row - 1]]
            self.rates = [rows[start] for start in starts]  # of each span
            self.sizes = [end - start for start, end in pairwise([*starts, len(rows)])]
        else:
            lr, decay = lrs[0], decays[0]
            if len(set(lrs)) > 1:
                lr, self.lr_by_row = 1.0, torch.tensor(lrs, dtype=torch.float32, device=device)
            if len(set(decays)) > 1:
                decay, self.decay_by_row = 0.0, torch.tensor(decays, dtype=torch.float32, device=device)
            self.rates, self.sizes = [(lr, decay)], [len(variants)]


def declared_rates(model: nn.Module) -> dict[int, Rates]:
    declared: dict[int, Rates] = {}
    parameters = {id(parameter) for parameter in model.parameters()}
    for group in Traits.of(model).parameter_groups():
        if not (isinstance(group, Mapping) and {"params"} <= group.keys() <= GROUP_KEYS):
            raise UserError("parameter_groups() must return a list of dicts with params, and lr or weight_decay.")
        for parameter in [group["params"]] if isinstance(group["params"], Tensor) else group["params"]:
            if id(parameter) in declared or id(parameter) not in parameters:
                raise UserError("parameter_groups() may list only the model's own parameters, and each only once.")
            declared[id(parameter)] = _rates_in(group)
    return declared


def _along_rows(values: Tensor, parameter: Tensor) -> Tensor:
    return values.view(-1, *[1] * (parameter.dim() - 1)) if len(values) > 1 else values[0]


def configured_rates(model: nn.Module, settings: TrainSettings) -> dict[str, Rates]:
    """Return the rates that `train.groups` and `train.no_decay` give, which outrank those that the model declares."""
    names = {name.removeprefix(WRAPPER): name for name, _ in model.named_parameters()}
    rates: dict[str, Rates] = {}
    for label, group in settings.groups.items():
        key = f"train.groups.{label}.params"
        for name in _matching(key, [group.params] if isinstance(group.params, str) else group.params, names):
            if names[name] in rates:
                raise UserError(f"{key} names {name}, which is in an earlier group.", "Narrow the patterns.", key)
            rates[names[name]] = _rates_in(vars(group))
    for pattern in settings.no_decay:
        may_name_wrapper = pattern.startswith(("*", "foreign."))
        spellings = names | {name: name for name in names.values() if may_name_wrapper}
        for name in map(spellings.__getitem__, _matching("train.no_decay", [pattern], spellings)):
            rates[name] = rates.get(name, {}) | {"weight_decay": 0.0}
    return rates


def _matching(key: str, patterns: Sequence[str], names: Collection[str]) -> list[str]:
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise UserError(f"{key} names '{pattern}', which is no parameter.", suggest(pattern, names), key)
    return [name for name in names if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]


def _rates_in(group: Mapping[str, Any]) -> Rates:
    return {key: group[key] for key in ("lr", "weight_decay") if group.get(key) is not None}


def _clipped(gradients: tuple[Any, ...], largest: float, rows: int) -> tuple[Any, ...]:
    """Do for each row what `clip_grad_norm_` does, but not in place: two parameters may share a gradient."""
    norms = [gradient.reshape(rows, -1).norm(dim=1) for gradient in gradients if gradient is not None]
    share = (largest / (torch.stack(norms).norm(dim=0) + 1e-6)).clamp_max(1)
    return tuple(None if gradient is None else gradient * _along_rows(share, gradient) for gradient in gradients)


def _fresh_moments(parameter: Tensor) -> tuple[Tensor, ...]:
    return torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros((), device=parameter.device)


def _laid_out_as(parameter: Tensor, gradient: Tensor) -> Tensor:
    """The fused updates walk memory in order, whatever the strides say."""
    return gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
