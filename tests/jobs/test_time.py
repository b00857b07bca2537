"""`split=time` and the backtest."""

import numpy as np
import pandas as pd
import pytest

import hetero_bench
from hetero_bench.base.errors import UserError
from hetero_bench.records.result import read_result
from hetero_bench.tracking import entries
from tests.jobs.payments import FILES, QUICK, tables, write

CUT_OFF = "2024-06-08"  # when the 160th account joins


def learned(folder):
    weights = {
        f"{path.name}/{name}": array for path in folder.glob("model/w*") for name, array in np.load(path).items()
    }
    return weights, (folder / "model/model.json").read_text().partition('"checksums"')[0]


def top(job):
    return min(job.folders, key=lambda folder: len(folder.parts))


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [("model=sage", "dataset.weight=amount"), ("model=auto", "budget=smoke", "dataset.score=f1_macro")]
)
def test_nothing_after_the_cut_off_changes_what_is_learned(cli, model):
    nodes, edges = tables()
    write(nodes, edges)
    first = top(cli(*QUICK, "split=time", *model))
    later = edges.date > CUT_OFF
    edges.loc[later, "amount"] *= 1000
    edges.loc[later, "payee"] = "a3"
    edges.loc[later, "date"] = edges.date.str.replace("2024", "2026")
    nodes.loc[160:, ["noise", "town", "opened"]] = 50, "Lyon", "2031-01-01"
    nodes.loc[160:, "status"] = np.resize(["ok", "fraud", "closed"], 40)
    nodes.loc[200] = "a200", 0, "Rome", "2031-01-01", ""
    write(nodes, pd.concat([edges, edges[later].assign(payer="a200")]))
    second = top(cli(*QUICK, "split=time", *model))
    np.testing.assert_equal(learned(first), learned(second))
    assert learned(first)[0]
    if "model=auto" in model:
        assert "amount: sum received" in [each.column for each in read_result(first).importance]
    assert np.load(first / "predictions.npz")["probabilities"].shape == (1, 200, 2)
    assert np.load(second / "predictions.npz")["probabilities"].shape == (1, 201, 3)


def test_the_newest_nodes_are_scored_as_predict_scores_them_and_without_their_labels(cli):
    nodes, edges = tables()
    write(nodes, edges)
    job = cli(*QUICK, "split=time", "model=trees", "model.trees=10")
    assert job.result["split"]["sizes"] == [{"train": 120, "val": 40, "test": 40, "unused": 0}]
    own = pd.read_csv(job.folder / "predictions.csv")[160:]
    assert own.held_out.all()
    assert job.result["test"]["mean"] == pytest.approx((own.label == own.predicted).mean())
    write(nodes.drop(columns="status"), edges)
    cli("predict", f"predict.run={job.folder}", *FILES[:3], "hydra.run.dir=answers")
    again = pd.read_csv("answers/predictions.csv")[160:]
    np.testing.assert_allclose(again.probability_ok, own.probability_ok, atol=1e-5)


def test_the_backtest_shows_what_random_splits_hide(cli):
    write(*tables())
    job = cli(*QUICK, "model=logreg", "split.count=2")
    backtest = job.result["backtest"]
    assert backtest["mean"] < 0.2 < 0.7 < job.result["test"]["mean"]
    assert (backtest["cut_off"], backtest["until"], backtest["nodes"]) == (CUT_OFF, "2024-07-18", 40)
    assert backtest["majority"] == pytest.approx((tables()[0].status[160:] == "ok").mean())
    assert f"{100 * backtest['mean']:.2f} on the 40 nodes that came after {CUT_OFF}" in job.out
    assert entries.metrics(read_result(job.folder))["backtest_accuracy_mean"] == backtest["mean"]
    assert not list(job.folder.glob(".backtest*"))
    alone = cli(*QUICK, "model=logreg", "split=time", "train.save=false")
    assert alone.result["test"]["mean"] == backtest["mean"]
    assert not (alone.folder / "model").exists()


