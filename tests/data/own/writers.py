"""One random graph, as NetworkX, pandas and SciPy write it. Each writer returns the keys that read it."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp


def random_graph(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(12, 30))
    graph = nx.gnm_random_graph(size, int(random.integers(2 * size, 4 * size)), seed, directed=True)
    for node, kind in enumerate(random.permutation(size) % 3):
        graph.add_node(node, kind=int(kind), score=float(random.normal() * 10.0 ** random.integers(-6, 3)))
    return graph


def nodes_of(graph):
    return pd.DataFrame.from_dict(dict(graph.nodes(data=True)), orient="index").rename_axis("id").reset_index()


def whole(suffix, write):
    def writer(graph, folder):
        write(graph, folder / f"g.{suffix}")
        return {"path": folder / f"g.{suffix}", "label": "kind"}

    return writer


def edges(name, write, **keys):
    def writer(graph, folder):
        nodes_of(graph).sample(frac=1, random_state=0).to_csv(folder / "nodes.csv", index=False)
        write(graph, folder / name)
        return {"nodes": folder / "nodes.csv", "edges": folder / name, "label": "kind", "directed": True} | keys

    return writer


def mat(graph, folder):
    nodes = nodes_of(graph)
    x = ((nodes.score - nodes.score.mean()) / nodes.score.std(ddof=0)).to_numpy()[:, None]
    arrays = {"homo": sp.csc_matrix(adjacency(graph)), "features": x, "label": nodes.kind.to_numpy()}
    scipy.io.savemat(folder / "g.mat", arrays, do_compression=True)
    return {"path": folder / "g.mat", "directed": True}


def adjacency(graph):
    return nx.to_numpy_array(graph)


def pairs(graph):
    return np.array(graph.edges)


def frame(graph):
    return nx.to_pandas_edgelist(graph)


WRITERS = {
    "graphml": whole("graphml", nx.write_graphml),
    "gexf": whole("gexf", nx.write_gexf),
    "gml": whole("gml", nx.write_gml),
    "node-link": whole("json", lambda g, path: path.write_text(json.dumps(nx.node_link_data(g, edges="edges")))),
    "d3": whole("json", lambda g, path: path.write_text(json.dumps(nx.node_link_data(g, edges="links")))),
    "mat": mat,
    "csv": edges("e.csv", lambda g, path: frame(g).to_csv(path)),
    "parquet": edges("e.parquet", lambda g, path: frame(g).to_parquet(path)),
    "xlsx": edges("e.xlsx", lambda g, path: frame(g).to_excel(path, index=False)),
    "edge list": edges("e.edgelist", nx.write_edgelist),
    "savetxt": edges("e.txt", lambda g, path: np.savetxt(path, pairs(g))),
    "two rows": edges("e.txt", lambda g, path: np.savetxt(path, pairs(g).T), layout="rows"),
    "pandas's two rows": edges("e.csv", lambda g, path: pd.DataFrame(pairs(g).T).to_csv(path), layout="rows"),
    "adjacency list": edges("e.adjlist", nx.write_adjlist),
    "pajek": edges("e.net", lambda g, path: nx.write_pajek(nx.DiGraph(g.edges), path)),
    "matrix": edges("e.csv", lambda g, path: np.savetxt(path, adjacency(g), delimiter=","), layout="matrix"),
    "named matrix": edges("e.csv", lambda g, path: nx.to_pandas_adjacency(g).iloc[::-1].to_csv(path), layout="matrix"),
    "matrix market": edges("e.mtx", lambda g, path: scipy.io.mmwrite(path, sp.coo_array(adjacency(g)))),
    "sparse npz": edges("e.npz", lambda g, path: sp.save_npz(path, sp.csr_array(adjacency(g)))),
    "edge_index": edges("e.npy", lambda g, path: np.save(path, pairs(g).T)),
}
