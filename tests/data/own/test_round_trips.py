"""Any graph comes back from any format, and any damage gives a graph or one message."""

import numpy as np
import pytest

from benchmarks.fuzzing import fuzz
from hetero_bench.data.graph import dense
from tests.data.own.samples import contents, read
from tests.data.own.writers import WRITERS, nodes_of, random_graph


@pytest.mark.parametrize("way", WRITERS)
def test_a_random_graph_comes_back(tmp_path, way):
    for seed in range(4):
        written = random_graph(seed)
        graph, _ = read(**WRITERS[way](written, tmp_path))
        labels = {str(node): str(kind) for node, kind in written.nodes(data="kind")}
        assert contents(graph) == (labels, {(str(u), str(v)) for u, v in written.edges})
        scores = nodes_of(written).score
        np.testing.assert_allclose(dense(graph.x).T, [(scores - scores.mean()) / scores.std(ddof=0)], atol=1e-6)


@pytest.mark.parametrize("way", ["two rows", "pandas's two rows", "matrix", "named matrix"])
def test_a_layout_is_never_guessed(tmp_path, way):
    keys = WRITERS[way](random_graph(0), tmp_path)
    with pytest.raises(Exception, match=f"dataset.layout={keys['layout']}"):
        read(**keys | {"layout": None})


@pytest.mark.slow
def test_damaged_files_give_a_graph_or_one_message(tmp_path):
    outcomes = fuzz(tmp_path, seeds=range(400))
    assert set(outcomes) == {"a graph", "one message"}
