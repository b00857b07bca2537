"""CAGNN against its equations, written with dense matrices."""

import pytest
import torch
import torch.nn.functional as F

from hetero_bench.base.errors import UserError
from hetero_bench.config import builtin
from hetero_bench.models import Ungated
from tests.models.test_plain import gat, gcn, gin, sage
from tests.toys import affine, assert_same_function, dense_adjacency, toy_inputs, toy_model

MEAN = F.normalize(dense_adjacency(), p=1)
CONVOLUTIONS = {
    ("code", "gcn"): lambda conv, h: affine(conv.linear, MEAN @ h),
    ("code", "gin"): lambda conv, h: affine(conv.linear, conv.epsilon * h + MEAN @ h),
    ("code", "gat"): lambda conv, h: F.elu(gat(conv, h)),
    ("code", "sage"): sage,
    ("paper", "gcn"): lambda conv, h: gcn(conv, h).relu(),
    ("paper", "gin"): gin,
    ("paper", "gat"): lambda conv, h: gat(conv, h).relu(),
    ("paper", "sage"): lambda conv, h: sage(conv, h).relu(),
}


def normalize(name, module, h):
    if name == "none" or isinstance(module, torch.nn.Identity):
        return h
    if name == "l2":
        return F.normalize(h) * h.any(dim=1, keepdim=True)
    if name == "layer":
        return F.layer_norm(h, h.shape[1:], module.weight[0], module.bias[0])
    return F.batch_norm(h, None, None, module.weight[0], module.bias[0], training=True)


def equations(model, x, convolve, variant="code", mixer="gate", norm="l2"):
    encoded = affine(model.encoder, x)
    s = h = normalize(norm, model.encoder_norm, encoded.relu() if variant == "code" else encoded)
    alphas = []
    for layer, conv in enumerate(model.convs):
        new = convolve(conv, h)
        h = normalize(norm, model.neighbor_norms[layer], new)
        new = new if variant == "code" else h
        if mixer == "concat":
            s = torch.cat([s, new], dim=1)
            continue
        if mixer == "gate":
            alphas.append(affine(model.mixers[0].linear, torch.cat([s, new], dim=1)).sigmoid())
        elif mixer == "global":
            alphas.append(model.mixers[layer].logit.sigmoid().expand(len(x), 1))
        mixed = s + new if mixer == "add" else (1 - alphas[-1]) * s + alphas[-1] * new
        s = normalize(norm, model.state_norms[layer], mixed)
    return affine(model.decoder, s), alphas


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("variant", "conv"), CONVOLUTIONS)
def test_each_convolution_as_run_and_as_printed(variant, conv, sparse):
    model = toy_model(f"cagnn_{conv}", hidden=16, variant=variant)
    x, inputs = toy_inputs(sparse)
    expected, alphas = equations(model, x, CONVOLUTIONS[variant, conv], variant)
    assert_same_function(model, model(*inputs), expected)
    torch.testing.assert_close(model.readings["alpha"], torch.cat(alphas, dim=1).T)


@pytest.mark.parametrize("variant", ["code", "paper"])
@pytest.mark.parametrize("norm", ["l2", "none", "batch", "layer"])
@pytest.mark.parametrize("mixer", ["gate", "add", "concat", "global"])
def test_each_mixer_and_norm_follows_its_equations(mixer, norm, variant):
    choices = {"variant": variant, "mixer": mixer, "norm": norm}
    model = toy_model("cagnn_gcn", hidden=8, layers=3, dropout=0, **choices).train()
    x, inputs = toy_inputs()
    expected, alphas = equations(model, x, CONVOLUTIONS[variant, "gcn"], **choices)
    assert_same_function(model, model(*inputs), expected)
    assert ("alpha" in model.readings) == bool(alphas)


def test_aggregation_changes_the_weights_alone():
    model = toy_model("cagnn_gcn", aggregation="symmetric")
    x, inputs = toy_inputs()
    assert_same_function(model, model(*inputs), equations(model, x, gcn)[0])


def test_aggregation_is_refused_where_it_would_do_nothing():
    with pytest.raises(UserError, match="Leave it at auto"):
        toy_model("cagnn_gat", aggregation="mean")


def test_the_control_is_the_stack_of_convolutions_alone():
    model = Ungated(6, 3, **builtin.model_defaults("cagnn_gcn")).double().eval()
    x, graph = torch.randn(len(MEAN), 6).double(), toy_inputs()[1][1]
    h = F.normalize(affine(model.encoder, x).relu())
    for conv in model.convs:
        h = F.normalize(affine(conv.linear, MEAN @ h))
    torch.testing.assert_close(model(x, graph), affine(model.decoder, h))
