import csv
import gzip
import io
import itertools
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import dense
from hetero_bench.data.own.formats import content
from tests.data.own.samples import EDGES, NODES, contents, notes, read, read_tables, refusal, roles


def rewritten(text, change=lambda rows: rows, **dialect):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **dialect).writerows(change(list(csv.reader(io.StringIO(text)))))
    return file.getvalue()


def as_frame(text):
    frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False).replace("", None)
    return frame.astype({"height": float}) if "height" in frame else frame


def as_workbook(text):
    file = io.BytesIO()
    as_frame(text).to_excel(file, index=False, startrow=2, startcol=1)
    return file.getvalue()


def test_clean_tables_give_their_graph(tmp_path):
    graph = read_tables(tmp_path, directed=True)
    assert contents(graph) == (
        {"007": "café", "7": "tea", "NA": "café", "José": "tea", "b": "", "a": "tea"},
        {("007", "7"), ("7", "NA"), ("NA", "José"), ("José", "b"), ("b", "a")},
    )
    x, heights = dense(graph.x)[graph.names.file_order], np.array([1.5, 2.25, 0.75, 1.125, 3.5, 1.0])
    np.testing.assert_allclose(x[:, 0], (heights - heights.mean()) / heights.std(), rtol=1e-6)
    assert x[:, 1:].tolist() == [[1, 0], [0, 1], [1, 0], [0, 1], [1, 0], [1, 0]]


