"""A space says what a sweep varies, and over which values."""

import itertools
import math
import random
import warnings
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.config import builtin
from hetero_bench.config.checks import show
from hetero_bench.config.protocol import changes_data, scored_values
from hetero_bench.config.references import followers
from hetero_bench.config.schema import Config
from hetero_bench.config.sweep import read_entry
from hetero_bench.config.trees import flatten
from hetero_bench.fits.sweep.turns import Point
from hetero_bench.models.custom import PYG_NAMES, unused_keys
from hetero_bench.training.building import blank_model, is_fitted

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution

# Trials that differed in these would be different models, data sets or scores: that is a multirun.
UNSWEPT = (
    "model.id",
    "model._target_",
    "model.convention",
    "dataset.id",
    "dataset.format",
    "dataset.score",
    "split.indices",
)
LARGEST_GRID = 100_000
TPE_BRACKET = 27  # points that successive halving compares at a time, so that TPE can learn in between


@dataclass(frozen=True)
class Space:
    config: Config
    distributions: dict[str, Distribution]
    left_out: tuple[str, ...] = ()  # keys of a built-in space that this model has no use for

    @classmethod
    def of(cls, config: Config, fixed: Container[str] = ()) -> "Space":
        """Return the config's space without the `fixed` keys, with each of its values checked."""
        entries = {k: v for k, v in flatten(config.sweep.space).items() if k not in fixed and v is not None}
        left_out = tuple(
            key for key in _useless_keys(config) if key in entries and entries[key] == _built_in(config, key)
        )
        distributions = {key: _parse(key, entry) for key, entry in sorted(entries.items()) if key not in left_out}
        space = cls(config, distributions, left_out)
        if config.sweep.sampler == "grid" and LARGEST_GRID < space.size < math.inf:  # `_check` refuses a range
            raise UserError(
                f"The grid has {space.size:,} points.", "List fewer values, or use sweep=tpe.", "sweep.space"
            )
        for key, distribution in space.distributions.items():
            space._check(key, distribution)
        return space

    @cached_property
    def size(self) -> float:
        """A continuous range makes the number of points infinite."""
        return math.prod(map(_size, self.distributions.values()))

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
        """Return the slots that compete with each other in successive halving."""
        if self.is_grid:
            return [self.slots]
        return [self.slots[start : start + TPE_BRACKET] for start in range(0, len(self.slots), TPE_BRACKET)]

    @cached_property
    def data_keys(self) -> list[str]:
        return [key for key in self.distributions if _changes_data(self.config, key)]

    def point(self, slot: int) -> Point:
        return dict(zip(self.distributions, self._grid[slot], strict=True))

    def slot_of(self, point: Point, recorded: int) -> int:
        """A trial that TPE chose under a smaller budget has its place in the grid all the same."""
        if self.config.sweep.sampler == "tpe" and self.is_grid:
            return self._grid.index(tuple(point[key] for key in self.distributions))
        return recorded

    @property
    def start(self) -> Point:
        """TPE's first point is as near to the recipe as the space allows."""
        values = flatten(self.config.tree)
        return {key: _nearest(values[key], distribution) for key, distribution in self.distributions.items()}

    def override_for(self, key: str, entries: list[Any]) -> str | None:
        """Return the override that gives a key the first of these entries that it can take."""
        for entry in entries:
            with suppress(UserError):
                self._check(key, _parse(key, entry))
                plus = "++" if _built_in(self.config, key) is None else ""
                return f"{plus}sweep.space.{key}={show(entry)}"
        return None

    def identity(self) -> dict[str, Any]:
        """Describe the space in words of our own, since Optuna's may change between its versions."""
        described = {key: _described(distribution) for key, distribution in self.distributions.items()}
        return followers(self.config.references, self.distributions) | described

    @cached_property
    def _grid(self) -> list[tuple[Any, ...]]:
        return list(itertools.product(*map(_listed, self.distributions.values())))

    def _check(self, key: str, distribution: Distribution) -> None:
        config = self.config
        _require_sweepable(config, key)
        if config.sweep.sampler == "grid" and isinstance(distribution, FloatDistribution):
            raise UserError(f"sweep.space.{key} is a range, which a grid cannot list. Give a list, or use sweep=tpe.")
        if config.sweep.select == "per_split" and _changes_data(config, key):
            raise UserError(f"{key} changes the data, which all splits must share. Use sweep.select=shared.")
        batches = {}
        if key in ("train.fanout", "train.steps") and "train.batch_size" in self.distributions:  # they need batches
            batches["train.batch_size"] = _listed(self.distributions["train.batch_size"])[-1]
        for value in _samples(distribution):
            try:
                blank_model(config.at({**batches, key: value}).model.factory(), features=2, classes=2)
            except UserError as error:
                raise UserError(f"In sweep.space: {error.cause}", error.remedy, f"sweep.space.{key}") from error


