from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from hetero_bench.base.grouping import grouped
from hetero_bench.training.plan import Plan
from hetero_bench.training.stack import can_share_stack
from hetero_bench.training.task import Replicate, Task


@dataclass(frozen=True, eq=False)
class Row:
    name: str  # on a shelf, as `<folder>/<replicate>`. The rows of one folder have the same task
    task: Task
    replicate: Replicate
    plan: Plan
    mixes: bool = False  # whether it may share a stack with the rows of other tasks
    apart: bool = False  # see `Variant`

    @property
    def folder(self) -> str:
        return self.name.partition("/")[0]


Rows = tuple[Row, ...]


def rows_of(task: Task, plan: Plan, folder: str = "", mixes: bool = False, apart: bool = False) -> list[Row]:
    """Return a row for each replicate. Weights are kept from the start, so a row that keeps them has another name."""
    weights = "_weights" if task.keeps_weights else ""
    return [
        Row(f"{folder}/split{replicate.split}_seed{replicate.seed}{weights}", task, replicate, plan, mixes, apart)
        for replicate in task.replicates
    ]


def training_of(row: Row) -> Hashable:
    """Return the same for two rows of one problem that give the same outcome if each trains alone on a CPU."""
    task, plan = row.task, row.plan
    settings = replace(task.settings, seeds=1, workers=1, device=plan.device, save=task.keeps_weights)
    inputs = id(task.x), id(task.edge_index)
    return inputs, repr(task.model), task.seed, settings, row.replicate, plan.threads, plan.kernels


def in_stacks(rows: Iterable[Row]) -> list[Rows]:
    stacks = []
    for alike in grouped(rows, lambda row: shape_of(row.task, row.plan.device) if row.mixes else row.task).values():
        tasks = grouped(alike, lambda row: row.task)
        first, models = alike[0].task, list({repr(task.model): task.model for task in tasks}.values())
        can_share = len(models) == 1 or can_share_stack(models, first.x.shape[1], first.num_classes)
        for group in [alike] if can_share else tasks.values():
            stacks += group[0].plan.cut(group)
    return stacks


def shape_of(task: Task, device: str) -> Hashable:
    """Return the same for tasks that differ only in their splits, learning rate, weight decay and dropout."""
    arguments: dict[str, Any] = dict(getattr(task.model, "keywords", {}))
    for name, value in arguments.items():
        if name.endswith("dropout") and type(value) in (int, float):
            arguments[name] = device == "cpu" and value == 0  # where a stack without dropout saves a forward pass
    settings = replace(task.settings, lr=1, weight_decay=0)
    model = getattr(task.model, "func", task.model)
    return id(task.x), id(task.edge_index), task.seed, settings, model, repr(arguments)
