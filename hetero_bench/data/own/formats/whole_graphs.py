"""`dataset.path`: one file or folder that holds the whole graph."""

from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.assembly import Parts
from hetero_bench.data.own.content import read_bytes, suffix_of
from hetero_bench.data.own.formats import geom_gcn, mat, networks, npz
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.data.own.settings import Files

READERS = {
    ".graphml": networks.graphml,
    ".xml": networks.graphml,
    ".gexf": networks.gexf,
    ".gml": networks.gml,
    ".json": networks.node_link,
    ".npz": npz.read,
    ".mat": mat.read,
}


def read_graph_file(path: Path, settings: Files, fitted: Preparation | None) -> Parts:
    for key in ("layout", "source", "target", "delimiter"):
        if getattr(settings, key) and not fitted:
            raise UserError(f"dataset.{key} is for a table of edges, and {path} is a whole graph. Remove it.")
    if path.is_dir():
        return geom_gcn.read(path, settings, fitted)
    if suffix_of(path) not in READERS:
        read_bytes(path)  # a wrong path, or a pickle, has a better message
        raise UserError(
            f"{path} is not {', '.join(READERS)} or a Geom-GCN folder. Give a table, a Pajek or a Matrix Market file "
            "as dataset.edges, with the labels in dataset.nodes."
        )
    return READERS[suffix_of(path)](path, settings, fitted)
