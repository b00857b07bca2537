"""On a GPU, torch 2.13 gives a batch of outer products to Triton, which fails on a node without a C compiler."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from hetero_bench.data.graph import Graph
from hetero_bench.nn import Linear, global_attention
from hetero_bench.training.loop import Trainer
from tests.toys import MODELS, factory, small_graph, small_task

triton_impl = pytest.importorskip("torch._native.ops.bmm_outer_product.triton_impl")


class OuterProducts(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.shapes = []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if operation is torch.ops.aten.bmm.default and triton_impl._is_outer_product(*arguments):
            self.shapes.append([factor.shape for factor in arguments])
        return operation(*arguments, **(keywords or {}))


def outer_products_of(model, features):
    graph = small_graph(sparse=False, nodes=33, classes=2)
    x = np.random.default_rng(0).normal(size=(33, features)).astype(np.float32)
    task = small_task(model, Graph.create(x, graph.y, graph.edge_index, directed=False), splits=2, epochs=2)
    with OuterProducts() as seen:
        Trainer(task).train(tuple(task.replicates))
    return seen.shapes


def test_an_outer_product_in_a_backward_pass_is_noticed():
    left = torch.ones(2, 5, 3, requires_grad=True)
    with OuterProducts() as seen:
        (left @ torch.ones(2, 3, 1)).sum().backward()
    assert seen.shapes == [[(2, 5, 1), (2, 1, 3)]]


@pytest.mark.parametrize("features", [1, 5])
@pytest.mark.parametrize("model", MODELS)
def test_no_built_in_model_has_a_batched_outer_product(monkeypatch, model, features):
    monkeypatch.setattr(global_attention, "CPU_CHUNK", 1)  # 16 rows at a time, so the last chunk has one
    stages = {"local_epochs": 1} if model == "polynormer" else {}
    assert outer_products_of(factory(model, **stages), features) == []


@pytest.mark.parametrize("model", ["cagnn_gcn", "ph_gcn"])
def test_a_width_of_one_gives_no_batched_outer_product(model):
    assert outer_products_of(factory(model, hidden=1), 5) == []


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (1, 3), (1, 20), (20, 1)])
def test_a_stacked_layer_with_one_input_or_output_is_still_the_matrix_product(inputs, outputs):
    layer = Linear(inputs, outputs, bias=False)
    layer.weight = torch.nn.Parameter(torch.randn(2, *layer.weight.shape))
    x, direction = torch.randn(2, 7, inputs, requires_grad=True), torch.randn(2, 7, outputs)
    ours, expected = (
        (out, *torch.autograd.grad(out, [x, layer.weight], direction)) for out in (layer(x), x @ layer.matrix)
    )
    torch.testing.assert_close(ours, expected)
