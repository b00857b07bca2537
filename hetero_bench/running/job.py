"""One job of the command line."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hetero_bench.config.resolvers import model_label
from hetero_bench.config.schema import Config
from hetero_bench.data.sources import DataFolder
from hetero_bench.terminal.progress import DownloadProgress


@dataclass(frozen=True)
class Job:
    config: Config
    folder: Path
    overrides: tuple[str, ...]  # as typed
    submission: str = ""  # the same for all jobs of one command, and after a requeue
    sharers: int | None = 1  # how many jobs share this machine; None for one on every core
    composer: Callable[[tuple[str, ...], Mapping[str, Any]], Config] | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)  # added to result.json

    def compose(self, overrides: tuple[str, ...], values: Mapping[str, Any]) -> Config:
        """Another config from this job's files: with some overrides, and groups and keys set to `values`."""
        assert self.composer is not None
        return self.composer(overrides, values)

    @property
    def cores(self) -> int:
        from hetero_bench.training.machine import usable_cores

        return max(1, usable_cores() // self.sharers) if self.sharers else 1

    @property
    def data(self) -> DataFolder:
        return DataFolder(self.config.paths.data, DownloadProgress)

    @property
    def names_model(self) -> bool:
        """Whether the model's label is the user's, and not the one that follows from its settings."""
        return self.config.model.name != model_label(self.config.tree["model"])

    @property
    def typed_keys(self) -> set[str]:
        """The keys that the command line sets."""
        return {override.partition("=")[0].lstrip("+") for override in self.overrides}
