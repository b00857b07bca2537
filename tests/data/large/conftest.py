import pytest

from tests.data.large.layouts import Toys


@pytest.fixture
def toys(tmp_path, monkeypatch):
    return Toys(tmp_path / "data", monkeypatch)
