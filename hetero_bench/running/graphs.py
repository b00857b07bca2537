"""The graphs of a job. It trains on the data that it fingerprinted, whatever happens to the files meanwhile."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.config.schema import Config
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.pyg import Pyg
from hetero_bench.data.own.settings import PATH_KEYS, Files
from hetero_bench.data.readers import Reader
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits
from hetero_bench.data.transforms import add_noise
from hetero_bench.terminal.progress import download_progress

Loaded = tuple[Graph, Splits | None]


@dataclass
class Graphs:
    """A user's graph is read once and kept. Ours have checksums or seeds, so only the last one is."""

    folder: DataFolder
    trains_here: bool = True  # not on a cluster's login node, whose GPUs and memory say nothing of the jobs'
    users: dict[Reader, Loaded] = field(default_factory=dict)
    last: dict[object, Loaded] = field(default_factory=dict)
    stamps: dict[Path, tuple[int, int]] = field(default_factory=dict)  # of the user's files, when first read

    @classmethod
    def of(cls, config: Config, trains_here: bool = True) -> "Graphs":
        return cls(DataFolder(config.paths.data, download_progress), trains_here)

    def holds(self, config: Config) -> bool:
        return _key(config) in self.last

    def load(self, config: Config) -> Loaded:
        """The graph after `graph.noise`, and the splits that came with it."""
        if not self.holds(config):
            graph, splits = self._read(config.dataset.reader)
            self.last = {_key(config): (add_noise(graph, config.graph.noise, config.graph.seed), splits)}
        return self.last[_key(config)]

    def for_worker(self, config: Config) -> "Graphs":
        """With no more than a job of this config needs, and cannot safely read again."""
        users = {reader: loaded for reader, loaded in self.users.items() if reader == config.dataset.reader}
        return replace(self, users=users, last={})

    def _read(self, reader: Reader) -> Loaded:
        if not isinstance(reader, Files | Pyg):
            return reader.read(self.folder)
        if reader not in self.users:
            self._require_unchanged(reader)  # other keys, such as another dataset.label, read the same files again
            loaded = reader.read(self.folder)
            self._require_unchanged(reader)
            self.users[reader] = loaded
        return self.users[reader]

    def _require_unchanged(self, reader: Reader) -> None:
        named = [path for key in PATH_KEYS if (path := getattr(reader, key, None))]
        for path in (file for given in named for file in (given, *given.glob("*")) if file.is_file()):
            stamp = path.stat().st_size, path.stat().st_mtime_ns
            if self.stamps.setdefault(path, stamp) != stamp:
                raise UserError(f"{path} changed while this job was using it. Run the job again.")


def _key(config: Config) -> object:
    return config.dataset.reader, config.graph.noise, config.graph.seed
