import math
import shlex

import numpy as np
import pandas as pd

from hetero_bench.fits.sweep.axes import Axis
from hetero_bench.fits.sweep.findings import SweepFindings
from hetero_bench.records.result import Sweep
from hetero_bench.records.trials import describe_point
from hetero_bench.reports.labels import short_value
from hetero_bench.reports.pages.charts import COLORS, Chart, Panel, shorten
from hetero_bench.reports.pages.page import Block, Command, Heading, Page, Row, Tabular, percent

BLUE, ORANGE = COLORS[:2]


def sweep_page(title: str, score: str, sweep: Sweep, findings: SweepFindings) -> Page:
    label = f"Validation {score} (%)"
    blocks: list[Block] = [_opening(sweep, findings)]
    if findings.axes:
        blocks += [Heading("Which keys mattered"), _keys(findings)]
        if sweep.widen:
            blocks += ["The score is still rising at an end of a range. To search further, add this to the command:"]
            blocks += [Command(shlex.join(sweep.widen))]
        blocks += [_scores_by_key(findings, label, sweep)]
    blocks += [Heading("The best score against trials"), _best_so_far(findings, label, sweep)]
    if sweep.best_by_split:
        rows: list[Row] = [
            [str(split), *(short_value(point[axis.key]) for axis in findings.axes)]
            for split, point in sweep.best_by_split.items()
        ]
        header = ["Split", *(axis.key for axis in findings.axes)]
        winners = Tabular("winners", "Each was chosen on its own split.", header, rows)
        blocks += [Heading("Each split's winner"), winners]
    return Page(f"Sweep of {title}", blocks)


def _opening(sweep: Sweep, findings: SweepFindings) -> str:
    states = ", ".join(f"{number:,} {state}" for state, number in sweep.counts.items() if number)
    if sweep.searches > 1:
        how = f"Each of the {sweep.searches} splits had a search of its own, with {sweep.trials} trials ({states})."
    elif sweep.best_by_split:
        how = f"Each trial trained on all splits ({states}), and each split took its own winner."
    else:
        how = f"Each trial trained on all splits ({states}), and one winner was chosen for all."
    return f"{how} The point to use from here on is {describe_point(findings.best)}. No test score is on this page."


def _keys(findings: SweepFindings) -> Tabular:
    rows: list[Row] = []
    for axis in findings.axes:
        share, means, best = findings.importance.get(axis.key), findings.means(axis).values(), findings.best[axis.key]
        end = {-1: "lowest", 0: "", 1: "highest"}[axis.end_of(best)]
        spread = f"{percent(min(means))} to {percent(max(means))}"
        rows.append([axis.key, "–" if share is None else f"{share:.0%}", spread, short_value(best), end])
    caption = (
        "Importance is a key's share of the variation in the score, by Optuna's fANOVA. The shares add up to 100% "
        "however small that variation is, so read them beside the mean scores of the key's worst and best values."
    )
    return Tabular("keys", caption, ["Key", "Importance", "Mean score", "Best value", "At an end"], rows)


def _scores_by_key(findings: SweepFindings, label: str, sweep: Sweep) -> Chart:
    def draw(panels: list[Panel]) -> None:
        for panel, axis in zip(panels, findings.axes, strict=True):
            _draw_key(panel, axis, findings)
            panel.set_ylabel(label)

    caption = "The score of each point against each key's value."
    if sweep.searches > 1:
        caption += " Splits differ in difficulty, so each split's scores are shifted to a common mean."
    if sweep.pruned:
        caption += " A pruned trial counts with the score that it had reached."
    across = 2 if len(findings.axes) == 4 else 3
    return Chart("keys", caption, pd.DataFrame(), draw, len(findings.axes), across, panel_inches=(3.8, 2.7))


def _draw_key(panel: Panel, axis: Axis, findings: SweepFindings) -> None:
    scatter = np.random.default_rng(0)
    for is_pruned, name in {False: "A point", True: "A pruned point"}.items():
        samples = [sample for sample in findings.samples if sample.is_pruned == is_pruned]
        if not samples:
            continue
        x = np.array([axis.position(sample.point[axis.key]) for sample in samples])
        if axis.listed:  # so that equal scores do not hide each other
            x += scatter.uniform(-0.12, 0.12, len(x)) / axis.groups
        y = [100 * sample.val for sample in samples]
        panel.scatter(x, y, s=14, alpha=0.5, edgecolors=BLUE, facecolors="none" if is_pruned else BLUE, label=name)
    if axis.listed:
        centres = ticks = np.linspace(0, 1, axis.groups)
        names = axis.listed
    else:
        centres, ticks = (np.arange(axis.groups) + 0.5) / axis.groups, np.linspace(0, 1, 4)
        names = [axis.value_at(tick) for tick in ticks]
    means, line = findings.means(axis), "-" if axis.is_ordered else ""
    heights = [100 * mean for mean in means.values()]
    panel.plot(centres[list(means)], heights, color=ORANGE, marker="D", linestyle=line, label="The mean")
    panel.axvline(axis.position(findings.best[axis.key]), color="black", linestyle=":", label="The best value")
    texts = [shorten(short_value(name), 16) for name in names]
    panel.set_xticks(ticks, texts, rotation=45 if len("".join(texts)) > 36 else 0)
    panel.set(xlim=(-0.12, 1.12), xlabel=axis.key)


def _best_so_far(findings: SweepFindings, label: str, sweep: Sweep) -> Chart:
    searches: dict[int | None, list[float]] = {}
    for trial in findings.trials:
        val = trial.val if trial.state == "complete" else None
        searches.setdefault(trial.split, []).append(math.nan if val is None else 100 * val)
    curves = pd.DataFrame(searches).cummax().ffill()
    numbers = curves.index + 1

    def draw(panels: list[Panel]) -> None:
        (panel,) = panels
        if len(searches) > 1:
            lines = panel.step(numbers, curves, where="post", color=BLUE, alpha=0.35, linewidth=1)
            lines[0].set_label("One split")
        name = "The mean over the splits"
        mean = curves.mean(axis=1, skipna=False)
        panel.step(numbers, mean, where="post", color=ORANGE, marker="D", markevery=[-1], linewidth=2, label=name)
        panel.set(xlabel="Trials", ylabel=label, xlim=(0, len(numbers) + 1))
        panel.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]

    caption = "The best score among the complete trials so far."
    if not findings.space.is_grid:
        caption += " If it still climbs at the right, raise sweep.trials: the finished trials are kept."
    return Chart("best", caption, curves, draw, panel_inches=(6, 2.8))
