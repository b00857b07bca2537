"""Judge a paper's claims by our numbers. A comparison is decided only by an interval that lies to one side."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from statistics import fmean

import pandas as pd

from hetero_bench.config.study import Expectation, matches
from hetero_bench.reports.pages.page import Block, Entry, Row, Tabular, percent, points
from hetero_bench.reports.runs import Run
from hetero_bench.reports.significance import compare
from hetero_bench.reports.statistics import ALPHA, Difference
from hetero_bench.studies.results import CellResult, Grid, as_grid, columns_of
from hetero_bench.training.scoring.scores import best_on_validation

UNRUN = "Not all of its cells have a result."
MOST_LISTED = 6  # columns in a claim's evidence
ROUNDING = 1e-11


class Verdict(StrEnum):
    HELD = "held"
    FAILED = "did not hold"
    UNDECIDED = "undecided"
    UNTESTED = "not tested"

    @classmethod
    def of(cls, holds: bool) -> "Verdict":
        return cls.HELD if holds else cls.FAILED

    @classmethod
    def above(cls, threshold: float, low: float, high: float) -> "Verdict":
        if low > threshold:
            return cls.HELD
        return cls.FAILED if high < threshold else cls.UNDECIDED

    @classmethod
    def of_all(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        found = set(verdicts)
        if cls.FAILED in found:
            return cls.FAILED
        return cls.HELD if found == {cls.HELD} else cls.UNDECIDED


@dataclass(frozen=True)
class Claim:
    says: str
    verdict: Verdict = Verdict.UNTESTED
    evidence: str = UNRUN

    def under_a_cut(self) -> "Claim":
        if self.verdict != Verdict.FAILED:
            return self
        return replace(self, verdict=Verdict.UNDECIDED, evidence=f"{self.evidence} A cut budget cannot refute it.")


@dataclass(frozen=True)
class Exhibit:
    blocks: list[Block] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)


@dataclass(frozen=True)
class _Ruling:
    verdict: Verdict
    lead: float
    evidence: str


def judge(claim: Expectation, results: list[CellResult]) -> Claim:
    grid = as_grid([result for result in results if matches(result.cell.values, claim.where)])
    columns = claim.over or columns_of(grid)
    ours = {column: run for column in columns if (run := _best(grid, claim.best_of, column))}
    rivals = {column: run for column in columns if (run := _best(grid, claim.beats, column))}
    levels = claim.at_least if isinstance(claim.at_least, dict) else dict.fromkeys(columns, claim.at_least or 0.0)
    judged = ours.keys() & (rivals if claim.beats else levels).keys()
    if not columns or judged != set(columns):
        return Claim(claim.says)

    groups = {column: [column] for column in columns}
    if claim.on_average and len(columns) > 1:
        groups = {f"The mean of {len(columns)}": list(columns)}
    parts = []
    for name, group in groups.items():
        mean = fmean(ours[column].mean for column in group)
        if claim.beats:
            lead = Difference.average([compare(ours[column].answers, rivals[column].answers) for column in group])
            parts.append(_beats(name, mean, lead, claim.margin / 100, len(groups)))
        else:
            level = fmean(levels[column] for column in group) / 100
            verdict = Verdict.of(mean + claim.margin / 100 + ROUNDING >= level)
            parts.append(_Ruling(verdict, mean - level, f"{name}: {percent(mean)} against {percent(level)}"))
    return Claim(claim.says, Verdict.of_all(part.verdict for part in parts), _evidence(parts))


def _beats(name: str, mean: float, lead: Difference, margin: float, parts: int) -> _Ruling:
    """Any one of the `parts` can refute a claim, so they share the chance of doing so wrongly."""
    low, high = lead.interval()
    verdict = Verdict.above(-margin, low, lead.interval(ALPHA / parts)[1])
    doubt = f"a lead of {points(low)} to {points(high)}" if lead.is_tested else "no test is possible"
    return _Ruling(verdict, lead.mean, f"{name}: {percent(mean)} against {percent(mean - lead.mean)} ({doubt})")


def _evidence(parts: list[_Ruling]) -> str:
    if len(parts) <= MOST_LISTED:
        return "; ".join(part.evidence for part in parts) + "."
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(part.verdict for part in parts).most_common())
    weakest = min(parts, key=lambda part: (part.verdict != Verdict.FAILED, part.verdict == Verdict.HELD, part.lead))
    return f"Its comparisons: {counts}. The weakest is {weakest.evidence}."


def claims_table(claims: list[Claim]) -> Tabular:
    caption = f"The claims. A comparison is undecided unless its {1 - ALPHA:.0%} interval settles it."
    texts = [(claim.says, str(claim.verdict), claim.evidence) for claim in claims]
    rows: list[Row] = [[says, Entry(verdict, bold=verdict == Verdict.FAILED), why] for says, verdict, why in texts]
    numbers = pd.DataFrame(texts, columns=["claim", "verdict", "evidence"])
    return Tabular("claims", caption, ["Claim", "Verdict", "Evidence"], rows, numbers, labels=3)


def _best(grid: Grid, rows: tuple[str, ...], column: str) -> Run | None:
    runs = [run for row in rows if (result := grid.get(row, {}).get(column)) and (run := result.run)]
    return best_on_validation(runs, lambda run: run.val) if rows and len(runs) == len(rows) else None