@pytest.mark.slow
def test_a_sweeps_backtest_has_a_search_of_its_own(cli):
    write(*tables())
    sweep = *QUICK, "model=mlp", "+sweep.space.train.lr=[0.001,0.1]", "sweep.workers=1"
    backtest = cli(*sweep, "split.count=2").result["backtest"]
    alone = cli(*sweep, "split=time")
    assert "Resuming: 2 of 2" in alone.err
    assert alone.result["test"]["mean"] == backtest["mean"]


@pytest.mark.parametrize(
    ("size", "model", "cause"), [(50, "mlp", "only 10 labelled nodes"), (200, "linkx", "weights for each node")]
)
def test_a_run_goes_on_without_a_backtest_and_says_why(cli, size, model, cause):
    write(*tables(size))
    job = cli(*QUICK, f"model={model}", "split.count=1")
    assert "backtest" not in job.result
    assert cause in job.result["no_backtest"]
    assert cause in job.out


def test_a_split_in_time_needs_times_and_a_model_for_new_nodes(cli):
    nodes, edges = tables()
    write(nodes, edges)
    assert "cannot score nodes that come later" in cli.error(*QUICK, "split=time", "model=linkx")
    with pytest.raises(UserError) as refusal:
        hetero_bench.train(*QUICK, "split=time", "dataset.time=false")
    assert refusal.value.key == "dataset.time"
    assert "backtest" not in cli(*QUICK, "model=mlp", "split.count=1", "dataset.time=false").result
    assert "a graph of your own" in cli.error("split=time", "dataset.num_nodes=60")
    write(nodes, edges.assign(date="2024-01-01"))
    assert "to be divided by time" in cli.error(*QUICK, "split=time")


@pytest.mark.slow
def test_a_model_gives_the_same_answers_when_all_dates_move_on(cli):
    nodes, edges = tables(60)
    write(nodes, edges)
    job = cli(*QUICK, "model=sage", "split.count=1", "dataset.as_of=2024-03-15", "dataset.weight=amount")

    def moved(dates):
        return (pd.to_datetime(dates) + pd.Timedelta(days=61)).astype(str)

    write(nodes.assign(opened=moved(nodes.opened)), edges.assign(date=moved(edges.date)).iloc[::-1, ::-1])
    cli("predict", f"predict.run={job.folder}", *FILES[:3], "dataset.as_of=2024-05-15", "hydra.run.dir=answers")
    own = pd.read_csv(job.folder / "predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("answers/predictions.csv"), own, atol=1e-5)
    write(nodes, edges.drop(columns="amount"))
    assert "lack the column 'amount'" in cli.error("predict", f"predict.run={job.folder}", *FILES[:3])
    write(nodes, edges[:0])
    assert "dataset.as_of" in cli.error("predict", f"predict.run={job.folder}", *FILES[:3])
    cli("predict", f"predict.run={job.folder}", *FILES[:3], "dataset.as_of=2024-05-15")


def test_only_the_listed_kind_is_scored_and_predicted(cli):
    nodes, edges = tables()
    edges = edges.assign(payee=[f"a{number % 30}" for number in range(len(edges))])
    write(nodes, edges.rename(columns={"payer": "customer", "payee": "product"}))
    assert "dataset.bipartite=true" in cli.error(*QUICK)
    job = cli(
        *QUICK, "model=sage", "split.count=1", "dataset.bipartite=true", "dataset.ignore=date: count sent in 90 days"
    )
    assert (job.result["dataset"]["nodes"], job.result["backtest"]["nodes"]) == (230, 40)
    assert "no edge joins two labelled nodes" in job.out
    own = pd.read_csv(job.folder / "predictions.csv")
    assert own.id.tolist() == nodes.id.tolist()
    write(nodes, edges.rename(columns={"payer": "customer", "payee": "product"}).iloc[::-1, ::-1])
    cli("predict", f"predict.run={job.folder}", *FILES[:3], "hydra.run.dir=answers")
    pd.testing.assert_frame_equal(pd.read_csv("answers/predictions.csv"), own, atol=1e-5)
