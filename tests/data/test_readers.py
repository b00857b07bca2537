import io
import os
import pickle

import numpy as np
import pytest
import scipy.sparse as sp

from hetero_bench.config import builtin
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data.graph import Graph, dense, digest
from hetero_bench.data.readers import ArrayUnpickler
from hetero_bench.data.sources import DataFolder, checksums

# Nodes, simple edges, features, classes, and the first split's sizes.
SIZES = {
    "texas": (183, 279, 1703, 5, (87, 59, 37)),
    "wisconsin": (251, 450, 1703, 5, (120, 80, 51)),
    "cornell": (183, 277, 1703, 5, (87, 59, 37)),
    "cornell_corrected": (183, 277, 1703, 5, (87, 59, 37)),
    "actor": (7600, 26659, 932, 5, (3648, 2432, 1520)),
    "chameleon": (2277, 31371, 2325, 5, (1092, 729, 456)),
    "squirrel": (5201, 198353, 2089, 5, (2496, 1664, 1041)),
    "cora": (2708, 5278, 1433, 7, (1192, 796, 497)),
    "citeseer": (3327, 4552, 3703, 6, (1596, 1065, 666)),
    "pubmed": (19717, 44324, 500, 3, (9463, 6310, 3944)),
    "chameleon_filtered": (890, 8854, 2325, 5, None),
    "chameleon_filtered_directed": (890, 8854, 2325, 5, None),
    "squirrel_filtered": (2223, 46998, 2089, 5, None),
    "squirrel_filtered_directed": (2223, 46998, 2089, 5, None),
    "minesweeper": (10000, 39402, 7, 2, (5000, 2500, 2500)),
    "tolokers": (11758, 519000, 10, 2, (5879, 2939, 2940)),
}


def dataset_config(name):
    return DatasetConfig.parse(builtin.read(f"dataset/{name}"))


def read(name, folder):
    dataset = dataset_config(name)
    return dataset, *dataset.reader.read(DataFolder(folder))


@pytest.mark.parametrize("name", SIZES)
def test_each_benchmark_has_its_known_size(name, real_data):
    dataset, graph, splits = read(name, real_data)
    *sizes, split_sizes = SIZES[name]
    assert [graph.num_nodes, graph.num_edges, graph.x.shape[1], graph.num_classes] == sizes
    assert len(splits.members) == 10
    assert split_sizes in (None, tuple(splits.members[0].sizes.values())[:3])
    assert dataset.score == ("roc_auc" if graph.num_classes == 2 else "accuracy")


def test_the_papers_cornell_has_the_nodes_of_texas_and_the_corrected_one_does_not(real_data):
    texas, old, corrected = (read(name, real_data)[1] for name in ("texas", "cornell", "cornell_corrected"))
    assert np.array_equal(dense(old.x), dense(texas.x))
    assert not np.array_equal(corrected.y, texas.y)
    assert len({texas.fingerprint, old.fingerprint, corrected.fingerprint}) == 3


def test_unused_nodes_are_counted(real_data):
    unused = [split.sizes["unused"] for split in read("citeseer", real_data)[2].members]
    assert unused == [0, 0, 0, 0, 1207, 1207, 0, 0, 0, 0]


@pytest.mark.parametrize("name", builtin.options("dataset"))
def test_every_file_is_pinned(name):
    assert set(dataset_config(name).reader.files()) <= checksums().keys()


@pytest.mark.parametrize("name", ["roman_empire", "amazon_ratings", "questions"])
def test_the_large_graphs_are_read_like_minesweeper(name):
    masks = dict(zip(("train_masks", "val_masks", "test_masks"), np.eye(3, dtype=bool)[:, None], strict=True))
    np.savez(file := io.BytesIO(), node_features=np.eye(3), node_labels=[0, 1, 1], edges=[(0, 2)], **masks)

    class Folder:
        def read(self, path):
            assert path == f"heterophilous-graphs/data/{name}.npz"
            return file.getvalue()

    dataset = dataset_config(name)
    graph, splits = dataset.reader.read(Folder())
    assert graph.edge_index.tolist() == [[0, 2], [2, 0]]
    assert splits.members[0].val.tolist() == [False, True, False]
    assert (dataset.score == "roc_auc") == (name == "questions")


def test_a_pickle_may_hold_only_arrays():
    with pytest.raises(pickle.UnpicklingError, match="getcwd"):
        ArrayUnpickler(pickle.dumps(os.getcwd)).load()


def test_the_fingerprint_follows_the_content_and_not_its_order():
    def fingerprint(x=((1, 0), (0, 1), (1, 1)), y=(0, 1, 0), edges=((0, 1), (1, 2))):
        return Graph.create(np.array(x), np.array(y), np.array(edges).T, directed=True).fingerprint

    assert fingerprint() == fingerprint(edges=((1, 2), (0, 1), (1, 2)))
    changed = fingerprint(x=((1, 0), (0, 1), (1, 2))), fingerprint(y=(0, 1, 1)), fingerprint(edges=((1, 0), (1, 2)))
    assert len({fingerprint(), *changed}) == 4


@pytest.mark.parametrize("shape", [(9000, 300), (5, 0), (1, 4)])
def test_dense_features_are_hashed_in_blocks_as_their_sparse_form_is(shape):
    x = np.random.default_rng(0).integers(-1, 3, size=shape).astype(np.float32)
    csr = sp.csr_array(x)
    assert digest(features=x) == digest(features=csr) == digest(np.array(shape), csr.indptr, csr.indices, csr.data)
