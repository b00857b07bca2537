"""From a reader's raw parts to a graph. Only this file knows a training from a prediction.

`fit` learns a preparation from the graph of a training, and `apply` treats a later graph as that one was treated.
"""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data import edges
from hetero_bench.data.graph import Features, Graph, Names, compact, dense
from hetero_bench.data.leaks import label_copies
from hetero_bench.data.own.columns import choose_features, label_column, names_in, take_label
from hetero_bench.data.own.encoding import Encoder
from hetero_bench.data.own.formats.feature_files import read_features
from hetero_bench.data.own.ids import sorted_order
from hetero_bench.data.own.joining import Tables
from hetero_bench.data.own.labels import known_labels, read_labels
from hetero_bench.data.own.matrices import column_means, filled, matrix_columns, off_scale
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.data.own.rules import choose_rules, degree_rules
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.own.table import Table, folded
from hetero_bench.data.splits import Splits, completed


def fit(raw: Tables | Parts, settings: Settings) -> tuple[Graph, Splits | None]:
    """The graph has its preparation in `names`."""
    label = label_column(raw.nodes, settings) if raw.nodes else None
    parts = raw.join(settings, taken={label}) if isinstance(raw, Tables) else raw
    if isinstance(raw, Tables) and not parts.edge_index.size:
        raise UserError(f"{settings.edges} has no edges. Export it again.")
    columns = take_label(parts, parts.nodes, label) if parts.nodes else {}
    more = read_features(parts, settings.features, settings) if settings.features else []
    fill, taken_out = np.zeros(0), list[int]()
    if parts.x is not None:
        fill = column_means(parts.x)
        taken_out = _like_a_table(filled(parts.x, fill), settings, parts.notes)
        more = matrix_columns(settings.features or parts.ids.path, parts.x, taken_out)
    choose_features(parts, columns | {-1 - index: column for index, column in enumerate(more)}, settings)

    order = sorted_order(parts.ids)
    masks = None if parts.masks is None else parts.masks[:, :, order]
    in_a_split = masks.sum(axis=(0, 1)) > 0 if masks is not None and masks[0].any() and masks[2].any() else None
    assert parts.labels is not None
    y, classes = read_labels(parts.labels.take(order), settings.unlabeled, in_a_split, parts.notes)
    graph = _bare_graph(parts, order, y, settings)
    encoder = Encoder(parts, order, graph, settings)
    rules, used = choose_rules(encoder, parts.categorical)
    if not rules and len(taken_out) == len(fill):
        parts.notes.append("There are no features, so each node gets features of its degree.")
        rules = degree_rules(encoder)
    x = _features(parts, order, encoder.encode(rules, used) if rules else None, fill, taken_out)
    parts.notes += encoder.notes
    splits = None if masks is None else completed(parts.split_name, masks, y, parts.notes)

    preparation = Preparation(classes, x.shape[1], rules, parts.names, fill.tolist(), taken_out)
    graph = replace(graph, x=x, names=(names := _names(parts, order, preparation)))
    copies = tuple(name for name in label_copies(graph) if folded(name) not in parts.kept)
    is_guessed = graph.directed and settings.directed == "auto" and parts.directed is None
    names = replace(names, free_text=tuple(encoder.free_text), label_copies=copies, direction_is_guessed=is_guessed)
    return replace(graph, names=names), splits


def apply(preparation: Preparation, raw: Tables | Parts, settings: Settings) -> Graph:
    """The graph needs no labels and no edges. A name in `preparation.columns` goes before the key in `settings`."""
    label = _known_label(preparation, raw.nodes, settings) if raw.nodes else None
    parts = _join_as_before(preparation, raw, label, settings) if isinstance(raw, Tables) else raw
    parts.columns = list(take_label(parts, parts.nodes, label).values()) if parts.nodes else []
    parts.columns += read_features(parts, settings.features, settings) if settings.features else []
    rules, fill = preparation.rules, np.array(preparation.matrix_fill)
    if parts.x is not None:
        if not len(fill) and any(np.any(rule.mean) for rule in rules):
            raise UserError("The model was trained on a table's columns, and not on a matrix. Give it those columns.")
        parts.x = _of_width(parts, parts.x, len(fill) or preparation.width)
        parts.columns = matrix_columns(settings.features or parts.ids.path, parts.x, preparation.taken_out)
        if not len(fill):  # a table's model, or one of an earlier release
            rules, fill = [], column_means(parts.x)
    elif len(fill) or not rules:
        raise UserError("The model was trained on a matrix of features. Give this graph's as dataset.features.")

    order = sorted_order(parts.ids)
    y = np.full(len(order), -1)
    if parts.labels:
        y = known_labels(parts.labels.take(order), preparation.classes, settings.unlabeled, parts.notes)
    graph = _bare_graph(parts, order, y, settings)
    encoder = Encoder(parts, order, graph, settings)
    encoded = encoder.encode(rules, encoder.columns_named_in(rules)) if rules else None
    x = _features(parts, order, encoded, fill, preparation.taken_out)
    parts.notes += encoder.notes
    return replace(graph, x=x, names=_names(parts, order, preparation))


