import hashlib
import io
import tarfile

import numpy as np
import pytest

from hetero_bench import nic
from hetero_bench.base.errors import UserError
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data import sources
from hetero_bench.data.families import PRODUCTS, H2gcnGraphs, MixHopGraphs
from hetero_bench.data.graph import dense
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.synthetic import Borrowed, Synthetic
from hetero_bench.metrics import graph_metrics


@pytest.mark.parametrize(("homophily", "expected"), [(0.0, 1.227), (0.4, 1.650), (0.9, 2.301)])
def test_mixhops_stored_graphs_are_read(real_data, homophily, expected):
    graph, splits = MixHopGraphs(homophily).read(DataFolder(real_data))
    assert (graph.num_edges, nic(graph)) == (29798, pytest.approx(expected, abs=1e-3))
    assert np.flatnonzero(splits.members[0].val).tolist() == list(range(1666, 3332))


def test_syn_cora_and_an_archive_like_that_of_syn_products_are_read(real_data, tmp_path, monkeypatch):
    graph, splits = H2gcnGraphs("syn-cora", 0.7, 2).read(DataFolder(real_data))
    assert (graph.num_edges, splits.members[0].sizes["test"]) == (2968, 745)
    assert graph_metrics(graph).h_edge == pytest.approx(0.7, abs=0.023)

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as members:
        members.add(real_data / "graff/data/syn-cora/h0.70-r2.npz", "syn-products/h0.70-r2.npz")
    (tmp_path / PRODUCTS).parent.mkdir()
    (tmp_path / PRODUCTS).write_bytes(archive.getvalue())
    monkeypatch.setitem(sources.checksums(), PRODUCTS, f"sha256:{hashlib.sha256(archive.getvalue()).hexdigest()}")
    assert H2gcnGraphs("syn-products", 0.7, 2).read(DataFolder(tmp_path))[0].fingerprint == graph.fingerprint
    with pytest.raises(UserError, match="holds no"):
        H2gcnGraphs("syn-products", 0.7, 1).read(DataFolder(tmp_path))


def test_a_level_of_homophily_that_was_never_stored_is_refused():
    with pytest.raises(UserError, match=r"Choose from: 0, 0\.1"):
        MixHopGraphs(0.15)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_map_bound_is_what_the_best_rule_scores(classes):
    settings = Synthetic(num_nodes=40_000, num_classes=classes, m=1)
    graph = settings.generate()
    assert (graph.x[:, :classes].argmax(axis=1) == graph.y).mean() == pytest.approx(settings.map_bound, abs=0.007)


def test_borrowed_features_come_once_each_from_a_matching_class(real_data):
    folder, cora = DataFolder(real_data), DatasetConfig.stored("cora").reader
    donor, (graph, _) = cora.read(folder)[0], Borrowed(Synthetic(num_nodes=200), cora).read(folder)
    class_of = {row.tobytes(): label for row, label in zip(dense(donor.x), donor.y, strict=True)}
    pairs = {(own, class_of[row.tobytes()]) for row, own in zip(dense(graph.x), graph.y, strict=True)}
    assert pairs == {(0, 3), (1, 4), (2, 2), (3, 0)}  # Cora's four largest
    with pytest.warns(UserWarning, match="repeat another's features"):
        Borrowed(Synthetic(num_nodes=3000), cora).read(folder)
    with pytest.raises(UserError, match="has 7 classes"):
        Borrowed(Synthetic(num_classes=8), cora).read(folder)
