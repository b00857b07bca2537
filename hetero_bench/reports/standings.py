from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal import count
from hetero_bench.config.overrides import override_key
from hetero_bench.records.caveats import has_fallback_recipe, has_recipe_from_test, shortfalls
from hetero_bench.records.result import RESULT
from hetero_bench.reports.labels import varying
from hetero_bench.reports.pages.page import Entry, percent
from hetero_bench.reports.runs import Run
from hetero_bench.reports.significance import p_against_best
from hetero_bench.reports.statistics import ALPHA
from hetero_bench.training.scoring.scores import SCORES

SHORTENED, REFERENCE = "†", "R"
MOST_WAYS = 3  # in which a caption spells out the splits and seeds

Place = tuple[str, str]  # a row and a column


@dataclass(frozen=True, eq=False)
class Standings:
    """It holds one column's runs, by the names of their rows. A run that stands alone gets no mark."""

    runs: Mapping[str, Run]

    @cached_property
    def best(self) -> list[str]:
        if len(self.runs) < 2:
            return []
        top = max(run.mean for run in self.runs.values())
        return [row for row, run in self.runs.items() if top - run.mean < 1e-12]

    @cached_property
    def p_values(self) -> dict[str, float]:
        """There are none where no test is possible."""
        if not self.best:
            return {}
        others = p_against_best({row: run.answers for row, run in self.runs.items()}, self.best[0])
        return others | dict.fromkeys(self.best, 1.0) if others else {}

    def is_level(self, row: str) -> bool:
        return row in self.best or self.p_values.get(row, 0) >= ALPHA

    def entry(self, row: str, details: tuple[str, ...]) -> Entry:
        run = self.runs[row]
        return Entry(
            percent(run.mean, run.std),
            details,
            marks=(SHORTENED if shortfalls(run.result) else "") + (REFERENCE if run.is_reference else ""),
            bold=row in self.best,
            underlined=self.is_level(row) and row not in self.best,
            link=run.result.folder / RESULT,
        )

    def limit(self, row: str) -> str | None:
        if not self.best:
            return None
        answers = self.runs[row].answers
        if not self.p_values:
            return "There is no test without two splits, or two seeds and their predictions"
        if row not in self.p_values:
            return "There is no test where too few splits are shared with the best"
        if not answers.credits:
            return "A weaker test on the splits' scores stands in where the folders lack their predictions"
        if answers.reads is None:
            return "The test cannot allow for shared neighbours where the folders lack the edges"
        return None


def limits_note(columns: Mapping[str, Standings]) -> list[str]:
    limits = {(row, name): column.limit(row) for name, column in columns.items() for row in column.runs}
    by_limit = grouped(limits, limits.__getitem__)
    sentences = [f"{limit} ({which_cells(places, limits)})." for limit, places in by_limit.items() if limit]
    return [" ".join(sentences)] if sentences else []


def which_cells(places: Collection[Place], among: Collection[Place]) -> str:
    """Name some cells in few words: by whole rows, by whole columns, and the rest by name."""
    if set(places) == set(among):
        return "all cells"
    others = [place for place in among if place not in places]
    rows = [row for row, _ in places if all(row != other for other, _ in others)]
    rest = [(row, column) for row, column in places if row not in rows]
    columns = [column for _, column in rest if all(column != other for _, other in others)]
    by_row = grouped((place for place in rest if place[1] not in columns), lambda place: place[0])
    alike = grouped(by_row, lambda row: ", ".join(column for _, column in by_row[row]))
    phrases = [", ".join(dict.fromkeys(rows)), f"all on {', '.join(dict.fromkeys(columns))}" if columns else ""]
    phrases += [f"{', '.join(names)} on {where}" for where, names in alike.items()]
    return "; ".join(filter(None, phrases))


def replicates_beneath(runs: Collection[Run]) -> dict[Run, str]:
    words = {run: f"{count(run.splits, 'split')} × {count(run.seeds, 'seed')}" for run in runs}
    usual = max(words.values(), key=list(words.values()).count, default="")
    return {run: text for run, text in words.items() if text != usual}


