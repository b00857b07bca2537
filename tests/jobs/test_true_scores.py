"""Files in which the time of the outcome, or a column of the edges, could give a false score."""

import re

import numpy as np
import pandas as pd
import pytest

import hetero_bench as hb
from hetero_bench.base.errors import UserError
from hetero_bench.records.formats import read_arrays
from hetero_bench.records.migrations.files import moment_of, upgrade_graph
from hetero_bench.records.saved_model import SavedModel
from tests.data.own.samples import read_tables
from tests.jobs.payments import FILES, QUICK, write

LOGREG = *QUICK, "model=logreg", "split.count=1"
JULY = "dataset.bipartite=true", "dataset.as_of=2024-07-01"


def purchases():
    """Each of 200 customers buys at a rate of their own, from January to August."""
    random = np.random.default_rng(0)
    customer = np.arange(200).repeat(1 + random.poisson(random.gamma(2, 2, 200)))
    moment = pd.Timestamp("2024-01-01 12:00") + pd.to_timedelta(random.integers(244, size=len(customer)), "D")
    product = [f"p{number}" for number in random.integers(30, size=len(customer))]
    return pd.DataFrame({"source": customer, "target": product, "date": moment})


def outcomes(rows, month):
    buys = np.isin(np.arange(200), rows.source[rows.date.dt.month == month])
    return pd.DataFrame({"id": range(200), "status": np.where(buys, "buys", "rests")})


def contacts():
    """All 120 pupils of four classes meet someone in the first minutes."""
    random = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(120), "status": np.resize(list("abcd"), 120)})
    i, j = np.sort(random.integers(120, size=(2, 6000)), axis=0)
    return nodes, pd.DataFrame({"time": 20 * np.arange(6000), "source": i, "target": j})


@pytest.fixture
def graph_of(tmp_path):
    def graph_of(nodes, edges, **keys):
        return read_tables(tmp_path, nodes.to_csv(index=False), edges.to_csv(index=False), label="status", **keys)

    return graph_of


@pytest.mark.parametrize("split", ["split.count=1", "split=time"])
def test_every_label_is_scored_at_a_later_moment_and_no_known_one_otherwise(cli, split):
    rows = purchases()
    write(outcomes(rows, 7), rows)
    run = cli(*QUICK, "model=logreg", split, *JULY).folder
    write(outcomes(rows, 8), rows)
    predict = "predict", f"predict.run={run}", *FILES[:3]
    said = cli(*predict, "dataset.as_of=2024-08-01", "hydra.run.dir=august").out
    answers = pd.read_csv("august/predictions.csv")
    printed = float(re.search(r"accuracy ([\d.]+) on the 200 labels", said)[1])
    assert printed == pytest.approx(100 * (answers.label == answers.predicted).mean())
    assert answers.held_out.all()
    largest = outcomes(rows, 7).status.mode()[0]
    assert f"{100 * (answers.label == largest).mean():.2f}" in said.partition("largest class")[2]
    lacked = 200 - (read_arrays(run / "model/graph.npz")["labels"] >= 0).sum()  # a split in time lacks the newest
    for as_of in (["dataset.as_of=2024-07-01"], []):
        assert sum(map(int, re.findall(r"on the (\d+) labels", cli(*predict, *as_of).out))) == lacked


def test_a_model_that_stored_no_moment_takes_it_from_its_as_of(cli):
    rows = purchases()
    write(outcomes(rows, 7), rows)
    folder = cli(*LOGREG, *JULY).folder / "model"
    saved, arrays = SavedModel.read(folder), dict(read_arrays(folder / "graph.npz"))
    stored = arrays.pop("moment")
    assert moment_of(upgrade_graph(arrays)["moment"], saved.dataset, saved.preparation) == stored


@pytest.mark.parametrize(("first", "wrong", "as_of"), [(1, 0, None), (1, 10, None), (7, 0, None), (1, 0, "2024-08-01")])
def test_edges_that_cover_the_outcomes_month_are_refused(graph_of, first, wrong, as_of):
    rows = purchases()
    nodes, rows = outcomes(rows, 7), rows[rows.date.dt.month.between(first, 7)]
    nodes.loc[nodes.index[:wrong], "status"] = "buys"
    with pytest.raises(UserError) as refusal:
        graph_of(nodes, rows, bipartite=True, as_of=as_of)
    assert refusal.value.key == "dataset.as_of"
    assert graph_of(nodes, rows, bipartite=True, keep="date").names.preparation.summaries


def test_rows_without_a_clock_on_the_outcomes_first_day_are_refused(graph_of):
    random = np.random.default_rng(0)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(213, size=4000), "D")
    rows = pd.DataFrame({"source": random.integers(1000, size=4000), "target": "shop", "date": day})
    buys = np.isin(np.arange(1000), rows.source[rows.date >= "2024-07-01"])
    nodes = pd.DataFrame({"id": range(1000), "status": np.where(buys, "buys", "rests")})
    with pytest.raises(UserError) as refusal:
        graph_of(nodes, rows, bipartite=True, as_of="2024-07-01")
    assert refusal.value.key == "dataset.as_of"
    before = graph_of(nodes, rows, bipartite=True, as_of="2024-06-30")
    assert before.rows.shape[1] == (rows.date < "2024-07-01").sum()


def test_the_trainings_own_labels_at_a_later_moment_get_a_warning(cli):
    rows = purchases()
    write(outcomes(rows, 7), rows)
    predict = "predict", f"predict.run={cli(*LOGREG, *JULY).folder}", *FILES[:3], "dataset.as_of=2024-08-01"
    assert "warning: No label" in cli(*predict).err
    write(outcomes(rows, 8), rows)
    assert "warning: No label" not in cli(*predict).err
    newcomer = pd.DataFrame({"id": [200], "status": ["buys"]})
    write(pd.concat([outcomes(rows, 7).assign(status=""), newcomer]), rows)
    assert "warning: No label" not in cli(*predict).err


def test_classes_that_differ_at_any_time_are_no_hindsight(graph_of):
    nodes, rows = contacts()
    nodes["status"] = np.where(nodes.id < 60, "payer", "merchant")
    assert graph_of(nodes, rows[(rows.source < 60) & (rows.target >= 60)], directed=True, bipartite=False).directed


@pytest.mark.parametrize("classes", [list("abcd"), [1, 2, 3, 4]])
def test_a_column_with_the_class_of_one_end_of_undirected_edges_is_a_copy(graph_of, classes):
    nodes, rows = contacts()
    of_node = np.resize(classes, 120)
    graph = graph_of(nodes, rows.assign(class_i=of_node[rows.source], class_j=of_node[rows.target]), directed=False)
    assert set(graph.names.label_copies) == {"class_i", "class_j"}


def test_there_is_no_backtest_from_the_first_few_rows(cli):
    write(*contacts())
    result = cli(*LOGREG).result
    assert "backtest" not in result
    assert re.search(r"\b1\.\d%", result["no_backtest"])
    with pytest.raises(UserError) as refusal:
        hb.train(*QUICK, "model=logreg", "split=time")
    assert refusal.value.key == "split"
