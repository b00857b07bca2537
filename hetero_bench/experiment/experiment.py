from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from hetero_bench.base.errors import MachineError, UserError
from hetero_bench.config.portfolio import member_configs
from hetero_bench.config.protocol import departures, published_score
from hetero_bench.config.schema import Config
from hetero_bench.config.trees import flatten
from hetero_bench.data import relations
from hetero_bench.data.graph import Graph
from hetero_bench.data.leaks import Twins
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Split, Splits, choose_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.experiment.choices import choose_score, refuse_label_copies, with_direction, with_official_score
from hetero_bench.experiment.description import describe_graph, describe_splits
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.experiment.identity import Identity, key_of, portable, replicate_identity, result_key, run_key
from hetero_bench.experiment.source_code import Source
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.records.formats import Record
from hetero_bench.records.migrations.files import stored_folder
from hetero_bench.training.building import blank_model, has_users_code, is_built_in, needs_inputs
from hetero_bench.training.hardware.footprint import Footprint
from hetero_bench.training.hardware.machine import devices
from hetero_bench.training.inspection import check_model, count_parameters, watch_model
from hetero_bench.training.plan import Plan, make_plan
from hetero_bench.training.scoring.scores import ScoreKey
from hetero_bench.training.task import Replicate, Task
from hetero_bench.training.traits import Traits
from hetero_bench.training.workers.dispatch import Parent, Workload, dispatch


@dataclass(frozen=True, eq=False)
class Problem:
    graph: Graph
    splits: Splits
    folder: DataFolder
    part_of: "Problem | None" = None  # which has more splits
    _tasks: dict[object, Task] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def earlier(self) -> "Problem | None":
        earlier = self.splits.earlier
        return Problem(earlier.graph, self.splits.among(earlier.nodes), self.folder) if earlier else None

    def only(self, split: int) -> "Problem":
        members = tuple(member for member in self.splits.members if member.index == split)
        return replace(self, splits=replace(self.splits, members=members), part_of=self)

    def task(self, config: Config) -> Task:
        """Return the config's task. Tasks that read the graph alike share their arrays."""
        if self.part_of:
            task, splits = self.part_of.task(config), self.splits.indices
            return replace(task, train={i: task.train[i] for i in splits}, val={i: task.val[i] for i in splits})
        graph, model = self.graph, config.model.factory()
        reading = config.graph, Traits.of(blank_model(model, graph.x.shape[1], graph.num_classes)).relations
        if reading not in self._tasks:
            score, stored = config.dataset.score, partial(self._relations, config)
            assert score != "auto"
            self._tasks[reading] = Task.create(graph, self.splits, model, config.graph, config.train, score, 0, stored)
        return replace(self._tasks[reading], model=model, settings=config.train, seed=config.seed)

    def _relations(self, config: Config, embedding: relations.Embedding) -> np.ndarray | None:
        if config.dataset.relations is None or config.graph.noise:
            return None
        return relations.parse(self.folder.read(relations.file_name(config.dataset.relations, embedding)))