SAVED = {
    "decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";")),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: rewritten(text, delimiter=" ", quoting=csv.QUOTE_ALL).replace('" "', '"  \t"'),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "latin-1": lambda text: text.encode("latin-1"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "split accents": lambda text: text.replace("é", "e\u0301"),
    "header case": lambda text: rewritten(text, lambda rows: [[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "stray spaces": lambda text: text.replace(",", " , "),
    "blank rows": lambda text: "\n\n" + text.replace("\n", "\n\n,\n  \n", 2) + "\n\n",
    "title": lambda text: "An export of the graph\n\n" + text,
    "title with commas": lambda text: "Made on Friday, by us, for you, today, here\n" + text,
    "padded title": lambda text: rewritten(text, lambda rows: [["Export", *[""] * (len(rows[0]) - 1)], *rows]),
    "comments": lambda text: '# one, "two\n' + text.replace("\n", "\n# three\n", 2),
    "commented header": lambda text: "# " + text,
    "excel's hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "trailing delimiters": lambda text: text.replace("\n", ",\n"),
    "no last newline": str.rstrip,
    "rows reversed": lambda text: rewritten(text, lambda rows: [rows[0], *rows[:0:-1]]),
    "pandas's index": lambda text: as_frame(text).to_csv(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "parquet": lambda text: as_frame(text).to_parquet(),
    "xlsx": as_workbook,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_graph(tmp_path, way):
    clean = read_tables(tmp_path, directed=True)
    for tables in ({"nodes": SAVED[way](NODES)}, {"edges": SAVED[way](EDGES)}):
        graph = read_tables(tmp_path, directed=True, **tables)
        assert (graph.fingerprint, contents(graph)) == (clean.fingerprint, contents(clean))


@pytest.mark.parametrize("label", ["-1", "3"])
@pytest.mark.parametrize("top", ["", "id,height,town,class\n", "A title\nkey,height,town,kind\n"])
def test_a_position_finds_its_column_with_or_without_a_header(tmp_path, label, top):
    graph = read_tables(tmp_path, top + NODES.partition("\n")[2], EDGES.partition("\n")[2], label=label)
    assert graph.fingerprint == read_tables(tmp_path).fingerprint


def test_a_name_comes_before_a_position(tmp_path):
    graph = read_tables(tmp_path, NODES.replace("town", "3"), label="3")
    assert graph.names.classes == ["Köln", "New York"]


def test_tables_as_snap_and_linqs_publish_them_are_read(tmp_path):
    edges = "# Directed graph\n# Nodes: 3 Edges: 4\n# FromNodeId\tToNodeId\n31\t4\n4\t200\n31\t4\n4\t4\n"
    graph = read_tables(tmp_path, "31\t0\t1\tTheory\n4\t1\t1\tRules\n200\t1\t0\tTheory\n", edges, label="-1")
    assert contents(graph)[0] == {"4": "Rules", "31": "Theory", "200": "Theory"}
    assert (graph.x.tolist(), graph.num_edges) == ([[1, 1], [0, 1], [1, 0]], 2)
    assert "4 edges listed, with 1 repeat(s) and 1 self-loop(s)" in notes(graph)


def test_columns_may_come_in_any_order(tmp_path):
    edges = rewritten(EDGES, lambda rows: [["weight", "hears", "speaks"], *([2, v, u] for u, v in rows[1:])])
    nodes = rewritten(NODES.replace("id,", "who,"), lambda rows: [row[1:] + row[:1] for row in rows])
    graph = read_tables(tmp_path, nodes, edges, id="who", source="speaks", target="hears", directed=True)
    assert graph.fingerprint == read_tables(tmp_path, directed=True).fingerprint
    assert roles(graph)["weight"] == "left out: all alike"


def many(**columns):
    frame = pd.DataFrame({"id": range(30), "class": ["a", "b"] * 15} | columns)
    return {"nodes": frame.to_csv(index=False), "edges": "0,1\n1,2\n"}


def test_what_becomes_of_each_kind_of_column(tmp_path):
    tables = many(
        age=["", "NA", *range(20, 48)],
        customer_id=range(1000, 1090, 3),
        email=[f"u{i}@example.org" for i in range(30)],
        remark=['one, two\n# three "four" five six'] * 30,
        member=["TRUE", "true", "False"] * 10,
        secret=[1, 2, 3] * 10,
    )
    graph = read_tables(tmp_path, **tables, ignore="[secret]")
    assert graph.names.features == ["age", "member", "member"]
    assert graph.x[:2, 0].tolist() == [0, 0]
    assert "mean: age (2)" in notes(graph)
    assert roles(graph)["customer_id"] == roles(graph)["email"] == "left out: seldom repeats"
    assert graph.names.free_text == ["remark"]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1,500", "2.5", "30"], {}),
        (["1.500", "2,5", "30"], {}),
        (["1 500,00 €", "2,50 €", "30 €"], {}),
        (["1500%", "2.5%", "+3e1%"], {}),
        (["1,500", "2.500", "30"], {"decimal": "point"}),
    ],
)
def test_numbers_are_read_as_people_write_them(tmp_path, cells, options):
    expected = read_tables(tmp_path, **many(size=[1500, 2.5, 30] * 10)).x
    np.testing.assert_allclose(read_tables(tmp_path, **many(size=cells * 10), **options).x, expected)


def test_without_features_the_degrees_serve(tmp_path):
    graph = read_tables(tmp_path, **many())
    assert "features of its degree" in notes(graph)
    assert graph.x[1, 0] > graph.x[0, 0] == graph.x[2, 0] > graph.x[3, 0]


@pytest.mark.parametrize(
    ("labels", "unlabeled", "classes", "y"),
    [
        (["10", "2", "2.0"], None, ["2", "10"], [1, 0, 0]),
        (["True", "FALSE", "TRUE"], None, ["FALSE", "TRUE"], [1, 0, 1]),
        (["0", "-1.0", "1"], "-1", ["0", "1"], [0, -1, 1]),
        (["NA", "EU", ""], None, ["EU", "NA"], [1, 0, -1]),
        (["007", "7", "7"], None, ["007", "7"], [0, 1, 1]),
        (["0", "-1", "2"], None, ["0", "2"], [0, -1, 1]),
        (["0", "-1", "1"], False, ["-1", "0", "1"], [1, 0, 2]),
        (["1", "-1", "1"], None, ["-1", "1"], [1, 0, 1]),
        (["-2", "-1", "1"], None, ["-2", "-1", "1"], [0, 1, 2]),
        (["2", "-999.0", "1"], None, ["1", "2"], [1, -1, 0]),
        (["ok", "Unknown", "fraud"], None, ["fraud", "ok"], [1, -1, 0]),
        (["ok", "?", "fraud"], None, ["fraud", "ok"], [1, -1, 0]),
        (["1", "?", "0"], None, ["0", "1"], [1, -1, 0]),
        (["unknown", "unknown", "fraud"], None, ["fraud", "unknown"], [1, 1, 0]),
        (["ok", "None", "fraud"], "none", ["fraud", "ok"], [1, -1, 0]),
        (["ok", "none", "fraud"], False, ["fraud", "none", "ok"], [2, 1, 0]),
        (["ok", "Fraud", "fraud."], None, ["Fraud", "ok"], [1, 0, 0]),
        (["ok", "Fraud", "fraud"], False, ["Fraud", "fraud", "ok"], [2, 0, 1]),
        (["A", "A-", "A+"], None, ["A", "A+", "A-"], [0, 2, 1]),
        (["no", "TRUE", "yes"], None, ["no", "yes"], [0, 1, 1]),
    ],
)
def test_a_column_of_labels_gives_its_classes(tmp_path, labels, unlabeled, classes, y):
    graph = read_tables(tmp_path, **many(**{"class": labels * 10}), unlabeled=unlabeled)
    assert (graph.names.classes, graph.y[:3].tolist()) == (classes, y)


def test_a_split_column_leaves_out_unlabelled_nodes(tmp_path):
    read_tables(tmp_path, **many(part=["Train", "valid", "test"] * 10, **{"class": ["", *"ab" * 14, "a"]}))
    _, splits = read(nodes=tmp_path / "nodes.csv", edges=tmp_path / "edges.csv", label="class", split="part")
    assert [split.sizes for split in splits.members] == [{"train": 9, "val": 10, "test": 10, "unused": 1}]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"edges": EDGES + "\n# x\na,zed\n"}, "edges.csv, row 9: the node 'zed' is not in"),
        ({"edges": EDGES.replace("7,NA", "7.0,NA")}, "row 3: the node '7.0' .* compared as text"),
        ({"edges": "998,999\n007,7\n"}, "row 1: the node '998'"),
        ({"edges": "a,zed\n007,7\n"}, "row 1: the node 'zed'"),
        ({"edges": "a\n007,7\nb,a\n"}, "row 1: an end of the edge is empty"),
        ({"edges": EDGES + "a,b,NA\n"}, "edges.csv, row 7: 3 cell"),
        ({"edges": EDGES + "a\n"}, "edges.csv, row 7: 1 cell"),
        ({"edges": "source,target\n"}, "no edges"),
        ({"edges": ""}, "no edges"),
        ({"edges": b"\x80\x04\x95\x00\x01"}, "not text"),
        ({"edges": gzip.compress(EDGES.encode())[:-12]}, "damaged"),
        ({"nodes": NODES + "7,1,Köln,tea\n"}, "nodes.csv, row 8: the id '7' is repeated from row 3"),
        ({"nodes": NODES + "Total,10.125,,\n"}, "row 8: 'Total' looks like a spreadsheet's sum"),
        ({"nodes": NODES + ",1,Köln,tea\n"}, "row 8: the id in 'id' is empty"),
        ({"nodes": NODES.replace(",tea", ',"tea', 1)}, "row 3: a quote opens"),
        ({"nodes": NODES.replace("tea", "café")}, "has one class"),
        ({"nodes": NODES.replace("2.25", "2.2S")}, "row 3: '2.2S' in 'height' is not"),
        ({"nodes": NODES.replace("2.25", "inf")}, "row 3: 'inf' in 'height' is not"),
        ({"nodes": NODES.replace("tea", "NA", 1)}, "dataset.unlabeled=false .* dataset.unlabeled=NA"),
        ({"nodes": NODES.encode("latin-1"), "encoding": "utf-8"}, "is not text in utf-8"),
        ({"encoding": "klingon"}, "dataset.encoding=cp1250"),
        ({"label": "clas"}, "Did you mean dataset.label=class"),
        ({"label": "9"}, "position from 0 to 3"),
        ({"label": None}, "Set dataset.label"),
        ({"label": "height"}, "is a quantity"),
        ({"ignore": "[town,colour]"}, "dataset.ignore=colour is not a column"),
        ({"split": "town"}, "row 2: 'Köln' in 'town' is not a part"),
        (many(size=["1,500", "20"] * 15), "dataset.formats.size=en_US for 1500, or dataset.formats.size=de_DE for 1.5"),
    ],
)
def test_a_wrong_table_is_refused_by_file_and_row(tmp_path, changes, words):
    assert re.search(words, refusal(read_tables, tmp_path, **changes))


