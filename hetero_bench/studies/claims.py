"""Whether what a paper says holds in our numbers."""

from dataclasses import dataclass, field
from statistics import fmean

from hetero_bench.config.study import Expectation, matches
from hetero_bench.reports.pages.page import Block, Entry, Row, Tabular
from hetero_bench.reports.runs import Run
from hetero_bench.reports.selection import best_on_validation
from hetero_bench.studies.results import CellResult, Grid, as_grid, columns_of

VERDICTS = {True: "held", False: "did not hold", None: "not tested"}
UNRUN = "Not all of its cells have a result."
MOST_LISTED = 6  # columns in a claim's evidence


@dataclass(frozen=True)
class Claim:
    says: str
    held: bool | None
    evidence: str = UNRUN


@dataclass(frozen=True)
class Findings:
    """What a view makes of a study's results."""

    blocks: list[Block] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)


def judge(claim: Expectation, results: list[CellResult]) -> Claim:
    grid = as_grid([result for result in results if matches(result.cell.values, claim.where)])
    scores = {}
    for column in claim.over or columns_of(grid):
        ours, rival = _best(grid, claim.best_of, column), _best(grid, claim.beats, column)
        target = claim.at_least.get(column) if isinstance(claim.at_least, dict) else claim.at_least
        if ours is None or (target := 100 * rival.mean if rival else target) is None:
            return Claim(claim.says, None)
        scores[column] = 100 * ours.mean, target
    if not scores:
        return Claim(claim.says, None)
    if claim.on_average and len(scores) > 1:
        means = map(fmean, zip(*scores.values(), strict=True))
        scores = {f"The mean of {len(scores)}": (next(means), next(means))}
    slack = claim.margin if claim.beats else claim.margin + 1e-9  # a tie is "at least", but beats nobody
    short = [column for column, (ours, target) in scores.items() if ours + slack <= target]
    shown = list(scores)
    if len(scores) > MOST_LISTED:
        shown = short or [min(scores, key=lambda column: scores[column][0] - scores[column][1])]
    evidence = "; ".join(f"{column}: {scores[column][0]:.2f} against {scores[column][1]:.2f}" for column in shown)
    if len(scores) > MOST_LISTED:
        evidence = f"On {len(scores) - len(short)} of {len(scores)}. {'Not on' if short else 'Closest on'} {evidence}"
    return Claim(claim.says, not short, f"{evidence}.")


def claims_table(claims: list[Claim]) -> Tabular:
    caption = "The claims, at this budget. They compare means, with no significance test unless they name one."
    rows: list[Row] = [
        [claim.says, Entry(VERDICTS[claim.held], bold=claim.held is False), claim.evidence] for claim in claims
    ]
    return Tabular("claims", caption, ["Claim", "Verdict", "Evidence"], rows, labels=3)


def _best(grid: Grid, rows: tuple[str, ...], column: str) -> Run | None:
    runs = [run for row in rows if (result := grid.get(row, {}).get(column)) and (run := result.run)]
    return best_on_validation(runs, lambda run: run.val) if rows and len(runs) == len(rows) else None
