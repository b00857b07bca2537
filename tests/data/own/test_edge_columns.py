"""The edges' other columns: their summaries, weights and times; and two kinds of node."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from scipy.io import mmwrite, savemat
from torch_geometric.data import Data

from hetero_bench.data.own.files import Files
from hetero_bench.data.own.held import hold_data, is_directed
from hetero_bench.data.own.preparing import apply
from hetero_bench.predicting.importance import MOST_COLUMNS, _owners
from tests.data.own.samples import figures, notes, read, read_tables, refusal

RANDOM = np.random.default_rng(0)
NODES = pd.DataFrame({"id": range(40), "size": RANDOM.normal(size=40).round(2), "class": np.arange(40) % 2})
EDGES = pd.DataFrame(
    {
        "source": RANDOM.integers(36, size=300),
        "target": RANDOM.integers(38, size=300),
        "amount": RANDOM.normal(20, 50, 300).round(2),
        "way": RANDOM.choice(["card", "cash", "wire"], 300),
        "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(800, size=300) * 6, "h"),
    }
)
PAIRS = EDGES[["source", "target"]]
WEIGHTED = PAIRS.drop_duplicates().assign(weight=lambda rows: np.resize([0.5, 2, 0, 7, 1], len(rows)))


@pytest.fixture
def graph_of(tmp_path):
    def graph_of(edges=EDGES, nodes=NODES, **keys):
        return read_tables(tmp_path, nodes.to_csv(index=False), edges.to_csv(index=False), **keys)

    return graph_of


def weights_of(graph):
    return dict(zip(map(tuple, graph.edge_index.T.tolist()), graph.edge_weight.tolist(), strict=True))


@pytest.mark.parametrize(("side", "end", "other"), [("sent", "source", "target"), ("received", "target", "source")])
def test_the_summaries_are_those_of_pandas(graph_of, side, end, other):
    rows = EDGES.assign(age=(EDGES.date.max() - EDGES.date) / pd.Timedelta(days=1))
    pairs = rows.drop_duplicates(["source", "target"])
    is_answered = pd.Series(list(zip(pairs.target, pairs.source, strict=True)), pairs.index).isin(
        list(zip(pairs.source, pairs.target, strict=True))
    )
    by = rows.groupby(end)
    wanted = {
        f"edges: count {side}": by.size(),
        f"edges: partners {side}": by[other].nunique(),
        f"edges: share answered {side}": is_answered.groupby(pairs[end]).mean(),
        f"date: moments {side}": by.date.nunique(),
        f"date: age of newest {side}": by.age.min(),
        f"date: age of oldest {side}": by.age.max(),
        f"amount: sum {side}": by.amount.sum(),
        f"amount: mean {side}": by.amount.mean(),
        f"amount: least {side}": by.amount.min(),
        f"amount: greatest {side}": by.amount.max(),
    }
    for days in (7, 30, 90):
        wanted[f"date: count {side} in {days} days"] = (rows.age < days).groupby(rows[end]).sum()
        wanted[f"amount: sum {side} in {days} days"] = (rows.amount * (rows.age < days)).groupby(rows[end]).sum()
    for way in ("card", "cash", "wire"):
        wanted[f"way: share of {way} {side}"] = (rows.way == way).groupby(rows[end]).mean()
    found = figures(graph_of())
    assert {name for name in found if side in name} == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_allclose(found[name][values.index], values, rtol=1e-4, atol=1e-4, err_msg=name)
    assert found[f"edges: count {side}"][39] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(
    "written",
    [
        lambda dates: dates.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        lambda dates: dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda dates: dates.dt.strftime("%d.%m.%Y %H:%M"),
        lambda dates: dates.dt.strftime("%m/%d/%Y %I:%M %p"),
        lambda dates: (dates - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
        lambda dates: dates.dt.as_unit("s").astype(int),
        lambda dates: dates.dt.as_unit("ms").astype(int),
    ],
)
def test_the_way_that_times_and_rows_are_written_changes_nothing(graph_of, written):
    graph = graph_of(EDGES.assign(date=written(EDGES.date))[::-1], as_of="2024-06-01")
    assert graph.fingerprint == graph_of(EDGES[EDGES.date <= "2024-06-01"], as_of="2024-06-01").fingerprint


def test_the_time_is_found_only_where_there_is_no_doubt(graph_of):
    def time_of(edges, **keys):
        return graph_of(edges, **keys).names.preparation.edges.time

    assert time_of(PAIRS.assign(step=np.arange(300) // 7)) == "step"
    assert time_of(PAIRS.assign(booked_on=EDGES.date.dt.strftime("%Y%m%d"))) == "booked_on"
    assert time_of(PAIRS.assign(minutes=np.arange(300) // 7)) is None
    assert time_of(EDGES, time=False) is None
    two = EDGES.assign(shipped=EDGES.date + pd.Timedelta(days=3))
    assert "'dataset.time=date' or 'dataset.time=shipped'" in refusal(graph_of, two)
    assert graph_of(two, time="date").fingerprint == graph_of(two, time="4").fingerprint == graph_of().fingerprint


@pytest.mark.parametrize(
    ("edges", "keys", "words"),
    [
        (EDGES, {"as_of": "2020-01-01"}, "before the first edge, of 2024-01-01"),
        (EDGES, {"as_of": "soon"}, "It must be a date"),
        (PAIRS.assign(step=np.arange(300) // 7), {"as_of": "2024-01-01"}, "It must be a number"),
        (PAIRS, {"as_of": "2024-01-01"}, "has no effect"),
        (EDGES, {"time": "way"}, "in 'way' is not a finite number"),
        (EDGES, {"weight": "amuont"}, "Did you mean dataset.weight=amount?"),
        (EDGES, {"weight": "way"}, "is not a finite number"),
        (EDGES, {"ignore": "amount: summ sent"}, "Did you mean amount: sum sent?"),
        (EDGES.assign(amount=EDGES.amount.astype(str).mask(EDGES.index == 5, "12 EUR")), {}, "row 7: '12 EUR'"),
        (PAIRS.assign(weight=0), {}, "is left as an edge"),
    ],
)
def test_a_mistake_in_the_edges_columns_is_named(graph_of, edges, keys, words):
    assert words in refusal(graph_of, edges, **keys)


def test_later_rows_and_those_of_weight_zero_may_name_unlisted_nodes(graph_of):
    late = pd.concat([EDGES, EDGES[:1].assign(target=99, date=pd.Timestamp("2030-01-01"))])
    assert graph_of(late, as_of="2025-01-01").fingerprint == graph_of(as_of="2025-01-01").fingerprint
    assert graph_of(pd.concat([WEIGHTED, WEIGHTED[:1].assign(target=99, weight=0)])).num_nodes == 40


def test_a_nodes_date_is_an_age_where_there_is_a_day_to_count_from(graph_of):
    nodes = NODES.assign(born=EDGES.date[:40].dt.date)
    for graph, day in [(graph_of(nodes=nodes), EDGES.date.max()), (graph_of(PAIRS, nodes, as_of="2025-01-01"), "2025")]:
        rule = graph.names.preparation.rules[1]
        ages = (pd.Timestamp(day) - pd.to_datetime(nodes.born)) / pd.Timedelta(days=1)
        np.testing.assert_allclose(graph.x[:, 1] * rule.scale + rule.mean, ages, atol=1e-3)
    assert graph_of(PAIRS, nodes).names.preparation.rules[1].kind == "date"


def test_repeats_are_counted_unless_they_are_a_few_accidents(graph_of):
    once = PAIRS.drop_duplicates()
    assert graph_of(once).x.shape[1] == 1
    assert graph_of(pd.concat([once, once[:3]])).fingerprint == graph_of(once).fingerprint
    assert "edges: count sent" in graph_of(PAIRS).feature_names
    assert graph_of(PAIRS, ignore="edges").fingerprint == graph_of(once).fingerprint
    assert graph_of(ignore="[amount,way,date,edges]").fingerprint == graph_of(once).fingerprint


def test_ignore_takes_a_column_of_the_edges_or_one_summary(graph_of):
    assert graph_of(ignore="[way,size]").fingerprint == graph_of(EDGES.drop(columns="way"), ignore="size").fingerprint
    assert set(graph_of().feature_names) - set(graph_of(ignore="amount: sum sent").feature_names) == {
        "amount: sum sent"
    }


def test_identifiers_and_constants_among_the_edges_are_left_out(graph_of):
    more = EDGES.assign(InvoiceNo=np.arange(300) * 7, n=range(300), Type="Directed", memo=[f"m{n}" for n in range(300)])
    assert graph_of(more).fingerprint == graph_of().fingerprint


@pytest.mark.parametrize("written", [lambda y: y, lambda y: np.where(y, "bad", "good")])
def test_a_column_of_the_edges_that_gives_the_label_away_is_found(graph_of, written):
    edges = EDGES[EDGES.target > 12]
    edges = edges.assign(verdict=written(edges.target % 2))
    assert graph_of(edges).names.label_copies == ("verdict",)
    for keys in ({"keep": "verdict"}, {"ignore": "verdict"}):
        assert graph_of(edges, **keys).names.label_copies == ()


def test_one_kind_of_edge_that_goes_with_one_of_many_classes_is_no_copy_of_the_label(graph_of):
    nodes = pd.DataFrame({"id": range(200), "class": np.arange(200) % 8})
    edges = pd.DataFrame(np.random.default_rng(1).integers(200, size=(2000, 2)), columns=["source", "target"])
    kinds = np.where(edges.target % 8 == 0, "part of", np.resize(list("abcdefg"), 2000))
    assert graph_of(edges.assign(kind=kinds), nodes).names.label_copies == ()
    copied = [f"to class {target % 8}" for target in edges.target]
    assert graph_of(edges.assign(kind=copied), nodes).names.label_copies == ("kind",)


def test_an_undirected_graph_is_summed_up_alike_however_it_is_listed(graph_of):
    once = WEIGHTED[WEIGHTED.source < WEIGHTED.target]
    turned = once.rename(columns={"source": "target", "target": "source"})
    mixed = pd.concat([once[::2], turned[1::2]])
    graphs = graph_of(once), graph_of(pd.concat([once, turned])), graph_of(mixed, directed=False)
    assert len({graph.fingerprint for graph in graphs}) == 1
    assert "weight: sum in all" in graphs[0].feature_names


def test_weights_are_read_on_every_way_in(graph_of, tmp_path):
    network = nx.DiGraph()
    network.add_nodes_from((node, {"class": node % 2}) for node in range(40))
    network.add_weighted_edges_from(WEIGHTED.itertuples(index=False))
    matrix = sp.coo_array((WEIGHTED.weight, (WEIGHTED.source, WEIGHTED.target)), shape=(40, 40))
    for kind in ("graphml", "gexf", "gml", "edgelist"):
        getattr(nx, f"write_{kind}")(network, tmp_path / f"g.{kind}")
    (tmp_path / "g.json").write_text(json.dumps(nx.node_link_data(network)))
    arcs = "".join(f"{u + 1} {v + 1} {w}\n" for u, v, w in WEIGHTED.itertuples(index=False))
    (tmp_path / "g.net").write_text(f"*Vertices 40\n*Arcs\n{arcs}")
    mmwrite(tmp_path / "g.mtx", matrix)
    savemat(tmp_path / "g.mat", {"A": matrix, "label": np.arange(40) % 2})
    data = Data(y=torch.arange(40) % 2, edge_index=torch.tensor(np.stack(matrix.coords)), edge_weight=matrix.data)

    graphs = [
        graph_of(WEIGHTED.rename(columns={"weight": "km"}), weight="km", directed=True),
        graph_of(WEIGHTED, directed=True),
    ]
    graphs += [read(path=tmp_path / f"g.{kind}", label="class")[0] for kind in ("graphml", "gexf", "gml", "json")]
    tables = {"nodes": tmp_path / "nodes.csv", "label": "class", "directed": True}
    graphs += [read(edges=tmp_path / f"g.{kind}", **tables)[0] for kind in ("edgelist", "net", "mtx")]
    graphs += [read(path=path, directed=True)[0] for path in (tmp_path / "g.mat", hold_data(data, needs_labels=True))]
    wanted = {(u, v): weight for u, v, weight in WEIGHTED.itertuples(index=False) if weight}
    for graph in graphs:
        assert weights_of(graph) == wanted


def test_signed_values_weigh_nothing_and_weights_can_be_turned_off(graph_of):
    signed = graph_of(weight="amount")
    assert signed.edge_weight is None
    assert "weighs nothing" in notes(signed)
    assert signed.fingerprint == graph_of().fingerprint
    off = graph_of(WEIGHTED, weight=False, directed=True)
    assert (off.edge_weight, off.edge_index.shape[1]) == (None, len(WEIGHTED))


def test_a_datas_attributes_reach_the_graph_as_they_are():
    attr = torch.tensor([[0.5, 1, 3], [2, 1, -4], [9, 1, 0]])
    data = Data(y=torch.tensor([0, 1, 0]), edge_index=torch.tensor([[0, 1, 2], [1, 0, 1]]), edge_attr=attr)
    graph, _ = read(path=hold_data(data, needs_labels=True), directed=True)
    assert graph.edge_attr.tolist() == attr.tolist()
    assert "edge_attr_0: sum received" in graph.feature_names
    both_ways = Data(edge_index=torch.tensor([[0, 1], [1, 0]]), edge_weight=torch.tensor([1.0, 2.0]))
    assert is_directed(both_ways, as_files_are=False)


def test_a_model_without_summaries_or_weights_gets_none_later(graph_of, tmp_path):
    plain = graph_of(WEIGHTED[["source", "target"]])
    WEIGHTED.to_csv(tmp_path / "edges.csv", index=False)
    files = Files(nodes=tmp_path / "nodes.csv", edges=tmp_path / "edges.csv", directed=False)
    assert apply(plain.names.preparation, files.parts(None), files).fingerprint == plain.fingerprint


@pytest.mark.parametrize(
    ("header", "products"), [(("customer", "product"), 40), (("a", "b"), 20), (("a", "b"), 60), (("user", "item"), 43)]
)
def test_two_kinds_of_node_are_not_merged(graph_of, header, products):
    edges = pd.DataFrame(zip(np.arange(600) % 40, np.arange(600) * 7 // 11 % products, strict=True), columns=header)
    assert "dataset.bipartite=true" in refusal(graph_of, edges)
    for listed in (edges, edges.iloc[:, ::-1]) if products != 40 else [edges]:
        graph = graph_of(listed, bipartite=True, directed="auto")
        assert (graph.num_nodes, len(graph.names.file_order), graph.directed) == (40 + products, 40, False)
        assert ((graph.edge_index < 40).sum(axis=0) == 1).all()
        assert (graph.y[40:] == -1).all()
    if products <= 40:
        assert graph_of(edges, bipartite=False).num_nodes == 40


def test_the_listed_kind_is_the_one_that_the_ids_are_named_after(graph_of):
    edges = PAIRS.set_axis(["ProductID", "CustomerID"], axis=1).assign(ProductID=np.arange(300) % 40)
    graph = graph_of(edges, NODES.rename(columns={"id": "customer"}), bipartite=True)
    assert "lists the nodes in 'CustomerID'" in notes(graph)


def test_too_many_summaries_are_shuffled_by_their_column(graph_of):
    graph = graph_of(EDGES.assign(shop=np.resize(list("abcdefghijk"), 300)))
    columns = set(_owners(graph.names))
    assert len(columns) <= MOST_COLUMNS < len(graph.feature_names)
    assert {"shop: all summaries", "amount: sum sent", "size"} <= columns
