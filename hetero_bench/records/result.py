"""result.json is checked against these types when it is read, so nothing else meets a damaged one."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hetero_bench.config.protocol import SCORED_SECTIONS, scored_in
from hetero_bench.config.recipes import Published
from hetero_bench.config.trees import Tree, flatten
from hetero_bench.data.own.preparation import ReadColumn
from hetero_bench.records.formats import DamagedError, plain, read_arrays, read_json, write_json
from hetero_bench.records.migrations.files import upgrade_result
from hetero_bench.records.migrations.settings import without_later_keys
from hetero_bench.training.scoring.scores import ScoreKey

RESULT = "result.json"
# The settings that readers look up in any result's config.
NEEDED_SETTINGS = {
    "command": str,
    "model.id": str,
    "model.name": str | int | float,
    "dataset.name": str | int | float,
    "recipe.name": str,
    "train.epochs": int | float,
    "train.seeds": int | float,
    "mlflow.enabled": bool,
    "mlflow.experiment": str | int | float,
}

Point = dict[str, Any]


class Part(BaseModel):
    """A number that does not exist is None, never NaN."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Build it from values as the program has them, which may be NumPy's numbers, NaN or dataclasses."""
        return cls.model_validate(plain(values))


class Dataset(Part):
    name: str
    fingerprint: str
    nodes: int
    classes: int
    edges: int
    features: int
    directed: bool
    checksums: dict[str, str] = {}  # of a built-in graph's files that are not pinned, by their path in the data folder
    map_bound: float | None = None  # of a generated graph
    class_names: list[str] = []  # of a user's graph
    notes: list[str] = []  # what reading the user's files left out, filled in or counted
    chosen: list[str] = []  # those of the notes that tell of a choice made for the user
    summaries: int = 0  # how many of the features sum up a node's edges
    as_undirected: str | None = None  # the fingerprint that other models' runs have, if this one kept a direction

    @property
    def labels(self) -> list[str]:
        return self.class_names or [str(label) for label in range(self.classes)]


class Metrics(Part):
    nic: float | None
    nic_no_loops: float | None
    h_neighbor: float | None
    h_neighbor_by_class: list[float | None]
    h_edge: float | None
    h_node: float | None
    h_adjusted: float | None
    h_class: float | None
    label_informativeness: float | None
    compatibility: list[list[float | None]]
    h_neighbor_as_published: float | None = None
    h_neighbor_as_published_by_class: list[float | None] = []

    @property
    def numbers(self) -> dict[str, float | None]:
        return {name: value for name, value in self if not isinstance(value, list)}


class SplitSizes(Part):
    train: int
    val: int
    test: int
    unused: int = 0


class SplitsUsed(Part):
    name: str
    hash: str
    available: int
    indices: list[int] = Field(min_length=1)
    sizes: list[SplitSizes] = Field(min_length=1)


class Recipe(Part):
    name: str
    changed: list[str]


class MeanScore(Part):
    mean: float | None = Field(ge=0, le=1)
    std: float | None = Field(ge=0)


class BacktestScore(MeanScore):
    """It is the score on the newest labelled nodes, of models that knew the graph only up to `cut_off`."""

    cut_off: str
    until: str  # when the newest of those nodes got its first edge
    nodes: int
    majority: float | None = None  # the score of always answering the largest class


class ReplicateScores(Part):
    split: int
    seed: int
    state: Literal["complete", "diverged", "interrupted"]
    epochs: int | None
    best_epoch: int | None = None
    val: float | None = None
    test: float | None = None
    test_by_class: list[float | None] | None = None


class Search(Part):
    complete: int
    pruned: int
    failed: int
    best: Point | None
    study: str  # Optuna's journal

    @property
    def counts(self) -> dict[str, int]:
        return {"complete": self.complete, "pruned": self.pruned, "failed": self.failed}

    @property
    def trials(self) -> int:
        return sum(self.counts.values())


