"""Make a graph of a reader's raw parts. Only this file knows a training from a prediction.

`fit` learns a preparation from the graph of a training, and `apply` treats a later graph as that one was treated.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.data.graph import Features, Graph, Names, compact
from hetero_bench.data.leaks import label_copies
from hetero_bench.data.own.features.encoding import Encoder
from hetero_bench.data.own.features.matrices import column_means, filled, matrix_columns, off_scale
from hetero_bench.data.own.features.rules import degree_rules, rule_for
from hetero_bench.data.own.features.summaries import Summaries
from hetero_bench.data.own.formats.feature_files import with_features
from hetero_bench.data.own.formats.table import Table, folded, is_position_among
from hetero_bench.data.own.layout.columns import choose_features, label_column, mark_edge_columns, names_in, with_label
from hetero_bench.data.own.layout.edge_columns import EdgeValues, apply_edges, fit_edges
from hetero_bench.data.own.layout.ids import sorted_order
from hetero_bench.data.own.layout.joining import Tables
from hetero_bench.data.own.layout.labels import known_labels, read_labels
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import EdgeRules, Preparation, ReadColumn, Rule
from hetero_bench.data.own.settings import Chosen, Settings, format_key
from hetero_bench.data.splits import Splits, completed

OTHER_KIND = "other kind: "  # before such a node's id, which a listed node may have too


class Past(NamedTuple):
    """At this cut-off, the nodes that have had no edge do not exist yet."""

    moment: float
    classes: list[str]  # of the labels by then, read as those of the whole graph are


class _Matrix(NamedTuple):
    fill: np.ndarray  # for the gaps in each column; empty if the features are no matrix
    taken_out: list[int]  # the columns that are treated as a table's


def fit(raw: Tables | Parts, settings: Settings, past: Past | None = None) -> tuple[Graph, Splits | None]:
    """Return the graph, which has its preparation in `names`, and any splits that its files give."""
    parts, settings = mark_edge_columns(_labelled(raw, settings), settings)
    parts, values = fit_edges(parts, settings, past.moment if past else None)
    if isinstance(raw, Tables) and not parts.edge_count:
        raise UserError(f"No row of {settings.edges} is left as an edge. Check its ids and its weights.")
    order = sorted_order(parts.ids)
    if past:
        order = order[np.isin(order, parts.edge_index)]

    parts = with_features(parts, settings)
    matrix = _fit_matrix(parts, order if past else None, settings)
    parts = choose_features(_with_matrix_columns(parts, matrix, settings), settings)
    masks = None if parts.masks is None or past else parts.masks[:, :, order]
    y, classes = _fit_labels(parts, order, masks, settings, past)
    summaries = _in_order(parts, order, values)
    values.rules = replace(values.rules, has_sides=_has_sides(parts, summaries, settings), listed_end=parts.listed_end)
    graph = _bare_graph(parts, summaries, y, settings)
    encoder = Encoder(parts, order, graph, settings, values.today)
    x, rules, giveaways = _fit_features(parts, order, matrix, encoder, summaries, is_whole=past is None)
    splits = None if masks is None else completed(parts.split_name, masks, graph.y, parts.notes)

    fill, taken_out = matrix.fill.tolist(), matrix.taken_out
    names = _names(parts, order, Preparation(classes, x.shape[1], rules, parts.names, fill, taken_out, values.rules))
    keys = {format_key(column.name) for column in names.columns}
    if unknown := [name for name in settings.formats or () if format_key(name) not in keys]:
        raise UserError(f"dataset.formats.{unknown[0]} names no column.", suggest(unknown[0], keys), "dataset.formats")
    graph = replace(graph, x=x, names=names)
    of_edges = {rule.column for rule in names.preparation.summaries}
    copies = [name for name in label_copies(graph) if folded(name) not in parts.kept and name not in of_edges]
    names = replace(
        names,
        label_copies=(*giveaways, *copies),
        direction_is_guessed=graph.directed and settings.directed == "auto" and parts.directed is None,
        births=summaries.births,
        moment=values.now,
    )
    return replace(graph, names=names, rows=summaries.rows(names.preparation)), splits


def apply(preparation: Preparation, raw: Tables | Parts, settings: Settings) -> Graph:
    """The graph needs no labels and no edges. A name in `preparation.columns` goes before the key in `settings`."""
    label = _known_label(preparation, raw.nodes, settings) if raw.nodes else None
    parts = _join_as_before(preparation, raw, label, settings) if isinstance(raw, Tables) else raw
    if preparation.edges.listed_end is not None and not isinstance(raw, Tables):
        raise UserError("The model was trained on two kinds of node. Give it dataset.nodes and dataset.edges.")
    if preparation.edges.listed_end is None and settings.bipartite:
        raise UserError("The model was trained on one kind of node. Remove dataset.bipartite, or train with it.")
    _refuse_idle_as_of(settings, preparation.edges, preparation.rules)
    parts = replace(parts, notes=list(parts.notes), told={}, listed_end=preparation.edges.listed_end)
    settings = replace(settings, bipartite=False)  # which the training has settled
    parts, values = apply_edges(preparation.edges, parts, settings)
    parts = with_features(with_label(parts, label), settings)
    parts, matrix, rules = _columns_as_before(preparation, parts, settings)

    order = sorted_order(parts.ids)
    y = np.full(len(order), -1)
    if parts.labels:
        y = known_labels(parts.labels.take(order), preparation.classes, settings.unlabeled, parts.notes)
    summaries = _in_order(parts, order, values)
    graph = _bare_graph(parts, summaries, y, settings)
    encoder = Encoder(parts, order, graph, settings, values.today)
    columns = encoder.columns_named_in(rules) if rules else []
    encoded = encoder.encode(rules, columns)
    figures = summaries.figures(preparation.summaries)
    x = _features(parts, order, matrix, encoded, summaries.encode(preparation.summaries, figures, parts.notes))
    cells = {rule.column: column.cells for rule, column in zip(rules, columns, strict=False)}  # a degree has none
    moment = None if settings.as_of is None else values.now
    names = replace(_names(parts, order, preparation), cells=cells | figures, moment=moment)
    return replace(graph, x=x, names=names, rows=summaries.rows(preparation))


def _labelled(raw: Tables | Parts, settings: Settings) -> Parts:
    label = label_column(raw.nodes, settings) if raw.nodes else None
    if isinstance(raw, Parts):
        return with_label(replace(raw, notes=list(raw.notes), told={}), label)  # as it may be prepared again
    parts = raw.join(settings, taken={label})
    if not parts.edge_count:
        raise UserError(f"{settings.edges} has no edges. Export it again.")
    return with_label(parts, label)


def _fit_matrix(parts: Parts, among: np.ndarray | None, settings: Settings) -> _Matrix:
    if parts.x is None:
        return _Matrix(np.zeros(0), [])
    x = parts.x if among is None else parts.x[np.sort(among)]
    fill = column_means(x)
    is_off = off_scale(filled(x, fill)) & settings.scale
    named = {folded(name) for name in names_in(settings.ignore) + names_in(settings.categories)}
    return _Matrix(fill, [position for position, off in enumerate(is_off) if off or f"feature {position}" in named])


def _with_matrix_columns(parts: Parts, matrix: _Matrix, settings: Settings) -> Parts:
    if parts.x is None:
        return parts
    return replace(parts, columns=matrix_columns(settings.features or parts.ids.path, parts.x, matrix.taken_out))


def _fit_labels(
    parts: Parts, order: np.ndarray, masks: np.ndarray | None, settings: Settings, past: Past | None
) -> tuple[np.ndarray, list[str]]:
    assert parts.labels is not None
    if past:
        return known_labels(parts.labels.take(order), past.classes, settings.unlabeled, []), past.classes
    in_a_split = masks.sum(axis=(0, 1)) > 0 if masks is not None and masks[0].any() and masks[2].any() else None
    return read_labels(parts.labels.take(order), settings.unlabeled, in_a_split, parts.notes)


def _fit_features(
    parts: Parts, order: np.ndarray, matrix: _Matrix, encoder: Encoder, summaries: Summaries, is_whole: bool
) -> tuple[Features, list[Rule], list[str]]:
    """Return the features, their rules, and the columns of the edges that give the label away."""
    free = [column for column in encoder.columns if column.is_free]
    chosen = {column: rule for column in free if (rule := rule_for(encoder, column, parts.categorical))}
    rules = list(chosen.values())
    _refuse_idle_as_of(encoder.settings, summaries.values.rules, rules)
    summary_rules, summarised, giveaways = summaries.choose(parts, encoder.graph.y, encoder.settings, is_whole)
    if not rules and not summary_rules and len(matrix.taken_out) == len(matrix.fill):
        parts.notes.append("There are no features, so each node gets features of its degree.")
        rules = degree_rules(encoder)
    x = _features(parts, order, matrix, encoder.encode(rules, list(chosen)), summarised)
    return x, rules + summary_rules, giveaways


def _columns_as_before(preparation: Preparation, parts: Parts, settings: Settings) -> tuple[Parts, _Matrix, list[Rule]]:
    rules = [rule for rule in preparation.rules if rule.kind != "summary"]
    matrix = _Matrix(np.array(preparation.matrix_fill), preparation.taken_out)
    if parts.x is None:
        if len(matrix.fill) or not preparation.rules:
            raise UserError("The model was trained on a matrix of features. Give this graph's as dataset.features.")
        return replace(parts, columns=[*parts.node_columns.values(), *parts.columns]), matrix, rules
    if not len(matrix.fill) and any(np.any(rule.mean) for rule in rules):
        raise UserError("The model was trained on a table's columns, and not on a matrix. Give it those columns.")
    x = _of_width(parts, parts.x, len(matrix.fill) or preparation.width - len(preparation.summaries))
    if not len(matrix.fill):  # the model knows no means, as that of a table or of a built-in graph does not
        matrix, rules = matrix._replace(fill=column_means(x)), []
    return _with_matrix_columns(replace(parts, x=x), matrix, settings), matrix, rules


def _refuse_idle_as_of(settings: Settings, edge_rules: EdgeRules, rules: list[Rule]) -> None:
    if settings.as_of is not None and edge_rules.time is None and not any(rule.kind == "age" for rule in rules):
        raise UserError(
            "dataset.as_of has no effect, as the edges have no times and the nodes no ages. "
            "Remove it, or train with the edges' column in dataset.time."
        )


def _features(parts: Parts, order: np.ndarray, matrix: _Matrix, encoded: Features | None, sums: np.ndarray) -> Features:
    """Join what is left of the matrix, the `encoded` columns and the summaries, which alone the other kind has."""
    fill, taken_out = matrix
    blocks = [] if encoded is None else [encoded]
    if parts.x is not None and len(taken_out) < len(fill):
        if gaps := int((parts.x != parts.x).sum()):
            parts.notes.append(f"{gaps:,} gap(s) in the matrix are filled with their column's mean in training.")
        x = filled(parts.x, fill)[order]
        blocks.insert(0, x[:, np.delete(np.arange(len(fill)), taken_out)] if taken_out else x)
    if parts.others is not None:
        blocks = [sp.vstack([sp.csr_array(x), sp.csr_array((len(parts.others.cells), x.shape[1]))]) for x in blocks]
    blocks = [compact(block) for block in (*blocks, sums) if block.shape[1]]
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sp.issparse, blocks)):
        return compact(sp.hstack(list(map(sp.csr_array, blocks))))
    return compact(np.hstack(blocks))


def _known_label(preparation: Preparation, nodes: Table, settings: Settings) -> int | None:
    if "label" in preparation.columns:
        name = preparation.columns["label"]
        return nodes.find("dataset.label", name) if nodes.named([name]) else None
    if not (settings.label and (nodes.named([settings.label]) or is_position_among(settings.label, len(nodes.cells)))):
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
    needs_sides = preparation.edges.has_sides and preparation.summaries
    if ends and parts.ends_are_guessed and (settings.directed or needs_sides):
        raise UserError(
            f"The model was trained on edges from '{ends[0]}' to '{ends[1]}', and {settings.edges} lacks those "
            "columns. Name its ends with dataset.source and dataset.target."
        )
    return parts


def _in_order(parts: Parts, order: np.ndarray, values: EdgeValues) -> Summaries:
    """Nodes are sorted by id, so that the order of a file's rows changes nothing. The other kind comes last."""
    first_other = len(parts.ids.cells)
    others = np.zeros(0, dtype=int) if parts.others is None else sorted_order(parts.others)
    places = np.full(first_other + len(others), -1)
    places[np.concatenate([order, first_other + others])] = np.arange(len(order) + len(others))
    return Summaries(places[parts.edge_index], values, num_nodes=len(order) + len(others), num_listed=len(order))


