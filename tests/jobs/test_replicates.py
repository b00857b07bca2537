import numpy as np
import pytest

from hetero_bench.base.errors import MachineError
from hetero_bench.training.plan import make_plan
from tests.faulty import Faulty
from tests.toys import small_graph, small_task, trained


def logits(task):
    return {row.replicate: outcome.logits for row, outcome in trained(task).outcomes.items()}


def test_processes_give_exactly_the_numbers_of_one():
    alone, shared = (logits(small_task(splits=5, stack=2, workers=workers, kernels=True)) for workers in (1, 2))
    assert len(alone) == 5
    np.testing.assert_equal(shared, alone)


@pytest.mark.parametrize(
    ("nodes", "cores", "stacks", "threads"),
    [(120, 2, [5, 5], 1), (120, 1, [10], 1), (2000, 2, [1] * 10, 1), (2000, 20, [1] * 10, 2)],
)
def test_only_tiny_graphs_are_stacked_and_no_core_is_used_twice(nodes, cores, stacks, threads):
    plan = make_plan(small_task(graph=small_graph(nodes=nodes), splits=10, epochs=1000), cores)
    assert list(plan.sizes) == stacks
    assert plan.threads == threads
    assert plan.workers * plan.threads <= cores


def test_a_killed_worker_is_explained():
    with pytest.raises(MachineError, match="killed, most likely for lack of memory"):
        logits(small_task(Faulty.factory("killed"), stack=1, workers=2))
