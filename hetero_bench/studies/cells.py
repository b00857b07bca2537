from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, warn
from hetero_bench.config import recipes
from hetero_bench.config.checks import show
from hetero_bench.config.overrides import command_line, override_key
from hetero_bench.config.references import followers
from hetero_bench.config.resolvers import slug
from hetero_bench.config.schema import Config
from hetero_bench.config.study import SETTINGS, Budget, StudySettings, Values, matches, value_of
from hetero_bench.config.trees import flatten
from hetero_bench.data.sources import MissingDataError
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.identity import TIMED_KEYS, key_of, key_of_result
from hetero_bench.experiment.job import Job
from hetero_bench.records.folders import CELLS, read_results
from hetero_bench.records.migrations.digests import equal_sources
from hetero_bench.records.migrations.files import predates_general
from hetero_bench.records.migrations.settings import cell_config
from hetero_bench.records.result import RESULT, GraphResult, Result, SharedPoint, read_result
from hetero_bench.reports.reference_runs import ReferenceRun, read_shipped
from hetero_bench.reports.runs import Run
from hetero_bench.studies.selection import Selection
from hetero_bench.studies.winners import find_winner, origins_of, settings_of

SHORTENING_KEYS = {"train.epochs", "train.patience", "train.seeds", "split.indices", "split.count", "sweep.trials"}
# The cost of an edge and of a stored feature, and the fixed cost of a stack's epoch, each as a number of nodes.
EDGE_COST, FEATURE_COST, EPOCH_COST = 1 / 70, 1 / 150, 1400


@dataclass(frozen=True, eq=False)
class Cell:
    values: Values
    config: Config
    folder: Path | None = None  # None if its data is missing
    missing: str = ""
    cuts: tuple[str, ...] = ()
    trainings: int = 0
    work: float = 0  # roughly in proportion to its time
    overrides: tuple[str, ...] = ()
    tuned: SharedPoint | None = None
    keeps_stored_defaults: bool = False  # those of its stored result, which are not today's
    winner: Run | None = None  # the tuning that it starts from

    @property
    def title(self) -> str:
        subject = self.config.model.name if self.config.command == "train" else self.config.command
        return f"{subject} on {self.config.dataset.name}"

    @property
    def typed_keys(self) -> set[str]:
        return {override_key(override) for override in self.overrides}

    def result(self) -> GraphResult | None:
        """Return none while there is work left, which includes mending a damaged folder."""
        if self.folder is None or not (self.folder / RESULT).exists():
            return None
        try:
            result = read_result(self.folder)
        except UserError:
            return None
        return None if isinstance(result, Result) and not result.is_final else result


