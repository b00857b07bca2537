"""One job of the command line."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetero_bench.config.overrides import override_key
from hetero_bench.config.resolvers import model_label
from hetero_bench.config.schema import Config
from hetero_bench.data.sources import DataFolder
from hetero_bench.records.result import SharedPoint
from hetero_bench.running.graphs import Graphs


@dataclass(frozen=True)
class Job:
    config: Config
    folder: Path
    overrides: tuple[str, ...]  # as typed
    graphs: Graphs
    submission: str = ""  # the same for all jobs of one command, and after a requeue
    in_multirun: bool = False
    sharers: int | None = 1  # how many jobs share this machine; None for one on every core
    composer: Callable[[tuple[str, ...], Mapping[str, Any]], Config] | None = None
    tuned: SharedPoint | None = None  # the search of a study that chose this job's settings
    member_of: str | None = None  # the id of the `model=auto` result that this job is a part of
    title: str = ""  # of a member's progress

    @classmethod
    def of(cls, config: Config, folder: Path, overrides: tuple[str, ...], **others: Any) -> "Job":
        return cls(config, folder, overrides, Graphs.of(config), **others)

    def compose(self, overrides: tuple[str, ...], values: Mapping[str, Any]) -> Config:
        """Another config from this job's files: with some overrides, and groups and keys set to `values`."""
        assert self.composer is not None
        return self.composer(overrides, values)

    @property
    def cores(self) -> int:
        from hetero_bench.training.machine import usable_cores

        return max(1, usable_cores() // self.sharers) if self.sharers else 1

    @property
    def devices(self) -> list[str]:
        """A device for each of `sweep.workers`: unless that is set, one worker per visible GPU, or else per core."""
        from hetero_bench.training.machine import devices

        places, workers = devices(self.config.train.device), self.config.sweep.workers
        if workers == "auto":
            workers = self.cores if places == ["cpu"] else len(places)
        return [places[worker % len(places)] for worker in range(workers)]

    @property
    def data(self) -> DataFolder:
        return self.graphs.folder

    @property
    def names_model(self) -> bool:
        """Whether the model's label is the user's, and not the one that follows from its settings."""
        return self.config.model.name != model_label(self.config.tree["model"])

    @property
    def typed_keys(self) -> set[str]:
        """The keys that the command line sets."""
        return {override_key(override) for override in self.overrides if not override.startswith("~")}
