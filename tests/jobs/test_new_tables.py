"""A saved model's answers depend on what the tables hold, and not on how they are written."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import hetero_bench as hb
from tests.jobs import shop

SHORT = "split.count=2", "train.epochs=8", "train.workers=1", "mlflow.enabled=false"
DIRECTED = "model=dir_gnn", "dataset.directed=true"


def tables(size=300):
    """No column's name tells its role."""
    nodes, edges = shop.tables(size)
    random = np.random.default_rng(1)
    nodes = nodes.rename(columns={"id": "account"}).assign(
        joined=pd.to_datetime(nodes.joined),
        Age=nodes.noise.mask(nodes.age > 70).astype("float32") + 1,
        active=nodes.age % 3 == 0,
        taste=list(random.normal(size=(400, 3)).round(3)[:size]),
    )
    return nodes, edges.set_axis(["payer", "payee"], axis=1).assign(amount=1.5)


def train(*words, **keys):
    nodes, edges = tables()
    return hb.train(*SHORT, *words, data={"nodes": nodes, "edges": edges, "label": "status"} | keys)


def scores(run, nodes, edges, **keys):
    return hb.predict(run, {"nodes": nodes, "edges": edges, **keys}).set_index("id").sort_index()


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, atol=2e-6)


def written(table, way, path):
    if way == "frame":
        return table
    if way in ("records", "columns"):
        records = json.loads(table.to_json(orient="records", date_format="iso"))
        return records if way == "records" else {name: [row[name] for row in records] for name in table}
    (table.to_csv if way == "csv" else table.to_parquet)(path, index=False)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("words", [DIRECTED, ("model=trees", "dataset.directed=true")], ids=["dir_gnn", "trees"])
def test_any_order_of_columns_and_rows_in_any_format_gives_the_same_predictions(cli, words):
    run, given = train(*words, label=6), tables(350)
    expected, random = scores(run, *given), np.random.default_rng(0)
    for way in ["csv", "parquet", "frame", "records", "columns"] * 2:
        shuffled = [table.iloc[random.permutation(len(table)), random.permutation(table.shape[1])] for table in given]
        files = [written(table, way, cli.cwd / f"{number}.{way}") for number, table in enumerate(shuffled)]
        assert_same(scores(run, *files), expected)


def test_tables_train_as_their_files_do_and_can_be_run_again(cli):
    nodes, edges = tables()
    keys = {"ignore": ["noise", "it's, too"], "source": "payee", "target": "payer", "directed": True}
    nodes["it's, too"] = 1
    run = train("model=gcn", nodes=nodes.set_index("account"), **keys)
    files = {"nodes": written(nodes, "csv", cli.cwd / "n.csv"), "edges": written(edges, "csv", cli.cwd / "e.csv")}
    from_files = train("model=gcn", **files, **keys)
    assert (run.dataset.features, run.replicates) == (12, from_files.replicates)
    again = cli("--config-dir", run.folder, "--config-name", "rerun", "mlflow.enabled=false")
    assert again.result["dataset"]["fingerprint"] == run.dataset.fingerprint


def test_typed_tables_ignore_how_the_trainings_text_was_written(cli):
    nodes, edges = tables()
    nodes = nodes.drop(columns="taste")
    nodes.to_csv("n.csv", sep=";", decimal=",", index=False)
    edges.to_csv("e.csv", sep=";", decimal=",", index=False)
    run = train("model=logreg", nodes="n.csv", edges="e.csv", decimal="comma", delimiter="semicolon")
    nodes.assign(Age=nodes.Age.astype(str).astype(float)).to_excel("n.xlsx", index=False)  # it has no float32
    expected = hb.predict(run).set_index("id").sort_index()
    for typed in (nodes, written(nodes, "parquet", "n.parquet"), "n.xlsx", nodes.convert_dtypes()):
        assert_same(scores(run, typed, edges), expected)
    with pytest.raises(hb.UserError, match=r"""^data\["nodes"\], row 1: 'much' in 'spend'"""):
        scores(run, nodes.assign(spend="much"), edges)


def test_a_wide_column_of_arrays(cli):
    nodes, edges = tables()
    wide = np.random.default_rng(0).normal(size=(300, 1200)).astype("float32")  # NumPy prints only 1,000 numbers
    nodes = nodes[["account", "status"]].assign(taste=list(wide))
    run = train("model=mlp", nodes=nodes)
    assert run.dataset.features == 1200
    np.save("wide.npy", wide)
    assert_same(scores(run, nodes, edges), scores(run, nodes.drop(columns="taste"), edges, features="wide.npy"))


