"""Finding out whether a model works, before any training."""

from dataclasses import replace

import torch
from torch.nn.parameter import is_lazy

from hetero_bench.base.errors import Failure, UserError
from hetero_bench.models.asking import FORWARD_NAMES
from hetero_bench.models.custom import Custom
from hetero_bench.nn.foreign import describe, foreign_parts
from hetero_bench.training.building import blank_model, is_fitted
from hetero_bench.training.failures import is_the_machines
from hetero_bench.training.hardware.footprint import Footprint
from hetero_bench.training.loop import Trainer
from hetero_bench.training.optimizer import configured_rates
from hetero_bench.training.task import Task


def check_model(task: Task, device: str = "cpu") -> None:
    """Code from outside is tried for one epoch, since nothing else shows what it takes and returns."""
    model = blank_model(task.model, task.x.shape[1], task.num_classes, task.x.shape[0])
    configured_rates(model, task.settings)
    if parts := foreign_parts(model):
        footprint = Footprint.of(task.model, task.size, settings=task.settings)
        settings = task.settings.for_one_step(footprint.spills(task.settings, torch.device(device)))
        try:
            Trainer(replace(task, settings=settings), device).train((task.replicates[0],))
        except Exception as error:
            if isinstance(error, Failure) or is_the_machines(error):
                raise
            calling = "It is called as forward(x, edge_index)."
            if isinstance(model, Custom):
                calling = f"A forward can ask for {FORWARD_NAMES}."
            if task.trained_on is not None:
                calling += " It is trained and validated on two graphs, so it must not cache one."
            raise UserError(
                f"{parts[0].name} failed in its first epoch ({describe(error)}). {calling} "
                "Correct it or its arguments; HYDRA_FULL_ERROR=1 shows the traceback."
            ) from error


def count_parameters(task: Task) -> int | None:
    """Count those of one replicate that are trained. Return None for a model that scikit-learn fits."""
    if is_fitted(task.model):
        return None
    model = blank_model(task.model, task.x.shape[1], task.num_classes, task.x.shape[0])
    if any(map(is_lazy, model.parameters())):  # their shapes take a pass
        with torch.random.fork_rng(devices=[]):
            model = Trainer(task).build((task.replicates[0],)).model
    return sum(p.numel() for p in model.parameters() if p.requires_grad and not is_lazy(p))
