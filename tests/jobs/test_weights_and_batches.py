"""Whole jobs on weighted edges and in batches."""

import numpy as np
import pandas as pd
import pytest

from hetero_bench.config.portfolio import member_configs
from tests.config.test_recipes import configure
from tests.jobs import shop
from tests.jobs.test_predict import FRAUD, predict
from tests.running import UNTRACKED
from tests.toys import small_graph

BATCHES = "train.batch_size=40", "train.fanout=[3,2]"


def write_weighted(folder):
    shop.write(folder)
    edges = pd.read_csv(folder / "edges.csv")
    edges["weight"] = np.random.default_rng(0).integers(1, 9, len(edges))
    edges.to_csv(folder / "edges.csv", index=False)


@pytest.mark.slow
def test_a_model_that_was_trained_in_weighted_batches_gives_its_answers_again(cli):
    write_weighted(cli.cwd)
    run = cli(*shop.QUICK, "model=gcn", "train.epochs=3", *BATCHES).folder
    again, notes = predict(cli, run)
    np.testing.assert_allclose(again[FRAUD], pd.read_csv(run / "predictions.csv")[FRAUD], atol=1e-4)
    assert "were in the training" not in notes


@pytest.mark.slow
def test_a_sweep_tries_sizes_of_batch(cli):
    words = *UNTRACKED, "model=gcn", "train.epochs=2", "sweep.workers=1", "+sweep.space.train.batch_size=[null,8]"
    trials = pd.read_csv(cli(*words).folder / "trials.csv")
    assert list(trials["state"]) == ["complete"] * 2
    assert trials["val"].nunique() == 2


def test_the_portfolios_fitted_members_take_no_batches(cli):
    config = configure("model=auto", "model.budget=smoke", *BATCHES)
    sizes = {name: member.train.batch_size for name, member in member_configs(config, small_graph()).items()}
    assert sizes == {"logreg": None, "trees": None, "mlp": 40, "gcn": 40}
