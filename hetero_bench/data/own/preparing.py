"""From a reader's raw parts to a graph. Only this file knows a training from a prediction.

`fit` learns a preparation from the graph of a training, and `apply` treats a later graph as that one was treated.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data import edges
from hetero_bench.data.graph import Features, Graph, Names, compact
from hetero_bench.data.own.columns import choose_features, label_column, take_label
from hetero_bench.data.own.encoding import Encoder
from hetero_bench.data.own.formats.feature_files import add_features
from hetero_bench.data.own.ids import sorted_order
from hetero_bench.data.own.joining import Tables
from hetero_bench.data.own.labels import known_labels, read_labels
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import Preparation, Rule
from hetero_bench.data.own.rules import choose_rules, degree_rules
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.own.table import Table
from hetero_bench.data.splits import Splits


def fit(raw: Tables | Parts, settings: Settings) -> tuple[Graph, Splits | None]:
    """The graph has its preparation in `names`."""
    label = label_column(raw.nodes, settings) if raw.nodes else None
    parts = raw.join(settings, taken={label}) if isinstance(raw, Tables) else raw
    if isinstance(raw, Tables) and not parts.edge_index.size:
        raise UserError(f"{settings.edges} has no edges. Export it again.")
    if parts.nodes:
        choose_features(parts, parts.nodes, take_label(parts, parts.nodes, label), settings)
    add_features(parts, settings)

    order = sorted_order(parts.ids)
    assert parts.labels is not None
    y, classes = read_labels(parts.labels.take(order), settings.unlabeled, parts.notes)
    graph = _bare_graph(parts, order, y, settings)
    encoder = Encoder(parts, order, graph, settings)
    if parts.x is not None:
        rules: list[Rule] = []
        x = parts.x[order]
    else:
        rules, columns = choose_rules(encoder, parts.categorical)
        if not rules:
            parts.notes.append("There are no features, so each node gets features of its degree.")
            rules = degree_rules(encoder)
        x = encoder.encode(rules, columns)
    parts.notes += encoder.notes

    splits = None
    if parts.masks is not None:
        splits = Splits.from_masks(parts.split_name, *(parts.masks[:, :, order] & (y >= 0)))
        if unlabelled := int(parts.masks[:, :, order[y < 0]].any(axis=(0, 1)).sum()):
            parts.notes.append(f"{unlabelled:,} node(s) without a label were taken out of the split.")
    names = _names(parts, order, Preparation(classes, x.shape[1], rules, parts.names))
    return replace(graph, x=compact(x), names=replace(names, free_text=tuple(encoder.free_text))), splits


def apply(preparation: Preparation, raw: Tables | Parts, settings: Settings) -> Graph:
    """The graph needs no labels and no edges. A name in `preparation.columns` goes before the key in `settings`."""
    label = _known_label(preparation, raw.nodes, settings) if raw.nodes else None
    parts = _join_as_before(preparation, raw, label, settings) if isinstance(raw, Tables) else raw
    if parts.nodes:
        parts.columns = list(take_label(parts, parts.nodes, label).values())
    add_features(parts, settings)

    order = sorted_order(parts.ids)
    y = np.full(len(order), -1)
    if parts.labels:
        y = known_labels(parts.labels.take(order), preparation.classes, settings.unlabeled, parts.notes)
    graph = _bare_graph(parts, order, y, settings)
    if parts.x is not None:
        x = _of_width(parts, parts.x, preparation.width)[order]
    elif preparation.rules:
        encoder = Encoder(parts, order, graph, settings)
        x = encoder.encode(preparation.rules, encoder.columns_named_in(preparation.rules))
        parts.notes += encoder.notes
    else:
        raise UserError("The model was trained on a matrix of features. Give this graph's as dataset.features.")
    return replace(graph, x=compact(x), names=_names(parts, order, preparation))


def _known_label(preparation: Preparation, nodes: Table, settings: Settings) -> int | None:
    if "label" in preparation.columns:
        name = preparation.columns["label"]
        return nodes.find("dataset.label", name) if nodes.named([name]) else None
    if not (settings.label and nodes.has(settings.label)):
        return None
    label = nodes.find("dataset.label", settings.label)
    is_a_feature = any(rule.column == nodes.column(label).name for rule in preparation.rules)
    return None if is_a_feature else label  # a position such as -1 finds a feature where the labels are left out


def _join_as_before(preparation: Preparation, tables: Tables, label: int | None, settings: Settings) -> Parts:
    names = preparation.columns
    if "id" in names:
        settings = replace(settings, id=names["id"] if tables.nodes.named([names["id"]]) else None)
    ends = [names[end] for end in ("source", "target") if end in names]
    if ends:
        settings = replace(settings, source=None, target=None)
    features = tables.nodes.named(rule.column for rule in preparation.rules if rule.kind != "degree")
    parts = tables.join(settings, taken={label, *features}, likely_ends=ends)
    if ends and parts.ends_are_guessed and settings.directed:
        raise UserError(
            f"The model was trained on edges from '{ends[0]}' to '{ends[1]}', and {settings.edges} lacks those "
            "columns. Name its ends with dataset.source and dataset.target."
        )
    return parts


def _bare_graph(parts: Parts, order: np.ndarray, y: np.ndarray, settings: Settings) -> Graph:
    """Without features yet. Nodes are sorted by id, so that the order of a file's rows changes nothing."""
    directed = parts.directed if settings.directed is None else settings.directed
    graph = Graph.create(np.zeros((len(y), 1)), y, np.argsort(order)[parts.edge_index], directed=directed)
    _count_edges(parts, graph)
    return graph


def _count_edges(parts: Parts, graph: Graph) -> None:
    listed, kept = parts.edge_index.shape[1], graph.edge_index
    distinct = edges.distinct(parts.edge_index, graph.num_nodes).shape[1]
    loops = int((kept[0] == kept[1]).sum())
    mirrored = 0 if graph.directed else distinct - loops - (kept.shape[1] - loops) // 2
    note = f"{listed:,} edges listed, with {listed - distinct:,} duplicate(s) and {loops:,} self-loop(s)"
    if mirrored:
        note += f"; {mirrored:,} more repeat an edge in reverse"
    note += f". They are taken as {'directed' if graph.directed else 'undirected'}"
    if not graph.directed and 2 * mirrored < distinct - loops:
        note += "; dataset.directed=true keeps their direction"
    parts.notes.append(f"{note}.")


def _of_width(parts: Parts, x: Features, width: int) -> Features:
    if parts.x_is_indices:
        x = sp.csr_array(x)
        if unseen := int((x.indices >= width).sum()):
            parts.notes.append(f"{unseen:,} feature indices are past those that the model knows, and are not used.")
        x.resize((x.shape[0], width))
    if x.shape[1] != width:
        raise UserError(
            f"The model was trained on {width:,} features, and this graph has {x.shape[1]:,}. Give it the same ones."
        )
    return x


def _names(parts: Parts, order: np.ndarray, preparation: Preparation) -> Names:
    ids = parts.ids.cells.take(order).to_numpy(zero_copy_only=False)
    return Names(ids, file_order=np.argsort(order), notes=list(dict.fromkeys(parts.notes)), preparation=preparation)
