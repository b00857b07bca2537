import io
import os
import re

import numpy as np
import pytest
import scipy.sparse as sp
from torch_geometric.datasets import LINKXDataset
from torch_geometric.utils import to_undirected

from hetero_bench.base.errors import UserError
from hetero_bench.data import sources
from hetero_bench.data.graph import dense
from hetero_bench.data.large.linkx import TWITCH_EDGES, read_splits
from hetero_bench.data.sources import DataFolder, MissingDataError
from tests.data.large.layouts import arxiv, mat, pickled_splits, reader_of, zipped

NODES = 11
X = np.arange(3.0 * NODES).reshape(NODES, 3) * 100
Y = np.arange(NODES) % 2
EDGES = np.array([[0, 1, 1, 5], [1, 0, 7, 2]])
BOTH_WAYS = [[0, 1, 1, 2, 5, 7], [1, 0, 7, 5, 2, 1]]
YEARS = np.array([1990, 1991, 1992, 1992, 1994, 1995, 1996, 1997, 1998, 1999, 2000])  # the cuts are 1992, 94, 96, 98
QUINTILES = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 4]
SPLITS = pickled_splits(np.arange(NODES))
POKEC = mat(edge_index=EDGES, node_feat=X, label=Y, num_nodes=NODES)
TWITCH = b"""views,mature,life_time,created_at,updated_at,numeric_id,dead_account,language,affiliate
10,1,5,2016-02-16,2018-10-12,0,0,FR,1
20,0,6,2011-05-19,2018-10-08,1,0,EN,0
30,1,7,2010-02-27,2018-10-12,2,1,FR,1
40,0,9,2015-01-26,2018-10-01,3,1,DE,0
"""


def pygs(root, name, *contents):
    (raw := root / name / "raw").mkdir(parents=True)
    for file, content in zip(("data.mat", "fb100-Penn94-splits.npy"), contents, strict=False):
        (raw / file).write_bytes(content)
    return LINKXDataset(str(root), name)[0]


def test_penn94_is_what_pyg_reads_but_for_a_column_of_two_values(toys, tmp_path):
    codes = np.random.default_rng(0).integers(4, size=(40, 7)).astype(np.uint16)
    codes[:, 0], codes[:, 1] = 1 + np.arange(40) % 2, np.arange(40) % 3
    adjacency = sp.coo_array((np.ones(6), BOTH_WAYS), shape=(40, 40)).tocsc()
    files = mat(A=adjacency, local_info=codes), pickled_splits(np.flatnonzero(codes[:, 1]))
    toys.fill("penn94", *files)
    (graph, splits), data = toys.read("penn94"), pygs(tmp_path, "penn94", *files)
    assert graph.y[:3].tolist() == [-1, 0, 1]
    assert np.array_equal(graph.y, data.y)
    assert np.array_equal(dense(graph.x), data.x[:, 1:])
    assert np.array_equal(graph.edge_index, data.edge_index)
    for part in ("train", "val", "test"):
        assert np.array_equal([getattr(split, part) for split in splits.members], data[f"{part}_mask"].T)


def test_genius_is_what_pyg_reads_made_undirected_and_with_its_splits(toys, tmp_path):
    toys.fill("genius", POKEC, SPLITS)
    (graph, splits), data = toys.read("genius"), pygs(tmp_path, "genius", POKEC)
    assert np.array_equal(graph.x, data.x)
    assert np.array_equal(graph.y, data.y)
    assert np.array_equal(graph.edge_index, to_undirected(data.edge_index))
    assert (graph.directed, splits.name, splits.available) == (False, "official", 5)


def test_pokec_leaves_out_the_unlabelled_and_keeps_its_direction_on_request(toys):
    toys.fill("pokec", mat(edge_index=EDGES, node_feat=X, label=[-1, *Y[1:]], num_nodes=NODES), SPLITS)
    graph, splits = toys.read("pokec", published_nodes=NODES, published_edges=4)
    assert graph.edge_index.tolist() == BOTH_WAYS
    assert [split.sizes["unused"] for split in splits.members] == [1] * 5
    assert np.array_equal(toys.read("pokec", directed=True)[0].edge_index, EDGES)


def test_a_year_on_a_cut_goes_up_and_citations_keep_their_direction(toys):
    tables = {"raw/node-feat": X, "raw/edge": EDGES.T, "raw/node_year": YEARS, "raw/node-label": Y}
    tables |= {"split/time/train": range(6), "split/time/valid": [6, 7], "split/time/test": [8, 9, 10]}
    toys.fill("arxiv_year", arxiv(tables), SPLITS)
    toys.fill("snap_patents", mat(edge_index=EDGES, node_feat=sp.csc_array(X), years=YEARS, num_nodes=NODES), SPLITS)
    for name, labels in {"arxiv_year": QUINTILES, "snap_patents": QUINTILES, "ogbn_arxiv": Y}.items():
        graph, splits = toys.read(name)
        assert np.array_equal(graph.y, labels)
        assert np.array_equal(graph.x, X)
        assert np.array_equal(graph.edge_index, EDGES)
    assert [np.flatnonzero(split.val).tolist() for split in splits.members] == [[6, 7]]


