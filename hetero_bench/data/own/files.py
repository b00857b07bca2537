"""`dataset=files`. The readers are imported only when one is read."""

from hetero_bench.data.graph import Graph
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits


class Files(Settings):
    def files(self) -> list[str]:
        return []

    def read(self, folder: DataFolder | None) -> tuple[Graph, Splits | None]:
        from hetero_bench.data.own.opening import read_files
        from hetero_bench.data.own.preparing import fit

        return fit(read_files(self), self)