def _changes_data(config: Config, key: str) -> bool:
    return any(map(changes_data, [key, *followers(config.references, [key])]))


def _useless_keys(config: Config) -> list[str]:
    factory: Any = config.model.factory()
    if config.model.convention == "pyg":
        return [f"model.{key}" for key in unused_keys(factory.keywords["cls"])]
    keys = [f"model.{key}" for key in PYG_NAMES if key not in config.model.arguments]
    return [*keys, "train.lr", "train.weight_decay"] if is_fitted(factory) else keys


def _built_in(config: Config, key: str) -> Any:
    """Return what the sweep's own file lists for a key."""
    sweep = builtin.read(f"sweep/{config.sweep.name}") or {}
    return flatten(sweep.get("space", {})).get(key)


def _parse(key: str, entry: Any) -> Distribution:
    kind, values = read_entry(key, entry)
    if kind == "int":
        return IntDistribution(*values)
    if kind != "list":
        return FloatDistribution(values[0], values[1], log=kind == "log")
    # Optuna doubts that a list among the choices can be stored, but the journal is JSON, which gives it back.
    warnings.filterwarnings("ignore", "Choices for a categorical distribution")
    return CategoricalDistribution(values)


def _require_sweepable(config: Config, key: str) -> None:
    sweepable = [name for name in scored_values(config) if name not in UNSWEPT]
    if key not in sweepable:
        if key in flatten(config.tree) or key in config.tree:
            raise UserError(f"{key} is not a setting to tune. To try several, use -m {key}=a,b.")
        raise UserError(f"sweep.space.{key} names no config key. {suggest(key, sweepable, 'sweep.space.')}")


def _samples(distribution: Distribution) -> Sequence[Any]:
    """Return the values to check. A continuous range has one between its ends, which a whole-number key refuses."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices
    low, high = distribution.low, distribution.high
    return (low, high) if isinstance(distribution, IntDistribution) else (low, high, low + (high - low) / math.pi)


def _described(distribution: Distribution) -> Any:
    if isinstance(distribution, FloatDistribution):
        return {"log" if distribution.log else "uniform": (distribution.low, distribution.high)}
    if isinstance(distribution, IntDistribution) and _size(distribution) > LARGEST_GRID:
        return {"int": (distribution.low, distribution.high)}
    return list(_listed(distribution))


def _size(distribution: Distribution) -> float:
    if isinstance(distribution, FloatDistribution):
        return 1 if distribution.single() else math.inf
    if isinstance(distribution, IntDistribution):
        return distribution.high - distribution.low + 1
    return len(distribution.choices)


def _listed(distribution: Distribution) -> Sequence[Any]:
    """Return all values in order. A continuous range gives its low end, which is all that it has in a grid."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices
    if isinstance(distribution, IntDistribution):
        return range(distribution.low, distribution.high + 1)
    return [distribution.low]


def _nearest(value: Any, distribution: Distribution) -> Any:
    if not isinstance(distribution, CategoricalDistribution):
        is_number = isinstance(value, int | float)
        within = min(max(value, distribution.low), distribution.high) if is_number else distribution.low
        return int(within) if isinstance(distribution, IntDistribution) else within
    options = _listed(distribution)
    if all(isinstance(item, int | float) for item in (value, *options)):
        return min(options, key=lambda option: abs(option - value))
    return value if value in options else options[0]
