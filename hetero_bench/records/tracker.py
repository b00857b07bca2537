"""A running job's contact with MLflow, which may fail without harm to the job."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hetero_bench.config.schema import Config
from hetero_bench.records.description import RESULT
from hetero_bench.records.formats import Record, read_json
from hetero_bench.records.mirror import Mirror
from hetero_bench.records.store import Store


class Tracker:
    """After a failure, `problem` says what went wrong and later calls do nothing."""

    def __init__(self, config: Config) -> None:
        self.store = Store.of(config.paths.output)
        self.enabled = config.mlflow.enabled
        self.mirror: Mirror | None = None
        self.problem: str | None = None

    def start(self, record: Record) -> None:
        if self.enabled:
            with self._harmless():
                self.mirror = Mirror(self.store, record)
                self.mirror.mark_running(record)

    def finish(self, folder: Path) -> None:
        if self.mirror:
            with self._harmless():
                self.mirror = Mirror(self.store, read_json(folder / RESULT))
                self.mirror.publish(folder)

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.mirror, self.problem = None, self.store.explain(error)