def test_a_file_past_the_limit_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(content.MOST_BYTES + 1)  # sparse: it takes no room
    assert "more than 2 GB" in refusal(read, nodes=tmp_path / "huge.csv", edges=tmp_path / "huge.csv")
    (tmp_path / "packed.gz").write_bytes(gzip.compress(bytes(5000)))
    assert "the limit" in refusal(content.read_bytes, tmp_path / "packed.gz", 4000)


TEXT = st.text(st.sampled_from("07aAé,;\"' =#-|\\"), min_size=1, max_size=5).filter(lambda text: text == text.strip())


def letters(text):
    return text.casefold().rstrip(",;")


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=120, phases=[Phase.generate])
@given(st.data())
def test_any_graph_survives_a_round_trip(tmp_path_factory, data):
    ids = data.draw(st.lists(TEXT | st.sampled_from(["NA", "null", "007", "7"]), min_size=4, max_size=12, unique=True))
    classes = [f"k{text}" for text in data.draw(st.lists(TEXT, min_size=2, max_size=2, unique_by=letters))]
    labels = dict(
        zip(ids, [*classes, *classes, *(data.draw(st.sampled_from([*classes, ""])) for _ in ids[4:])], strict=True)
    )
    pairs = data.draw(st.lists(st.tuples(st.sampled_from(ids), st.sampled_from(ids)), min_size=1, max_size=20))
    sizes = np.array([data.draw(st.integers(-9000, 9000)) + 0.25 for _ in ids])
    delimiter, encoding = data.draw(st.sampled_from(",;\t")), data.draw(st.sampled_from(["utf-8", "utf-16", "latin-1"]))
    quoting = csv.QUOTE_ALL if any(id.startswith("#") for id in ids) else data.draw(st.sampled_from([0, 1]))

    def saved(rows):
        return rewritten("", lambda _: rows, delimiter=delimiter, quoting=quoting).encode(encoding)

    written = [str(size).replace(".", "," if delimiter == ";" else ".") for size in sizes]
    nodes = saved([("id", "size", "class"), *zip(ids, written, labels.values(), strict=True)])
    files = tmp_path_factory.getbasetemp(), nodes, saved([("from", "to"), *pairs])
    keys = {"directed": True, "encoding": encoding if encoding == "latin-1" else None}  # only words show a code page
    try:
        graph = read_tables(*files, **keys)
    except UserError:  # such ids can hide the delimiter, but never change the graph in silence
        graph = read_tables(*files, **keys, delimiter={",": "comma", ";": "semicolon", "\t": "tab"}[delimiter])
    assert contents(graph) == (labels, set(pairs))
    assert graph.names.ids[graph.names.file_order].tolist() == ids
    np.testing.assert_allclose(
        graph.x[graph.names.file_order, 0], (sizes - sizes.mean()) / (sizes.std() or 1), atol=1e-5
    )


