import pytest
import torch

from hetero_bench.base import memory
from hetero_bench.base.errors import Failure
from hetero_bench.data.graph import Size
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.training.hardware.footprint import Footprint
from hetero_bench.training.plan import PROCESS_BYTES, make_plan
from hetero_bench.training.settings import TrainSettings
from tests.toys import factory, small_task


def test_the_plan_shrinks_to_the_memory_and_what_cannot_fit_is_refused(monkeypatch):
    task = small_task(splits=10, epochs=1000)
    footprint = Footprint.of(task.model, task.size, epochs=1000)
    monkeypatch.setattr(memory, "available_bytes", lambda: PROCESS_BYTES)
    assert make_plan(task, cores=8).workers == 1

    monkeypatch.setattr(memory, "available_bytes", lambda: 2 * footprint.most)
    assert make_plan(task).stack_size == 2
    with pytest.raises(Failure, match=r"needs about .* GB.*Lower train\.stack"):
        make_plan(small_task(splits=10, stack=10))

    monkeypatch.setattr(memory, "available_bytes", lambda: footprint.least - 1)
    assert make_plan(task).spills
    monkeypatch.setattr(memory, "available_bytes", lambda: footprint.least // 2)
    with pytest.raises(Failure, match=r"Lower model\.hidden"):
        make_plan(task)


def test_trees_are_refused_at_once_if_their_table_cannot_fit(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 4 << 30)
    size = Size(nodes=100_000, features=32, classes=100, edges=1_000_000, stored_features=3_200_000)
    assert Footprint.of(factory("trees"), size).most < 4 << 30
    with pytest.raises(Failure, match="fewer nodes or classes"):
        Footprint.of(factory("trees"), size._replace(classes=5000)).require(torch.device("cpu"))


def test_batches_are_offered_for_a_graph_that_only_they_can_fit(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 12 << 30)
    size, cpu = Synthetic(num_nodes=5_000_000, m=10).size, torch.device("cpu")
    with pytest.raises(Failure, match=r"train\.batch_size=256"):
        Footprint.of(factory("cagnn_gcn"), size).require(cpu)
    Footprint.of(factory("cagnn_gcn"), size, settings=TrainSettings(batch_size=256)).require(cpu)
    with pytest.raises(Failure, match=r"Lower train\.batch_size"):
        Footprint.of(factory("cagnn_gcn"), size, settings=TrainSettings(batch_size=10**6)).require(cpu)
    with pytest.raises(Failure, match=r"scored at once\. Lower model\.hidden"):
        Footprint.of(factory("cagnn_gcn", hidden=512), size, settings=TrainSettings(batch_size=256)).require(cpu)
