"""Choosing a sweep's winners on validation, and preparing their training with all seeds."""

from dataclasses import dataclass, replace

from hetero_bench.base.errors import UserError
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.fits.sweep.findings import most_typical
from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.turns import Point
from hetero_bench.fits.trainings import Trainings
from hetero_bench.records.trials import TRIALS, Trial
from hetero_bench.reports.selection import best_for_split, best_trial
from hetero_bench.training.plan import make_plan


@dataclass(frozen=True)
class Winners:
    best: Point  # the one to use from here on
    by_split: dict[int, Point]  # empty if all splits take `best`

    @classmethod
    def among(cls, trials: list[Trial], space: Space, splits: list[int]) -> "Winners":
        """`splits` are those that choose for themselves."""
        if not splits:
            return cls(_required(best_trial(trials), trials, "").point, {})
        by_split = {}
        for split in splits:
            own = [trial for trial in trials if trial.split in (None, split)]
            by_split[split] = _required(best_for_split(own, split), own, f" on split {split}").point
        best = best_trial([trial for trial in trials if trial.split is None])
        return cls(best.point if best else most_typical(space, list(by_split.values())), by_split)

    def trainings(self, whole: Trainings, graphs: Graphs, threads: int) -> dict[str, Trainings]:
        """By the name of the config file that runs each again. `whole` is of the best point on all splits."""
        if not self.by_split:
            return {"best": whole}
        groups = {}
        for split, point in self.by_split.items():
            config = whole.experiment.config.with_values(point | {"split.indices": [split]})
            experiment = replace(Experiment.load(config, graphs), like=whole.experiment)
            task = replace(experiment.task, settings=replace(config.train, workers=1))
            plan = replace(make_plan(task, cores=threads), devices=whole.plan.devices)
            groups[f"best_split_{split}"] = Trainings(experiment, plan, whole.shelf)
        return groups


def _required(best: Trial | None, trials: list[Trial], where: str) -> Trial:
    if best is None:
        error = next(trial.error for trial in trials if trial.error)
        raise UserError(f"No trial finished{where}; the first failed with: {error}. See {TRIALS}.")
    return best
