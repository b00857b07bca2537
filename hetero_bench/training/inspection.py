"""Finding out whether a model works, before any training."""

from dataclasses import replace

from hetero_bench.base.errors import UserError
from hetero_bench.nn.foreign import describe, foreign_parts
from hetero_bench.training.footprint import blank_model
from hetero_bench.training.loop import Trainer
from hetero_bench.training.optimizer import undecayed
from hetero_bench.training.task import Task


def check_model(task: Task, device: str = "cpu") -> None:
    """Code from outside is tried for one epoch, since nothing else shows what it takes and returns."""
    model = blank_model(task.model, task.x.shape[1], task.num_classes)
    undecayed(dict(model.named_parameters()), task.settings)
    if parts := foreign_parts(model):
        settings = replace(task.settings, epochs=1, gpu_check=False)
        try:
            Trainer(replace(task, settings=settings), device).train((task.replicates[0],))
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                f"{parts[0].name} failed when called as forward(x, edge_index) ({describe(error)}). Correct it or its "
                "arguments; HYDRA_FULL_ERROR=1 shows the traceback."
            ) from error
