import math
from dataclasses import dataclass
from typing import Literal

from hetero_bench.diagnosis.evidence import Candidate, Evidence
from hetero_bench.reports.pages.page import points
from hetero_bench.reports.statistics import Difference
from hetero_bench.training.scoring.scores import SCORES, best_on_validation

Answer = Literal["helps", "helps only today", "does not help", "cannot tell"]

WORTHWHILE = 0.02  # a gain that is surely smaller counts as none
HEADLINES = {
    "helps": "The graph helps",
    "helps only today": "The graph helps on today's nodes, but not on new ones",
    "does not help": "The graph does not help",
    "cannot tell": "The data cannot tell whether the graph helps",
}
DIRECTIONS = {
    "out": " Each node should read the nodes that it points to.",
    "in": " Each node should read the nodes that point to it.",
    "both": " Each node should read its neighbours in both directions.",
    None: "",
}


@dataclass(frozen=True)
class Conclusion:
    answer: Answer
    reasons: str
    choice: Candidate  # on validation
    advice: str


def decide(over_blind: Difference, over_rewired: Difference) -> Answer:
    """Beating a model without edges could come from the architecture, and beating rewired ones from harmful noise."""
    if over_blind.interval()[0] > 0 and over_rewired.interval()[0] > 0:
        return "helps"
    if min(over_blind.interval()[1], over_rewired.interval()[1]) < WORTHWHILE:
        return "does not help"
    return "cannot tell"


def verdict_on(evidence: Evidence) -> Conclusion:
    best, blind = evidence.best, evidence.blind
    over_blind, over_rewired = best.gain_over(blind), best.gain_over(evidence.rewired)
    answer = decide(over_blind, over_rewired)
    # Two models that both give the largest class agree on every node, which would pass for a sure gain of none.
    if answer == "does not help" and best.val < best.majority["val"] + WORTHWHILE:
        answer = "cannot tell"
    reasons = (
        f"The best model with the edges on validation, {best.model}, has a test {SCORES[evidence.score].name} of "
        f"{100 * best.test:.1f}, and the best without them, {blind.model}, {100 * blind.test:.1f}. "
        f"Its gain in points, with the 95% interval, is {spread(over_blind)} over {blind.model}, "
        f"and {spread(over_rewired)} over itself on randomly rewired edges. "
        f"Always answering the largest class gets {100 * best.majority['test']:.1f}."
    )
    if backtest := evidence.backtest:
        on_new_nodes = backtest.best.gain_over(backtest.blind)
        reasons += (
            f" In the backtest, on the {backtest.nodes:,} nodes that came after {backtest.cut_off}, "
            f"{backtest.best.model} has {100 * backtest.best.test:.1f} and {backtest.blind.model} "
            f"{100 * backtest.blind.test:.1f}, a gain of {spread(on_new_nodes)}. "
            f"Believe that for nodes to come. The largest class gets {100 * backtest.best.majority['test']:.1f} there."
        )
        if answer == "helps" and decide(on_new_nodes, on_new_nodes) == "does not help":
            answer = "helps only today"
    choice = best_on_validation([blind, best], lambda candidate: candidate.val)
    advice = f"Validation chooses {choice.model}.{DIRECTIONS[choice.neighbors]}"
    if answer == "cannot tell":
        advice += " More labelled nodes would narrow the intervals."
    elif answer == "does not help" and choice is best and over_blind.interval()[0] <= 0:
        advice += f" The simpler {blind.model} would serve about as well."
    elif answer == "does not help" and choice is best:
        advice += " Its gain is not from who links to whom."
    return Conclusion(answer, reasons, choice, advice)


def spread(difference: Difference) -> str:
    low, high = difference.interval()
    if math.isnan(difference.mean):
        return "unknown"
    interval = f"{points(low)} to {points(high)}" if difference.is_tested else "no interval from one split"
    return f"{points(difference.mean)} ({interval})"
