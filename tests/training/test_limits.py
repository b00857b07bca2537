"""What cannot be trained is refused at once, by the name of its key."""

import pytest

from hetero_bench.base import memory
from hetero_bench.base.errors import Failure, UserError
from hetero_bench.config import builtin
from hetero_bench.config.checks import build, check_arguments
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.training.hardware.footprint import Footprint
from hetero_bench.training.plan import make_plan
from hetero_bench.training.settings import TrainSettings
from tests.toys import MODELS, factory, small_task


@pytest.mark.parametrize("model", MODELS)
def test_every_size_of_a_model_has_a_limit(model):
    defaults = builtin.model_defaults(model)
    sizes = [key for key, value in defaults.items() if type(value) is int and "dropout" not in key]
    assert sizes
    for key in sizes:
        with pytest.raises(UserError, match=rf"model\.{key}=10000001 is not valid. It must be .* from 1 to \d"):
            check_arguments(factory(model).func, defaults | {key: 10_000_001}, "model", given=2)


@pytest.mark.parametrize("key", ["epochs", "seeds", "patience", "min_epochs", "schedule_every", "workers"])
def test_every_count_of_a_training_has_a_limit(key):
    with pytest.raises(UserError, match=rf"train\.{key}=.* It must be .*from \d to \d"):
        build(TrainSettings, {key: 1e12}, "train")


@pytest.mark.parametrize(
    ("model", "settings", "remedy"),
    [
        (factory("gcn", hidden=1_000_000, layers=3), {}, "Lower model.hidden or model.layers,"),
        (factory("nlmlp", hidden=1_000_000), {}, "Lower model.hidden or model.kernel,"),
        (factory("h2gcn2", layers=16), {}, "Lower model.hidden or model.layers,"),
        ("gcn", {"epochs": 10_000_000, "splits": 1}, "Lower train.epochs."),
        ("gcn", {"seeds": 10_000, "splits": 10, "epochs": 100}, "Lower train.seeds, split"),
    ],
)
def test_what_needs_too_much_memory_names_its_key(monkeypatch, model, settings, remedy):
    monkeypatch.setattr(memory, "available_bytes", lambda: 200e6)
    with pytest.raises(Failure, match=remedy):
        make_plan(small_task(model, **settings))


def test_attention_to_all_nodes_is_refused_on_a_large_graph():
    with pytest.raises(UserError, match="at most 50,000 nodes, and this one has 100,000"):
        Footprint.of(factory("ph_gcn"), Synthetic(num_nodes=100_000).size)
