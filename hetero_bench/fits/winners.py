"""Training each split at a point of its own, as a sweep does with its winners, and its rerun.yaml once more."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import fmean

from hetero_bench.config.protocol import departures
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.fits.fit import Details
from hetero_bench.fits.trainings import Trainings
from hetero_bench.records.result import Point, Recipe
from hetero_bench.training.plan import make_plan


def trainings_by_split(whole: Trainings, points: Mapping[int, Point], graphs: Graphs) -> dict[int, Trainings]:
    """`whole` has the settings that the points leave open, and all the splits."""
    groups = {}
    for split, point in points.items():
        config = whole.experiment.config.with_values(point | {"split.indices": [split], "sweep.winners": None})
        experiment = replace(Experiment.load(config, graphs), like=whole.experiment)
        task = replace(experiment.task, settings=replace(config.train, workers=1))
        plan = replace(make_plan(task, cores=whole.plan.threads), devices=whole.plan.devices)
        groups[split] = Trainings(experiment, plan, whole.shelf)
    return groups


def winners_details(whole: Experiment, groups: list[Trainings], keys: Iterable[str]) -> Details:
    """No published score is for settings that differ by split."""
    changed = sorted({*departures(whole.config), *keys})
    details = Details(recipe=Recipe(name=whole.config.recipe.name, changed=changed), published=None)
    if sizes := [group.experiment.parameters for group in groups if group.experiment.parameters]:
        details["parameters"] = round(fmean(sizes))
    return details
