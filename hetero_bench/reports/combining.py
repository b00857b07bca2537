"""A cell joins the runs that differ only in `seed`, and the points of a multirun's grid."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from statistics import fmean, stdev

from hetero_bench.base.grouping import grouped
from hetero_bench.records.caveats import cuts, searched_keys
from hetero_bench.records.result import MeanScore, Recipe
from hetero_bench.reports.labels import varying
from hetero_bench.reports.runs import Portion, Run
from hetero_bench.training.scoring.scores import best_on_validation

SEARCH_KEYS = ("sweep.name", "sweep.sampler", "sweep.space", "sweep.trials", "sweep.pruner", "sweep.select")


def combined(runs: list[Run]) -> list[Run]:
    """Join one model's runs on the same splits. Of two with the same settings and seed, the older stays by itself."""
    grids, others = [], []
    for siblings in grouped(runs, _grid_of).values():
        points, repeats = _pools(siblings)
        if len(points) > 1:
            grids.append(_grid(points))
            others += repeats
        else:
            others += siblings
    pools, repeats = _pools(others)
    return [*grids, *pools, *repeats]


def _grid_of(run: Run) -> Hashable:
    if not run.multirun:
        return run
    return run.result.line or run.multirun, run.seeds, run.result.state, tuple(cuts(run.result))


def _all_but_seed(run: Run) -> str:
    result = run.result
    unasked = {"seed", *searched_keys(result)}
    values = {key: value for key, value in result.scored_settings.items() if key not in unasked}
    asked = {key: value for key, value in values.items() if key.startswith(("model.", "graph.", "train."))}
    search = {key: value for key, value in result.settings.items() if key.startswith(SEARCH_KEYS) and result.sweep}
    numbers = {key: float(value) for key, value in asked.items() if type(value) is int}  # 0 is 0.0
    return repr([sorted((asked | numbers | search).items()), run.seeds, run.trials, result.state])


def _pools(runs: list[Run]) -> tuple[list[Run], list[Run]]:
    pools, repeats = [], []
    for alike in grouped(sorted(runs, key=lambda run: run.date), _all_but_seed).values():
        by_seed = grouped(alike, lambda run: run.result.settings["seed"])
        newest = [by_seed[seed][-1] for seed in sorted(by_seed)]
        repeats += [run for run in alike if run not in newest]
        portions = [replace(run.portions[0], first_seed=number * run.seeds) for number, run in enumerate(newest)]
        pools.append(_joined(newest[0], portions, newest) if len(newest) > 1 else newest[0])
    return pools, repeats


def _grid(points: list[Run]) -> Run:
    """Each split takes the point that is best on its own validation nodes. A tie goes by the settings, not by time."""
    points = sorted(points, key=_all_but_seed)
    winners = {split: best_on_validation(points, partial(_val, split)) for split in points[0].result.split.indices}
    portions = [replace(portion, splits=(split,)) for split, winner in winners.items() for portion in winner.portions]
    typical = Counter(winners.values()).most_common(1)[0][0]
    run = _joined(typical, portions, [member for point in points for member in point.members])
    settings = [point.result.scored_settings for point in points]
    keys = [key for key in varying(settings, settings[0]) if key != "seed"]
    recipe = Recipe(name=run.result.recipe.name, changed=sorted({*run.result.recipe.changed, *keys}))
    return replace(
        run,
        result=run.result.model_copy(update={"recipe": recipe, "published": None}),
        grid_keys=tuple(keys),
        grid_trials=sum(point.trials if point.result.sweep else 1 for point in points),
    )


def _val(split: int, run: Run) -> float:
    scores = [row.val for row in run.result.replicates if row.split == split and row.val is not None]
    return fmean(scores) if scores else -1


def _joined(typical: Run, portions: list[Portion], members: list[Run]) -> Run:
    rows = [row.model_copy(update={"seed": each.first_seed + row.seed}) for each in portions for row in each.rows]
    complete = [row for row in rows if row.state == "complete"]
    val, test = _spread([row.val for row in complete]), _spread([row.test for row in complete])
    result = typical.result.model_copy(update={"replicates": rows, "val": val, "test": test})
    return Run(result, joined_portions=tuple(portions), joined_runs=tuple(members))


def _spread(scores: list[float | None]) -> MeanScore:
    known = [score for score in scores if score is not None]
    return MeanScore(mean=fmean(known) if known else None, std=stdev(known) if len(known) > 1 else None)
