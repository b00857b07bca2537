"""Finding out whether a model works, before any training."""

import inspect
import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from hetero_bench.base import frozen
from hetero_bench.base.errors import Failure, UserError
from hetero_bench.models.custom import Custom
from hetero_bench.models.templates import misfit
from hetero_bench.nn.foreign import describe, foreign_parts
from hetero_bench.nn.seeding import own_generators
from hetero_bench.training.building import blank_model, is_fitted, needs_inputs
from hetero_bench.training.failures import is_the_machines
from hetero_bench.training.foreign.both_ways import BothWays
from hetero_bench.training.hardware.footprint import Footprint
from hetero_bench.training.loop import Trainer
from hetero_bench.training.optimizer import configured_rates
from hetero_bench.training.stack import build_stack
from hetero_bench.training.task import Task


def check_model(task: Task, device: str = "cpu") -> None:
    """Code from outside is tried for one epoch, since nothing else shows what it takes and returns."""
    model = _built(task)
    configured_rates(model, task.settings)
    if parts := foreign_parts(model):
        footprint = Footprint.of(task.model, task.size, settings=task.settings)
        settings = task.settings.for_one_step(footprint.spills(task.settings, torch.device(device)))
        try:
            (outcome,) = Trainer(replace(task, settings=settings), device).train((task.replicates[0],))
            if not math.isfinite(outcome.curves["train_loss"][0]):
                _find_nan(replace(task, settings=replace(settings, kernels=False)), device)
        except Exception as error:
            if isinstance(error, Failure) or is_the_machines(error):
                raise
            cause = f"{parts[0].name} failed in its first epoch ({describe(error)})."
            remedy = "Correct it or its arguments; HYDRA_FULL_ERROR=1 shows the traceback."
            if task.trained_on is not None:
                remedy += " It is trained and validated on two graphs, so it must not cache one."
            if not isinstance(model, Custom):
                raise UserError(f"{cause} It is called as forward(x, edge_index).", remedy) from error
            has_other_names = {"edge_index", "data"}.isdisjoint(inspect.signature(parts[0].module.forward).parameters)
            if model.adapter.forward or not has_other_names or isinstance(error, FloatingPointError):
                raise UserError(cause, remedy) from error
            raise misfit(model.cls, cause, "forward", remedy) from error


def _find_nan(task: Task, device: str) -> None:
    training = Trainer(task, device).build((task.replicates[0],))
    with _StopAtNan():
        training.forward(training=True)
    raise FloatingPointError("its loss is not finite before any step")


class _StopAtNan(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        out = func(*args, **(kwargs or {}))
        if type(out) is Tensor and out.layout == torch.strided and "empty" not in func.__name__ and out.isnan().any():
            raise FloatingPointError(f"{func.__name__} gave NaN before any step")
        return out


def watch_model(task: Task, model: nn.Module, graph_name: str) -> None:
    """Run a user's class on the CPU, once in a command, so that all the files that it reads are known."""
    if (key := f"{graph_name} {task.model}") not in frozen.code.tried:
        frozen.code.tried.add(key)
        known = task.train[task.replicates[0].split].spread_over(task.x.shape[0])
        both_ways = BothWays(task.x, task.edges, known, task.num_classes, torch.device("cpu"))
        both_ways.watch(task.model, foreign_parts(model)[0].scope)


def _built(task: Task) -> nn.Module:
    model = blank_model(task.model, task.x.shape[1], task.num_classes, task.x.shape[0])
    with own_generators():
        return build_stack(task, task.replicates[:1])[0] if needs_inputs(model) else model


def count_parameters(task: Task) -> int | None:
    """Count those of one replicate that are trained. Return None for a model that scikit-learn fits."""
    if is_fitted(task.model):
        return None
    model = _built(task)
    if any(map(is_lazy, model.parameters())):  # their shapes take a pass
        with own_generators():
            model = Trainer(task).build((task.replicates[0],)).model
    return sum(p.numel() for p in model.parameters() if p.requires_grad and not is_lazy(p))