class Planner:
    def __init__(self, job: Job, study: StudySettings, budget: Budget) -> None:
        self.job, self.study, self.budget = job, study, budget
        self.selection = Selection.of(study, budget, job.overrides)
        self.unavailable: dict[str, str] = {}  # so that a download is tried once

    def is_cut(self, cells: list[Cell]) -> bool:
        """Say whether the budget or the command line made the study less than its file asks for."""
        typed = {override_key(override) for override in self.selection.overrides}
        return bool(self.selection.left_out or typed & SHORTENING_KEYS or any(cell.cuts for cell in cells))

    def cells(self) -> list[Cell]:
        """Any mistake in any of them shows now. Those on one graph are planned together, so it is read once."""
        listed = self.selection.cells
        order = sorted(range(len(listed)), key=lambda i: [repr(v) for v in listed[i].items() if "dataset" in v[0]])
        cells = {index: self.cell(listed[index]) for index in order}
        return [cells[index] for index in range(len(listed))]

    def cell(self, values: Values, point: Mapping[str, Any] | None = None) -> Cell:
        """With a `point`, the cell is trained there and not tuned."""
        overrides, shared = self.selection.overrides, self.study.shared_point
        if shared and (point is not None or value_of(values, "model") not in shared):
            overrides = tuple(o for o in overrides if override_key(o).split(".")[0] != "sweep")
        caps, changes = self._limits(values, {override_key(override) for override in overrides})
        chosen = {"command": "train", **values, **changes, **(point or {})}
        chosen.pop(SETTINGS, None)
        if point is None and value_of(values, "model") in shared:
            chosen.setdefault("sweep.select", "shared")
        try:
            config = self.job.compose(overrides, chosen)
            fallback = recipes.is_fallback(config.recipe.name, config.model.id, config.dataset.id)
            starts_tuned = values.get(SETTINGS) == "tuned" and config.command == "train"
            if config.model.id in self.study.tune and fallback and not (config.sweep.active or starts_tuned):
                chosen["sweep"] = "model"
                config = self.job.compose(overrides, chosen)
            if value_of(values, "model") in shared and config.sweep.active:
                config = config.with_values({"train.seeds": 1})  # its result only chooses the point
            typed = (*(f"{key}={show(value)}" for key, value in chosen.items() if key != "command"), *overrides)
            cell = Cell(values, config, cuts=tuple(f"{k}={show(v)}" for k, v in changes.items()), overrides=typed)
            return self._placed(cell, caps, starts_tuned)
        except UserError as error:
            described = " ".join(f"{key}={show(value)}" for key, value in values.items())
            raise UserError(f"In the cell {described}: {error}") from error

    def _limits(self, values: Values, typed: set[str]) -> tuple[dict[str, int], Values]:
        caps: dict[str, int] = {}
        changes: Values = {}
        for cut in self.study.cuts(self.budget):
            if matches(values, cut.where):
                caps, changes = (cut.given, cut.set) if cut.full else (caps | cut.given, changes | cut.set)
        keys = {"epochs": "train.epochs", "seeds": "train.seeds", "splits": "split.indices", "trials": "sweep.trials"}
        caps = {name: cap for name, cap in caps.items() if keys[name] not in typed} | self.budget.given
        return caps, {key: value for key, value in changes.items() if key not in typed}

    def _placed(self, cell: Cell, caps: dict[str, int], starts_tuned: bool) -> Cell:
        try:
            if lacking := [name for name in cell.config.dataset.reader.files() if name in self.unavailable]:
                return replace(cell, missing=self.unavailable[lacking[0]])
            experiment = Experiment.load(cell.config, self.job.graphs)
            if cell.config.command == "metrics":
                key = key_of([experiment.graph.fingerprint, cell.config.dataset.nic_neighbors])
                return replace(cell, folder=self._folder("metrics", cell.config, key), cuts=())
            if starts_tuned:
                cell = self._from_winner(cell)
            return self._training(_capped(cell, experiment, caps))
        except MissingDataError as error:
            if error.file not in self.unavailable:
                warn(str(error))
            self.unavailable[error.file] = f"{error.file} is missing from the data folder, or corrupt"
            return replace(cell, missing=self.unavailable[error.file])

    def _from_winner(self, cell: Cell) -> Cell:
        overrides = self.selection.overrides
        origins = origins_of(cell.values, self.study.common)
        for origin in origins:
            config = self.job.compose(overrides, {"command": "train", **origin})
            if winner := find_winner(Experiment.load(config, self.job.graphs), self._runs):
                following = followers(cell.config.references, cell.typed_keys).keys() - winner.tuned_keys
                found = settings_of(winner, cell.config)
                start = {key: value for key, value in found.items() if key not in cell.typed_keys | following}
                start["sweep.winner_of"] = winner.trials
                return replace(cell, config=cell.config.at(start), winner=winner)
        words = [f"{key}={show(value)}" for key, value in origins[-1].items() if not key.startswith("sweep")]
        raise UserError(
            f"settings: tuned needs a finished sweep of this model's present code on {config.dataset.name}, and "
            f"{config.paths.output} has none. Run `{command_line([*words, *overrides, 'sweep=model'])}` first."
        )

    def _training(self, cell: Cell) -> Cell:
        config = cell.config
        experiment = Experiment.load(config, self.job.graphs)
        if not self.job.config.cluster:  # whose GPUs cannot be seen from its login node
            experiment.check()
        source = experiment.source.digest
        trainings = len(experiment.task.replicates)
        apart = None  # what sets the cell apart from a plain run of the same settings
        if config.sweep.active:
            from hetero_bench.fits.sweep.folder import as_begun
            from hetero_bench.fits.sweep.space import Space

            space = as_begun(experiment, Space.of(config, cell.typed_keys, experiment.graph.directed), cell.typed_keys)
            config = space.config
            experiment = replace(experiment, config=config)
            trainings += len(space.slots) * len(experiment.splits.members)
            apart = [space.identity(), len(space.slots), config.sweep.sampler, config.sweep.pruner, config.sweep.select]
        elif self.study.view == "timing":
            apart = [flatten(config.tree)[name] for name in TIMED_KEYS]
        key = experiment.result_key
        cell_key = key_of([key, source, apart])
        folder = self._folder(config.model.name, config, cell_key)
        if apart is None:
            sources = equal_sources(source, is_built_in=config.model.convention is None)
            found = next((self._finished[key, s] for s in sources if (key, s) in self._finished), None)
            if not (found or cell.winner) and (stored := self._as_stored(cell, experiment, sources)):
                return self._training(stored)
            folder = found or folder
        cell = replace(cell, config=config, folder=folder, trainings=trainings, work=trainings * _work(experiment))
        if self.study.reference and cell.result() is None and (reference := self._references.get(cell_key)):
            graph = experiment.graph
            reference.unpack(graph.y, graph.edge_index, {each.index: each.test for each in experiment.splits.members})
            return replace(cell, folder=reference.result.folder)
        return cell

    def _as_stored(self, cell: Cell, experiment: Experiment, sources: list[str | None]) -> Cell | None:
        if (config := cell_config(experiment.config, cell.typed_keys)) is None:
            return None
        key = replace(experiment, config=config).result_key
        stored = (run.result for run in self._runs if run.is_cell and predates_general(run.result.line))
        if any(result.source in sources and key_of_result(result) == key for result in stored):
            return replace(cell, config=config, keeps_stored_defaults=True)
        return None

    def _folder(self, subject: str, config: Config, key: str) -> Path:
        return config.paths.output / CELLS / f"{slug(subject)}_{slug(config.dataset.name)}_{key}"

    @cached_property
    def _runs(self) -> list[Run]:
        return [Run(result) for result in read_results(self.job.config.paths.output, []) if not result.member_of]

    @cached_property
    def _references(self) -> dict[str, ReferenceRun]:
        shipped = read_shipped(self.job.config.paths.output)
        return {reference.result.folder.name.rpartition("_")[2]: reference for reference in shipped}

    @cached_property
    def _finished(self) -> dict[tuple[str, str | None], Path]:
        """Find the finished plain runs, whichever command made them. Of equal ones, the earliest counts."""
        results = [run.result for run in sorted(self._runs, key=lambda run: -run.started)]
        return {
            (key_of_result(result), result.source): result.folder
            for result in results
            if result.state == "complete" and result.sweep is None
        }


