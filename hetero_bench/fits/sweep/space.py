import itertools
import math
import random
import warnings
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from hetero_bench.base.errors import UserError, mistakes_in, suggest
from hetero_bench.config import builtin
from hetero_bench.config.checks import show
from hetero_bench.config.protocol import changes_data, scored_values
from hetero_bench.config.references import followers
from hetero_bench.config.schema import Config
from hetero_bench.config.sweep import SpaceEntry, read_entry
from hetero_bench.config.trees import flatten
from hetero_bench.models.custom import PYG_NAMES, unused_keys
from hetero_bench.training.building import blank_model, is_fitted

# Trials that differed in these would be different models, data sets or scores: that is a multirun.
UNSWEPT = {"model.id", "model._target_", "model.convention", "model.adapter.folder", "train.precision"}
UNSWEPT |= {"dataset.id", "dataset.format", "dataset.score", "split.indices"}
LARGEST_GRID = 100_000
TPE_BRACKET = 27  # points that successive halving compares at a time, so that TPE can learn in between

Point = dict[str, Any]


@dataclass(frozen=True)
class Space:
    config: Config
    entries: dict[str, SpaceEntry]
    left_out: tuple[str, ...] = ()  # keys of a built-in space that this model has no use for

    @classmethod
    def of(cls, config: Config, fixed: Container[str] = (), is_directed: bool = False) -> "Space":
        """Return the config's space without the `fixed` keys, with each of its values checked."""
        has_direction = is_directed and config.model.id not in builtin.READ_NO_EDGES
        if config.sweep.name == "model" and has_direction and "graph.neighbors" not in fixed:
            of_graph = {"neighbors": ["both", "out", "in"]} | (config.sweep.space.get("graph") or {})
            config = config.with_values({"sweep.space.graph": of_graph})
        entries = {k: v for k, v in flatten(config.sweep.space).items() if k not in fixed and v is not None}
        useless = [key for key in _useless_keys(config) if key in entries]
        left_out = tuple(key for key in useless if entries[key] == _built_in(config, key))
        swept = {key: read_entry(key, entry) for key, entry in sorted(entries.items()) if key not in left_out}
        space = cls(config, swept, left_out)
        if config.sweep.sampler == "grid" and LARGEST_GRID < space.size < math.inf:  # `_check` refuses a range
            remedy = "List fewer values, or use sweep=tpe."
            raise UserError(f"The grid has {space.size:,} points.", remedy, "sweep.space")
        for key, entry in swept.items():
            space._check(key, entry)
        return space

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        return {key: _distribution(entry) for key, entry in self.entries.items()}

    @cached_property
    def size(self) -> float:
        return math.prod(entry.size for entry in self.entries.values())

    @property
    def is_grid(self) -> bool:
        """TPE has nothing to choose if its budget covers the space."""
        return self.config.sweep.sampler == "grid" or self.size <= (self.config.sweep.trials or 0)

    @property
    def is_steered(self) -> bool:
        """Say whether validation scores decide which points are trained, or for how long."""
        return self.config.sweep.prunes or not self.is_grid

    @cached_property
    def slots(self) -> list[int]:
        """Return the trials to run: positions in the grid, or places in TPE's sequence."""
        trials = self.config.sweep.trials
        if not self.is_grid:
            return list(range(trials or 0))
        slots = list(range(int(self.size)))
        if trials:
            random.Random(self.config.seed).shuffle(slots)  # so that a larger budget extends a smaller one
        return slots[:trials]

    @cached_property
    def brackets(self) -> list[list[int]]:
        if self.is_grid:
            return [self.slots]
        return [self.slots[start : start + TPE_BRACKET] for start in range(0, len(self.slots), TPE_BRACKET)]

    @cached_property
    def data_keys(self) -> list[str]:
        references = self.config.references
        return [key for key in self.entries if any(map(changes_data, [key, *followers(references, [key])]))]

    def point(self, slot: int) -> Point:
        return dict(zip(self.entries, self._grid[slot], strict=True))

    def slot_of(self, point: Point, recorded: int) -> int:
        """A trial that TPE chose under a smaller budget has its place in the grid all the same."""
        if self.config.sweep.sampler == "tpe" and self.is_grid:
            return self._grid.index(tuple(point[key] for key in self.entries))
        return recorded

    @property
    def start(self) -> Point:
        """TPE's first point is as near to the recipe as the space allows."""
        values = flatten(self.config.tree)
        return {key: _nearest(values[key], entry) for key, entry in self.entries.items()}

    def override_for(self, key: str, entries: list[Any]) -> str | None:
        for entry in entries:
            with suppress(UserError):
                self._check(key, read_entry(key, entry))
                plus = "++" if _built_in(self.config, key) is None else ""
                return f"{plus}sweep.space.{key}={show(entry)}"
        return None

    def identity(self) -> dict[str, Any]:
        """Describe the space in words of our own, since Optuna's may change between its versions."""
        described = {key: _described(entry) for key, entry in self.entries.items()}
        return followers(self.config.references, self.entries) | described

    @cached_property
    def _grid(self) -> list[tuple[Any, ...]]:
        return list(itertools.product(*(entry.listed for entry in self.entries.values())))

    def _check(self, key: str, entry: SpaceEntry) -> None:
        config = self.config
        sweepable = [name for name in scored_values(config) if name not in UNSWEPT]
        if key not in sweepable:
            if key in flatten(config.tree) or key in config.tree:
                raise UserError(f"{key} is not a setting to tune. To try several, use -m {key}=a,b.")
            raise UserError(f"sweep.space.{key} names no config key. {suggest(key, sweepable, 'sweep.space.')}")
        if config.sweep.sampler == "grid" and entry.is_continuous:
            raise UserError(f"sweep.space.{key} is a range, which a grid cannot list. Give a list, or use sweep=tpe.")
        if config.sweep.select == "per_split" and key in self.data_keys:
            raise UserError(f"{key} changes the data, which all splits must share. Use sweep.select=shared.")
        batches = {}
        if key in ("train.fanout", "train.steps") and "train.batch_size" in self.entries:  # they need batches
            batches["train.batch_size"] = self.entries["train.batch_size"].values[-1]
        values = list(entry.values)
        if entry.is_continuous:
            values.append(values[0] + (values[1] - values[0]) / math.pi)  # which a whole-number key refuses
        with mistakes_in("sweep.space"):
            for value in values:
                blank_model(config.at({**batches, key: value}).model.factory(), features=2, classes=2)


