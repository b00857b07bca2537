import numpy as np
import pytest
import scipy.sparse as sp
import torch

from hetero_bench.nn import Adjacency, Dropout, SparseMatrix, global_attention, make_norm
from hetero_bench.nn.dropout import MaskSource
from tests.toys import EDGES, NODES


@pytest.mark.parametrize(("values_stack", "dense_stack"), [((), ()), ((), (3,)), ((3,), ()), ((3,), (3,))])
def test_sparse_product_equals_the_dense_one(values_stack, dense_stack):
    pattern = sp.random_array((6, 9), density=0.3, format="csr", rng=0)
    values = torch.randn(*values_stack, pattern.nnz, dtype=torch.float64, requires_grad=True)
    dense = torch.randn(*dense_stack, 9, 4, dtype=torch.float64, requires_grad=True)
    matrix = values.new_zeros(*values_stack, 6, 9)
    matrix[..., *pattern.nonzero()] = values

    ours, expected = SparseMatrix.from_scipy(pattern).with_values(values) @ dense, matrix @ dense
    torch.testing.assert_close(ours, expected)
    direction = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(out, (values, dense), direction) for out in (ours, expected)))


def test_a_graph_without_edges_sends_nothing():
    graph = Adjacency(np.empty((2, 0), dtype=np.int64), 4)
    for matrix in (graph.mean, graph.symmetric, graph.softmax(torch.empty(0))):
        assert not (matrix @ torch.ones(4, 3)).any()


def test_softmax_survives_huge_scores():
    graph = Adjacency(EDGES, NODES)
    sums = graph.softmax(1e4 * torch.randn(EDGES.shape[1])) @ torch.ones(NODES, 1)
    torch.testing.assert_close(sums[:, 0], (graph.degree > 0).float())


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    dropped = Dropout(rate)(torch.ones(1000, 201))
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)


def test_masks_differ_between_replicates_and_epochs_but_not_with_the_stack():
    def masks(seeds):
        dropout = Dropout(0.5)
        dropout.source = MaskSource(seeds)
        return torch.stack([dropout(torch.ones(50, 21)) for _ in range(2)])

    together = masks([1, 2])
    assert torch.equal(together[:, 1], masks([2]))
    for a, b in ((together[0, 0], together[0, 1]), (together[0, 0], together[1, 0])):
        assert (a == b).float().mean() == pytest.approx(0.5, abs=0.06)


def test_batch_norm_keeps_torchs_running_statistics():
    ours, oracle = make_norm("batch", 5), torch.nn.BatchNorm1d(5)
    for training in (True, True, False):
        x = 3 * torch.randn(11, 5) + 1
        torch.testing.assert_close(ours.train(training)(x), oracle.train(training)(x))


def test_unit_length_leaves_a_zero_row_alone_and_shows_an_overflow():
    x = torch.tensor([[0.0, 0.0], [3.0, 4.0], [torch.inf, 1.0]], requires_grad=True)
    unit = make_norm("l2", 2)(x)
    torch.testing.assert_close(unit[:2], torch.tensor([[0.0, 0.0], [0.6, 0.8]]))
    assert unit[2].isnan().any()
    assert not torch.autograd.grad(unit.sum(), x)[0][0].any()


def test_global_attention_does_not_depend_on_its_chunks(monkeypatch):
    places, values, direction = (torch.randn(2, 50, 3, dtype=torch.float64, requires_grad=True) for _ in range(3))
    results = []
    for chunk in (1, 10**6):
        monkeypatch.setattr(global_attention, "CPU_CHUNK", chunk)
        out = global_attention.attend_to_all(places, values, 10)
        results.append((out, *torch.autograd.grad(out, (places, values), direction)))
    torch.testing.assert_close(*results)
