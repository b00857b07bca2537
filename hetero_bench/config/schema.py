"""The config is typed here. Past the entry point, nothing handles a `DictConfig`."""

import copy
import zlib
from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hetero_bench.base.adapter import Adapter
from hetero_bench.base.bounds import Depth, DropoutRate, Natural, Port, Width, limit_trainings
from hetero_bench.base.errors import UserError, suggest
from hetero_bench.base.importing import Scope, own_name
from hetero_bench.config import builtin, references
from hetero_bench.config.checks import as_section, build, check, check_arguments
from hetero_bench.config.cluster import ClusterConfig
from hetero_bench.config.recipes import dataset_id
from hetero_bench.config.study import Budget
from hetero_bench.config.sweep import SweepSettings
from hetero_bench.config.trees import Tree, flatten
from hetero_bench.data.edges import Neighbors
from hetero_bench.data.families import H2gcnGraphs, MixHopGraphs
from hetero_bench.data.large.graphland import GraphLand
from hetero_bench.data.large.linkx import Linkx
from hetero_bench.data.large.ogb import OgbnArxiv
from hetero_bench.data.own.files import Files
from hetero_bench.data.own.pyg import Pyg
from hetero_bench.data.own.settings import Columns
from hetero_bench.data.readers import GeomGcn, Heterophilous, Planetoid, Reader
from hetero_bench.data.splits import SplitSettings
from hetero_bench.data.synthetic import Borrowed, Synthetic
from hetero_bench.data.transforms import GraphSettings, Scaling
from hetero_bench.training.scoring.scores import ScoreKey
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.traits import ModelFactory, Traits

PORTFOLIO = "hetero_bench.models.portfolio.Portfolio"
READERS: dict[str, type[Reader]] = {
    "geom_gcn": GeomGcn,
    "planetoid": Planetoid,
    "heterophilous": Heterophilous,
    "mixhop": MixHopGraphs,
    "h2gcn": H2gcnGraphs,
    "linkx": Linkx,
    "ogbn_arxiv": OgbnArxiv,
    "graphland": GraphLand,
    "synthetic": Synthetic,
    "files": Files,
    "pyg": Pyg,
}


@dataclass(frozen=True)
class DatasetConfig:
    """`id` finds recipes and published scores; `name` is only a label. The other keys are the reader's."""

    id: str
    name: str
    score: Literal[ScoreKey, "auto"]
    default_features: Scaling
    default_neighbors: Neighbors | None  # of a benchmark that is trained with its direction
    nic_neighbors: Neighbors
    relations: str | None  # whose files of Geom-GCN's typed edges belong to this graph
    reader: Reader

    @classmethod
    def parse(cls, values: Any) -> "DatasetConfig":
        values = as_section(values, "dataset")
        named_values, others = _divide(cls, values | {"id": dataset_id(values)}, "dataset")
        if others.get("format") == "files":
            others["id"] = values.get("id")
        kind = check("dataset.format", others.pop("format", None), Literal[tuple(READERS)])
        donor = others.pop("features_from", None) if kind == "synthetic" else None
        reader = build(READERS[kind], others, "dataset")
        if donor is not None:
            assert isinstance(reader, Synthetic)
            reader = Borrowed(reader, cls.stored(str(donor), "dataset.features_from").reader)
        return cls(**named_values, reader=reader)

    @classmethod
    def stored(cls, name: str, key: str = "dataset") -> "DatasetConfig":
        if name not in (names := builtin.stored_datasets()):
            raise UserError(f"{key}={name} is not a stored data set. {suggest(name, names, f'{key}=')}")
        return cls.parse(builtin.read(f"dataset/{name}"))


