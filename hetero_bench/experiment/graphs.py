"""A job trains on the data that it fingerprinted, whatever happens to the files meanwhile."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal.progress import download_progress
from hetero_bench.config.schema import Config
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.files import Files
from hetero_bench.data.own.pyg import Pyg
from hetero_bench.data.own.settings import PATH_KEYS
from hetero_bench.data.readers import Reader
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits
from hetero_bench.data.transforms import add_noise

Loaded = tuple[Graph, Splits | None]


@dataclass
class Graphs:
    """A user's graph is read once and kept. Ours have checksums or seeds, so only the last one is."""

    folder: DataFolder
    trains_here: bool = True  # not on a cluster's login node, whose GPUs and memory say nothing of the jobs'
    users: dict[Reader, Loaded] = field(default_factory=dict)
    in_time: dict[object, Loaded] = field(default_factory=dict)  # by the shares of split=time
    last: dict[object, Loaded] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)  # of the user's data, as the command first saw it

    @classmethod
    def of(cls, config: Config, trains_here: bool = True) -> "Graphs":
        return cls(DataFolder(config.paths.data, download_progress), trains_here)

    def holds(self, config: Config) -> bool:
        return _key(config) in self.last

    def load(self, config: Config) -> Loaded:
        if not self.holds(config):
            graph, splits = self._read(config.dataset.reader)
            if config.split.name == "time":
                graph, splits = self._split_in_time(config, graph)
            noisy = partial(add_noise, share=config.graph.noise, seed=config.graph.seed)
            self.last = {_key(config): (noisy(graph), splits and splits.with_earlier(noisy))}
        return self.last[_key(config)]

    def for_worker(self, config: Config) -> "Graphs":
        """Return a copy with only what a job of this config needs, and cannot safely read again."""
        users = {reader: loaded for reader, loaded in self.users.items() if reader == config.dataset.reader}
        in_time = {key: loaded for key, loaded in self.in_time.items() if key == _in_time(config)}
        return replace(self, users=users, in_time=in_time, last={})

    def require_unchanged(self, reader: Reader) -> None:
        """Refuse the user's files if they have changed since the first call."""
        named = [path for key in PATH_KEYS if (path := getattr(reader, key, None))]
        for path in (file for given in named for file in (given, *given.glob("*")) if file.is_file()):
            status = path.stat()
            self._require(str(path), _digest(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)))

    def _read(self, reader: Reader) -> Loaded:
        if not isinstance(reader, Files | Pyg):
            return reader.read(self.folder)
        if reader not in self.users:
            self.require_unchanged(reader)  # other keys, such as another dataset.label, read the same files again
            graph, splits = reader.read(self.folder)
            self.require_unchanged(reader)
            if isinstance(reader, Pyg):
                self._require(f"The graph of {reader._target_} {reader.args}", graph.fingerprint)
            self.users[reader] = graph, splits
        return self.users[reader]

    def _split_in_time(self, config: Config, graph: Graph) -> Loaded:
        reader, key = config.dataset.reader, _in_time(config)
        if not isinstance(reader, Files | Pyg):
            return graph, None
        if key not in self.in_time:
            from hetero_bench.data.own.timeline import split_in_time

            parts = reader.parts(self.folder)
            self.require_unchanged(reader)
            self.in_time[key] = split_in_time(parts, reader.settings, graph, config.split)
        return self.in_time[key]

    def _require(self, name: str, digest: str) -> None:
        if self.digests.setdefault(name, digest) != digest:
            raise UserError(
                f"{name} changed after this command was given, so this job stops. "
                "Restore it and run the command again to go on, or run it as it is to use the new data."
            )


@lru_cache
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    """A file is read again only if its `stamp` has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _in_time(config: Config) -> object:
    return (config.dataset.reader, config.split.train, config.split.val) if config.split.name == "time" else None


def _key(config: Config) -> object:
    return config.dataset.reader, config.graph.noise, config.graph.seed, _in_time(config)
