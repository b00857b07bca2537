"""Generated files, as Gephi, NetworkX, R, Neo4j, pandas and PyG save them. Each case.json has the right values."""

import json
import shutil
from pathlib import Path

import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.files import Files
from hetero_bench.data.own.settings import PATH_KEYS
from hetero_bench.metrics import graph_metrics

CASES = Path(__file__).with_name("cases")
# These have two readings, so they must be refused until this key is given.
AMBIGUOUS = {"adjacency-matrix", "edge-index-two-rows", "labels-for-some", "named-matrix", "edges-from-0-rows-from-1"}
# These are refused with a sentence that says how to export them.
REFUSED = {"cytoscape-json", "labels-npy", "neo4j-one-file", "pajek-project", "two-mode-edges"}
SETTLED_BY = {"row-number-as-id": "dataset.id=paper", "hashtag-ids": "dataset.comments=false"}


def read(folder, words):
    keys = dict(word.removeprefix("dataset.").split("=") for word in words if word.startswith("dataset."))
    keys = {key: False if value == "false" else value for key, value in keys.items()}
    return Files(**{key: folder / value if key in PATH_KEYS else value for key, value in keys.items()}).read(None)[0]


@pytest.mark.parametrize("name", sorted({path.name for path in CASES.iterdir()} - {"auc-test-one-class"}))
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
    found["features"] = graph.x.shape[1] - len(graph.names.preparation.summaries)
    assert {key: found[key] for key in case["expect"]} == case["expect"]


def test_roc_auc_needs_both_classes_among_the_test_nodes(cli):
    shutil.copytree(CASES / "auc-test-one-class", cli.cwd, dirs_exist_ok=True)
    assert "split's test nodes" in cli.error(*json.loads(Path("case.json").read_text())["args"])