@dataclass(frozen=True, eq=False)
class Experiment:
    """It sets a config on its problem. With a split in time, its graph is the one that models learn from."""

    config: Config
    problem: Problem
    chosen: tuple[str, ...] = ()  # notes on what was chosen for the user, once the graph was read
    is_whole: bool = False  # whether its graph is the one with the test nodes all the same

    @classmethod
    def load(cls, config: Config, graphs: Graphs) -> "Experiment":
        reader = config.dataset.reader
        if isinstance(reader, Synthetic) and not graphs.holds(config) and graphs.trains_here:
            # Before the graph is generated, which may take minutes.
            device = torch.device(devices(config.train.device)[0])
            footprint = Footprint.of(config.model.factory(), reader.size, settings=config.train)
            footprint.under(config.train, device).require(device)
        config = with_official_score(with_direction(config))
        graph, given_splits = graphs.load(config)
        refuse_label_copies(graph)
        splits = choose_splits(given_splits, graph.y, config.split)
        experiment = cls(config, Problem(graph, splits, graphs.folder))
        if config.dataset.score != "auto":
            return experiment
        score, why = choose_score(experiment.graph, experiment.splits)
        return replace(experiment, config=config.with_values({"dataset.score": score.key}), chosen=(why,))

    def at(self, point: Mapping[str, Any]) -> "Experiment":
        """Return it with other settings, which must leave the data as it is."""
        return replace(self, config=self.config.at(point))

    def only(self, split: int) -> "Experiment":
        config = self.config.with_values({"split.indices": [split]})
        return replace(self, config=config, problem=self.problem.only(split))

    def on(self, change: Callable[[Graph], Graph]) -> "Experiment":
        """Return it on a changed graph, without the arrays that it has built."""
        whole = self.problem
        return replace(self, problem=Problem(change(whole.graph), whole.splits.with_earlier(change), whole.folder))

    @property
    def learns_from_the_past(self) -> bool:
        return self.problem.earlier is not None and not self.is_whole

    @property
    def whole(self) -> "Experiment":
        """Return the experiment that is scored and described. Without a split in time, that is this one."""
        return self._on_the_later_graph if self.learns_from_the_past else self

    @cached_property
    def _on_the_later_graph(self) -> "Experiment":
        return replace(self, is_whole=True)

    @property
    def _seen(self) -> Problem:
        return self.problem if self.is_whole else self.problem.earlier or self.problem

    @property
    def graph(self) -> Graph:
        return self._seen.graph

    @property
    def splits(self) -> Splits:
        return self._seen.splits

    @property
    def saves_model(self) -> bool:
        return self.config.train.saves(self.graph.names is not None)

    @property
    def score(self) -> ScoreKey:
        assert self.config.dataset.score != "auto"
        return self.config.dataset.score

    @cached_property
    def twins(self) -> Twins:
        return Twins.of(self.graph)

    @cached_property
    def task(self) -> Task:
        task, earlier = self._seen.task(self.config), self.problem.splits.earlier
        if earlier is None or self.is_whole:
            return task
        self._refuse_fixed_embedding()
        settings = replace(task.settings, save=True)  # the weights score the later graph
        return replace(task, settings=settings, trained_on=earlier.trained_on)

    def plan(self, cores: int | None = None) -> Plan:
        plan = make_plan(self.task, cores)
        self.check()
        return plan

    def check_settings(self) -> None:
        """Refuse the mistakes that show without a device, and freeze the user's code."""
        self._seen.task(self.config)  # the model must suit the graph that it learns from
        if self.learns_from_the_past:
            self._refuse_fixed_embedding()
            self.problem.task(self.config)  # and the one that it is scored on
        self._freeze_code()
        if self.learns_from_the_past and self.traits.has_a_row_per_node:
            raise UserError(
                f"{self.config.model.name} has weights for each node, so it cannot score nodes that come later.",
                "Use another model, or random splits.",
            )

    def _refuse_fixed_embedding(self) -> None:
        earlier = self.problem.splits.earlier
        if earlier and earlier.trained_on is not None and self.traits.relations:
            raise UserError(f"{self.config.model.name} embeds one fixed graph.", "Use dataset.official_split=TH.")

    def _freeze_code(self) -> Source:
        """Read the code of the model and its members before any of it trains. A wrong member's config is refused."""
        return self.source

    def check(self) -> None:
        """Refuse every mistake that shows however many cores there are, and whatever else runs."""
        device = devices(self.config.train.device)[0]
        self.check_settings()
        if not foreign_parts(self._blank_model):  # then nothing is run, and no worker is needed for a GPU
            check_model(self.task, device)
            return
        checks = iter([_Check(self.task)])
        for ending in dispatch(Workload(take=lambda: next(checks, None)), [device]):
            if ending.error and not isinstance(ending.error, MachineError):  # which the training deals with
                raise ending.error

    @cached_property
    def source(self) -> Source:
        """It is taken once, since the files may be edited while a job runs."""
        models, targets = [self._watched_model()], [self.config.model]
        for config in self.members.values():
            with suppress(UserError):  # such a member is left out when its turn comes
                models.append(replace(self, config=config)._watched_model())
                targets.append(config.model)
        parts = [type(part.module) for model in models if not needs_inputs(model) for part in foreign_parts(model)]
        named = [(target.module, target.target()) for target in targets if target.convention]
        return Source.of([*map(type, models), *parts], named)

    def _watched_model(self) -> nn.Module:
        model = self._blank_model
        if has_users_code(model):
            watch_model(self.task, model, self.config.dataset.name)
        return model

    @cached_property
    def members(self) -> dict[str, Config]:
        if not self.config.model.is_portfolio:
            return {}
        if not self.learns_from_the_past:
            return member_configs(self.config, self.graph)
        configs = member_configs(self.config.with_values({"train.save": True}), self.graph)
        for name, config in list(configs.items()):
            with suppress(UserError):  # such a member is left out when its turn comes
                if replace(self, config=config).traits.has_a_row_per_node:
                    del configs[name]
        return configs

    @cached_property
    def parameters(self) -> int | None:
        return None if self.members else count_parameters(self.task)

    @property
    def traits(self) -> Traits:
        return Traits.of(self._blank_model)

    @property
    def is_built_in(self) -> bool:
        return is_built_in(self._blank_model)

    @cached_property
    def runs_as_written(self) -> bool:
        """Say whether it has a user's class that is not to be accelerated, and so draws other dropout masks."""
        return self.config.train.kernels is False and bool(foreign_parts(self._blank_model))

    @cached_property
    def description(self) -> Record:
        config = self.config
        return describe_graph(config, self.whole.graph, self.chosen) | {
            "split": describe_splits(self.whole.splits),
            "recipe": {"name": config.recipe.name, "changed": departures(config)},
            "published": published_score(config, self.splits.name),
            "score": config.dataset.score,
            "source": self.source.digest,
            "keeps_source": bool(self.source.kept),
            "parameters": self.parameters,
            "call": getattr(self._blank_model, "call", None),
            "arguments": list(flatten(getattr(self._blank_model, "given_keys", {}), "model.")),
        }

    @property
    def identity(self) -> Identity:
        whole = self.whole
        return replicate_identity(self.config.tree, whole.graph.fingerprint, whole.splits.hash, self.source.digest)

    @property
    def result_key(self) -> str:
        return result_key(self.config.tree, self.whole.graph.fingerprint, self.whole.splits.hash, self.splits.indices)

    @property
    def run_key(self) -> str:
        return run_key(self.result_key, self.source.digest, self.config.model.name, self.config.dataset.name)

    def split_of(self, replicate: Replicate) -> Split:
        return next(split for split in self.splits.members if split.index == replicate.split)

    def folder_in(self, shelf: Path) -> Path:
        return stored_folder(shelf / key_of(self.identity), shelf / key_of(portable(self.identity)))

    @property
    def _blank_model(self) -> nn.Module:
        graph = self.graph
        return blank_model(self.config.model.factory(), graph.x.shape[1], graph.num_classes, graph.num_nodes)


@dataclass(frozen=True)
class _Check:
    task: Task

    def run(self, device: str, parent: Parent) -> None:
        check_model(self.task, device)
