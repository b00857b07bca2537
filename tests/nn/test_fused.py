"""The kernels against the plain path: the same masks, outputs and gradients."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numba.extending import is_jitted

from hetero_bench.nn import Dropout, ReluDropout, SparseMatrix, make_norm
from hetero_bench.nn.dropout import MaskSource
from hetero_bench.nn.kernels import attention, masks, products, rows
from hetero_bench.nn.switch import using_kernels
from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack import build_stack
from tests.toys import MODELS, factory, small_graph, small_task

# SGC has no width. At its full depth, Polynormer has a ReLU so near zero that rounding flips it.
SIZES = {"sgc": {}, "polynormer": {"hidden": 68, "heads": 2, "layers": 2}}


def on_both_paths(compute):
    results = []
    for kernels in (False, True):
        with using_kernels(kernels):
            results.append(compute())
    return results


def assert_close(plain, fused):
    for expected, ours in zip(plain, fused, strict=True):
        torch.testing.assert_close(ours, expected, rtol=1e-3, atol=1e-4 * (1 + expected.abs().max().item()))


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_every_model_computes_the_same_in_the_kernels(model, sparse, replicates):
    task = small_task(factory(model, **SIZES.get(model, {"hidden": 136})), small_graph(sparse), splits=replicates)

    def compute():
        trainer, (stack, _) = Trainer(task), build_stack(task, task.replicates)
        if model == "polynormer":
            stack.begin_stage(1)
        logits = stack(trainer.whole.x, trainer.whole.graph)
        direction = torch.randn(logits.shape, generator=torch.Generator().manual_seed(0))
        return logits, *torch.autograd.grad(logits, list(stack.parameters()), direction, materialize_grads=True)

    assert_close(*on_both_paths(compute))


@pytest.mark.parametrize("rows", [5, 1300])  # the larger is taken in several chunks
@pytest.mark.parametrize("width", [1, 8, 21, 40, 64, 150])
@pytest.mark.parametrize("block", [Dropout, ReluDropout])
def test_products_with_what_dropout_leaves_equal_plain_torchs(block, width, rows):
    features = SparseMatrix.from_scipy(sp.random_array((rows, 130), density=0.3, format="csr", dtype="f", rng=0))
    states, weight, bias = (torch.randn(s, requires_grad=True) for s in [(rows, 130), (2, 130, width), (2, 1, width)])
    direction = torch.randn(2, rows, width) * (torch.rand(2, rows, 1) < 0.7)
    direction[..., 0] = width == 1  # a row's first element does not tell whether it has a gradient

    def compute():
        drop = block(0.3)
        drop.source = MaskSource([1, 2])
        left = drop(features if block is Dropout else states)
        kinds.append(type(left).__name__)
        product = left @ weight + bias if isinstance(left, torch.Tensor) else left.times(weight, bias)
        return product, *torch.autograd.grad(product, (weight, bias, states), direction, materialize_grads=True)

    kinds = []
    assert_close(*on_both_paths(compute))
    assert kinds[1] == ("Thinned" if block is Dropout else "Rectified") != kinds[0]


@pytest.mark.parametrize("input_dropout", [False, True])
def test_an_mlp_that_skips_unscored_nodes_trains_and_predicts_the_same(input_dropout):
    task = small_task(factory("mlp", hidden=128, input_dropout=input_dropout), optimizer="sgd", lr=0.5)
    for plain, fused in zip(*on_both_paths(lambda: Trainer(task).train(tuple(task.replicates))), strict=True):
        np.testing.assert_allclose(list(fused.curves.values()), list(plain.curves.values()), rtol=1e-4)
        np.testing.assert_allclose(fused.logits, plain.logits, atol=1e-5)


def test_divergence_stays_visible():
    x = torch.zeros(3, 128)
    x[1], x[2] = torch.nan, torch.inf
    with using_kernels():
        for out in (make_norm("l2", 128)(x), Dropout(0.5)(x), ReluDropout(0.5)(x).times(torch.ones(128, 4))):
            assert out.isfinite().all(dim=1).tolist() == [True, False, False]


def test_no_two_compiled_versions_share_a_cache_file():
    test_products_with_what_dropout_leaves_equal_plain_torchs(ReluDropout, 8, 5)
    test_every_model_computes_the_same_in_the_kernels("cagnn_gat", sparse=True, replicates=3)
    found = [value for module in (attention, masks, products, rows) for value in vars(module).values()]
    found += [value for width in (8, 32, 64) for value in products.for_width(width)]
    cached = [value for value in found if is_jitted(value) and value.stats.cache_path]
    assert len({value.py_func.__qualname__ for value in cached}) == len(cached)
    assert max(len(value.signatures) for value in cached) == 1
