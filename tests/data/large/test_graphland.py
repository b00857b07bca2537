import io
from zipfile import ZipFile

import numpy as np
import pytest
import scipy.sparse as sp
from torch_geometric.datasets import GraphLandDataset

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import dense
from hetero_bench.data.large import graphland as reading
from tests.data.large.layouts import graphland, reader_of

pytestmark = pytest.mark.filterwarnings("ignore:n_quantiles", "ignore:Found unknown categories")  # PyG's


def pygs(root, stem, content, split, **arguments):
    ZipFile(io.BytesIO(content)).extractall(root / stem / "raw")
    return GraphLandDataset(str(root), stem, split, **arguments)


@pytest.mark.parametrize(
    ("name", "split", "shape"),
    [
        ("tolokers_2", "RL", {}),
        ("city_reviews", "RH", {"nodes": 1200}),
        ("hm_categories", "TH", {"classes": 4, "codes": 90}),
    ],
)
def test_a_graphland_graph_is_what_pyg_reads(toys, tmp_path, monkeypatch, name, split, shape):
    monkeypatch.setattr(reading, "BLOCK_CELLS", 5 * 70)
    stem = reader_of(name).stem
    toys.fill(name, content := graphland(stem, **shape))
    (graph, splits), (data,) = toys.read(name, official_split=split), pygs(tmp_path, stem, content, split)
    assert sp.issparse(graph.x) == ("codes" in shape)
    assert np.array_equal(dense(graph.x), data.x)
    assert np.array_equal(graph.y, data.y.nan_to_num(-1))
    assert np.array_equal(graph.edge_index, data.edge_index)
    assert (splits.name, splits.available) == (split, 1)
    for part in ("train", "val", "test"):
        assert np.array_equal(getattr(splits.members[0], part), data[f"{part}_mask"])


def test_a_direction_is_kept_on_request(toys, tmp_path):
    toys.fill("web_fraud", content := graphland("web-fraud"))
    (data,) = pygs(tmp_path, "web-fraud", content, "RL", to_undirected=False)
    assert np.array_equal(toys.read("web_fraud", directed=True)[0].edge_index, data.edge_index.unique(dim=1))


@pytest.mark.parametrize("split", ["TH", "THI"])
def test_city_reviews_has_no_times(split):
    with pytest.raises(UserError, match="no split by time"):
        reader_of("city_reviews", official_split=split)


def test_a_wrong_archive_is_named(toys):
    toys.fill("artnet_exp", graphland("artnet-exp"))
    with pytest.raises(UserError, match=r"120 nodes, and dataset\.published_nodes=50405.* save .*artnet-exp\.zip as"):
        toys.read("artnet_exp", published_nodes=50405)
    toys.fill("artnet_exp", graphland("artnet-exp")[:-50])
    with pytest.raises(UserError, match="not a zip file"):
        toys.read("artnet_exp")
