from collections.abc import Iterable

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.formats import geom_gcn, mat, networks, npz
from hetero_bench.data.own.formats.content import Held, read_bytes, suffix_of
from hetero_bench.data.own.layout.joining import Tables
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings

READERS = {
    ".graphml": networks.graphml,
    ".xml": networks.graphml,
    ".gexf": networks.gexf,
    ".gml": networks.gml,
    ".json": networks.node_link,
    ".cyjs": networks.node_link,
    ".npz": npz.read,
    ".mat": mat.read,
}


def read_files(settings: Settings, names: Iterable[str] = ()) -> Tables | Parts:
    """`names` are columns that the nodes are likely to have, which helps to find a table's header."""
    if settings.edges and settings.nodes and not settings.path:
        return Tables.read(settings.nodes, settings.edges, settings, names)
    if not (path := settings.path) or settings.edges or settings.nodes:
        raise UserError(
            "dataset=files needs either two tables, as in dataset.edges=e.csv dataset.nodes=n.csv "
            "dataset.label=class, or one file, as in dataset.path=graph.graphml."
        )
    for key in ("layout", "source", "target", "delimiter", "bipartite"):
        if getattr(settings, key):
            raise UserError(f"dataset.{key} is for a table of edges, and {path} is a whole graph. Remove it.")
    if isinstance(path, Held):  # a PyG Data
        return npz.read(path, settings)
    if path.is_dir():
        return geom_gcn.read(path, settings)
    if suffix_of(path) not in READERS:
        read_bytes(path)  # a wrong path, or a pickle, has a better message
        raise UserError(
            f"{path} is not GraphML, GEXF, GML, JSON, .npz, .mat or a Geom-GCN folder. Give a table, a Pajek network "
            "(not a project) or a Matrix Market file as dataset.edges, with the labels in dataset.nodes."
        )
    return READERS[suffix_of(path)](path, settings)
