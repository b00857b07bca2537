"""Which nodes of another graph are the training's, and which labels may bear on whose score."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import hetero_bench as hb
from tests.jobs import shop
from tests.jobs.test_predict import FRAUD, train

TREES = "model=trees", "model.trees=20"


def scored(run, nodes, edges):
    return hb.predict(run, {"nodes": nodes, "edges": edges})


def respelled(nodes, edges):
    """The new ids sort in another order."""
    names = {id: f"x{id[::-1]}" for id in nodes.id}
    return nodes.assign(id=nodes.id.map(names)), edges.map(names.get)


def test_labels_that_the_training_lacked_bear_only_on_unlabelled_nodes(cli):
    run = train(cli, *TREES)
    nodes, edges = shop.tables(400)
    blind = scored(run, nodes.drop(columns="status"), edges)
    nodes.loc[360:, "status"] = ""
    nodes.loc[:20, "status"] = "fraud"  # outcomes that came later
    found = scored(run, nodes, edges)
    np.testing.assert_array_equal(found[FRAUD][:360], blind[FRAUD][:360])
    assert np.abs(found[FRAUD][360:] - blind[FRAUD][360:]).max() > 0.01


@pytest.mark.parametrize(
    ("score", "formula"),
    [
        ("average_precision", lambda rows: metrics.average_precision_score(rows.label == "fraud", rows[FRAUD])),
        ("f1_macro", lambda rows: metrics.f1_score(rows.label, rows.predicted, average="macro")),
        ("accuracy", lambda rows: (rows.label == rows.predicted).mean()),
    ],
)
def test_the_new_labels_are_scored(cli, score, formula):
    run = train(cli, *TREES, f"dataset.score={score}")
    said = cli("predict", f"predict.run={run}", *shop.write(cli.cwd, 400, prefix="next_"), "hydra.run.dir=next").out
    printed = float(re.search(r"Backtest .* ([\d.]+) on the 100 labels that the training lacked", said)[1])
    assert printed == pytest.approx(100 * formula(pd.read_csv("next/predictions.csv")[300:]), abs=0.01)
    assert "Backtest" not in cli("predict", f"predict.run={run}").out


@pytest.mark.parametrize(("model", "size"), [(TREES, 300), (TREES, 400), (["model=sage"], 400), (["model=linkx"], 300)])
def test_the_spelling_of_ids_changes_no_answer(cli, model, size):
    run = train(cli, *model)
    nodes, edges = shop.tables(size)
    wanted = scored(run, nodes, edges).drop(columns="id")
    for rows in (nodes, nodes.sample(frac=1, random_state=0)):
        found = scored(run, *respelled(rows, edges)).set_index(rows.index).sort_index()
        pd.testing.assert_frame_equal(found.drop(columns="id"), wanted, atol=2e-6)


def test_nodes_with_new_ids_and_new_features_are_known_by_their_rows_and_edges(cli):
    run = train(cli, *TREES)
    nodes, edges = shop.tables(400)
    found = scored(run, *respelled(nodes.assign(spend=nodes.spend + 1), edges))
    assert found.held_out.tolist() == [False] * 300 + [True] * 100


def test_an_unrelated_graph_with_the_same_ids_and_self_loops_inherits_no_labels(cli):
    nodes, edges = shop.tables()
    loops = pd.DataFrame({"source": nodes.id, "target": nodes.id})
    shop.write(cli.cwd)
    pd.concat([edges[:150], loops]).to_csv("edges.csv", index=False)
    run = cli(*shop.QUICK, *TREES).folder
    others = nodes.drop(columns="status").assign(spend=nodes.spend + 0.125)
    other_edges = edges.assign(target=edges.target.to_numpy()[::-1])
    assert scored(run, others, pd.concat([other_edges, loops])).held_out.all()


@pytest.mark.parametrize("with_new_edges", [False, True])
def test_the_same_accounts_with_less_than_half_of_their_edges_keep_their_labels(cli, with_new_edges):
    run = train(cli, *TREES)
    nodes, edges = shop.tables()
    later = edges.sample(frac=0.45, random_state=0)
    if with_new_edges:
        later = pd.concat([later, edges.assign(target=edges.target.to_numpy()[::-1])])
    assert not scored(run, nodes.drop(columns="status").assign(spend=nodes.spend + 1), later).held_out.any()
