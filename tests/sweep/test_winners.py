"""A sweep's winners train no more than they must, and get the numbers that they would get alone."""

from dataclasses import replace

import numpy as np
import pytest

from hetero_bench.training.hardware.machine import tuned_process
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan, rows_of, training_of
from hetero_bench.training.task import Variant
from hetero_bench.training.traits import Traits
from tests.running import UNTRACKED
from tests.toys import factory, small_graph, small_task

RATES = "+sweep.space.train.lr=[0.003,0.03,0.3]"
CONVS = "gcn", "sage", "gat", "gin"


@pytest.mark.parametrize("model", ["mlp", *CONVS, *(f"cagnn_{conv}" for conv in CONVS)])
@pytest.mark.parametrize(
    ("hidden", "rates"), [(64, (0, 0, 0)), (64, (0.1, 0.5, 0.3)), (256, (0.1, 0.2, 0.1)), (256, (0.6, 0.7, 0.6))]
)
def test_a_model_that_says_so_rounds_in_a_stack_as_it_does_alone(model, hidden, rates):
    task = small_task(model, small_graph(nodes=183), splits=3, epochs=6, select="val_loss")
    variants = [Variant(factory(model, hidden=hidden, dropout=rate), 0.01, 5e-4, apart=True) for rate in rates]
    assert Traits.of(variants[0].model(4, 2)).rounds_as_alone
    with tuned_process(1, kernels=True):
        stacked = Trainer(task).train(tuple(task.replicates), variants=variants)[-1]
        (alone,) = Trainer(task).train((stacked.replicate,), variants=variants[-1:])
    np.testing.assert_equal((stacked.logits, stacked.curves), (alone.logits, alone.curves))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (["train.stack=1"], "Keeping 3 finished trainings"),
        (["train.stack=1", "train.save=true"], "4 trainings of"),
        (["train.kernels=true", "train.workers=1", "model.dropout=0"], "stacks of 4"),
    ],
)
def test_winners_that_are_kept_or_stacked_give_the_numbers_of_their_own_configs(cli, keys, said):
    sweep = cli(*UNTRACKED, "split.count=4", RATES, *keys)
    assert said in sweep.err
    for name, splits in {"rerun": slice(None), "best_split_3": slice(3, 4)}.items():
        again = cli("--config-dir", sweep.folder, "--config-name", name, "mlflow.enabled=false")
        found, expected = (np.load(job.folder / "predictions.npz")["probabilities"] for job in (again, sweep))
        np.testing.assert_array_equal(found, expected[splits])


def test_a_trial_on_other_splits_of_the_same_graph_is_another_training():
    task = small_task("gcn")
    resplit = replace(task, train={split: part._replace(nodes=part.nodes[::-1]) for split, part in task.train.items()})
    first, again, other = (rows_of(each, make_plan(task))[0] for each in (task, replace(task), resplit))
    assert training_of(first) == training_of(again) != training_of(other)
