"""Each way to multiply gives the plain product, and a replicate rounds alike in any stack."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from hetero_bench.nn import Linear, ReluDropout, SparseMatrix, dense, fused
from hetero_bench.nn.dropout import MaskSource
from hetero_bench.nn.switch import using_kernels
from hetero_bench.training.loop import Trainer
from tests.nn.test_fused import assert_close, on_both_paths
from tests.toys import factory, small_graph, small_task
from tests.training.test_acceleration import custom


@pytest.fixture
def onednn_calls(monkeypatch):
    """Send every product to oneDNN, whatever the processor's make."""
    if not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        pytest.skip("this build of torch lacks oneDNN")
    calls, call = [], torch.ops.mkldnn._linear_pointwise
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", lambda *given: calls.append(given) or call(*given))
    monkeypatch.setattr(dense, "prefers_onednn", lambda: True)
    for bound in ("WORTH_A_CALL", "SMALL_FACTOR"):
        monkeypatch.setattr(dense, bound, 0)
    return calls


def with_gradients(out, inputs):
    direction = torch.randn(out.shape, generator=torch.Generator().manual_seed(0))
    return out, *torch.autograd.grad(out, inputs, direction)


@pytest.mark.parametrize(("stack", "x_stack"), [((), ()), ((3,), ()), ((3,), (3,)), ((3, 2), (3, 2))])
@pytest.mark.parametrize(("inputs", "outputs"), [(40, 24), (40, 5), (1, 20), (20, 1)])
def test_onednn_gives_the_plain_product_and_its_gradients(onednn_calls, stack, x_stack, inputs, outputs):
    layer = Linear(inputs, outputs)
    layer.weight, layer.bias = (torch.nn.Parameter(torch.randn(*stack, *own.shape)) for own in layer.parameters())
    x = torch.randn(*x_stack, 37, inputs, requires_grad=True)
    outs = x @ layer.matrix + layer.bias, layer(x)
    assert_close(*(with_gradients(out, [x, *layer.parameters()]) for out in outs))
    assert len(onednn_calls) == 3 * np.prod(stack)


def test_onednn_takes_any_strides_and_has_a_second_derivative(onednn_calls):
    x, matrix = torch.randn(30, 40, requires_grad=True), torch.randn(40, 18, requires_grad=True)

    def results(multiply):
        out = multiply(x[:, ::2], matrix[::2, ::2])
        (slope,) = torch.autograd.grad(out.sin().sum(), x, create_graph=True)
        return out, *torch.autograd.grad(out.sum(), matrix, retain_graph=True), *with_gradients(slope, [x, matrix])

    assert_close(results(torch.matmul), results(dense.product))
    assert onednn_calls


@pytest.mark.parametrize(
    ("make", "capability", "has_operator"),
    [("GenuineIntel", "AVX512", True), ("AuthenticAMD", "AVX2", True), ("AuthenticAMD", "AVX512", False)],
)
def test_other_processors_and_builds_keep_torchs_product(monkeypatch, make, capability, has_operator):
    monkeypatch.setattr(dense, "processor_words", lambda: {make})
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    if not has_operator:
        monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert not dense.prefers_onednn.__wrapped__()


@pytest.mark.parametrize("rate", [0, 0.3])
@pytest.mark.parametrize("focused", [False, True])
def test_each_replicate_is_multiplied_in_the_form_that_its_values_suit(monkeypatch, rate, focused):
    monkeypatch.setattr(fused, "WORTH_CHOOSING", 0)
    x = (torch.randn(2, 50, 128) + torch.tensor([1, -2]).view(2, 1, 1)).requires_grad_()
    weight, bias = torch.randn(2, 128, 20, requires_grad=True), torch.randn(2, 1, 20, requires_grad=True)
    wanted, forms = np.random.default_rng(0).random((2, 50)) < (0.5 if focused else 1), []

    def compute():
        drop = ReluDropout(rate)
        drop.source = MaskSource([1, 2])
        drop.source.focus = wanted if focused else None
        forms.append(left := drop(x))
        out = left @ weight + bias if isinstance(left, torch.Tensor) else left.times(weight, bias)
        return with_gradients(out[torch.from_numpy(wanted)], [x, weight, bias])

    assert_close(*on_both_paths(compute))
    assert ["_thinned" in vars(part) for part in forms[1]._each] == [False, True]


@pytest.mark.parametrize("stack", [(), (1,), (3,)])
@pytest.mark.parametrize(("rows", "inner", "width"), [(50, 40, 260), (600, 550, 64)])
def test_a_wide_or_full_sparse_product_in_panels_is_the_plain_one(monkeypatch, stack, rows, inner, width):
    matrix = SparseMatrix.from_scipy(sp.random_array((rows, inner), density=0.5, format="csr", dtype="f", rng=0))
    x, bias = torch.randn(*stack, inner, width, requires_grad=True), torch.randn(*stack, 1, width, requires_grad=True)
    monkeypatch.setattr(torch.nn.functional, "embedding_bag", None)
    with using_kernels():
        assert_close(*(with_gradients(out, [x, bias]) for out in (matrix.to_dense() @ x + bias, matrix.times(x, bias))))


@pytest.mark.parametrize("precision", ["float32", "bf16"])
@pytest.mark.parametrize("model", ["mlp", "gcn", "sage"])
def test_a_wide_replicate_rounds_alike_alone_and_beside_others(monkeypatch, onednn_calls, model, precision):
    monkeypatch.setattr(fused, "WORTH_CHOOSING", 0)
    task = small_task(factory(model, hidden=128, dropout=0.2), precision=precision)
    variants = [replace(task.variant, lr=lr, apart=True) for lr in (0.001, 0.3, 0.01)]
    with using_kernels():
        stacked = Trainer(task).train(tuple(task.replicates), variants=variants)
        for outcome, variant in zip(stacked, variants, strict=True):
            (alone,) = Trainer(task).train((outcome.replicate,), variants=[variant])
            np.testing.assert_array_equal(alone.logits, outcome.logits)
    assert bool(onednn_calls) == (precision == "float32")


class TwoLayers(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.second = torch.nn.Linear(in_channels, 32), torch.nn.Linear(32, out_channels, bias=False)

    def forward(self, x):
        return self.second(self.first(x).relu_())


def test_a_users_linear_layers_go_to_onednn_unless_the_class_is_to_run_as_written(onednn_calls):
    logits = []
    for kernels in (False, "auto"):
        task = small_task(custom(TwoLayers), small_graph(sparse=False), kernels=kernels)
        logits.append(Trainer(task).train((task.replicates[0],))[0].logits)
        assert bool(onednn_calls) == bool(kernels)
    np.testing.assert_allclose(*logits, atol=1e-4)


def test_a_batch_is_not_worth_compiling_for(onednn_calls):
    task = small_task("gcn", batch_size=30)
    Trainer(task).train((task.replicates[0],))
    assert not onednn_calls
