"""The parts of result.json that are known before any training."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from hetero_bench.config.protocol import departures, published_score
from hetero_bench.config.schema import Config
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import Splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.metrics import graph_metrics
from hetero_bench.records.formats import Record, plain

if TYPE_CHECKING:  # it imports torch, which `metrics` and `sync` do without
    from hetero_bench.experiment.experiment import Experiment


def describe_graph(config: Config, graph: Graph) -> Record:
    dataset = {
        "name": config.dataset.name,
        "fingerprint": graph.fingerprint,
        "nodes": graph.num_nodes,
        "classes": graph.num_classes,
        "edges": graph.num_edges,
        "features": graph.x.shape[1],
        "directed": graph.directed,
    }
    if isinstance(config.dataset.reader, Synthetic):
        dataset["map_bound"] = config.dataset.reader.map_bound
    if graph.names:
        dataset |= {"class_names": graph.names.classes, "notes": graph.names.notes}
    metrics = graph_metrics(graph, config.dataset.nic_neighbors)
    return plain({"config": config.tree, "dataset": dataset, "graph_metrics": metrics})


def describe_splits(splits: Splits) -> Record:
    return {
        "name": splits.name,
        "hash": splits.hash,
        "available": splits.available,
        "indices": [split.index for split in splits.members],
        "sizes": [split.sizes for split in splits.members],
    }


def describe_experiment(experiment: "Experiment") -> Record:
    config, splits = experiment.config, experiment.splits
    published = published_score(config, splits.name)
    return describe_graph(config, experiment.graph) | {
        "split": describe_splits(splits),
        "recipe": {"name": config.recipe.name, "changed": departures(config)},
        "published": asdict(published) if published else None,
        "score": config.dataset.score,
        "source": experiment.source.digest,
        "keeps_source": bool(experiment.source.kept),
        "parameters": experiment.parameters,
    }
