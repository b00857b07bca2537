import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import defusedxml.ElementTree
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.cells.categories import MASK_WORDS
from hetero_bench.data.own.formats.content import MOST_SLOW_BYTES, as_text, parsing, read_bytes
from hetero_bench.data.own.formats.table import Column, Table, by_key, texts, typed_values
from hetero_bench.data.own.layout.ids import ROW_IDS, check_ids, edges_between
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings

WHOLE_TYPES = ("int", "integer", "long")
# A string is matched only to be stepped over. NetworkX takes neither 3e-05 nor NA for a number, nor a bare word.
GML_VALUE = re.compile(
    r'"[^"]*"|(?<=\s)([+-]?\d+)([eE][+-]?\d+)\b|(?<=\w[ \t])(NaN|nan|NA)(?=\s*(?:\]|[A-Za-z]))'
    r'|(?m:^([ \t]*\w+[ \t]+)(?!(?i:nan|na|inf)\b)([A-Za-z][^"\[\]\n]*)$)'
)
LINK_KEYS = ("source", "target", "key")  # the last numbers the repeats in a multigraph of NetworkX
XML_TYPES: dict[str, Any] = {"float": float, "double": float, "boolean": lambda text: MASK_WORDS[text.strip().lower()]}


@dataclass
class Network:
    path: Path
    ids: list[Any]
    attributes: list[dict[str, Any]]
    edges: list[Any]
    directed: bool | None
    notes: list[str] = field(default_factory=list)
    edge_attributes: list[dict[str, Any]] = field(default_factory=list)

    def parts(self, settings: Settings) -> Parts:
        names = list(dict.fromkeys(name for node in self.attributes for name in node))
        if nested := [name for name in names if any(isinstance(node.get(name), dict) for node in self.attributes)]:
            self.notes.append(f"Left out, as they hold a drawing's layout or other records: {listing(nested)}.")
            names = [name for name in names if name not in nested]
        columns = [[node.get(name) for node in self.attributes] for name in names]
        ids = self._column("node", self.ids)
        check_ids(ids)
        table = Table(self.path, list(map(texts, columns)), ids.rows, names, values=typed_values(columns))
        id_position = None if settings.id in (None, *ROW_IDS) else table.find("dataset.id", str(settings.id))
        sources, targets = (self._column("edge", (edge[end] for edge in self.edges)) for end in (0, 1))
        ends = pa.concat_arrays([sources.cells, targets.cells])
        keys = ids  # what the edges call the nodes
        if settings.id in ROW_IDS:
            keys = self._column("node", ids.rows - 1 + ROW_IDS[settings.id])
        elif id_position is not None and _share(ends, table.cells[id_position]) > _share(ends, ids.cells):
            keys = table.column(id_position)
        edge_index, keys = edges_between(keys, (sources, targets), settings.unlisted, self.notes)
        is_kept = (edge_index >= 0).all(axis=0)
        named = ids if id_position is None else table.column(id_position)
        cells = pa.concat_arrays([named.cells, keys.cells[len(self.ids) :]])  # with those of dataset.unlisted
        places = np.array([f"node '{id}'" for id in cells.to_pylist()], dtype=object)
        check_ids(ids := replace(named, cells=cells, rows=places))
        table = replace(table.padded(len(places)), rows=places)
        parts = Parts(ids, edge_index[:, is_kept], self.notes, table, id_position, directed=self.directed)
        for name, cells in by_key(self.edge_attributes).items():
            column = replace(self._column("edge", cells), name=name, values=typed_values([cells]).get(0))
            parts.edge_columns.append(column.take(np.flatnonzero(is_kept)))
        return parts

    def _column(self, tag: str, ids: Iterable[Any]) -> Column:
        cells = texts(ids)
        return Column(self.path, "id", cells, np.arange(1, len(cells) + 1), row_word=f"<{tag}>")


def graphml(path: Path, settings: Settings) -> Parts:
    with parsing(path, "GraphML"):
        root, network, edges = _xml_graph(path)
        network.edge_attributes = _graphml_values(root, "edge", edges)
        nodes = root.findall(".//{*}node")
        network.attributes = _graphml_values(root, "node", nodes)
        for node, values in zip(nodes, network.attributes, strict=True):
            if caption := node.findtext(".//{*}NodeLabel"):  # as yEd writes it
                values["label"] = caption
    return network.parts(settings)


def gexf(path: Path, settings: Settings) -> Parts:
    with parsing(path, "GEXF"):
        root, network, edges = _xml_graph(path)
        nodes = root.findall(".//{*}node")
        for node, values in zip(nodes, _gexf_values(path, root, "node", nodes), strict=True):
            network.attributes.append(values | {"label": values.get("label", node.get("label"))})
        for edge, values in zip(edges, _gexf_values(path, root, "edge", edges), strict=True):
            own = {name: edge.attrib[name] for name in ("start", "timestamp", "kind") if name in edge.attrib}
            values.pop("networkx_key", None)
            network.edge_attributes.append(own | values)
        if any("weight" in edge.attrib for edge in edges):
            for edge, values in zip(edges, network.edge_attributes, strict=True):
                values["weight"] = float(edge.get("weight", 1))
    return network.parts(settings)


