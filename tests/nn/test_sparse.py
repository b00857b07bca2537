import numpy as np
import pytest
import scipy.sparse as sp
import torch

from hetero_bench.base.errors import UserError
from hetero_bench.nn import Adjacency, Dropout, SparseMatrix, dropout, sparse
from hetero_bench.nn.switch import using_kernels
from tests.toys import EDGES, NODES

MATRIX = sp.random_array((6, 9), density=0.3, format="csr", rng=0)


def assert_is_the_dense_product(matrix, stack):
    dense = torch.randn(*stack, 9, 4, dtype=torch.float64, requires_grad=True)
    bias = torch.randn(*stack, 1, 4, dtype=torch.float64, requires_grad=True)
    full = matrix.values.new_zeros(*matrix.values.shape[:-1], 6, 9)
    full[..., matrix.pattern.rows, matrix.pattern.columns] = matrix.values
    inputs = [tensor for tensor in (dense, bias, matrix.values) if tensor.requires_grad]
    ours, expected = matrix.times(dense, bias), full @ dense + bias
    torch.testing.assert_close(ours, expected)
    direction = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(out, inputs, direction) for out in (ours, expected)))


@pytest.mark.parametrize("stack", [(), (3,)])
def test_a_full_constant_matrix_is_multiplied_densely(monkeypatch, stack):
    monkeypatch.setattr(sparse, "DENSE_DEVICES", ("cpu",))
    monkeypatch.setattr(SparseMatrix, "multiply", None)
    assert_is_the_dense_product(SparseMatrix.from_scipy(MATRIX), stack)


def test_thin_and_changing_matrices_stay_sparse(monkeypatch):
    monkeypatch.setattr(sparse, "DENSE_DEVICES", ("cpu",))
    monkeypatch.setattr(SparseMatrix, "to_dense", None)
    graph = Adjacency(EDGES, NODES)
    assert (graph.attention(torch.ones(NODES, 2), 0.2) @ torch.ones(NODES, 1))[1] == 1
    assert (Adjacency(EDGES, 30).mean @ torch.ones(30, 1))[1] == 1


@pytest.mark.parametrize("own_values", [False, True])
def test_a_stack_is_multiplied_in_parts_that_its_indices_reach(monkeypatch, own_values):
    monkeypatch.setattr(sparse, "ENTRIES_AT_ONCE", 3 * MATRIX.nnz)
    constant = SparseMatrix.from_scipy(MATRIX)
    for count in (2, 7, 3):
        values = torch.rand(count, MATRIX.nnz, dtype=torch.float64, requires_grad=True)
        assert_is_the_dense_product(constant.with_values(values) if own_values else constant, (count,))
    assert max(offsets.max() for offsets, _ in constant.pattern._blocks.values()) == 3 * MATRIX.nnz


@pytest.mark.parametrize("longest", [1, 2, 3])
@pytest.mark.parametrize("stack", [(), (3,)])
@pytest.mark.parametrize("own_values", [False, True])
def test_long_rows_are_summed_in_pieces(monkeypatch, own_values, stack, longest):
    monkeypatch.setattr(sparse, "CUTTING_DEVICES", ("cpu",))
    monkeypatch.setattr(sparse, "LONGEST_ROW", longest)
    hubs = MATRIX.toarray()
    hubs[2], hubs[:, 4] = 0.5, 2
    hubs[[0, 5]] = 0
    matrix = SparseMatrix.from_scipy(sp.csr_array(hubs))
    values = torch.rand(*stack, len(matrix.values), dtype=torch.float64, requires_grad=True)
    assert_is_the_dense_product(matrix.with_values(values) if own_values else matrix, stack)
    for pattern in (matrix.pattern, matrix.transposed.pattern):
        assert pattern.cut[0].offsets.diff().max() <= longest < pattern.offsets.diff().max()


def test_the_kernels_leave_what_their_indices_cannot_reach_to_torch(monkeypatch):
    monkeypatch.setattr(dropout, "MOST_ENTRIES", MATRIX.nnz - 1)
    with using_kernels():
        assert isinstance(Dropout(0.5)(SparseMatrix.from_scipy(MATRIX.astype(np.float32))), SparseMatrix)


def test_a_matrix_beyond_the_indices_is_refused(monkeypatch):
    monkeypatch.setattr(sparse, "MOST_ENTRIES", MATRIX.nnz - 1)
    with pytest.raises(UserError, match="smaller graph"):
        SparseMatrix.from_scipy(MATRIX)
