"""From a config to the graph, the splits and the training task that it describes."""

import hashlib
import inspect
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hetero_bench.config.protocol import scored_values
from hetero_bench.config.schema import Config
from hetero_bench.data.graph import Graph
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits, choose_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.data.transforms import add_noise
from hetero_bench.training.task import Task

# With the model's own file, the code whose change makes earlier scores stale.
SCORED_SOURCES = (
    "nn/**/*.py",
    "data/edges.py",
    "data/transforms.py",
    *(f"training/{name}.py" for name in ("history", "loop", "optimizer", "scores", "stack")),
)


def load_graph(config: Config, folder: DataFolder) -> tuple[Graph, Splits | None]:
    """The graph after `graph.noise`, and the splits that came with it."""
    graph, own_splits = config.dataset.reader.read(folder)
    return add_noise(graph, config.graph.noise, config.graph.seed), own_splits


@dataclass(frozen=True, eq=False)
class Experiment:
    config: Config
    graph: Graph
    splits: Splits

    @cached_property
    def task(self) -> Task:
        config = self.config
        model, score = config.model.factory(), config.dataset.score
        return Task.create(self.graph, self.splits, model, config.graph, config.train, score, config.seed)

    def identity(self) -> dict[str, Any]:
        """Everything that decides a replicate's scores."""
        package = Path(__file__).parent
        files = [path for pattern in SCORED_SOURCES for path in sorted(package.glob(pattern))]
        files.append(Path(inspect.getfile(self.config.model.model_class())))
        source = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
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
            self._last = {source: load_graph(config, self.folder)}
        graph, own_splits = self._last[source]
        return Experiment(config, graph, choose_splits(own_splits, graph.y, config.split))


def _refuse_if_too_large(config: Config) -> None:
    """Before a graph is generated, which may take minutes. A cluster's machines cannot be seen from here."""
    if isinstance(config.dataset.reader, Synthetic) and not config.cluster:
        from hetero_bench.training.footprint import Footprint
        from hetero_bench.training.machine import choose_device

        Footprint.of(config.model.factory(), config.dataset.reader.size).require(choose_device(config.train.device))


def key_of(values: Any) -> str:
    """A short name for plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