def tuning_budget(run: Run) -> str:
    result = run.result
    caution = " (chosen on test data)" if has_recipe_from_test(result) else ""
    if run.trials:
        trials = count(run.trials, "shared trial" if run.has_shared_trials else "trial")
        start = f" from authors' settings{caution}" if caution else ""
        return f"{trials}{start}" if run.has_own_search or result.tuned else f"{_as_winner(run)} of {trials}{start}"
    if result.members:
        return f"a blend of {sum(not member.left_out for member in result.members)}"
    if has_fallback_recipe(result) or set(result.recipe.changed) - {"train.epochs", "train.precision"}:
        return "untuned"
    return f"authors' settings{caution}"


def _as_winner(run: Run) -> str:
    """Say how a run stands to the winner that it starts from. Only a study knows which run that is."""
    result = run.result
    keys = {key for key in result.scored_settings if key.startswith(("model.", "graph.", "train."))}
    if run.winner is None:
        return "a start from the winner" if keys & set(map(override_key, result.overrides)) else "the winner"
    keys -= {"train.epochs"}  # a budget's cut has its own mark
    is_varied = run.graph != run.winner.graph or varying([result.settings, run.winner.result.settings], keys)
    return "an untuned variant of the winner" if is_varied else "the winner"


def caption(columns: Mapping[str, Standings], marks: bool = True) -> str:
    """Without `marks`, it is for a table of bare values."""
    runs = [run for column in columns.values() for run in column.runs.values()]
    if not runs:
        return "No cell has a score."
    scores = {name: SCORES[run.result.score].name for name, column in columns.items() for run in column.runs.values()}
    sentences = [f"Test {_usual(scores)} in percent: the mean ± the standard deviation over {_protocols(runs)}."]
    if marks:
        sentences.append(
            "The best is bold, and those not significantly worse are underlined "
            f"(a paired test on the test nodes, at {ALPHA:.0%})."
        )
    sentences.append(f"Tuning: {_budgets(columns)}.")
    cells = {(row, name): run for name, column in columns.items() for row, run in column.runs.items()}
    for precision, places in grouped(cells, lambda place: cells[place].result.settings.get("train.precision")).items():
        if precision in ("bf16", "tf32"):
            sentences.append(f"Dense products in {precision}: {which_cells(places, cells)}.")
    if caution := selection_caution(runs):
        sentences.append(caution)
    if marks and any(shortfalls(run.result) for run in runs):
        sentences.append(f"{SHORTENED}: a shortened run.")
    if marks and any(run.is_reference for run in runs):
        sentences.append(f"{REFERENCE}: a reference run, which ships with hetero-bench.")
    return " ".join(sentences)


def selection_caution(runs: list[Run]) -> str:
    tuned = [run for run in runs if run.trials and run.splits > 1]
    shared = dict.fromkeys(run.result.title for run in tuned if run.has_shared_trials)
    if not shared:
        return ""
    caution = "Shared trials choose one winner for all splits, as in the papers, which can flatter a score."
    if all(run.has_shared_trials for run in tuned):
        return caution
    return f"{caution} Two protocols are mixed: that is so for {', '.join(shared)}; elsewhere each split chose its own."


def _usual(by_column: Mapping[str, str]) -> str:
    """Give the words that most columns have, with the exceptions in brackets."""
    usual, *others = sorted(grouped(by_column, by_column.__getitem__).items(), key=lambda pair: -len(pair[1]))
    exceptions = "; ".join(f"{words} on {', '.join(names)}" for words, names in others)
    return f"{usual[0]} ({exceptions})" if others else usual[0]


def _protocols(runs: list[Run]) -> str:
    ways = sorted({(run.splits, run.seeds) for run in runs}, reverse=True)
    if len(ways) > MOST_WAYS:
        return f"up to {count(ways[0][0], 'split')} × {count(max(seeds for _, seeds in ways), 'seed')}"
    return " or ".join(f"{count(splits, 'split')} × {count(seeds, 'seed')}" for splits, seeds in ways)


def _budgets(columns: Mapping[str, Standings]) -> str:
    budgets: dict[str, dict[str, str]] = {}
    for name, column in columns.items():
        for row, run in column.runs.items():
            budgets.setdefault(row, {})[name] = tuning_budget(run)
    words = {row: _usual(by_column) for row, by_column in budgets.items()}
    alike = grouped(words, words.__getitem__)
    if len(alike) == 1 and len(words) > 1:
        return f"{next(iter(alike))} for every model"
    return "; ".join(f"{budget} for {', '.join(rows)}" for budget, rows in alike.items())
