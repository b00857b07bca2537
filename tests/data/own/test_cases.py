"""Generated files, as Gephi, NetworkX, R, Neo4j, pandas and PyG save them. Each case.json has the right values."""

import json
import shutil
from pathlib import Path

import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.files import Files
from hetero_bench.data.own.settings import PATH_KEYS
from hetero_bench.metrics import graph_metrics
from tests.data.own.samples import figures

CASES = Path(__file__).with_name("cases")
# These have two readings, so they must be refused until this key is given.
AMBIGUOUS = {"adjacency-matrix", "edge-index-two-rows", "labels-for-some", "named-matrix", "edges-from-0-rows-from-1"}
# These are refused with a sentence that says how to export them.
REFUSED = {"cytoscape-json", "labels-npy", "neo4j-one-file", "pajek-project", "two-mode-edges"}
AMBIGUOUS |= {"whole-thousands-semicolons"}
REFUSED |= {"serials-among-dates"}
OF_THE_COMMAND = {"auc-test-one-class", "end-classes-in-edges"}
# These count the edges' summaries among their features.
WITH_SUMMARIES = {
    "accounting-format",
    "currency-beyond-four-signs",
    "date-spellings-left-out",
    "digits-date-and-clock",
    "edge-category-case",
    "end-classes-in-edges",
    "ends-after-first-column",
    "gephi-type-undirected",
    "lakh-grouping",
    "negative-marks",
    "serials-among-dates",
    "spaces-and-tabs",
    "unix-units-mixed",
    "whole-thousands-semicolons",
    "zone-name-loses-clock",
    "zone-sign-after-gmt",
}
SETTLED_BY = {"row-number-as-id": "dataset.id=paper", "hashtag-ids": "dataset.comments=false"}


def read(folder, words):
    keys = dict(word.removeprefix("dataset.").split("=") for word in words if word.startswith("dataset."))
    keys = {key: False if value == "false" else value for key, value in keys.items()}
    return Files(**{key: folder / value if key in PATH_KEYS else value for key, value in keys.items()}).read(None)[0]


@pytest.mark.parametrize("name", sorted({path.name for path in CASES.iterdir()} - OF_THE_COMMAND))
def test_a_file_as_a_tool_saves_it_gives_the_graph_that_its_case_states(name):
    case = json.loads((CASES / name / "case.json").read_text())
    words = case["args"]
    if name in {*AMBIGUOUS, *SETTLED_BY, *REFUSED}:
        with pytest.raises(UserError) as refusal:
            read(CASES / name, words)
        message = str(refusal.value).replace(str(CASES / name), "")
        assert (case.get("or_refused_naming") or case["expect"]["refused_naming"]) in message
        assert ("dataset.unlisted" in message) == (name == "labels-for-some")
        if name in REFUSED:
            return
        words = [*words, case.get("settled_by") or SETTLED_BY[name]]
    graph = read(CASES / name, words)
    found = {"nodes": graph.num_nodes, "edges": graph.num_edges, "classes": graph.num_classes}
    found |= {"h_edge": round(graph_metrics(graph).h_edge, 4), "directed": graph.directed}
    summaries, edges = graph.names.preparation.summaries, graph.names.preparation.edges
    found["features"] = graph.x.shape[1] - (len(summaries) if name not in WITH_SUMMARIES else 0)
    found["categories"] = sum(map(len, edges.categories.values()))
    for column in graph.names.columns:
        if column.role == "time" and edges.has_dates:
            found["first_time_utc"] = column.least.replace("T", " ").removesuffix("Z")
            found["last_time_utc"] = column.greatest.replace("T", " ").removesuffix("Z")
        elif f"{column.name}_sum" in case["expect"]:
            found[f"{column.name}_greatest"] = column.greatest
            sums = figures(graph)[f"{column.name}: sum sent"]
            found[f"{column.name}_sum"] = pytest.approx(sums.sum(), rel=1e-4)
    assert {key: found[key] for key in case["expect"]} == case["expect"]


def test_the_classes_of_both_ends_among_the_edges_are_refused(cli):
    shutil.copytree(CASES / "end-classes-in-edges", cli.cwd, dirs_exist_ok=True)
    assert "dataset.ignore" in cli.error(*json.loads(Path("case.json").read_text())["args"])


def test_roc_auc_needs_both_classes_among_the_test_nodes(cli):
    shutil.copytree(CASES / "auc-test-one-class", cli.cwd, dirs_exist_ok=True)
    assert "split's test nodes" in cli.error(*json.loads(Path("case.json").read_text())["args"])
