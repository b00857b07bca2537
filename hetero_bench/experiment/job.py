import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetero_bench.config.overrides import command_line, override_key
from hetero_bench.config.resolvers import model_label
from hetero_bench.config.schema import Config
from hetero_bench.data.sources import DataFolder
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.records.result import SharedPoint
from hetero_bench.records.submission import JobEntry, Submission


@dataclass(frozen=True)
class Job:
    config: Config
    folder: Path
    overrides: tuple[str, ...]  # as typed
    graphs: Graphs
    submission: str = ""  # the same for all jobs of one command, and after a requeue
    in_multirun: bool = False
    sharers: int = 1  # how many of a study's cells share the cores
    composer: Callable[[tuple[str, ...], Mapping[str, Any]], Config] | None = None
    tuned: SharedPoint | None = None  # the search of a study that chose this job's settings
    member_of: str | None = None  # the id of the `model=auto` result that this job is a part of
    title: str = ""  # of a member's progress
    entry: JobEntry | None = None  # where it notes how it stands, for `status`

    @classmethod
    def of(cls, config: Config, folder: Path, overrides: tuple[str, ...], **others: Any) -> "Job":
        return cls(config, folder, overrides, Graphs.of(config), **others)

    def compose(self, overrides: tuple[str, ...], values: Mapping[str, Any]) -> Config:
        """Compose a config from this job's files, with some overrides, and with groups and keys set to `values`."""
        assert self.composer is not None
        return self.composer(overrides, values)

    @contextmanager
    def followed(self, title: str, is_lone: bool) -> Iterator[JobEntry]:
        """Yield its entry in its command's record. A job without one gets a record of its own."""
        if self.entry:
            yield self.entry
            return
        output, line = self.config.paths.output, command_line(list(self.overrides))
        with Submission.new(output, title=title, line=line, is_lone=is_lone) as submission:
            entry = submission.entry("0")
            entry.queue(title=title, dataset=self.config.dataset.name)
            with entry.running():
                yield entry
        if is_lone:  # its folder tells the rest
            shutil.rmtree(submission.folder, ignore_errors=True)

    def command_for(self, word: str) -> str:
        where = [f"paths.output={self.config.paths.output}"] if "paths.output" in self.typed_keys else []
        return shlex.join(["hetero-bench", word, *where])

    @property
    def subject(self) -> str:
        return f"{self.config.model.name} on {self.config.dataset.name}"

    @property
    def cores(self) -> int:
        from hetero_bench.training.hardware.machine import usable_cores

        return max(1, usable_cores() // self.sharers)

    @property
    def devices(self) -> list[str]:
        """Return a device for each of `sweep.workers`. By default, each visible GPU or else each core has one."""
        from hetero_bench.training.hardware.machine import devices

        places, workers = devices(self.config.train.device), self.config.sweep.workers
        if workers == "auto":
            workers = self.cores if places == ["cpu"] else len(places)
        return [places[worker % len(places)] for worker in range(workers)]

    @property
    def data(self) -> DataFolder:
        return self.graphs.folder

    @property
    def names_model(self) -> bool:
        """Say whether the model's label is the user's, and not the one that follows from its settings."""
        return self.config.model.name != model_label(self.config.tree["model"])

    @property
    def typed_keys(self) -> set[str]:
        return {override_key(override) for override in self.overrides if not override.startswith("~")}