def _useless_keys(config: Config) -> list[str]:
    factory: Any = config.model.factory()
    if config.model.convention == "pyg":
        return [f"model.{key}" for key in unused_keys(factory.keywords["cls"], config.model.adapter)]
    keys = [f"model.{key}" for key in PYG_NAMES if key not in config.model.arguments]
    return [*keys, "train.lr", "train.weight_decay"] if is_fitted(factory) else keys


def _built_in(config: Config, key: str) -> Any:
    sweep = builtin.read(f"sweep/{config.sweep.name}") or {}
    return flatten(sweep.get("space", {})).get(key)


def _distribution(entry: SpaceEntry) -> BaseDistribution:
    if entry.is_continuous:
        return FloatDistribution(entry.values[0], entry.values[1], log=entry.kind == "log")
    if entry.kind == "int":
        return IntDistribution(*entry.values)
    # Optuna doubts that a list among the choices can be stored, but the journal is JSON, which gives it back.
    warnings.filterwarnings("ignore", "Choices for a categorical distribution")
    return CategoricalDistribution(entry.values)


def _described(entry: SpaceEntry) -> Any:
    return {entry.kind: tuple(entry.values)} if entry.is_continuous or entry.size > LARGEST_GRID else list(entry.listed)


def _nearest(value: Any, entry: SpaceEntry) -> Any:
    options = entry.values
    if not all(isinstance(item, int | float) for item in (value, *options)):
        return value if value in options else options[0]
    if entry.kind == "list":
        return min(options, key=lambda option: abs(option - value))
    within = min(max(value, options[0]), options[1])
    return within if entry.is_continuous else round(within)
