"""A small graph as two clean tables, and ways to read and spoil them."""

import numpy as np
import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.files import Files

NODES = """id,height,town,class
007,1.5,Köln,café
7,2.25,New York,tea
NA,0.75,Köln,café
José,1.125,New York,tea
b,3.5,Köln,
a,1.0,Köln,tea
"""
EDGES = """source,target
007,7
7,NA
NA,José
José,b
b,a
"""


def read(**settings):
    return Files(**settings).read(None)


def read_tables(folder, nodes=NODES, edges=EDGES, **settings):
    for name, content in {"nodes": nodes, "edges": edges}.items():
        (folder / f"{name}.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(nodes=folder / "nodes.csv", edges=folder / "edges.csv", **{"label": "class"} | settings)[0]


def refusal(action, *arguments, **settings):
    with pytest.raises(UserError) as caught:
        action(*arguments, **settings)
    return str(caught.value)


def contents(graph):
    """By the user's own names."""
    ids, classes = graph.names.ids, [*graph.names.classes, ""]
    labels = {id: classes[label] for id, label in zip(ids, graph.y, strict=True)}
    return labels, {(ids[u], ids[v]) for u, v in graph.edge_index.T}


def figures(graph):
    """Each summary as it was before its scaling."""
    found = {}
    for rule in graph.names.preparation.summaries:
        tamed = graph.x[:, graph.feature_names.index(rule.column)].astype(float) * rule.scale + rule.mean
        found[rule.column] = np.sign(tamed) * np.expm1(np.abs(tamed))
    return found


def roles(graph):
    return {column.name: column.role for column in graph.names.columns}


def notes(graph):
    return "\n".join(graph.names.notes)
