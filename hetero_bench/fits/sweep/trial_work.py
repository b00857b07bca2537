"""A worker's part in a sweep: training some points of one shape, with one seed. It sees validation scores only."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from hetero_bench.base.grouping import grouped
from hetero_bench.config.schema import Config
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.fits.sweep.turns import Turn, TurnEnd
from hetero_bench.fits.sweep.unfinished import Unfinished
from hetero_bench.records.trials import DIVERGED
from hetero_bench.training.failures import blaming_settings
from hetero_bench.training.history import History
from hetero_bench.training.loop import Trainer
from hetero_bench.training.machine import tuned_process
from hetero_bench.training.plan import Plan, make_plan
from hetero_bench.training.resuming import Shelf
from hetero_bench.training.stack import can_share_stack
from hetero_bench.training.task import Outcome, Replicate, Variant
from hetero_bench.training.workers.dispatch import Parent
from hetero_bench.training.workers.stacks import Reporter


@dataclass(frozen=True)
class Checkpoint:
    """The mean best validation score so far, by a turn's place in its work. The answer lists the places to prune."""

    step: int
    vals: dict[int, float]


class Row(NamedTuple):
    place: int  # of its turn in the work
    replicate: Replicate


@dataclass(frozen=True, eq=False)
class TrialWork:
    config: Config
    graphs: Graphs
    turns: list[Turn]
    cores: int
    rows: int  # the most in a stack
    unfinished: Unfinished

    @blaming_settings()
    def run(self, device: str, parent: Parent) -> list[TurnEnd]:
        """The parent is told the share of this work that is done, and is asked at each `Checkpoint`."""
        parent.tell(0.0)  # which lets it report what ended before
        alone = {"train.seeds": 1, "train.workers": 1, "train.device": device, "train.save": False}
        points = {repr(turn.point): turn.point for turn in self.turns}
        configs = {name: self.config.with_values(point | alone) for name, point in points.items()}
        variants = {name: self._variant(config) for name, config in configs.items()}
        task = Experiment.load(next(iter(configs.values())), self.graphs).task
        plan = make_plan(task, self.cores)  # for all the epochs, so that a rung is the start of the whole training
        epochs = math.ceil(task.settings.epochs * self.turns[0].share)
        task = replace(task, settings=replace(task.settings, epochs=epochs))

        models = [variant.model for variant in variants.values()]
        can_share = len(models) == 1 or can_share_stack(models, task.x.shape[1], task.num_classes)
        stacks = self._stacks(plan, can_share)
        every = self.config.sweep.prune_every if self.config.sweep.pruner == "median" else None
        with tuned_process(plan.threads, plan.kernels):
            by_turn = [variants[repr(turn.point)] for turn in self.turns]
            trainer = Trainer(task, device, plan.spills)
            training = _Training(trainer, by_turn, sum(map(len, stacks)), Reporter(parent, device), every)
            for stack in stacks:
                self._train(training, stack, is_last=stack is stacks[-1])
        return [training.end_of(place) for place in range(len(self.turns))]

    def _train(self, training: "_Training", stack: list[Row], is_last: bool) -> None:
        """The last stack's outcomes go straight to the ledger. A pruned turn's are those of no whole training."""
        rows = [row for row in stack if row.place not in training.pruned]
        named = [(self.turns[row.place], row.replicate) for row in rows]
        outcomes = self.unfinished.finished(named)
        if outcomes is None:
            shelf = self.unfinished.shelf(named)
            outcomes = training.train(rows, shelf)
            if not is_last and training.pruned.isdisjoint(row.place for row in rows):
                for (turn, _), outcome in zip(named, outcomes, strict=True):
                    self.unfinished.keep(turn, outcome)
                shelf.discard()
        for row, outcome in zip(rows, outcomes, strict=True):
            training.outcomes[row.place].append(outcome)

    def _variant(self, config: Config) -> Variant:
        """Other splits' scores decide a row's neighbours if they steer searches, or end their rows early."""
        train = config.train
        neighbours_vary = self.turns[0].split is not None or train.patience is not None
        apart = config.sweep.select == "per_split" and neighbours_vary
        return Variant(config.model.factory(), train.lr, train.weight_decay, apart)

    def _stacks(self, plan: Plan, can_share: bool) -> list[list[Row]]:
        places = range(len(self.turns))
        groups = grouped(places, lambda place: can_share or repr(self.turns[place].point)).values()
        own = [Row(place, Replicate(turn.split, 0)) for place, turn in enumerate(self.turns) if turn.split is not None]
        stacks = []
        for group in groups:
            if own:
                rows = [own[place] for place in group]
                stacks += [rows[start : start + self.rows] for start in range(0, len(rows), self.rows)]
            else:
                stacks += [[Row(place, split) for place in group for split in splits] for splits in plan.stacks]
        return stacks


class _Training:
    """A turn is known by its place among `variants`."""

    def __init__(
        self, trainer: Trainer, variants: list[Variant], rows: int, reporter: Reporter, ask_every: int | None
    ) -> None:
        self.trainer = trainer
        self.variants = variants
        self.rows = rows  # over all stacks
        self.reporter = reporter
        self.ask_every = ask_every
        self.epochs = trainer.task.settings.epochs
        self.outcomes: list[list[Outcome]] = [[] for _ in variants]
        self.pruned: set[int] = set()

    def train(self, rows: list[Row], shelf: Shelf) -> list[Outcome]:
        places = [row.place for row in rows]
        variants = [self.variants[place] for place in places]
        replicates = tuple(row.replicate for row in rows)
        return self.trainer.train(replicates, partial(self._on_epoch, places), variants, shelf)

    def end_of(self, place: int) -> TurnEnd:
        outcomes = self.outcomes[place]
        epochs = sum(outcome.epochs for outcome in outcomes)
        vals = {outcome.replicate.split: outcome.val for outcome in outcomes if outcome.state == "complete"}
        error = DIVERGED if len(vals) < len(outcomes) else ""
        if place in self.pruned:
            return TurnEnd(pruned=True, error=error, epochs=epochs)
        return TurnEnd(vals, error=error, epochs=epochs)

    def _on_epoch(self, places: list[int], done: int, history: History) -> None:
        self.pruned.update(places[row] for row in history.stopped)  # as they were before the stack was resumed
        finished = sum(map(len, self.outcomes)) + history.rows[0]
        self.reporter.report((finished + len(history.rows) * done / self.epochs) / self.rows)
        is_whole = len(history.rows) == len(places)  # a stack that ran out of memory is trained in parts
        if self.ask_every and done % self.ask_every == 0 and is_whole:
            self._ask(places, done, history)

    def _ask(self, places: list[int], done: int, history: History) -> None:
        before = len(self.outcomes[places[0]])
        is_last_stack = before + places.count(places[0]) == self.rows // len(self.variants)
        if is_last_stack and done == self.epochs:  # nothing is left to save
            return
        asking = set(places) - self.pruned
        if self.rows == len(self.variants):  # a row that has ended is asked no more, however long its stack goes on
            asking &= {places[history.live[row]] for row in history.going_on()}
        scores = {place: [outcome.val for outcome in self.outcomes[place]] for place in asking}
        for place, score in zip(places, history.best_scores().tolist(), strict=True):
            if place in scores:
                scores[place].append(score)
        means = {place: sum(vals) / len(vals) for place, vals in scores.items() if math.isfinite(sum(vals))}
        self.pruned.update(self.reporter.parent.ask(Checkpoint(before * self.epochs + done, means)))
        history.stop(row for row, place in enumerate(places) if place in self.pruned)
