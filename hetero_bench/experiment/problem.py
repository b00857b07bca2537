from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from hetero_bench.config.schema import Config
from hetero_bench.data import relations
from hetero_bench.data.graph import Graph
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits
from hetero_bench.training.building import blank_model
from hetero_bench.training.task import Task
from hetero_bench.training.traits import Traits


@dataclass(frozen=True, eq=False)
class Problem:
    graph: Graph
    splits: Splits
    folder: DataFolder
    part_of: "Problem | None" = None  # which has more splits
    _tasks: dict[object, Task] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def earlier(self) -> "Problem | None":
        earlier = self.splits.earlier
        return Problem(earlier.graph, self.splits.among(earlier.nodes), self.folder) if earlier else None

    def only(self, split: int) -> "Problem":
        members = tuple(member for member in self.splits.members if member.index == split)
        return replace(self, splits=replace(self.splits, members=members), part_of=self)

    def task(self, config: Config) -> Task:
        """Return the config's task. Tasks that read the graph alike share their arrays."""
        if self.part_of:
            task, splits = self.part_of.task(config), self.splits.indices
            return replace(task, train={i: task.train[i] for i in splits}, val={i: task.val[i] for i in splits})
        graph, model = self.graph, config.model.factory()
        reading = config.graph, Traits.of(blank_model(model, graph.x.shape[1], graph.num_classes)).relations
        if reading not in self._tasks:
            score, stored = config.dataset.score, partial(self._relations, config)
            assert score != "auto"
            self._tasks[reading] = Task.create(graph, self.splits, model, config.graph, config.train, score, 0, stored)
        return replace(self._tasks[reading], model=model, settings=config.train, seed=config.seed)

    def _relations(self, config: Config, embedding: relations.Embedding) -> np.ndarray | None:
        if config.dataset.relations is None or config.graph.noise:
            return None
        return relations.parse(self.folder.read(relations.file_name(config.dataset.relations, embedding)))