@dataclass(frozen=True)
class ModelConfig:
    """`paper` is the recipe that `auto` takes. The other keys are the arguments of the class `_target_`.

    That class is built from our blocks, unless `convention` says that it is written for PyG.
    """

    id: str
    name: str
    paper: str
    _target_: str
    convention: Literal["pyg"] | None
    arguments: Mapping[str, Any]
    given: type | None = field(default=None, kw_only=True)  # the class itself, which a notebook's name cannot find
    adapter: Adapter = field(default=Adapter(), kw_only=True)

    @classmethod
    def parse(cls, values: Any, given: type | None = None) -> "ModelConfig":
        named_values, others = _divide(cls, values, "model")
        adapter = others.pop("adapter", {}) if named_values["convention"] else {}
        return cls(**named_values, arguments=others, given=given, adapter=build(Adapter, adapter, "model.adapter"))

    @property
    def is_portfolio(self) -> bool:
        return self._target_ == PORTFOLIO

    @property
    def scope(self) -> Scope:
        return Scope.of(self._target_, self.adapter.folder)

    @property
    def module(self) -> str:
        module = self._target_.partition(":")[0] if ":" in self._target_ else self._target_.rpartition(".")[0]
        return "" if self.given or module == "__main__" else own_name(module, self.scope.package)

    def target(self) -> Any:
        from hetero_bench.nn.foreign import import_target

        return self.given or import_target("model._target_", self.scope)

    def own_defaults(self) -> dict[str, Any]:
        if not self.convention:
            return {}
        from hetero_bench.models.custom import own_defaults

        try:
            return {f"model.{key}": value for key, value in own_defaults(self.target(), self.adapter).items()}
        except UserError:  # which `factory` raises when the class is needed
            return {}

    def factory(self) -> ModelFactory:
        """Check the arguments. That imports torch, so commands that train nothing never ask."""
        from hetero_bench.models.custom import PYG_NAMES, Custom

        cls = self.target()
        if self.convention is None:
            return partial(cls, **self._checked_arguments(cls))
        kinds = {"hidden": Width, "layers": Depth, "dropout": DropoutRate}
        shared = {key: check(f"model.{key}", self.arguments.get(key), kinds[key]) for key in PYG_NAMES}
        keys = {**self.arguments, **shared, "adapter": self.adapter, "own_scope": self.scope}
        return partial(Custom, cls=cls, usual=builtin.model_defaults("custom"), **keys)

    def _checked_arguments(self, cls: type) -> dict[str, Any]:
        try:
            return check_arguments(cls, self.arguments, "model", 3 if Traits.of_class(cls).takes_num_nodes else 2)
        except UserError as error:
            if self._target_.startswith("hetero_bench.") or not builtin.read(f"model/{self.id}"):
                raise
            raise UserError(
                f"model._target_={self._target_} replaces the class of model={self.id}, and does not take its keys. "
                "Use it with model=custom alone; to run it beside other models, give it a YAML (docs/own-model.md)."
            ) from error


@dataclass(frozen=True)
class RecipeConfig:
    requested: str
    name: str  # the one applied
    settings: dict[str, Any] = field(default_factory=dict)  # its authors' own, if the model has `per_dataset`
    published: float | None = None  # their score, in percent


@dataclass(frozen=True)
class Paths:
    output: Path
    data: Path


@dataclass(frozen=True)
class ReportSettings:
    models: tuple[str, ...] | None = None
    datasets: tuple[str, ...] | None = None
    runs: tuple[str, ...] | str | None = None
    names: dict[str, Any] | None = None
    reference: bool | tuple[str, ...] = False

    def __post_init__(self) -> None:
        for key, wanted in {"models": self.models, "datasets": self.datasets, "runs": self.runs}.items():
            if wanted == ():
                raise UserError(f"report.{key}=[] leaves nothing to show. Name at least one, or remove the key.")

    @property
    def patterns(self) -> tuple[str, ...]:
        return (self.runs,) if isinstance(self.runs, str) else self.runs or ()

    @property
    def latex_prefix(self) -> str:
        """The prefix tells apart the tables of different reports, so that one paper can hold them all."""
        shown = [sorted(self.models or ()), sorted(self.datasets or ()), sorted(self.patterns)]
        return f"{zlib.crc32(repr(shown).encode()):08x}-" if any(shown) else ""

    @property
    def labels(self) -> dict[str, str]:
        """Return `names` by label. Hydra takes the dot in a label such as `my_file.Net` for a section."""
        return {label: str(name) for label, name in flatten(self.names or {}).items()}