def test_yelpchi_has_the_edges_of_all_relations(toys):
    homo = sp.coo_array((np.ones(6), BOTH_WAYS), shape=(NODES, NODES)).tocsc()
    content = mat(homo=homo, net_rur=sp.eye_array(NODES).tocsc(), features=sp.csc_array(X), label=Y)
    toys.fill("yelpchi", zipped({"YelpChi.mat": content}), SPLITS)
    graph, _ = toys.read("yelpchi")
    assert (graph.edge_index.tolist(), graph.y.tolist(), graph.x.tolist()) == (BOTH_WAYS, Y.tolist(), X.tolist())


def test_twitch_predicts_mature_content_from_standardised_columns(toys):
    toys.fill("twitch_gamers", TWITCH, b"numeric_id_1,numeric_id_2\n0,3\n2,1\n", pickled_splits(np.arange(4)))
    graph, _ = toys.read("twitch_gamers")
    columns = np.array(
        [
            [10, 20, 30, 40],
            [5, 6, 7, 9],
            [20160216, 20110519, 20100227, 20150126],
            [20181012, 20181008, 20181012, 20181001],
            [0, 0, 1, 1],
            [0, 1, 0, 2],
            [1, 0, 1, 0],
        ]
    ).T
    assert graph.x == pytest.approx((columns - columns.mean(axis=0)) / columns.std(axis=0, ddof=1))
    assert (graph.y.tolist(), graph.edge_index.tolist()) == ([1, 0, 1, 0], [[0, 1, 2, 3], [3, 2, 1, 0]])

    (toys.root / TWITCH_EDGES).write_bytes(b"\xef\xbb\xbfa,b\r\n0,3\r\n2,1\r\n")
    with pytest.warns(UserWarning, match="differs from its author's copy"):
        assert toys.read("twitch_gamers", published_edges=2)[0].fingerprint == graph.fingerprint
    with pytest.warns(UserWarning, match="differs"), pytest.raises(UserError, match=r"edges\.csv is not .* 2 edges"):
        toys.read("twitch_gamers", published_edges=3)


@pytest.mark.parametrize(
    ("content", "keys", "cause"),
    [
        (POKEC, {"published_nodes": 12}, "it has 11 nodes"),
        (POKEC, {"published_edges": 5}, "it has 4 edges"),
        (mat(edge_index=EDGES + 5, node_feat=X, label=Y), {}, "not pairs of its 11 nodes"),
        (mat(edge_index=EDGES, node_feat=X), {}, "it lacks 'label'"),
        (POKEC[:-90], {}, ""),
        (b"", {}, ""),
        (b"<html>Quota exceeded</html>" * 9, {}, ""),
    ],
    ids=["nodes", "edges", "ends", "labels", "cut off", "empty", "a web page"],
)
def test_a_wrong_file_without_a_pin_is_kept_and_the_message_says_what_to_save_where(toys, content, keys, cause):
    toys.fill("pokec", content, SPLITS)
    name = reader_of("pokec").files()[0]
    with pytest.raises(MissingDataError, match=f"is not the published file .*{re.escape(cause)}") as caught:
        toys.read("pokec", **keys)
    assert f"save {' or '.join(sources.urls_of(name))} as {toys.root / name}" in str(caught.value)
    assert (toys.root / name).read_bytes() == content


def test_a_file_of_splits_is_unpickled_after_its_checksum_and_only_into_arrays(toys, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.save(file := io.BytesIO(), [Trap()])
    toys.fill("genius", POKEC, file.getvalue())
    with pytest.raises(UserError, match="mkdir has no place"):
        toys.read("genius")
    toys.put(reader_of("genius").files()[1], SPLITS)
    (toys.root / reader_of("genius").files()[1]).write_bytes(file.getvalue())
    with pytest.raises(UserError, match="checksum does not match"):
        toys.read("genius")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("dataset", "sizes"),
    [
        ("penn94", [19407, 9703, 9705]),
        ("arxiv_year", [84671, 42335, 42337]),
        ("twitch_gamers", [84057, 42028, 42029]),
        ("yelpchi", [22977, 11488, 11489]),
    ],
)
def test_the_real_files_of_linkx_splits_are_read(real_data, dataset, sizes):
    name = reader_of(dataset).files()[-1]
    if not (real_data / name).exists():
        pytest.skip(f"needs `hetero-bench download dataset={dataset}`")
    assert [list(map(len, parts)) for parts in read_splits(DataFolder(real_data), name)] == [sizes] * 5
