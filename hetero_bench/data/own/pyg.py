import difflib
import inspect
import pkgutil
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.settings import Columns, Settings
from hetero_bench.data.sources import DataFolder, MissingDataError, is_offline
from hetero_bench.data.splits import Splits

if TYPE_CHECKING:
    from hetero_bench.data.own.parts import Parts


@dataclass(frozen=True)
class Pyg:
    _target_: str | None = None
    args: dict[str, Any] = field(default_factory=dict, hash=False)
    ignore: Columns = None  # these mean what they do for files
    keep: Columns = None
    categories: Columns = None
    unlabeled: str | Literal[False] | None = None
    directed: bool | Literal["auto"] | None = None
    scale: bool = True
    weight: str | Literal[False] | None = None
    time: str | Literal[False] | None = None
    as_of: str | None = None

    @property
    def settings(self) -> Settings:
        return Settings(**{key: value for key, value in vars(self).items() if hasattr(Settings, key)})

    def files(self) -> list[str]:
        return []

    def read(self, folder: DataFolder) -> tuple[Graph, Splits | None]:
        from hetero_bench.data.own.preparing import fit

        return fit(self.parts(folder), self.settings)

    def parts(self, folder: DataFolder) -> "Parts":
        from hetero_bench.data.own.formats.content import parsing
        from hetero_bench.data.own.formats.npz import from_named
        from hetero_bench.data.own.held import arrays_of, is_directed

        cls = self._class()
        data, name = self._only_graph(cls, folder), Path(cls.__name__)
        with parsing(name, "PyG"):
            parts = from_named(name, arrays_of(data, needs_labels=True))
        return replace(parts, directed=is_directed(data, as_files_are=self.directed == "auto"))

    def _class(self) -> type:
        from torch_geometric import datasets

        if self._target_ is None:
            raise UserError("dataset=pyg needs a class, as in dataset._target_=Planetoid +dataset.args.name=Cora.")
        try:
            cls = pkgutil.resolve_name(self._target_) if "." in self._target_ else getattr(datasets, self._target_)
        except (ImportError, AttributeError, ValueError) as error:
            near = difflib.get_close_matches(self._target_.rpartition(".")[2], datasets.__all__, n=1)
            remedy = f"Did you mean {near[0]}?" if near else "Name one of torch_geometric.datasets, or yours in full."
            raise UserError(f"dataset._target_={self._target_} cannot be imported. {remedy}") from error
        if not isinstance(cls, type):
            raise UserError(f"dataset._target_={self._target_} is not a class. Name a data set's class.")
        return cls

    def _only_graph(self, cls: type, folder: DataFolder) -> Any:
        name, arguments = cls.__name__, dict(self.args)
        if "root" in inspect.signature(cls).parameters:
            arguments["root"] = str(Path(arguments.get("root", folder.root / "pyg" / name)).expanduser())

        def refuse(_: object) -> None:
            raise MissingDataError(
                f"{name} is missing from {arguments.get('root')}, and HETERO_BENCH_OFFLINE forbids downloads. Run "
                "`hetero-bench download` with these keys where there is a network, or set +dataset.args.root."
            )

        downloads = any("download" in vars(base) and base.__name__ != "Dataset" for base in cls.__mro__)
        try:
            with _seeded():
                dataset = (type(name, (cls,), {"download": refuse}) if downloads and is_offline() else cls)(**arguments)
                graphs, data = len(dataset), dataset[0]
                if graphs == 1 and hasattr(dataset, "get_idx_split"):  # as OGB's classes have
                    data.update({f"{part}_idx": nodes for part, nodes in dataset.get_idx_split().items()})
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                f"{name} could not be loaded ({type(error).__name__}: {' '.join(str(error).split())[:200]}). Give its "
                "arguments as +dataset.args.<name>=<value>; +dataset.args.root is where it keeps its files."
            ) from error
        y, edge_index = (getattr(data, key, None) for key in ("y", "edge_index"))
        if graphs != 1 or y is None or edge_index is None or len(y) != data.num_nodes:
            raise UserError(
                f"{name} is not one graph with one kind of node and a label for each ({graphs:,} graph(s)). "
                "Choose a data set for node classification."
            )
        return data


@contextmanager
def _seeded() -> Iterator[None]:
    """Some classes draw their graph or masks at random, and every process of a job must get the same."""
    import torch
    from torch_geometric import seed_everything

    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            seed_everything(0)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