@dataclass(frozen=True)
class PredictSettings:
    run: Path | None = None
    explain: Columns = None  # ids, which are listed as columns are


@dataclass(frozen=True)
class MlflowConfig:
    enabled: bool
    experiment: str
    port: Port


@dataclass(frozen=True)
class Sections:
    command: str
    seed: Natural
    dataset: Any
    model: Any
    recipe: RecipeConfig
    split: SplitSettings
    graph: GraphSettings
    train: TrainSettings
    sweep: SweepSettings
    paths: Paths
    mlflow: MlflowConfig
    cluster: Any = None
    study: Any = None  # checked by its command
    report: ReportSettings = field(default_factory=ReportSettings)
    predict: PredictSettings = field(default_factory=PredictSettings)
    budget: Budget = field(default_factory=Budget)


@dataclass(frozen=True, kw_only=True)
class Config(Sections):
    dataset: DatasetConfig
    model: ModelConfig
    cluster: ClusterConfig | None = None
    tree: Tree  # the resolved values as plain data, for the records
    references: Mapping[str, Any] = field(default_factory=dict)  # the values that name other keys, as written

    @classmethod
    def parse(cls, tree: Tree, model_class: type | None = None) -> "Config":
        sections = check_arguments(Sections, tree, "")
        for name in ("dataset", "model", "cluster"):
            if name in tree:
                sections[name] = _section(name, tree, model_class)
        return cls(**sections, tree=tree)

    def __post_init__(self) -> None:
        self.sweep.require_active(spreads_cells=self.command == "study")
        if self.model.is_portfolio and self.sweep.active:
            raise UserError("model=auto needs no tuning, and has nothing to sweep.", "Remove the sweep.", "sweep")
        if not self.cluster and (self.sweep.jobs > 1 or self.sweep.job > 0):
            raise UserError("sweep.jobs spreads a sweep over a cluster.", "Add cluster=slurm, or use sweep.workers.")
        splits = len(self.split.indices) if self.split.indices else self.split.count
        limit_trainings("train.seeds", self.train.seeds, splits)
        if self.sweep.sampler == "tpe" and self.sweep.trials:  # a grid may end long before sweep.trials
            limit_trainings("sweep.trials", self.sweep.trials, splits)

    def with_values(self, values: Mapping[str, Any]) -> "Config":
        """Return a copy with some dotted keys changed. Only their sections are checked again."""
        names = dict.fromkeys(key.partition(".")[0] for key in values)
        tree = self.tree | {name: copy.deepcopy(self.tree[name]) for name in names}
        for key, value in values.items():
            *sections, name = key.split(".")
            node = tree
            for section in sections:
                node = node[section]
            node[name] = value
        return replace(self, tree=tree, **{name: _section(name, tree, self.model.given) for name in names})

    def at(self, point: Mapping[str, Any]) -> "Config":
        return self.with_values(self.with_followers(point))

    def with_own_defaults(self, set_keys: Container[str]) -> "Config":
        """A user's class keeps the defaults that it declares, unless their keys are set."""
        if not self.model.convention:
            return self
        values = {key: value for key, value in self.model.own_defaults().items() if key not in set_keys}
        return self.at(values).with_values({"model.adapter": asdict(self.model.adapter)})  # each of its keys

    def with_followers(self, point: Mapping[str, Any]) -> dict[str, Any]:
        following = references.followers(self.references, point)
        return {**point, **(references.resolved(following, self.with_values(point).tree) if following else {})}


def _section(name: str, tree: Tree, model_class: type | None) -> Any:
    if name == "dataset":
        return DatasetConfig.parse(tree[name])
    if name == "model":
        return ModelConfig.parse(tree[name], model_class)
    return check(name, tree[name], ClusterConfig if name == "cluster" else Sections.__annotations__[name])


def _divide(cls: type, values: Any, section: str) -> tuple[Tree, Tree]:
    """Return the checked values of all but the last positional field of `cls`, and the remaining values."""
    others = as_section(values, section)
    *named, _ = (f for f in fields(cls) if not f.kw_only)
    return {f.name: check(f"{section}.{f.name}", others.pop(f.name, None), f.type) for f in named}, others
