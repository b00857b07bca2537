"""What is made of ids, columns and matrices when no key says it."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from hetero_bench.data.graph import dense
from hetero_bench.data.own.opening import read_files
from hetero_bench.data.own.preparing import apply
from hetero_bench.data.own.settings import Settings
from tests.data.own.samples import contents, read, read_tables, refusal, roles

N = 200
NODES = np.arange(N)
RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(2, size=N)
NOISE = RANDOM.normal(size=(N, 80)).astype(np.float32)
PAIRS = np.stack([NODES, (NODES * 7 + 3) % N], axis=1)


def lines(pairs):
    return "source,target\n" + "".join(f"{u},{v}\n" for u, v in pairs)


def table(folder, columns, pairs=PAIRS, **keys):
    pd.DataFrame({"id": NODES, "class": Y} | columns).to_csv(folder / "nodes.csv", index=False)
    (folder / "edges.csv").write_text(lines(pairs))
    return read(nodes=folder / "nodes.csv", edges=folder / "edges.csv", label="class", **keys)


def arrays(folder, x, **keys):
    np.savez(folder / "g.npz", x=x, y=Y, edge_index=PAIRS.T)
    return read(path=folder / "g.npz", **keys)[0]


def standardised(values):
    return (values - values.mean()) / values.std()


def test_few_whole_numbers_are_categories_too(tmp_path):
    postcode = 10115 + 2711 * (NODES % 30)
    columns = {"postcode": postcode, "age": 18 + NODES % 60, "mentions": np.maximum(NODES % 9 - 5, 0)}
    graph, _ = table(tmp_path, columns)
    assert graph.names.features == ["postcode"] * 31 + ["age", "mentions"]
    np.testing.assert_allclose(graph.x[:, :31], np.c_[standardised(postcode), np.eye(30)[NODES % 30]], atol=1e-6)
    typed, _ = table(tmp_path, columns, keep="postcode", categories="age")
    assert typed.names.features == ["postcode"] + ["age"] * 60 + ["mentions"]


@pytest.mark.parametrize("style", ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y"])
def test_a_month_is_a_date(tmp_path, style):
    months = pd.Series(pd.date_range("2021-01", periods=40, freq="MS")[NODES % 40])
    expected = table(tmp_path, {"joined": months})[0].x
    np.testing.assert_array_equal(table(tmp_path, {"joined": months.dt.strftime(style)})[0].x, expected)


@pytest.mark.parametrize("style", ["%y/%m/%d", "%y-%m-%d", "%y.%m.%d"])
def test_a_year_of_two_digits_in_front_is_never_taken_for_a_day(tmp_path, style):
    days = pd.Series(pd.date_range("2022-01-31", periods=N, freq="3D"))
    columns = {"joined": days.dt.strftime(style)}
    assert "dataset.dates=year_first" in refusal(table, tmp_path, columns)
    graph, _ = table(tmp_path, columns, dates="year_first")
    np.testing.assert_allclose(graph.x[:, 0], standardised(NODES), atol=1e-6)
    settings = Settings(nodes=tmp_path / "nodes.csv", edges=tmp_path / "edges.csv")
    np.testing.assert_array_equal(apply(graph.names.preparation, read_files(settings), settings).x, graph.x)


@pytest.mark.parametrize("never", ["9999-12-31", "9999-12-31 23:59:59", "1900-01-01", "0000-00-00", "0001-01-01", -999])
def test_a_stand_in_is_a_gap(tmp_path, never):
    values = NOISE[:, 0].tolist() if never == -999 else list(pd.date_range("2023-01-01", periods=N).astype(str))
    expected = table(tmp_path, {"ends": [""] * 6 + values[6:]})[0].x
    np.testing.assert_array_equal(table(tmp_path, {"ends": [never] * 6 + values[6:]})[0].x, expected)


def test_a_matrix_of_measurements_is_read_as_a_table_is(tmp_path):
    columns = {"income": (50_000 + 9000 * NOISE[:, 0]).round(), "rate": NOISE[:, 1].round(3), "shop": NODES % 7}
    columns["rate"][3] = np.nan
    x = np.stack(list(columns.values()), axis=1).astype(np.float32)
    assert arrays(tmp_path, x).fingerprint == table(tmp_path, columns)[0].fingerprint
    np.testing.assert_array_equal(arrays(tmp_path, x, scale=False).x[:3], x[:3])


@pytest.mark.parametrize("x", [NOISE, NOISE[:, :8], (NOISE > 1.5) * (1 + NODES[:, None] % 4)])
def test_embeddings_and_bags_of_words_stay(tmp_path, x):
    np.testing.assert_array_equal(dense(arrays(tmp_path, x).x), x)


@pytest.mark.parametrize("way", ["dense", "sparse", "vector"])
def test_one_large_column_among_many_is_scaled_alone(tmp_path, way):
    rest, large = NOISE > 1.5 if way == "sparse" else NOISE, 50_000 + 9000 * NOISE[:, 0].astype(float)
    x = np.c_[rest, large]
    sp.save_npz(tmp_path / "x.npz", sp.csr_array(x))
    if way == "dense":
        graph = arrays(tmp_path, x)
    elif way == "sparse":
        graph, _ = table(tmp_path, {}, features=tmp_path / "x.npz")
    else:
        graph, _ = table(tmp_path, {"taste": x.tolist()})
    np.testing.assert_allclose(dense(graph.x), np.c_[rest, standardised(large)], atol=1e-5)


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_later_matrix_is_filled_and_scaled_as_the_trainings_was(tmp_path, scale):
    graph, later = arrays(tmp_path, scale * NOISE[:, :3]), scale * NOISE[:, :3]
    later[0], later[100:] = np.nan, 5 * scale
    arrays(tmp_path, later)
    settings = Settings(path=tmp_path / "g.npz")
    x = apply(graph.names.preparation, read_files(settings), settings).x
    np.testing.assert_allclose(x[:100], [graph.x.mean(axis=0), *graph.x[1:100]], atol=1e-5)


PART = np.array(["train", "train", "Val", "test"])[NODES % 4]


@pytest.mark.parametrize(
    "columns",
    [
        {"subset": PART},
        {"subset": np.where(PART == "test", "test", "train")},
        {"train_mask": PART != "test", "test_mask": PART == "test"},
        {"is_test": 1 * (PART == "test")},
        {"is_train": PART != "test"},
        {"subset": np.where(PART == "test", "valid", "train")},
    ],
)
def test_given_test_nodes_stay_test_nodes(tmp_path, columns):
    graph, splits = table(tmp_path, columns | {"size": NOISE[:, 0]})
    (split,) = splits.members
    assert (graph.names.features, split.test.tolist()) == (["size"], (PART == "test").tolist())
    assert (split.sizes["unused"], set(Y[split.val])) == (0, {0, 1})
    assert table(tmp_path, columns, keep=tuple(columns))[1] is None


def test_columns_that_only_sound_like_a_split_are_features(tmp_path):
    graph, splits = table(tmp_path, {"is_valid": NODES % 2, "commute": ["train", "bus"] * 100})
    assert (graph.names.features, splits) == (["is_valid", "commute", "commute"], None)
    assert "dataset.keep" in refusal(table, tmp_path, {"split": NODES % 3})


def test_a_class_that_no_part_of_the_split_has_is_no_label(tmp_path):
    y = np.where(NODES < 120, Y, 2)
    np.savez(tmp_path / "g.npz", y=y, edge_index=PAIRS.T, train_mask=NODES < 80, test_mask=(NODES >= 80) & (y < 2))
    graph, splits = read(path=tmp_path / "g.npz")
    assert (graph.names.classes, splits.members[0].sizes["test"]) == (["0", "1"], 40)


@pytest.mark.parametrize(
    ("column", "is_a_copy"),
    [
        (Y, True),
        (1 - Y, True),
        (np.array(["open", "closed"])[Y], True),
        (np.where(NODES < 2, 1 - Y, Y), True),
        (np.where(NODES < 20, 1 - Y, Y), False),
        (Y + NOISE[:, 0] / 10, False),
        (np.ones(N), False),
    ],
)
def test_a_copy_of_the_label_is_found(tmp_path, column, is_a_copy):
    assert table(tmp_path, {"flag": column})[0].names.label_copies == ("flag",) * is_a_copy
    assert table(tmp_path, {"flag": column}, keep="flag")[0].names.label_copies == ()


def test_a_copy_in_a_matrix_or_another_table_has_a_name_that_the_keys_take(tmp_path):
    x = np.c_[NOISE[:, :70], Y, NOISE[:, 70:]]
    assert arrays(tmp_path, x).names.label_copies == ("feature_70",)
    assert arrays(tmp_path, x, keep="feature_70").names.label_copies == ()
    np.testing.assert_array_equal(arrays(tmp_path, x, ignore="feature_70").x, NOISE)
    pd.DataFrame({"id": NODES, "flag": Y}).to_csv(tmp_path / "more.csv", index=False)
    assert table(tmp_path, {}, features=tmp_path / "more.csv")[0].names.label_copies == ("flag",)
    assert table(tmp_path, {}, features=tmp_path / "more.csv", ignore="flag")[0].names.from_degrees


@pytest.mark.parametrize(
    ("pairs", "directed"),
    [
        (PAIRS, True),
        (np.sort(PAIRS), False),
        (np.sort(PAIRS.astype(str)), False),
        (np.r_[PAIRS, PAIRS[:, ::-1]], False),
    ],
)
def test_the_edges_show_whether_they_have_a_direction(tmp_path, pairs, directed):
    assert table(tmp_path, {}, pairs, directed="auto")[0].directed == directed
    assert not table(tmp_path, {}, pairs)[0].directed


@pytest.mark.parametrize(
    ("ids", "pairs", "words"),
    [
        (NODES + 1, PAIRS, "dataset.id=row_from_0"),
        (NODES, PAIRS + 1, "dataset.id=row_from_1"),
        (NODES + 1000, PAIRS + 1001, "shifted by one"),
        (NODES * 3, PAIRS, "positions"),
        ([f"c{node}" for node in NODES], PAIRS, "positions"),
        (NODES + 1, np.c_[NODES + 1, 2 * NODES + 1], "dataset.bipartite=true"),
        (NODES + 10**11, [("1.00000E+11", "1.23457E+11")], "as text"),
        (NODES, np.c_[NODES, NOISE[:, 0].round(2)], "dataset.target"),
        ([f"{node:04}" for node in NODES], PAIRS, "as text"),
        ([f"c{node}" for node in NODES], [(f"C{u}", f"c{v}") for u, v in PAIRS], "as text"),
        ([f"c{node}" for node in NODES], [(f"x{u}", f"x{v}") for u, v in PAIRS], "dataset.id,"),
    ],
)
def test_unlisted_is_not_advised_where_it_would_give_a_wrong_graph(tmp_path, ids, pairs, words):
    message = refusal(table, tmp_path, {"id": ids}, pairs)
    assert words in message
    assert "dataset.unlisted" not in message


def test_a_date_before_the_ends_is_not_advised_as_another_kind_of_node(tmp_path):
    edges = "day,buyer,item\n" + "".join(f"20.08.2025,{u},{5 * v}\n" for u, v in PAIRS)
    message = refusal(read_tables, tmp_path, pd.DataFrame({"id": NODES, "class": Y}).to_csv(index=False), edges)
    assert ("dataset.source" in message, "dataset.bipartite" in message) == (True, False)


def test_unlisted_is_advised_where_a_node_is_merely_missing(tmp_path):
    assert "dataset.unlisted=unlabeled" in refusal(table, tmp_path, {}, [(0, 1), (5, N), (N, 2)])


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_the_index_of_a_filtered_frame_is_no_feature(tmp_path, save):
    left = np.flatnonzero(np.arange(2 * N) % 5 > 1)[:N]
    save(pd.DataFrame({"id": NODES, "class": Y, "size": NOISE[:, 0]}, index=left + 1000), tmp_path / "nodes")
    save(pd.DataFrame(PAIRS, columns=["source", "target"], index=left), tmp_path / "edges")
    assert read(nodes=tmp_path / "nodes", edges=tmp_path / "edges", label="class")[0].names.features == ["size"]


def test_one_workbook_must_name_its_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "g.xlsx") as workbook:
        pd.DataFrame({"id": NODES, "class": Y}).to_excel(workbook, sheet_name="One", index=False)
        pd.DataFrame(PAIRS).to_excel(workbook, sheet_name="Two", index=False)
    assert "Which sheet" in refusal(read, nodes=path, edges=path, label="class")


def test_graph_tools_graphml_is_read(tmp_path):
    keys = '<key id="k" attr.name="kind"/><key id="p" for="node" attr.name="_pos" attr.type="vector_float"/>'
    nodes = "".join(f'<node id="n{i}"><data key="k">{i % 2}</data><data key="p">{i}, 1</data></node>' for i in range(4))
    (tmp_path / "g.xml").write_text(f'<graphml>{keys}<graph>{nodes}<edge source="n0" target="n1"/></graph></graphml>')
    assert read(path=tmp_path / "g.xml", label="kind")[0].names.from_degrees


def test_the_ids_may_be_in_any_column(tmp_path):
    nodes = pd.DataFrame({"age": NODES % 50, "class": Y, "account": NODES[::-1]})
    graph = read_tables(tmp_path, nodes.to_csv(index=False), lines(PAIRS))
    assert contents(graph)[0] == dict(zip(nodes.account.astype(str), Y.astype(str), strict=True))
    assert roles(graph)["account"] == "id"


@pytest.mark.parametrize(
    "namespace",
    [
        "www.gexf.net/1.1draft",
        "www.gexf.net/1.2draft",
        "gexf.net/1.2",
        "www.gexf.net/1.3",
    ],
)
def test_gephis_gexf_is_read(tmp_path, namespace):
    nodes = "".join(
        f'<node id="{id}" label="{id}"><attvalues><attvalue for="0" value="{kind}"></attvalue></attvalues>'
        '<viz:size value="10.0"/><viz:position x="1.5" y="2.0"/><viz:color r="153" g="153" b="153"/></node>'
        for id, kind in zip("abcd", "xyxy", strict=True)
    )
    (tmp_path / "g.gexf").write_text(
        f'<gexf xmlns="http://{namespace}" xmlns:viz="http://{namespace}/viz"><meta><creator>Gephi</creator></meta>'
        '<graph defaultedgetype="directed" timeformat="double" mode="static"><attributes class="node">'
        f'<attribute id="0" title="kind" type="char"/></attributes><nodes>{nodes}</nodes>'
        '<edges><edge source="a" target="b"><attvalues></attvalues></edge></edges></graph></gexf>'
    )
    graph, _ = read(path=tmp_path / "g.gexf", label="kind")
    assert (contents(graph), graph.names.from_degrees) == ((dict(zip("abcd", "xyxy", strict=True)), {("a", "b")}), True)


def test_links_that_may_be_positions_among_numbered_nodes_are_settled_by_a_key(tmp_path):
    nodes = [{"id": id, "kind": id % 2} for id in (1, 2, 3, 4)]
    (tmp_path / "g.json").write_text(json.dumps({"nodes": nodes, "links": [{"source": 0, "target": 3}]}))
    assert "dataset.id=row_from_0" in refusal(read, path=tmp_path / "g.json", label="kind")
    assert contents(read(path=tmp_path / "g.json", label="kind", id="row_from_0")[0])[1] == {("1", "4"), ("4", "1")}


def test_a_pajek_partition_follows_the_vertices_numbers_and_not_their_captions(tmp_path):
    network = '*Vertices 4\n1 "4"\n2 "3"\n3 "2"\n4 "1"\n*Arcslist\n1 2 3\n'
    graph = read_tables(tmp_path, "*Vertices 4\n1\n1\n2\n2\n", network, label="0", directed=True)
    assert contents(graph)[1] == {("1", "2"), ("1", "3")}