def test_the_types_that_pandas_has(cli):
    run, (nodes, edges) = train("model=logreg"), tables()
    expected = scores(run, nodes, edges)
    nodes = nodes.astype({"account": "category", "town": "category", "age": "float16", "spend": "Sparse[float]"})
    nodes["taste"] = list(torch.tensor(np.stack(nodes.taste)))
    unused = {"band": pd.cut(nodes.noise, 3), "mixed": [1, "a"] * 150, "records": [{}] * 300, "bytes": b"\xff"}
    assert_same(scores(run, nodes.assign(**unused), edges.astype("category")), expected)


def test_lists_of_feature_indices_keep_the_trainings_width(cli):
    nodes, edges = tables()
    for name, largest in {"trained": [9], "fewer": [], "more": [50]}.items():
        lists = {id: [age % 7] for id, age in zip(nodes.account, nodes.age, strict=True)}
        (cli.cwd / f"{name}.json").write_text(json.dumps(lists | {"c0": [0, 1, *largest]}))
    run = train("model=mlp", features="trained.json")
    assert_same(scores(run, nodes, edges, features="more.json"), scores(run, nodes, edges, features="fewer.json"))


def test_the_ends_of_directed_edges_are_never_guessed(cli):
    run, (nodes, edges) = train(*DIRECTED), tables()
    expected = scores(run, nodes, edges)
    assert_same(scores(run, nodes, edges.set_axis(["from", "to", "amount"], axis=1)), expected)
    renamed = edges.set_axis(["a", "b", "amount"], axis=1)
    with pytest.raises(hb.UserError, match=r"from 'payer' to 'payee'.*dataset.source"):
        scores(run, nodes, renamed)
    assert_same(scores(run, nodes, renamed, source="a"), expected)
    turned = edges.set_axis(["payee", "payer", "amount"], axis=1)
    assert_same(scores(run, nodes, turned, source="payee"), expected)


def test_a_model_without_stored_names_finds_a_moved_id_and_refuses_reversed_edges(cli):
    nodes, edges = tables()
    edges = edges[["payer", "payee"]]
    edges.to_csv("e.csv", header=False, index=False)
    run = train(*DIRECTED, nodes=nodes.rename(columns={"account": ""}), edges="e.csv")
    expected = scores(run, nodes, edges)
    assert_same(scores(run, nodes.iloc[:, ::-1], edges), expected)
    with pytest.raises(hb.UserError, match=r"against their direction.*dataset.source"):
        scores(run, nodes, edges[["payee", "payer"]])
    assert_same(scores(run, nodes, edges[["payee", "payer"]], source="payer"), expected)


def test_a_typed_key_is_obeyed_even_where_it_is_the_default(cli):
    nodes, edges = tables()
    run = train("model=mlp", unlisted="drop")
    assert len(scores(run, nodes[:200], edges)) == 200
    with pytest.raises(hb.UserError, match="is not in 'account'"):
        scores(run, nodes[:200], edges, unlisted="refuse")


@pytest.mark.parametrize("trained_as", [bool, float])
def test_true_is_one(cli, trained_as):
    nodes, edges = tables()
    nodes["status"] = nodes.status == "fraud"
    run = train("model=logreg", nodes=nodes.astype({"active": trained_as, "status": trained_as}))
    expected = hb.predict(run).set_index("id").sort_index()
    for kind in (bool, float):
        changed = nodes.astype({"active": kind, "status": kind})
        assert_same(scores(run, changed, edges), expected)
        assert_same(scores(run, written(changed, "csv", "n.csv"), edges), expected)


@pytest.mark.parametrize("model", ["dir_gnn", "gat", "trees"])
def test_a_graph_without_edges_is_scored(cli, model):
    run, (nodes, edges) = train(f"model={model}", directed=True), tables()
    expected = scores(run, nodes, edges[:0])
    assert np.isfinite(expected.probability_ok).sum() == 300
    (cli.cwd / "blank.csv").touch()
    for none in ([], "blank.csv", written(edges[:0], "csv", "e.csv")):
        assert_same(scores(run, nodes, none), expected)
