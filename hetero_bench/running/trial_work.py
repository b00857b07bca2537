"""A worker's part in a sweep: training some points of one shape, with one seed. It sees validation scores only."""

import math
from dataclasses import dataclass, replace
from functools import partial

from hetero_bench.config.schema import Config
from hetero_bench.records.trials import DIVERGED
from hetero_bench.running.dispatch import Parent
from hetero_bench.running.experiment import Experiment
from hetero_bench.running.graphs import Graphs
from hetero_bench.running.replicates import Reporter
from hetero_bench.search.turns import Turn, TurnEnd
from hetero_bench.training.history import History
from hetero_bench.training.loop import Trainer
from hetero_bench.training.machine import tuned_process
from hetero_bench.training.plan import make_plan
from hetero_bench.training.stack import can_share_stack
from hetero_bench.training.task import Outcome, Stack, Variant


@dataclass(frozen=True)
class Checkpoint:
    """The mean best validation score so far, by a turn's place in its work. The answer lists the places to prune."""

    step: int
    vals: dict[int, float]


@dataclass(frozen=True, eq=False)
class TrialWork:
    config: Config
    graphs: Graphs
    turns: list[Turn]
    cores: int

    def run(self, device: str, parent: Parent) -> list[TurnEnd]:
        """The parent is told the share of this work that is done, and is asked at each `Checkpoint`."""
        alone = {"train.seeds": 1, "train.workers": 1, "train.device": device, "train.save": False}
        configs = [self.config.with_values(turn.point | alone) for turn in self.turns]
        variants = [Variant(c.model.factory(), c.train.lr, c.train.weight_decay) for c in configs]
        task = Experiment.load(configs[0], self.graphs).task
        plan = make_plan(task, self.cores)  # for all the epochs, so that a rung is the start of the whole training
        epochs = math.ceil(task.settings.epochs * self.turns[0].share)
        task = replace(task, settings=replace(task.settings, epochs=epochs))

        places = list(range(len(self.turns)))
        models = [variant.model for variant in variants]
        together = len(places) > 1 and can_share_stack(models, task.x.shape[1], task.num_classes)
        every = self.config.sweep.prune_every if self.config.sweep.pruner == "median" else None
        with tuned_process(plan.threads, plan.kernels):
            training = _Training(Trainer(task, device), variants, Reporter(parent, device), every)
            for group in [places] if together else [[place] for place in places]:
                for stack in plan.stacks:
                    training.train(group, stack)
        return [training.end_of(place) for place in places]


class _Training:
    """A point is known by its place among `variants`."""

    def __init__(self, trainer: Trainer, variants: list[Variant], reporter: Reporter, ask_every: int | None) -> None:
        self.trainer = trainer
        self.variants = variants
        self.reporter = reporter
        self.ask_every = ask_every
        self.splits = len(trainer.task.replicates)
        self.epochs = trainer.task.settings.epochs
        self.outcomes: list[list[Outcome]] = [[] for _ in variants]
        self.pruned: set[int] = set()

    def train(self, places: list[int], splits: Stack) -> None:
        """One stack, with a row for each of these points on each of these splits."""
        places = [place for place in places if place not in self.pruned and not self._has_diverged(place)]
        rows = [place for place in places for _ in splits]
        if rows:
            variants = [self.variants[place] for place in rows]
            outcomes = self.trainer.train(splits * len(places), partial(self._on_epoch, rows), variants)
            for place, outcome in zip(rows, outcomes, strict=True):
                self.outcomes[place].append(outcome)

    def end_of(self, place: int) -> TurnEnd:
        outcomes = self.outcomes[place]
        epochs = sum(outcome.epochs for outcome in outcomes)
        if self._has_diverged(place):
            return TurnEnd(error=DIVERGED, epochs=epochs)
        if place in self.pruned:
            return TurnEnd(pruned=True, epochs=epochs)
        return TurnEnd({outcome.replicate.split: outcome.val for outcome in outcomes}, epochs=epochs)

    def _has_diverged(self, place: int) -> bool:
        return any(outcome.state == "diverged" for outcome in self.outcomes[place])

    def _on_epoch(self, rows: list[int], done: int, history: History) -> None:
        finished = sum(map(len, self.outcomes)) + history.rows[0]
        self.reporter.report((finished + len(history.rows) * done / self.epochs) / (self.splits * len(self.variants)))
        is_whole = len(history.rows) == len(rows)  # a stack that ran out of memory is trained in parts
        if self.ask_every and done % self.ask_every == 0 and is_whole:
            self._ask(rows, done, history)

    def _ask(self, rows: list[int], done: int, history: History) -> None:
        before = len(self.outcomes[rows[0]])
        if before + rows.count(rows[0]) == self.splits and done == self.epochs:  # nothing is left to save
            return
        scores = {place: [outcome.val for outcome in self.outcomes[place]] for place in set(rows) - self.pruned}
        for place, score in zip(rows, history.best_scores().tolist(), strict=True):
            if place in scores:
                scores[place].append(score)
        means = {place: sum(vals) / len(vals) for place, vals in scores.items() if math.isfinite(sum(vals))}
        self.pruned.update(self.reporter.parent.ask(Checkpoint(before * self.epochs + done, means)))
        history.stop(row for row, place in enumerate(rows) if place in self.pruned)
