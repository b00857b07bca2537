"""An MLflow search answers in pages. Here a page has one entry, where a real one has a thousand."""

from functools import partialmethod

from mlflow import MlflowClient

from hetero_bench.tracking.mirror import ID_TAG
from hetero_bench.tracking.store import Store
from hetero_bench.tracking.sync import sync


def test_dead_runs_are_found_on_every_page_of_experiments_and_of_runs(monkeypatch, tmp_path):
    for search in ("search_experiments", "search_runs"):
        monkeypatch.setattr(MlflowClient, search, partialmethod(getattr(MlflowClient, search), max_results=1))
    store = Store.of(tmp_path)
    with store.exclusive():
        for name in "abc":
            store.client.create_run(store.experiment_id(name), tags={ID_TAG: name})
    assert sync(store, tmp_path).killed == 3