def _bare_graph(parts: Parts, summaries: Summaries, y: np.ndarray, settings: Settings) -> Graph:
    listed, values, nodes = summaries.edge_index, summaries.values, summaries.num_nodes
    directed = _stated_direction(parts, settings)
    is_open = directed is None and parts.others is None  # between two kinds, a direction says only which is which
    if directed is None:
        directed = is_open and settings.directed == "auto" and _has_direction(parts, summaries)
    y = np.pad(y, (0, nodes - len(y)), constant_values=-1)
    graph = Graph.create(
        np.zeros((nodes, 1)), y, listed, directed=directed, edge_weight=values.weights, edge_attr=values.attributes
    )
    count, distinct = listed.shape[1], summaries.num_distinct
    loops = int((graph.edge_index[0] == graph.edge_index[1]).sum())
    parts.notes.append(f"{count:,} edges listed, with {count - distinct:,} repeat(s) and {loops:,} self-loop(s).")
    if directed and settings.directed == "auto":
        parts.notes.append(Chosen("The edges keep their direction (dataset.directed=false drops it)."))
    elif is_open and distinct < graph.edge_index.shape[1]:
        parts.notes.append(Chosen("The edges are taken as undirected (dataset.directed=true keeps their direction)."))
    return graph


def _stated_direction(parts: Parts, settings: Settings) -> bool | None:
    return settings.directed if isinstance(settings.directed, bool) else parts.directed


def _has_sides(parts: Parts, summaries: Summaries, settings: Settings) -> bool:
    """What a node received differs from what it sent, even for a model that reads its neighbours both ways."""
    if parts.others is not None:
        return True
    stated = _stated_direction(parts, settings)
    return _has_direction(parts, summaries) if stated is None else stated


def _has_direction(parts: Parts, summaries: Summaries) -> bool:
    """An undirected graph is listed both ways, or with the lower id first, be that as a number or as text."""
    as_text = pc.rank(parts.ids.cells).to_numpy()[parts.edge_index]
    is_lower_first = any((ends[0] <= ends[1]).all() for ends in (summaries.edge_index, as_text))
    return not is_lower_first and not summaries.is_mirrored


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
    if parts.others is not None:
        ids = np.append(ids, OTHER_KIND + parts.others.cells.take(sorted_order(parts.others)).to_numpy(False))
    named = {"id": parts.ids, "label": parts.labels} if parts.nodes else {}
    columns = [ReadColumn("nodes", column.name, role, "text") for role, column in named.items() if column]
    columns += sorted(parts.told.values(), key=lambda column: column.table == "edges")
    return Names(ids, np.argsort(order), list(dict.fromkeys(parts.notes)), preparation, columns)
