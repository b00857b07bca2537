"""The formats whose nodes have attributes, which NetworkX reads: GraphML, GEXF, GML and node-link JSON.

NetworkX merges a repeated node, and invents one that only an edge names. So the ids are checked here.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import defusedxml.ElementTree
import networkx
import numpy as np

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.content import MOST_SLOW_BYTES, as_text, parsing, read_bytes
from hetero_bench.data.own.ids import check_ids, edges_between
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.own.table import Column, Table, texts, typed_values

GRAPHML = "http://graphml.graphdrawing.org/xmlns"
# A string is matched only to be stepped over. NetworkX takes neither 3e-05 nor NA for a number.
GML_VALUE = re.compile(r'"[^"]*"|(?<=\s)([+-]?\d+)([eE][+-]?\d+)\b|(?<=\w[ \t])(NaN|nan|NA)(?=\s*(?:\]|[A-Za-z]))')


@dataclass
class Network:
    path: Path
    ids: list[Any]
    attributes: list[dict[str, Any]]
    edges: list[tuple[Any, Any]]
    directed: bool
    notes: list[str] = field(default_factory=list)

    def parts(self, settings: Settings) -> Parts:
        sources, targets = (self._column("edge", (edge[end] for edge in self.edges)) for end in (0, 1))
        edge_index, ids = edges_between(self._column("node", self.ids), sources, targets, settings.unlisted, self.notes)
        names = list(dict.fromkeys(name for node in self.attributes for name in node))
        if nested := [name for name in names if any(isinstance(node.get(name), dict) for node in self.attributes)]:
            self.notes.append(f"Left out, as they hold a drawing's layout or other records: {listing(nested)}.")
            names = [name for name in names if name not in nested]
        columns = [[node.get(name) for node in self.attributes] for name in names]
        places = np.array([f"node '{id}'" for id in ids.cells.to_pylist()], dtype=object)
        table = Table(
            self.path, list(map(texts, columns)), places[: len(self.ids)], names, values=typed_values(columns)
        )
        table = table.padded(len(places))
        id_position = None if settings.id is None else table.find("dataset.id", settings.id)
        ids = replace(ids, rows=places) if id_position is None else table.column(id_position)
        check_ids(ids)
        return Parts(ids, edge_index, self.notes, table, id_position, directed=self.directed)

    def _column(self, tag: str, ids: Iterable[Any]) -> Column:
        cells = texts(ids)
        return Column(self.path, "id", cells, np.arange(1, len(cells) + 1), row_word=f"<{tag}>")


def graphml(path: Path, settings: Settings) -> Parts:
    with parsing(path, "GraphML"):
        root, network = _without_edges(path)
        for element in root.iter():  # the standard allows all that is mended here, and NetworkX does not
            if "}" not in element.tag:
                element.tag = f"{{{GRAPHML}}}{element.tag}"
            if element.tag == f"{{{GRAPHML}}}key" and not element.get("yfiles.type"):
                element.attrib = {"attr.name": element.get("id", ""), "attr.type": "string"} | element.attrib
            element.text = (element.text or "").strip() or None
        graph = networkx.read_graphml(BytesIO(tostring(root)))
        network.attributes = [graph.graph.get("node_default", {}) | graph.nodes[id] for id in network.ids]
    return network.parts(settings)


def gexf(path: Path, settings: Settings) -> Parts:
    with parsing(path, "GEXF"):
        root, network = _without_edges(path)
        graph = networkx.read_gexf(BytesIO(tostring(root)))
        network.attributes = [graph.graph.get("node_default", {}) | graph.nodes[id] for id in network.ids]
    return network.parts(settings)


def gml(path: Path, settings: Settings) -> Parts:
    def mended(value: re.Match[str]) -> str:
        if value[1]:
            return f"{value[1]}.0{value[2]}"
        return "NAN" if value[3] else value[0]

    notes: list[str] = []
    text = GML_VALUE.sub(mended, as_text(path, read_bytes(path, MOST_SLOW_BYTES), notes))
    if not re.search(r"\bmultigraph\s+1", text):  # else NetworkX refuses a repeated edge
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", re.sub(r"\bmultigraph\s+0", "", text), count=1)
    with parsing(path, "GML"):
        graph = networkx.parse_gml(text, label=None)
    attributes = [graph.nodes[id] for id in graph]
    names = {str(node.get("label", "")) for node in attributes} - {""}
    if settings.id is None and settings.label != "label" and len(names) == len(graph):  # GML's ids are only numbers
        settings = replace(settings, id="label")
    return Network(path, list(graph), attributes, list(graph.edges()), graph.is_directed(), notes).parts(settings)


def node_link(path: Path, settings: Settings) -> Parts:
    notes: list[str] = []
    text = as_text(path, read_bytes(path, MOST_SLOW_BYTES), notes)
    with parsing(path, "node-link JSON"):
        data = json.loads(text)
        as_listed = data | {"directed": True, "multigraph": True}
        graph = networkx.node_link_graph(as_listed, edges="links" if "links" in data else "edges")
        ids = [node.get("id", number) for number, node in enumerate(data["nodes"])]  # D3's links may count the nodes
        attributes = [graph.nodes[id] for id in ids]
    return Network(path, ids, attributes, list(graph.edges()), bool(data.get("directed")), notes).parts(settings)


def _without_edges(path: Path) -> tuple[Element, Network]:
    """An XML file's tree, which NetworkX may then read for the nodes' attributes. Entities are refused."""
    root = defusedxml.ElementTree.fromstring(read_bytes(path, MOST_SLOW_BYTES))
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1:
        raise UserError(f"{path} holds {len(graphs)} graphs. Export one, without nested groups.")
    if root.find(".//{*}hyperedge") is not None:
        raise UserError(f"{path} has hyperedges. Export it with edges between two nodes.")
    usual = "directed" in (graphs[0].get("edgedefault"), graphs[0].get("defaultedgetype"))
    one_way: list[tuple[str, str]] = []
    both_ways: list[tuple[str, str]] = []
    for parent in root.findall(".//{*}edge/.."):
        for edge in parent.findall("{*}edge"):
            kind = edge.get("directed") or edge.get("type")
            is_directed = kind in ("true", "1", "directed") if kind else usual
            (one_way if is_directed else both_ways).append((edge.attrib["source"], edge.attrib["target"]))
        parent[:] = [child for child in parent if child.tag.rpartition("}")[2] != "edge"]
    ids = [node.attrib["id"] for node in root.iterfind(".//{*}node")]
    network = Network(path, ids, [], one_way + both_ways, bool(one_way) or (usual and not both_ways))
    if one_way and both_ways:
        network.edges += [(target, source) for source, target in both_ways]
        network.notes.append(f"{path.name} mixes directed and undirected edges. The undirected ones count both ways.")
    return root, network
