"""Files that release d734159 read rightly, and what it made of them, which is in released.json.

To add one, run this file with that release's package on the path: `python released.py > released.json`.
"""

import gzip
import hashlib
import io
import json
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.io import savemat

from hetero_bench.data.own.files import Files

N = 24
FRAME = pd.DataFrame(
    {
        "id": [(7 * i) % N for i in range(N)],
        "height": [None if i == 5 else (i * i % 17) / 8 + 0.01 for i in range(N)],
        "visits": [i * 37 % 11 for i in range(N)],
        "member": [i % 3 == 0 for i in range(N)],
        "flag": [i % 2 for i in range(N)],
        "town": [["Köln", "New York", "São Paulo", None][i % 4] for i in range(N)],
        "email": [f"u{i}@example.org" for i in range(N)],
        "kind": [["café", "tea", "maté"][i * i % 7 % 3] for i in range(N)],
    }
)
PAIRS = [(i, (i + step) % N) for i in range(N) for step in (1, 5)] + [(3, 3), (1, 0), (0, 1)]
NODES = FRAME.to_csv(index=False)
EDGES = "source,target\n" + "".join(f"{u},{v}\n" for u, v in PAIRS)
X = (np.arange(N * 5).reshape(N, 5) % 7 > 4) * 1.5
Y = np.arange(N) % 3
ADJACENCY = sp.csr_array((np.ones(len(PAIRS)), tuple(np.array(PAIRS).T)))
MASKS = {f"{part}_masks": np.stack([np.arange(N) // 8 == i] * 2) for i, part in enumerate(("train", "val", "test"))}


def saved(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def lines(pattern, top=""):
    return top + "".join(pattern.format(u=u, v=v, w=1 + (u + v) % 4, i=i) + "\n" for i, (u, v) in enumerate(PAIRS))


def tables(nodes=NODES, edges=EDGES, **settings):
    return {"nodes": ("nodes.csv", nodes), "edges": ("edges.csv", edges), "label": "kind"} | settings


def with_column(cells, **settings):
    return tables(FRAME.assign(extra=(cells * N)[:N]).to_csv(index=False), **settings)


def network(write, name, kind=nx.Graph, **more):
    graph = kind()
    for row in FRAME.assign(**more).to_dict("records"):
        graph.add_node(row.pop("id"), **{key: value for key, value in row.items() if not pd.isna(value)})
    graph.add_edges_from(PAIRS, weight=2.0)
    return {"path": (name, saved(lambda file: write(graph, file))), "label": "kind"}


def graphml(keys, data):
    nodes = "".join(f'<node id="n{i}"><data key="k">{i % 3}</data>{data(i)}</node>' for i in range(N))
    edges = lines('<edge source="n{u}" target="n{v}"/>')
    keys += '<key id="k" for="node" attr.name="kind" attr.type="int"/>'
    text = f'<graphml>{keys}<graph edgedefault="directed">{nodes}{edges}</graph></graphml>'
    return {"path": ("g.xml", text), "label": "kind"}


def samples():
    """The settings of each; a file is its name and its content."""
    body = NODES.partition("\n")[2]
    index_lists = {str(i): [i % 5, 7, *range(i % 3)] for i in range(N)}
    info = np.stack([np.arange(N) // (column + 1) % 3 for column in range(7)], axis=1)
    csr = {f"adj_{part}": getattr(ADJACENCY, part) for part in ("data", "indices", "indptr", "shape")}
    return {
        "csv": tables(),
        "directed": tables(directed=True),
        "semicolons": tables(FRAME.to_csv(index=False, sep=";", decimal=","), EDGES.replace(",", ";")),
        "tabs": tables(FRAME.to_csv(index=False, sep="\t"), EDGES.replace(",", "\t")),
        "bars": tables(FRAME.to_csv(index=False, sep="|"), EDGES.replace(",", " | ")),
        "spaces": tables(FRAME.fillna({"town": "x", "height": 1}).to_csv(index=False, sep=" "), lines("{u:4} {v:4}")),
        "all quoted": tables(FRAME.to_csv(index=False, quoting=1), lines('"{u}", "{v}"')),
        "no headers": tables(body, lines("{u},{v}"), label="-1"),
        "forced header": tables(NODES.replace("id,", "who,"), lines("{u},{v}", "a,b\n"), header=True, label="7"),
        "row numbers": tables(FRAME.to_csv(), lines("{i},{u},{v}", ",a,b\n")),
        "index as id": tables(FRAME.set_index("id").rename_axis(None).to_csv()),
        "pandas's names": tables(FRAME.set_axis(range(8), axis=1).to_csv(index=False), label="7"),
        "titles": tables("Our members, today\n\n" + NODES, "Who knows whom\n" + EDGES),
        "snap": tables(edges=lines("{u}\t{v}", "# Directed graph\n# Nodes: 24\n# FromNodeId\tToNodeId\n")),
        "konect": tables(edges=lines("{u} {v} {w} 1{i}00", "% sym positive\n% 51 24 24\n")),
        "commented out": tables(NODES + "#99,1,1,True,1,Köln,x,tea\n", EDGES + "#4,9\n# more to come\n"),
        "commented header": tables("#" + NODES, "#" + EDGES),
        "weights": tables(edges=lines("{u} {v} {w}")),
        "named weights": tables(edges=lines("{w},{v},{u}", "weight,to,from\n"), directed=True),
        "unnamed weights": tables(edges=lines("{u},{v},{w}", "source,target\n")),
        "a weighted path": tables(edges="".join(f"{i} {i + 1} 1\n" for i in range(N - 1))),
        "empty dicts": tables(edges=lines("{u} {v} {{}}")),
        "trailing delimiters": tables(NODES.partition("\n")[0] + "\n" + body.replace("\n", ",\n"), lines("{u},{v},")),
        "float ids": tables(FRAME.astype({"id": float}).to_csv(index=False), lines("{u}.0,{v}.0")),
        **{name: tables(NODES.encode(name)) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32")},
        "gzip": tables(gzip.compress(NODES.encode()), gzip.compress(EDGES.encode())),
        "parquet": tables(FRAME.to_parquet()),
        "xlsx": tables(saved(FRAME.to_excel, index=False, startrow=1)),
        "ignored": tables(ignore="[town,visits]"),
        "unlabeled": tables(unlabeled="tea"),
        "boolean labels": tables(label="member"),
        "no features": tables(FRAME[["id", "kind"]].to_csv(index=False), directed=True),
        "split": with_column(["train", "Valid", "test", ""], split="extra"),
        "money": with_column(["$1,200.50", "$3.25", "$40", "n/a"]),
        "decimal commas": with_column(["1,500", "2,250"], decimal="comma"),
        "codes": with_column(["1", "2", "x"]),
        "NA as a category": with_column(["NA", "EU", "AS"]),
        "versions": with_column(["1.2.10", "1.3.11", "2.1.12"]),
        "tags": with_column(["1,2,3", "4,5", "red"]),
        "months": with_column(["May", "June"]),
        "phones": with_column([f"555 01{i:02} 4567" for i in range(N)]),
        "free text": with_column(["one two three four five six seven"]),
        "constant": with_column([7]),
        "position and size": tables(FRAME.assign(x=X[:, 0], y=X[:, 1], size=Y).to_csv(index=False)),
        "twin columns": tables(NODES.replace("visits", "height")),
        "npy": tables(features=("x.npy", saved(np.save, X))),
        "sparse npz": tables(features=("x.npz", saved(sp.save_npz, sp.csr_array(X)))),
        "index lists": tables(features=("x.json", json.dumps(index_lists))),
        "even index lists": tables(features=("x.json", json.dumps({i: [9, i % 5] for i in range(N)}))),
        "graphml": network(nx.write_graphml, "g.graphml"),
        "directed graphml": network(nx.write_graphml, "g.graphml", nx.MultiDiGraph),
        "graphml made directed": network(nx.write_graphml, "g.graphml") | {"directed": True},
        "graphml with coordinates": network(nx.write_graphml, "g.graphml", x=X[:, 0], y=X[:, 1]),
        "graphml by email": network(nx.write_graphml, "g.graphml") | {"id": "email"},
        "graphml's default": graphml(
            '<key id="b" for="node" attr.name="on" attr.type="boolean"><default>0</default></key>',
            lambda i: '<data key="b">1</data>' if i % 2 else "",
        ),
        "gml": network(nx.write_gml, "g.gml"),
        "directed gml": network(nx.write_gml, "g.gml", nx.MultiDiGraph),
        "gml made directed": network(nx.write_gml, "g.gml") | {"directed": True},
        "npz": {"path": ("g.npz", saved(np.savez, node_features=X, node_labels=Y - 1, edges=PAIRS, **MASKS))},
        "npz with NaN": {"path": ("g.npz", saved(np.savez, node_labels=np.where(Y, Y, np.nan), edges=PAIRS))},
        "csr npz": {"path": ("g.npz", saved(np.savez, labels=Y, attr_matrix=X, class_names=list("cab"), **csr))},
        "named csr npz": {"path": ("g.npz", saved(np.savez, labels=Y, node_names=list(FRAME.email[::-1]), **csr))},
        "facebook100": {"path": ("g.mat", saved(savemat, {"A": ADJACENCY, "local_info": info})), "label": "gender"},
    }


def summary(folder, settings):
    """What a sweep's identity rests on, and a hash of the names in predictions.csv."""
    paths = {key: folder / value[0] for key, value in settings.items() if isinstance(value, tuple)}
    for key, path in paths.items():
        content = settings[key][1]
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    graph, splits = Files(**settings | paths).read(None)
    names = [graph.names.ids[graph.names.file_order].tolist(), graph.names.classes, graph.directed]
    return f"{graph.fingerprint} {splits and splits.hash[:8]} {hashlib.sha256(repr(names).encode()).hexdigest()[:8]}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps({name: summary(Path(scratch), sample) for name, sample in samples().items()}, indent=1))