def _like_a_table(x: Features, settings: Settings, notes: list[str]) -> list[int]:
    """The columns of a matrix that are treated as a table's."""
    is_off = off_scale(x) & settings.scale
    if is_off.any():
        notes.append(f"{is_off.sum():,} feature(s) are read as a table's (dataset.scale=false leaves them).")
    named = {folded(name) for name in names_in(settings.ignore) + names_in(settings.categories)}
    return [position for position, off in enumerate(is_off) if off or f"feature {position}" in named]


def _features(
    parts: Parts, order: np.ndarray, encoded: Features | None, fill: np.ndarray, taken_out: list[int]
) -> Features:
    """What is left of the matrix, and then the `encoded` columns."""
    if parts.x is None or len(taken_out) == len(fill):
        return compact(encoded)
    if gaps := int((parts.x != parts.x).sum()):
        parts.notes.append(f"{gaps:,} gap(s) in the matrix are filled with their column's mean in training.")
    x = filled(parts.x, fill)[order]
    x = x[:, np.delete(np.arange(len(fill)), taken_out)] if taken_out else x
    if encoded is not None:
        x = sp.hstack([x, encoded]) if sp.issparse(x) else np.hstack([x, dense(encoded)])
    return compact(x)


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
    listed = np.argsort(order)[parts.edge_index]
    directed = settings.directed if isinstance(settings.directed, bool) else parts.directed
    if directed is None:
        directed = settings.directed == "auto" and _has_direction(parts, listed)
    graph = Graph.create(np.zeros((len(y), 1)), y, listed, directed=directed)
    count, distinct = listed.shape[1], edges.distinct(listed, len(y)).shape[1]
    loops = int((graph.edge_index[0] == graph.edge_index[1]).sum())
    parts.notes.append(f"{count:,} edges listed, with {count - distinct:,} duplicate(s) and {loops:,} self-loop(s).")
    if directed and settings.directed == "auto":
        parts.notes.append("The edges keep their direction (dataset.directed=false drops it).")
    elif not isinstance(settings.directed, bool) and parts.directed is None and distinct < graph.edge_index.shape[1]:
        parts.notes.append("The edges are taken as undirected (dataset.directed=true keeps their direction).")
    return graph


def _has_direction(parts: Parts, listed: np.ndarray) -> bool:
    """An undirected graph is listed both ways, or with the lower id first, be that as a number or as text."""
    as_text = pc.rank(parts.ids.cells).to_numpy()[parts.edge_index]
    is_lower_first = any((ends[0] <= ends[1]).all() for ends in (listed, as_text))
    return not is_lower_first and edges.has_one_way(listed, len(parts.ids.cells))


def _of_width(parts: Parts, x: Features, width: int) -> Features:
    if parts.x_is_indices:
        x = sp.csr_array(x)
        if unseen := int((x.indices >= width).sum()):
            parts.notes.append(f"{unseen:,} feature indices are past those that the model knows, and are not used.")
        x.resize((x.shape[0], width))
    if x.shape[1] != width:
        raise UserError(f"The model takes {width:,} features, and this graph has {x.shape[1]:,}. Give it the same.")
    return x


def _names(parts: Parts, order: np.ndarray, preparation: Preparation) -> Names:
    ids = parts.ids.cells.take(order).to_numpy(zero_copy_only=False)
    return Names(ids, file_order=np.argsort(order), notes=list(dict.fromkeys(parts.notes)), preparation=preparation)