DAYS = pd.Series(pd.date_range("2023-12-20", periods=30, freq="3D"))


@pytest.mark.parametrize(
    "style",
    [
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%-d.%-m.%y",
        "%m/%d/%Y",
        "%-d/%-m/%y",
        "%d-%b-%y",
        "%B %-d, %Y",
        "%a, %d %b %Y",
        "%FT%TZ",
    ],
)
def test_a_date_in_any_spelling_is_the_same_number(tmp_path, style):
    graph = read_tables(tmp_path, **many(joined=DAYS.dt.strftime(style)))
    np.testing.assert_allclose(graph.x[:, 0], (np.arange(30) - 14.5) / np.arange(30).std(), atol=1e-6)


def test_a_doubtful_or_wrong_date_is_refused(tmp_path):
    tables = many(joined=["01/02/2024", "02/01/2024"] * 15)
    assert "dataset.dates=day_first" in refusal(read_tables, tmp_path, **tables)
    assert read_tables(tmp_path, **tables, dates="day_first").x[:2, 0].tolist() == [1, -1]
    assert read_tables(tmp_path, **tables, dates="month_first").x[:2, 0].tolist() == [-1, 1]
    assert "row 31: '2024-02-31'" in refusal(
        read_tables, tmp_path, **many(joined=[*DAYS[1:].astype(str), "2024-02-31"])
    )


