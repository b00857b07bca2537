"""This is `dataset=files`. The readers are imported only when one is read."""

from typing import TYPE_CHECKING

from hetero_bench.data.graph import Graph
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits

if TYPE_CHECKING:
    from hetero_bench.data.own.layout.joining import Tables
    from hetero_bench.data.own.parts import Parts


class Files(Settings):
    def files(self) -> list[str]:
        return []

    @property
    def settings(self) -> Settings:
        return self

    def read(self, folder: DataFolder | None) -> tuple[Graph, Splits | None]:
        from hetero_bench.data.own.preparing import fit

        return fit(self.parts(folder), self)

    def parts(self, folder: DataFolder | None) -> "Tables | Parts":
        from hetero_bench.data.own.opening import read_files

        return read_files(self)
