"""The benchmark's tasks, each under its recipe. Built without Hydra, which a GPU machine may lack."""

from functools import partial
from itertools import product
from typing import Any

from hetero_bench.config import builtin, recipes
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data.graph import Graph
from hetero_bench.data.sources import DataFolder, default_folder
from hetero_bench.data.splits import Splits
from hetero_bench.data.transforms import GraphSettings
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Task, Variant

# The targets are geometric means over these six.
TARGETED = ("cagnn_gcn:squirrel", "cagnn_gcn:chameleon", "cagnn_gcn:texas", "mlp:texas", "gcn:actor", "sage:chameleon")
WORKLOADS = (*TARGETED, "cagnn_gat:squirrel")


def stored_graph(name: str) -> tuple[Graph, Splits]:
    return DatasetConfig.stored(name).reader.read(DataFolder(default_folder()))


def load(workload: str, **train: Any) -> Task:
    """`model:dataset` on its ten splits, with some `train.*` keys changed."""
    model, dataset = workload.split(":")
    recipe = recipes.settings(builtin.read(f"model/{model}")["paper"], model, dataset)

    def section(name: str) -> dict[str, Any]:
        return {key.removeprefix(f"{name}."): value for key, value in recipe.items() if key.startswith(f"{name}.")}

    graph, splits = stored_graph(dataset)
    factory = builtin.model_factory(model, **section("model"))
    return Task.create(
        graph, splits, factory, GraphSettings(**section("graph")), TrainSettings(**section("train") | train)
    )


def grid(task: Task) -> list[Variant]:
    """The 27 points of `sweep=cagnn`."""
    space = builtin.read("sweep/cagnn")["space"]
    points = product(space["train"]["lr"], space["train"]["weight_decay"], space["model"]["dropout"])
    return [Variant(partial(task.model, dropout=dropout), lr, decay) for lr, decay, dropout in points]