def _gexf_values(path: Path, root: Element, tag: str, elements: list[Element]) -> Iterator[dict[str, Any]]:
    declared = root.findall(f".//{{*}}attributes[@class='{tag}']/{{*}}attribute")
    usual = {key.get("id"): text for key in declared if (text := key.findtext("{*}default"))}
    names = {key.attrib["id"]: key.get("title") or key.attrib["id"] for key in declared}
    types = {key.get("id"): XML_TYPES.get(key.get("type", ""), str) for key in declared}
    for element in elements:
        given = [(v.get("for", v.get("id")), v.attrib["value"]) for v in element.iterfind("{*}attvalues/{*}attvalue")]
        if len(set(given)) > len(dict(given)):
            raise UserError(f"{path}: {tag} '{element.get('id')}' has values that change over time. Export one moment.")
        yield {
            names.get(str(id), str(id)): types.get(id, str)(text)
            for id, text in (usual | dict(given)).items()
            if text.strip()
        }


def _graphml_values(root: Element, tag: str, elements: list[Element]) -> list[dict[str, Any]]:
    """The columns' order is part of a graph's identity: the edges' follow the keys, and the nodes' follow the data."""
    keys = {key.get("id"): key for key in root.iterfind("{*}key") if key.get("for", "all") in (tag, "all")}
    names = {id: key.get("attr.name", id) for id, key in keys.items()}
    known = {"float": float, "double": float} if tag == "edge" else XML_TYPES | dict.fromkeys(WHOLE_TYPES, int)
    types = {id: known.get(key.get("attr.type", ""), str) for id, key in keys.items()}
    usual = {id: text for id, key in keys.items() if (text := key.findtext("{*}default", "").strip())}
    if tag == "edge":
        usual = {id: usual.get(id, "") for id, key in keys.items() if key.get("for") == "edge"}
    records = []
    for element in elements:
        given = usual | {data.get("key"): (data.text or "").strip() for data in element.iterfind("{*}data")}
        typed = {id: text and types.get(id, str)(text) for id, text in given.items() if text or tag == "node"}
        records.append({str(names.get(id, id)): value for id, value in typed.items()})
    return records


def gml(path: Path, settings: Settings) -> Parts:
    import networkx  # which is slow to import

    def mended(value: re.Match[str]) -> str:
        if value[1]:
            return f"{value[1]}.0{value[2]}"
        if value[4]:
            return f'{value[4]}"{value[5].strip()}"'
        return "NAN" if value[3] else value[0]

    notes: list[str] = []
    text = GML_VALUE.sub(mended, as_text(path, read_bytes(path, MOST_SLOW_BYTES), settings, notes))
    if not re.search(r"\bmultigraph\s+1", text):  # else NetworkX refuses a repeated edge
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", re.sub(r"\bmultigraph\s+0", "", text), count=1)
    with parsing(path, "GML"):
        graph = networkx.parse_gml(text, label=None)
    attributes = [graph.nodes[id] for id in graph]
    names = {str(node.get("label", "")) for node in attributes} - {""}
    if settings.id is None and settings.label != "label" and len(names) == len(graph):  # GML's ids are only numbers
        settings = replace(settings, id="label")
    edges = list(graph.edges(data=True))
    values = [edge[2] for edge in edges]
    return Network(path, list(graph), attributes, edges, graph.is_directed(), notes, values).parts(settings)


def node_link(path: Path, settings: Settings) -> Parts:
    notes: list[str] = []
    text = as_text(path, read_bytes(path, MOST_SLOW_BYTES), settings, notes)
    with parsing(path, "node-link JSON"):
        data = json.loads(text)
        if "elements" in data:
            raise UserError(f"{path} is Cytoscape's JSON. In Cytoscape, export the network as GraphML.")
        ids = [node.get("id", number) for number, node in enumerate(data["nodes"])]
        attributes = [{name: value for name, value in node.items() if name != "id"} for node in data["nodes"]]
        records = data["links" if "links" in data else "edges"]
        links = [(link["source"], link["target"]) for link in records]
        values = [{name: value for name, value in link.items() if name not in LINK_KEYS} for link in records]
    if links and all(type(end) is int for link in links for end in link) and not any(str(id).isdecimal() for id in ids):
        notes.append(f"{path.name}: the links give the nodes' positions in the list, from 0.")
        links = [tuple(ids[end] if 0 <= end < len(ids) else end for end in link) for link in links]
    return Network(path, ids, attributes, links, data.get("directed"), notes, values).parts(settings)


def _share(ends: pa.Array, ids: pa.Array) -> float:
    return pc.mean(pc.is_in(ends, ids)).as_py() or 0


def _xml_graph(path: Path) -> tuple[Element, Network, list[Element]]:
    """Return an XML file's tree and its edges, whose attributes are still to be read. Entities are refused."""
    root = defusedxml.ElementTree.fromstring(read_bytes(path, MOST_SLOW_BYTES))
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1:
        raise UserError(f"{path} holds {len(graphs)} graphs. Export one, without nested groups.")
    if root.find(".//{*}hyperedge") is not None:
        raise UserError(f"{path} has hyperedges. Export it with edges between two nodes.")
    usual = "directed" in (graphs[0].get("edgedefault"), graphs[0].get("defaultedgetype"))
    one_way: list[Element] = []
    both_ways: list[Element] = []
    for edge in root.iterfind(".//{*}edge"):
        kind = edge.get("directed") or edge.get("type")
        is_directed = kind in ("true", "1", "directed") if kind else usual
        (one_way if is_directed else both_ways).append(edge)
    ids = [node.attrib["id"] for node in root.iterfind(".//{*}node")]
    edges = one_way + both_ways
    pairs = [(edge.attrib["source"], edge.attrib["target"]) for edge in edges]
    network = Network(path, ids, [], pairs, bool(one_way) or (usual and not both_ways))
    if one_way and both_ways:
        edges += both_ways
        network.edges += [(edge.attrib["target"], edge.attrib["source"]) for edge in both_ways]
        network.notes.append(f"{path.name} mixes directed and undirected edges. The undirected ones count both ways.")
    return root, network, edges
