import numpy as np
import pytest

from hetero_bench.data import edges, relations
from hetero_bench.data.graph import Graph
from hetero_bench.data.sources import DataFolder, checksums
from hetero_bench.data.transforms import GraphSettings
from tests.data.test_readers import dataset_config, read
from tests.running import UNTRACKED

FILE = b"node1,node2\tspace\trelation_type\n0,1\tgraph\t3\n2,2\tgraph\t0\n1,2\tgraph\t1\n1,2\tlatent_space\t2\n"


@pytest.mark.parametrize(
    ("neighbors", "self_loops", "expected"),
    [
        ("in", True, [[0, 0, 8], [0, 1, 3], [1, 1, 8], [1, 2, 6], [2, 2, 8]]),
        ("out", False, [[1, 0, 3], [2, 1, 6]]),
        ("both", False, [[0, 1, 3], [1, 0, 3], [1, 2, 6], [2, 1, 6]]),
    ],
)
def test_a_pair_keeps_its_last_relation_and_loops_get_their_own(neighbors, self_loops, expected):
    settings = GraphSettings(neighbors=neighbors, self_loops=self_loops)
    assert relations.messages(relations.parse(FILE), 3, settings).T.tolist() == expected


@pytest.mark.parametrize("name", ["texas", "cornell", "cornell_corrected", "chameleon", "cora"])
def test_the_authors_files_number_the_nodes_as_we_do(name, real_data):
    dataset, graph, _ = read(name, real_data)
    typed = relations.parse(DataFolder(real_data).read(relations.file_name(dataset.relations, "isomap")))
    listed = {*map(tuple, edges.simple(typed[:2, typed[2] < relations.LATENT], graph.num_nodes).T.tolist())}
    assert listed <= {*map(tuple, edges.simple(graph.edge_index, graph.num_nodes).T.tolist())}
    assert len(listed) > 1.8 * graph.num_edges


@pytest.mark.parametrize("embedding", relations.UPSTREAM_NAMES)
def test_geom_gcns_files_of_relations_are_pinned(embedding):
    for name in ("texas", "wisconsin", "cornell", "actor", "chameleon", "squirrel", "cora", "citeseer", "pubmed"):
        assert relations.file_name(dataset_config(name).relations, embedding) in checksums()


def test_isomap_lays_a_path_along_a_line():
    places = relations.landmark_isomap(np.stack([np.arange(299), np.arange(1, 300)]), 300)
    np.testing.assert_allclose(np.abs(places[:, 1] - places[0, 1]), np.arange(300), atol=1e-3)


@pytest.mark.parametrize("edge_list", [[(0, 1), (1, 2), (3, 4)], []], ids=["three components", "no edges"])
def test_own_neighbourhoods_keep_the_graph_and_add_near_nodes(edge_list):
    edge_index = np.array(edge_list, dtype=int).reshape(-1, 2).T
    graph = Graph.create(np.eye(6), np.arange(6) % 2, edge_index, directed=False)
    typed = relations.typed_graph(graph, GraphSettings(), "isomap", None)
    np.testing.assert_array_equal(typed[:2, typed[2] < relations.LATENT], graph.edge_index)
    assert (typed[2] == relations.LOOP).sum() == 6
    assert 5 in typed[1, typed[2] // relations.LATENT == 1]  # the isolated node


@pytest.mark.slow
def test_only_isomap_runs_without_the_authors_files(cli, real_data):
    assert cli("model=geom_gcn_i", *UNTRACKED).result["state"] == "complete"
    on_texas = "dataset=texas", "train.epochs=2", "split.indices=[0]", "mlflow.enabled=false"
    assert cli("model=geom_gcn_s", *on_texas).result["state"] == "complete"
    for arguments in (["model=geom_gcn_p"], ["model=geom_gcn_s", *on_texas, "graph.noise=0.1"]):
        assert "Use model=geom_gcn_i" in cli.error(*arguments)
