import io
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.bounds import Count, Share
from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph
from hetero_bench.data.readers import ArrayUnpickler, edges_of
from hetero_bench.data.sources import DataFolder, checksums
from hetero_bench.data.splits import Splits, SplitSettings, random_splits

TENTHS = tuple(step / 10 for step in range(10))
REPLICATES = 3
PRODUCTS = "h2gcn/syn-products-npz.tar.gz"


@dataclass(frozen=True)
class MixHopGraphs:
    """Abu-El-Haija et al.'s ten graphs are split in thirds by node index."""

    homophily: Share

    def __post_init__(self) -> None:
        _check_level(self.homophily, TENTHS)

    def files(self) -> list[str]:
        stem = f"mixhop/data/synthetic/ind.n5000-h{self.homophily:.1f}-c10"
        return [f"{stem}.{part}" for part in ("allx", "ally", "graph")]

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        x, y, neighbors = (folder.read(name) for name in self.files())
        labels = np.load(io.BytesIO(y)).argmax(axis=1)
        graph = Graph.create(np.load(io.BytesIO(x)), labels, edges_of(ArrayUnpickler(neighbors).load()), directed=False)
        part = np.minimum(np.arange(len(labels)) // (len(labels) // 3), 2)
        return graph, Splits.from_masks("thirds", *(part[None] == index for index in range(3)))


@dataclass(frozen=True)
class H2gcnGraphs:
    """The nodes of Zhu et al.'s graphs carry real nodes' features. The files hold no splits, so ten are drawn."""

    stem: Literal["syn-cora", "syn-products"]
    homophily: Share
    replicate: Count

    def __post_init__(self) -> None:
        _check_level(self.homophily, (*TENTHS, 0.99, 1.0) if self.stem == "syn-cora" else (*TENTHS, 1.0))
        if self.replicate > REPLICATES:
            raise UserError(f"There is no dataset.replicate={self.replicate}. Each level has graphs 1 to {REPLICATES}.")

    @property
    def name(self) -> str:
        return f"h{self.homophily:.2f}-r{self.replicate}.npz"

    def files(self) -> list[str]:
        return [f"graff/data/syn-cora/{self.name}" if self.stem == "syn-cora" else PRODUCTS]

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        content = folder.read(self.files()[0])
        arrays = np.load(io.BytesIO(content if self.stem == "syn-cora" else self._unpack(content)))
        x = csr_part(arrays, "attr") if "attr_data" in arrays else arrays["attr_matrix"]
        graph = Graph.create(x, arrays["labels"], np.stack(csr_part(arrays, "adj").nonzero()), directed=False)
        return graph, replace(random_splits(graph.y, SplitSettings(train=0.25, val=0.25)), name="25/25/50")

    def _unpack(self, archive: bytes) -> bytes:
        with tarfile.open(fileobj=io.BytesIO(archive)) as members:
            for member in members:
                if PurePosixPath(member.name).name == self.name and (file := members.extractfile(member)):
                    return file.read()
        raise UserError(f"{PRODUCTS} holds no {self.name}. Choose another dataset.homophily or dataset.replicate.")


def csr_part(arrays: Mapping[str, np.ndarray], name: str) -> sp.csr_array:
    parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sp.csr_array(parts, shape=tuple(arrays[f"{name}_shape"]))
    matrix.check_format(full_check=True)
    return matrix


def with_all_levels(names: list[str]) -> list[str]:
    """Widen the files of a family's graph to those of the whole family, which is what a study reads."""
    sources = tuple(source for source in ("mixhop/", "graff/") if any(name.startswith(source) for name in names))
    return [name for name in checksums() if name.startswith(sources)] or names


def _check_level(homophily: float, levels: Sequence[float]) -> None:
    if homophily not in levels:
        raise UserError(
            f"This data set has no graph of dataset.homophily={homophily:g}. Choose from: "
            f"{', '.join(f'{level:g}' for level in levels)}; dataset=synthetic takes any."
        )