class Sweep(Search):
    name: str
    select: Literal["shared", "per_split"]
    keys: list[str]
    planned: int
    searches: int = 1  # one for each split, if TPE or a pruner steers them; the counts are over all of them
    best_by_split: dict[int, Point] = {}
    epochs: int | None = None  # that the trials' replicates trained, in all
    steered: bool = False  # whether TPE or a pruner chose, by all splits' scores, which points were trained in full
    importance: dict[str, float] = {}  # each key's share
    at_edge: list[str] = []  # the keys whose best value is at an end of its range
    widen: list[str] = []  # overrides, for those of them where the score is still rising

    @property
    def trials(self) -> int:
        return super().trials // self.searches


class SharedPoint(Search):
    """A study's cell took the best point of another model's sweep."""

    model: str


class ClassScores(Part):
    precision: float | None
    recall: float | None
    f1: float | None


class Classes(Part):
    """Only a user's graph has these. The last three are for two classes."""

    scores: list[ClassScores]  # on the test nodes
    majority_test: float | None  # the score of always answering the largest class
    majority_val: float | None
    rare_class: int | None = None
    threshold: float | None = None  # the mean of the replicates', each chosen on validation
    at_threshold: ClassScores | None = None  # of the rarer class


class Member(Part):
    name: str
    weight: float  # the mean over the replicates
    val: float | None = None
    uses_graph: bool | None = None
    left_out: str | None = None  # why


class Importance(Part):
    """The validation loss rises by these shares of itself when a column is shuffled."""

    column: str
    own: float
    neighbors: float


class AccelerationNotes(Part):
    """They name the parts of a user's class that were made faster, and what keeps it slow."""

    faster: list[str]
    slow: list[str]


class Environment(Part):
    versions: dict[str, str | None]
    platform: str
    device: str
    device_name: str
    workers: int
    threads: int
    kernels: bool | None = None
    acceleration: AccelerationNotes | None = None
    stack: int
    started: float
    ended: float
    seconds: float
    epoch_seconds: float | None = None
    peak_bytes: int | None = None  # of one replicate's tensors
    spilled: bool | None = None
    gpu_check: str | None = None
    tf32: bool | None = None
    git_commit: str | None = None  # of the user's model


class GraphResult(Part):
    folder: Path = Field(exclude=True)
    config: Tree
    dataset: Dataset
    graph_metrics: Metrics
    columns: list[ReadColumn] = []  # of a user's tables

    @field_validator("config")
    @classmethod
    def _has_its_settings(cls, config: Tree) -> Tree:
        settings = flatten(config)
        missing = [section for section in SCORED_SECTIONS if section not in config]
        missing += [key for key, kind in NEEDED_SETTINGS.items() if not isinstance(settings.get(key), kind)]
        if missing:
            raise ValueError(f"it lacks {missing[0]}")
        return config

    @cached_property
    def settings(self) -> dict[str, Any]:
        return flatten(self.config)

    @cached_property
    def scored_settings(self) -> dict[str, Any]:
        return without_later_keys(scored_in(self.config))

    def write(self, **more: Any) -> None:
        write_json(self.folder / RESULT, self.model_dump(exclude_unset=True) | more)