@pytest.mark.parametrize(
    "cell", ["[{}, 0.5, -1e-1]", "[ {}.   0.5\n -0.1]", "{};0.5;-0.1", "{} .5 -.1", "tensor([{}, .5, -.1])"]
)
def test_a_vector_in_a_cell_becomes_features(tmp_path, cell):
    graph = read_tables(tmp_path, **many(feat=[cell.format(1), cell.format(3), ""] * 10))
    np.testing.assert_allclose(graph.x[:3], [[1, 0.5, -0.1], [3, 0.5, -0.1], [2, 0.5, -0.1]])


def test_a_parquet_list_is_a_vector(tmp_path):
    nodes = pd.DataFrame({"id": range(4), "class": list("abab"), "feat": list(np.eye(4, dtype=np.float32) / 3)})
    np.testing.assert_array_equal(read_tables(tmp_path, nodes.to_parquet(), "0,1\n1,2\n").x, np.stack(nodes.feat))


def test_text_becomes_words(tmp_path):
    x = dense(read_tables(tmp_path, **many(note=["Pay me, pay me!", "me PAY", "thanks"] * 10), text="note").x)
    assert (x.shape[1], x[:3].sum(axis=1).tolist(), x[0] @ x[1], x[0] @ x[2]) == (512, [2, 2, 1], 2, 0)


def test_masks_are_the_split_and_a_layout_is_no_feature_unless_kept(tmp_path):
    masks = {f"{part}_mask": np.arange(30) % 3 == index for index, part in enumerate(("train", "val", "test"))}
    read_tables(tmp_path, **many(**masks, x=np.arange(30) / 7, size=2.5, color=["#ff0000", "#00ff00"] * 15, age=1.5))
    keys = {"nodes": tmp_path / "nodes.csv", "edges": tmp_path / "edges.csv", "label": "class"}
    graph, splits = read(**keys)
    assert (graph.names.features, splits.members[0].val.tolist()) == (["age"], masks["val_mask"].tolist())
    assert read(**keys, keep="x")[0].names.features == ["x", "age"]


def test_unlisted_nodes_are_treated_as_the_key_says(tmp_path):
    edges = EDGES + "a,zed\nzed,yan\n"
    kept, dropped = (read_tables(tmp_path, edges=edges, unlisted=way) for way in ("unlabeled", "drop"))
    assert (kept.num_nodes, kept.num_edges, contents(kept)[0]["zed"]) == (8, 7, "")
    assert dropped.fingerprint == read_tables(tmp_path).fingerprint
    assert "Dropped 2 edge(s) of 2 node(s)" in notes(dropped)


@pytest.mark.parametrize(
    ("edges", "words"),
    [
        ("".join(f"{i} {(i + 1) % 30} {(i + 7) % 30}\n" for i in range(30)), "dataset.layout=adjacency_list or"),
        ("0 1 2 3\n1 2\n2 3\n4 5\n6 7 8\n", "dataset.layout=adjacency_list"),
        (
            "user,stars,item\n" + "".join(f"{i // 2},{i % 3},{i}\n" for i in range(30)),
            "dataset.source and dataset.target",
        ),
    ],
)
def test_edges_with_two_readings_name_the_key(tmp_path, edges, words):
    assert words in refusal(read_tables, tmp_path, many()["nodes"], edges)


