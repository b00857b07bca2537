import json
from pathlib import Path

import pytest

from tests.data.own.released import samples, summary

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
# That release dropped these columns of the edges.
EDGE_COLUMNS = {"konect": "[column 2,column 3]", "weights": "column 2", "unnamed weights": "column 2"}
EDGE_COLUMNS |= dict.fromkeys(("named weights", "csr npz", "named csr npz", "facebook100"), "weight")


@pytest.fixture(scope="module")
def files():
    return samples()


@pytest.mark.parametrize("name", RELEASED)
def test_a_file_that_the_release_read_rightly_gives_the_same_graph(tmp_path, files, name):
    keys = {"ignore": EDGE_COLUMNS[name]} if name in EDGE_COLUMNS else {}
    if name == "decimal commas":  # that release made categories of the column with decimal points
        keys = {"categories": "height"}
    assert summary(tmp_path, files[name] | keys) == RELEASED[name]
