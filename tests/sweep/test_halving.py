import os
import signal

import pytest

from hetero_bench.fits.sweep.pruning import RUNG_SHARES, points_in_rung
from tests.running import TINY, UNTRACKED, read_result, wait_for
from tests.sweep.test_sweeps import trials_of

HALVING = *UNTRACKED, "model=gcn", "sweep=cagnn", "sweep.pruner=halving", "train.epochs=50"
KEYS = ["model.dropout", "train.lr", "train.weight_decay"]


def by_point(folder):
    return trials_of(folder).set_index(KEYS).sort_index()


@pytest.mark.parametrize(("points", "most"), [(27, 0.3), (216, 0.2)])
def test_the_share_of_the_epochs(points, most):
    assert sum(points_in_rung(points, rung) * share for rung, share in enumerate(RUNG_SHARES)) / points <= most


@pytest.mark.slow
def test_the_best_of_each_rung_go_on_and_end_with_the_full_grids_scores(cli):
    halved = cli(*HALVING, "mlflow.enabled=true", "sweep.select=shared")
    trials = by_point(halved.folder)
    assert trials.state.value_counts().to_dict() == {"pruned": 24, "complete": 3}
    assert halved.result["sweep"]["epochs"] <= 0.3 * 27 * 2 * 50
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 28

    finalists = trials[trials.state == "complete"]
    whole = by_point(cli(*HALVING, "sweep.pruner=none").folder)
    assert finalists.val.tolist() == pytest.approx(whole.val[finalists.index].tolist())
    first_rung = by_point(cli(*HALVING, "sweep.pruner=none", f"train.epochs={round(50 * RUNG_SHARES[0])}").folder)
    assert first_rung.val[finalists.index].min() >= first_rung.val.nlargest(9).min() - 1e-9


@pytest.mark.slow
def test_each_split_is_halved_by_its_own_scores(cli):
    trials = by_point(cli(*HALVING).folder)
    whole = by_point(cli(*HALVING, "sweep.pruner=none").folder)
    first_rung = by_point(cli(*HALVING, "sweep.pruner=none", f"train.epochs={round(50 * RUNG_SHARES[0])}").folder)
    for split in (0, 1):
        finalists, column = trials[(trials.state == "complete") & (trials.split == split)], f"val_split_{split}"
        assert len(finalists) == 3
        assert finalists.val.tolist() == pytest.approx(whole[column][finalists.index].tolist())
        assert first_rung[column][finalists.index].min() >= first_rung[column].nlargest(9).min() - 1e-9


@pytest.mark.slow
def test_kills_and_a_second_job_change_nothing(cli):
    command = *HALVING, "train.stack=2", "sweep.workers=1"

    def scores_in_the_journal():
        return sum(path.read_text().count('"intermediate_value"') for path in cli.output.glob("studies/*/*/*.log"))

    for scores in (5, 57):  # within the first rung, and the second
        process = cli.start(*command)
        wait_for(lambda scores=scores: scores_in_the_journal() >= scores, process, pause=0.005)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    other = cli.start(*command)
    cli(*command, "sweep.workers=2")
    cli.finish(other)

    assert scores_in_the_journal() == 2 * (27 + 9)
    folders = cli.folders()
    expected = cli(*command, "paths.output=undisturbed")
    for folder in folders:
        assert by_point(folder)[["state", "val"]].equals(by_point(expected.folder)[["state", "val"]])
        assert read_result(folder)["replicates"] == expected.result["replicates"]


@pytest.mark.slow
def test_tpe_is_halved_too(cli):
    job = cli(*TINY, "sweep=tpe", "sweep.trials=8", "model.hidden=8", "sweep.pruner=halving", "mlflow.enabled=false")
    assert trials_of(job.folder).state.value_counts().to_dict() == {"pruned": 2 * 6, "complete": 2 * 2}
