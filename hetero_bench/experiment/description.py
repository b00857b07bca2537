"""Describe a graph and its splits for result.json. This needs no torch, which `metrics` does without."""

from hetero_bench.base.errors import listing
from hetero_bench.config.schema import Config
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.preparation import IGNORED, LEFT_OUT
from hetero_bench.data.own.settings import Chosen
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.experiment.choices import pointers
from hetero_bench.metrics import graph_metrics
from hetero_bench.records.formats import Record, plain


def describe_graph(config: Config, graph: Graph, chosen: tuple[str, ...] = ()) -> Record:
    dataset: Record = {
        "name": config.dataset.name,
        "fingerprint": graph.fingerprint,
        "nodes": graph.num_nodes,
        "classes": graph.num_classes,
        "edges": graph.num_edges,
        "features": graph.x.shape[1],
        "directed": graph.directed,
    }
    if checksums := DataFolder(config.paths.data).unpinned_checksums(config.dataset.reader.files()):
        dataset["checksums"] = checksums
    if isinstance(config.dataset.reader, Synthetic):
        dataset["map_bound"] = config.dataset.reader.map_bound
    if graph.names:
        dataset |= {"class_names": graph.names.classes, "notes": [*graph.names.notes, *chosen, *pointers(config)]}
        dataset["chosen"] = [*(note for note in graph.names.notes if isinstance(note, Chosen)), *chosen]
        if lost := [c.name for c in graph.names.columns if c.role.startswith(LEFT_OUT) and c.role != IGNORED]:
            dataset["chosen"].append(f"Left out (dataset.keep or dataset.text takes a column): {listing(lost)}.")
        if graph.names.preparation.summaries:
            dataset["summaries"] = len(graph.names.preparation.summaries)
    if graph.names and graph.names.direction_is_guessed:
        dataset["as_undirected"] = Graph.create(graph.x, graph.y, directed=False, **graph.edges._asdict()).fingerprint
    metrics = graph_metrics(graph, config.dataset.nic_neighbors)
    columns = {"columns": graph.names.columns} if graph.names else {}
    return plain({"config": config.tree, "dataset": dataset, "graph_metrics": metrics} | columns)


def describe_splits(splits: Splits) -> Record:
    return {
        "name": splits.name,
        "hash": splits.hash,
        "available": splits.available,
        "indices": splits.indices,
        "sizes": [split.sizes for split in splits.members],
    }
