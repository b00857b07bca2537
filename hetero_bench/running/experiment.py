"""From a config to the graph, the splits and the training task that it describes."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hetero_bench.config.protocol import scored_values
from hetero_bench.config.schema import Config
from hetero_bench.data import relations
from hetero_bench.data.graph import Graph
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits, choose_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.running.source_code import source_hash
from hetero_bench.training.footprint import Footprint, blank_model
from hetero_bench.training.inspection import check_model
from hetero_bench.training.machine import choose_device
from hetero_bench.training.plan import Plan, make_plan
from hetero_bench.training.task import Task


@dataclass(frozen=True, eq=False)
class Experiment:
    config: Config
    graph: Graph
    splits: Splits
    folder: DataFolder

    @cached_property
    def task(self) -> Task:
        config = self.config
        model, score = config.model.factory(), config.dataset.score
        return Task.create(
            self.graph, self.splits, model, config.graph, config.train, score, config.seed, self._relations
        )

    def plan(self, cores: int | None = None) -> Plan:
        """How to train here. Any mistake in the settings or the model shows now."""
        plan = make_plan(self.task, cores)
        check_model(self.task, plan.device)
        return plan

    def check(self) -> None:
        """The part of `plan` that holds however many cores there are, and whatever else runs."""
        check_model(self.task, str(choose_device(self.config.train.device)))

    def _relations(self, embedding: relations.Embedding) -> np.ndarray | None:
        if self.config.dataset.relations is None or self.config.graph.noise:
            return None
        return relations.parse(self.folder.read(relations.file_name(self.config.dataset.relations, embedding)))

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Everything that decides a replicate's scores. Taken once, since the source may be edited while a job runs."""
        model = blank_model(self.task.model, self.task.x.shape[1], self.task.num_classes)
        source = source_hash([type(model), *(type(part.module) for part in foreign_parts(model))])
        data = {"fingerprint": self.graph.fingerprint, "splits": self.splits.hash}
        return scored_values(self.config) | data | {"source": source}


class Experiments:
    """Loads experiments, and reads a graph again only when it differs from the last one."""

    def __init__(self, folder: DataFolder) -> None:
        self.folder = folder
        self._last: dict[object, tuple[Graph, Splits | None]] = {}

    def load(self, config: Config) -> Experiment:
        source = config.dataset.reader, config.graph.noise, config.graph.seed
        if source not in self._last:
            _refuse_if_too_large(config)
            self._last = {source: config.load_graph(self.folder)}
        graph, own_splits = self._last[source]
        return Experiment(config, graph, choose_splits(own_splits, graph.y, config.split), self.folder)


def _refuse_if_too_large(config: Config) -> None:
    """Before a graph is generated, which may take minutes. A cluster's machines cannot be seen from here."""
    if isinstance(config.dataset.reader, Synthetic) and not config.cluster:
        Footprint.of(config.model.factory(), config.dataset.reader.size).require(choose_device(config.train.device))


def key_of(values: Any) -> str:
    """A short name for plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