class Result(GraphResult):
    """Scores are fractions. Only MLflow hears of the state `running`; no file has it."""

    id: str  # ties it to its MLflow run
    state: Literal["running", "complete", "interrupted", "failed"]
    score: ScoreKey
    val: MeanScore
    test: MeanScore
    test_by_class: list[float | None]
    test_without_twins: MeanScore | None = None  # where many test nodes have a twin in training: on the others
    backtest: BacktestScore | None = None  # where the edges have times
    no_backtest: str | None = None  # why there is none all the same
    replicates: list[ReplicateScores]
    split: SplitsUsed
    recipe: Recipe
    published: Published | None
    sweep: Sweep | None = None
    has_open_trials: bool = Field(default=False, exclude=True)  # whether its sweep ended with some still to train
    tuned: SharedPoint | None = None
    source: str | None = None  # a digest of the model's code
    parameters: int | None = None  # of one replicate
    arguments: list[str] = []  # the `model.*` keys that a user's class is given
    call: str | None = None  # how that class is built
    keeps_source: bool = False  # in source/
    ran_kept_source: bool = False  # that of an earlier job's folder, and not the user's present files
    unsaved: str | None = None  # why its model could not be saved
    classes: Classes | None = None
    members: list[Member] = []  # of `model=auto`
    importance: list[Importance] = []
    member_of: str | None = None  # the id of a `model=auto` result
    overrides: list[str]
    line: str | None = None  # the whole command as it was typed, which all jobs of a multirun share
    commanded: float | None = None  # when the latest command that asked for it was given, by that machine's clock
    varied: list[str] = []  # the keys that tell it from the other jobs of its multirun or study
    environment: Environment

    @model_validator(mode="after")
    def _is_scored_if_complete(self) -> Self:
        if self.state == "complete" and self.val.mean is None:
            raise ValueError("it is complete, and has no score")
        return self

    def __repr__(self) -> str:
        return f"Result({self.title}, {self.state}, test={self.test!r}, val={self.val!r}, folder='{self.folder}')"

    __str__ = __repr__

    def note_command(self, given: float) -> None:
        """Record that a later command kept this result, whose code is therefore as new as that command."""
        if given > (self.commanded or 0):
            self.write(commanded=given)

    @property
    def model(self) -> str:
        return str(self.settings["model.name"])

    @property
    def title(self) -> str:
        return f"{self.model} on {self.dataset.name}"

    @property
    def authors_settings(self) -> Point:
        """Return those of a model with `per_dataset`, whether or not this run kept to them."""
        return self.config["recipe"].get("settings", {})

    @property
    def search(self) -> Search | None:
        return self.sweep or self.tuned

    @property
    def winner_of(self) -> int | None:
        """Return the number of trials in another job's sweep, if it starts from that sweep's winner."""
        return None if self.search else self.settings.get("sweep.winner_of")

    @property
    def points_by_split(self) -> dict[int, Point]:
        """Return each split's own settings, which a sweep chose or its rerun.yaml repeats."""
        if self.sweep:
            return self.sweep.best_by_split
        return {int(split): point for split, point in (self.config.get("sweep", {}).get("winners") or {}).items()}

    @property
    def is_tuned_on_all_splits(self) -> bool:
        """Say whether other splits' validation nodes, which are a split's test nodes too, helped to tune it."""
        if len(self.split.indices) == 1:
            return False
        if self.sweep:
            return self.sweep.select == "shared" or self.sweep.steered
        if self.winner_of:
            return not self.points_by_split
        return self.tuned is not None

    @property
    def is_final(self) -> bool:
        """Say whether running its job again would change nothing."""
        if self.has_open_trials:
            return False
        return self.state == "complete" or {row.state for row in self.replicates} == {"diverged"}

    @property
    def shortfall(self) -> str | None:
        """Say why its job ends with an error, although the result is written."""
        if self.state == "failed":
            return "Every replicate diverged. Lower train.lr, or try graph.features=standardized."
        if self.unsaved and self.settings.get("train.save") is True:
            return "The result is written, but not the model that train.save=true asks for."
        return None

    @property
    def probabilities(self) -> np.ndarray:
        """Read those of the complete replicates, as (replicates, nodes, classes)."""
        return read_arrays(self.folder / "predictions.npz")["probabilities"]


def read_result(folder: Path) -> GraphResult:
    values = upgrade_result(read_json(folder / RESULT))
    config = values.get("config")
    describes_graph = isinstance(config, Mapping) and config.get("command", "train") != "train"
    kind = GraphResult if describes_graph else Result
    try:
        return kind.model_validate(values | {"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")]))
        raise DamagedError(
            f"{folder / RESULT} is not a whole result ({cause}). Restore it, or run its job again."
        ) from error
