"""The marks in a table of scores, and the words that explain them. The report and the studies share both."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal import count
from hetero_bench.records.caveats import has_fallback_recipe, shortfalls
from hetero_bench.records.result import RESULT
from hetero_bench.reports.pages.page import Entry, percent
from hetero_bench.reports.runs import Run
from hetero_bench.reports.significance import p_against_best
from hetero_bench.reports.statistics import ALPHA
from hetero_bench.training.scores import SCORES

SHORTENED = "†"
MOST_WAYS = 3  # in which a caption spells out the splits and seeds


@dataclass(frozen=True, eq=False)
class Standings:
    """One column's runs, by the names of their rows. A run that stands alone gets no mark."""

    runs: Mapping[str, Run]

    @cached_property
    def best(self) -> list[str]:
        """More than one only in a tie."""
        if len(self.runs) < 2:
            return []
        top = max(run.mean for run in self.runs.values())
        return [row for row, run in self.runs.items() if top - run.mean < 1e-12]

    @cached_property
    def p_values(self) -> dict[str, float]:
        """Empty where no test is possible."""
        if not self.best:
            return {}
        others = p_against_best({row: run.answers for row, run in self.runs.items()}, self.best[0])
        return others | dict.fromkeys(self.best, 1.0) if others else {}

    def is_level(self, row: str) -> bool:
        """Whether it is the best, or not significantly worse."""
        return row in self.best or self.p_values.get(row, 0) >= ALPHA

    def entry(self, row: str, details: tuple[str, ...]) -> Entry:
        run = self.runs[row]
        return Entry(
            percent(run.mean, run.std),
            details,
            marks=SHORTENED if shortfalls(run.result) else "",
            bold=row in self.best,
            underlined=self.is_level(row) and row not in self.best,
            link=run.result.folder / RESULT,
        )

    def limits(self, column: str) -> Iterator[str]:
        """What the test had to do without."""
        if not self.best:
            return
        if not self.p_values:
            yield f"No test on {column}: it needs two splits, or two seeds and predictions.npz."
            return
        if untested := [row for row in self.runs if row not in self.p_values]:
            yield f"No test on {column} for {', '.join(untested)}: too few splits are shared with the best."
        if rows := [row for row, run in self.runs.items() if not run.answers.credits]:
            yield (
                f"On {column}, the folders of {', '.join(rows)} lack their predictions, "
                "so a weaker test on the splits' scores stands in."
            )
        if rows := [row for row, run in self.runs.items() if run.answers.credits and run.answers.reads is None]:
            yield (
                f"On {column}, the folders of {', '.join(rows)} lack the edges, "
                "so the test cannot allow for their nodes' shared neighbours."
            )


def tuning_budget(run: Run, tried: int = 1) -> str:
    """`tried` counts the settings that validation chose among, if that is more than the run's own trials."""
    if run.trials:
        return count(max(tried, run.trials), "shared trial" if run.result.is_tuned_on_all_splits else "trial")
    if tried > 1:
        return f"best of {tried}"
    if run.result.members:
        return f"a blend of {len(run.result.members)}"
    if has_fallback_recipe(run.result) or set(run.result.recipe.changed) - {"train.epochs"}:
        return "untuned"
    return "authors' settings"


def caption(columns: Mapping[str, Standings], budgets: Mapping[str, Mapping[str, str]]) -> str:
    """`budgets` has the tuning budgets by row, then by column."""
    runs = [run for column in columns.values() for run in column.runs.values()]
    if not runs:
        return "No cell has a score."
    sentences = [
        f"Test {_scores(columns)} in percent: the mean ± the standard deviation over {_protocols(runs)}.",
        "The best is bold, and those not significantly worse are underlined "
        f"(a paired test on the test nodes, at {ALPHA:.0%}).",
        f"Tuning: {_budgets(budgets)}.",
    ]
    if caution := selection_caution(runs):
        sentences.append(caution)
    if any(shortfalls(run.result) for run in runs):
        sentences.append(f"{SHORTENED}: a shortened run.")
    return " ".join(sentences)


def selection_caution(runs: list[Run]) -> str:
    """What a table must say if all splits chose some cell's settings together."""
    tuned = [run.result for run in runs if run.trials and run.splits > 1]
    shared = dict.fromkeys(result.title for result in tuned if result.is_tuned_on_all_splits)
    if not shared:
        return ""
    caution = "Shared trials choose one winner for all splits, as in the papers, which can flatter a score."
    if all(result.is_tuned_on_all_splits for result in tuned):
        return caution
    return f"{caution} Two protocols are mixed: that is so for {', '.join(shared)}; elsewhere each split chose its own."


def _scores(columns: Mapping[str, Standings]) -> str:
    scores = {name: run.result.score for name, column in columns.items() for run in column.runs.values()}
    usual, *others = sorted(grouped(scores, scores.__getitem__).items(), key=lambda pair: -len(pair[1]))
    exceptions = "; ".join(f"{SCORES[score].name} on {', '.join(names)}" for score, names in others)
    return f"{SCORES[usual[0]].name} ({exceptions})" if others else SCORES[usual[0]].name


def _protocols(runs: list[Run]) -> str:
    ways = sorted({(run.splits, run.seeds) for run in runs}, reverse=True)
    if len(ways) > MOST_WAYS:
        return f"up to {count(ways[0][0], 'split')} × {count(max(seeds for _, seeds in ways), 'seed')}"
    return " or ".join(f"{count(splits, 'split')} × {count(seeds, 'seed')}" for splits, seeds in ways)


def _budgets(budgets: Mapping[str, Mapping[str, str]]) -> str:
    words = {}
    for row, by_column in budgets.items():
        if by_column:
            usual, *others = sorted(grouped(by_column, by_column.__getitem__).items(), key=lambda pair: -len(pair[1]))
            exceptions = "; ".join(f"{budget} on {', '.join(names)}" for budget, names in others)
            words[row] = f"{usual[0]} ({exceptions})" if others else usual[0]
    alike = grouped(words, words.__getitem__)
    if len(alike) == 1 and len(words) > 1:
        return f"{next(iter(alike))} for every model"
    return "; ".join(f"{budget} for {', '.join(rows)}" for budget, rows in alike.items())