def _capped(cell: Cell, experiment: Experiment, caps: dict[str, int]) -> Cell:
    config, indices = cell.config, experiment.splits.indices
    changes: Values = {}
    cuts = list(cell.cuts)
    wanted = {"epoch": config.train.epochs, "split": len(indices), "seed": config.train.seeds}
    if config.sweep.active:
        from hetero_bench.fits.sweep.space import Space

        wanted["trial"] = len(Space.of(config, cell.typed_keys, experiment.graph.directed).slots)
    for noun, number in wanted.items():
        if (cap := caps.get(f"{noun}s", number)) < number:
            key = {"split": "split.indices", "trial": "sweep.trials"}.get(noun, f"train.{noun}s")
            changes[key] = indices[:cap] if noun == "split" else cap
            cuts.append(f"{cap:,} of {count(number, noun)}")
    typed = (*cell.overrides, *(f"{key}={show(value)}" for key, value in changes.items()))
    return replace(cell, config=config.at(changes), cuts=tuple(cuts), overrides=typed)


def _work(experiment: Experiment) -> float:
    """Estimate one training's work. A small graph's replicates share an epoch's fixed cost, if they are stacked."""
    config, size = experiment.config, experiment.task.size
    width, depth = config.model.arguments.get("hidden", 64) / 64, config.model.arguments.get("layers", 2) / 2
    layers = depth * width * (size.nodes * (width + 1) / 2 + EDGE_COST * size.edges)
    is_stacked = size.nodes <= 1000 and config.model.convention is None
    fixed = depth * EPOCH_COST / (len(experiment.task.replicates) if is_stacked else 1)
    return config.train.epochs * (layers + width * FEATURE_COST * size.stored_features + fixed)
