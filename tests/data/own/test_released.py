import json
from pathlib import Path

import pytest

from tests.data.own.released import samples, summary

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.fixture(scope="module")
def files():
    return samples()


@pytest.mark.parametrize("name", RELEASED)
def test_a_file_that_the_release_read_rightly_gives_the_same_graph(tmp_path, files, name):
    assert summary(tmp_path, files[name]) == RELEASED[name]
