import json
import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.io import savemat

from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data.graph import dense
from hetero_bench.data.own.pyg import Pyg
from hetero_bench.data.sources import DataFolder
from tests.data.own.samples import contents, read, read_tables, refusal, roles


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("suffix", ["graphml", "gml", "graphml.gz"])
@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
def test_graphml_and_gml_equal_the_tables(tmp_path, suffix, kind):
    tables, graph = read_tables(tmp_path, directed=kind is nx.MultiDiGraph), kind()
    for row in (tmp_path / "nodes.csv").read_text().splitlines()[1:]:
        id, height, town, label = row.split(",")
        graph.add_node(id, height=float(height), town=town, **{"kind": label} if label else {})
    graph.add_edges_from([*contents(tables)[1], ("007", "7")])
    (nx.write_gml if suffix == "gml" else nx.write_graphml)(graph, tmp_path / f"g.{suffix}")
    own, _ = read(path=tmp_path / f"g.{suffix}", label="kind")
    assert (own.fingerprint, contents(own)) == (tables.fingerprint, contents(tables))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('<node id="a"/><edge source="a" target="b"/>', "<edge> 1: the node 'b' is not in"),
        ('<node id="a"/><node id="a"/>', "<node> 2: the id 'a' is repeated"),
        ("<node", "not a readable GraphML file"),
    ],
)
def test_wrong_graphml_is_refused(tmp_path, body, words):
    (tmp_path / "g.graphml").write_text(f'<graphml><graph edgedefault="directed">{body}</graph></graphml>')
    assert words in refusal(read, path=tmp_path / "g.graphml", label="kind")


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("texas", "geom-gcn/new_data/texas"),
        ("actor", "geom-gcn/new_data/film"),
        ("chameleon_filtered", "heterophilous-graphs/data/chameleon_filtered.npz"),
        ("syn_cora", "graff/data/syn-cora/h0.10-r1.npz"),
    ],
)
def test_the_benchmarks_files_give_the_benchmarks(real_data, name, path):
    expected, expected_splits = DatasetConfig.stored(name).reader.read(DataFolder(real_data))
    graph, splits = read(path=real_data / path, directed=expected.directed)
    assert graph.fingerprint == expected.fingerprint
    assert splits is None if name == "syn_cora" else splits.hash == expected_splits.hash


def test_a_facebook100_file_is_read_as_a_table_of_codes(tmp_path):
    info = np.zeros((12, 7), dtype=np.uint16)
    info[:, 1], info[:, 5] = [1, 2, 0] * 4, [2008, 2009] * 6
    savemat(tmp_path / "school.mat", {"A": sp.csc_array(nx.to_numpy_array(nx.path_graph(12))), "local_info": info})
    graph, _ = read(path=tmp_path / "school.mat", label="1")
    assert (graph.y.tolist(), graph.num_edges) == ([0, 1, -1] * 4, 11)
    assert graph.x.tolist() == [[1, 0], [0, 1]] * 6


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.json"])
def test_a_matrix_of_features_follows_the_node_table(tmp_path, name):
    x = np.tri(6)
    np.save(tmp_path / "x.npy", x)
    sp.save_npz(tmp_path / "x.npz", sp.csr_array(x))
    lists = {id: list(range(row + 1)) for row, id in enumerate(["007", "7", "NA", "José", "b", "a"])}
    (tmp_path / "x.json").write_text(json.dumps(lists, sort_keys=True))
    graph = read_tables(tmp_path, features=tmp_path / name)
    assert dense(graph.x)[graph.names.file_order].tolist() == x.tolist()
    assert roles(graph)["height"] == roles(graph)["town"] == "left out: there is a matrix"


def test_a_wrong_file_of_features_is_refused(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((5, 2)))
    assert "a row for each of the 6 nodes" in refusal(read_tables, tmp_path, features=tmp_path / "x.npy")
    (tmp_path / "x.json").write_text('{"zed": [1]}')
    assert "'zed' is not in the node table" in refusal(read_tables, tmp_path, features=tmp_path / "x.json")
    np.save(tmp_path / "x.npy", [1, 2, 3, np.nan, 4, 5])
    graph = read_tables(tmp_path, features=tmp_path / "x.npy")
    assert graph.x[graph.names.file_order].ravel().tolist() == [1, 2, 3, 3, 4, 5]


def test_nothing_is_unpickled(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.save(tmp_path / "x.npy", trap)
    np.savez(tmp_path / "g.npz", node_labels=trap, edges=[[0, 0]])
    (tmp_path / "g.pkl").write_bytes(pickle.dumps(trap))
    (tmp_path / "disguised.npz").write_bytes(pickle.dumps(trap))
    assert "never opened" in refusal(read_tables, tmp_path, features=tmp_path / "x.npy")
    assert all("never opened" in refusal(read, path=tmp_path / name) for name in ("g.npz", "g.pkl"))
    assert "not a readable" in refusal(read, path=tmp_path / "disguised.npz")
    assert not (tmp_path / "sprung").exists()


def test_a_pyg_data_set_is_read_by_its_class(tmp_path):
    folder = DataFolder(tmp_path)
    graph, splits = Pyg("KarateClub").read(folder)
    assert (graph.num_nodes, graph.num_edges, splits) == (34, 78, None)
    drawn = Pyg("torch_geometric.datasets.FakeDataset", {"avg_num_nodes": 50, "task": "node"})
    assert drawn.read(folder)[0].fingerprint == drawn.read(folder)[0].fingerprint
    assert "Did you mean Planetoid?" in refusal(Pyg("Planetiod").read, folder)
    assert "forbids downloads" in refusal(Pyg("Planetoid", {"name": "Cora"}).read, folder)
    assert "node classification" in refusal(Pyg("FakeDataset", {"num_graphs": 2}).read, folder)


def test_pygs_cora_is_ours_with_its_own_split(tmp_path, real_data):
    (tmp_path / "Cora").mkdir()
    (tmp_path / "Cora/raw").symlink_to(real_data / "planetoid/data")
    graph, splits = Pyg("Planetoid", {"name": "Cora", "root": str(tmp_path)}).read(DataFolder(tmp_path))
    assert graph.fingerprint == DatasetConfig.stored("cora").reader.read(DataFolder(real_data))[0].fingerprint
    assert splits.members[0].sizes == {"train": 140, "val": 500, "test": 1000, "unused": 1068}


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_xml_entities_are_refused(tmp_path, suffix):
    (tmp_path / "secret").write_text("kept")
    entity = f'<!DOCTYPE g [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    (tmp_path / f"g.{suffix}").write_text(f'{entity}<{suffix}><graph><node id="a">&e;</node></graph></{suffix}>')
    assert "EntitiesForbidden" in refusal(read, path=tmp_path / f"g.{suffix}", label="kind")


@pytest.mark.parametrize(
    "edges", ["%%MatrixMarket matrix coordinate real general\n3 3 9000000000\n", "*Vertices 9000000000\n*Edges\n"]
)
def test_a_stated_size_past_the_limit_is_refused_before_parsing(tmp_path, edges):
    assert "the limit for its format" in refusal(read_tables, tmp_path, edges=edges)