def test_ids_may_start_like_a_comment(tmp_path):
    nodes = "id,class\n%C3%A9,a\n%41,b\n#tag,a\nc,b\n"
    assert "dataset.comments=false" in refusal(read_tables, tmp_path, nodes, "%C3%A9 %41\n%41 c\n#tag c\n")
    assert read_tables(tmp_path, nodes, "%C3%A9 %41\n%41 c\n#tag c\n", comments=False).num_edges == 3
    assert read_tables(tmp_path, nodes, "%C3%A9 %41\n%41 c\nc #tag\n").num_edges == 3


NAMES = {
    "cp1252": "José Müller, François Lefèvre, Søren Åberg, João Conceição, Begoña Muñoz, Jürgen Weiß",
    "cp1251": "Иван Петров, Мария Смирнова, Алексей Кузнецов, Ольга Попова, Дмитрий Соколов, Елена Волкова",
    "cp1253": "Γιώργος Παπαδόπουλος, Μαρία Νικολάου, Δημήτρης Γεωργίου, Ελένη Βασιλείου, Κώστας Ιωάννου, Σοφία Δήμου",
    "cp1250": "Łukasz Wiśniewski, Małgorzata Dąbrowska, Jiří Dvořák, Tomáš Černý, Paweł Woźniak, Győző Szőke",
}


@pytest.mark.parametrize("page", NAMES)
def test_names_in_a_windows_code_page_come_back(tmp_path, page):
    names = NAMES[page].split(", ")
    nodes = "id,class\n" + "".join(f"{name},{number % 2}\n" for number, name in enumerate(names))
    edges = "source,target\n" + "".join(f"{u},{v}\n" for u, v in itertools.pairwise(names))
    graph = read_tables(tmp_path, nodes.encode(page), edges.encode(page), encoding=page if page == "cp1250" else None)
    assert graph.names.ids[graph.names.file_order].tolist() == names


@pytest.mark.parametrize("page", ["utf-8", "cp1252"])
@pytest.mark.parametrize("amount", ["{},50 €", "£{}.50"])
def test_the_sign_of_a_currency_is_not_taken_for_another_script(tmp_path, page, amount):
    nodes = "id;size;class\n" + "".join(f"{number};{amount.format(number)};{number % 2}\n" for number in range(20))
    assert read_tables(tmp_path, nodes.encode(page), "0,1\n1,2\n").names.columns[2].greatest == 19.5


def test_a_western_export_whose_only_sign_is_the_euro_is_not_cyrillic(tmp_path):
    nodes = "id;day;size;class\n" + "".join(f"{n};20.08.2025 20:39;{7 * n},50 €;{n % 2}\n" for n in range(200))
    assert "Windows-1252" in notes(read_tables(tmp_path, nodes.encode("cp1252"), "0,1\n1,2\n"))


def test_an_escape_character_is_ascii(tmp_path):
    assert "read as" not in notes(read_tables(tmp_path, **many(remark=["\x1b[1mbold", "plain", "so"] * 10)))


def test_a_quoted_cell_keeps_its_text(tmp_path):
    assert read_tables(tmp_path, **many(**{"class": ['a, "b"', "c"] * 15})).names.classes == ['a, "b"', "c"]


def test_negative_numbers_are_read_as_accountants_write_them(tmp_path):
    expected = read_tables(tmp_path, **many(size=[-1500.5, -2, 30] * 10)).x
    np.testing.assert_array_equal(read_tables(tmp_path, **many(size=["(1,500.5)", "2-", "30"] * 10)).x, expected)


def test_one_long_id_costs_only_its_own_length(tmp_path):
    def peak(first_id):
        ids = [first_id, *(f"n{number}" for number in range(1, 20_000))]
        nodes = "id,class\n" + "".join(f"{id},{number % 2}\n" for number, id in enumerate(ids))
        tracemalloc.start()
        try:
            read_tables(tmp_path, nodes, f"source,target\n{first_id},n1\n")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak("n0") * 2 > peak("n" * 2000)  # as wide as the longest, the ids would take 160 MB
