"""From the evidence to an answer in plain words."""

import math
from dataclasses import dataclass
from typing import Literal

from hetero_bench.analysis.selection import best_on_validation
from hetero_bench.analysis.statistics import Difference
from hetero_bench.diagnosis.evidence import Candidate, Evidence
from hetero_bench.pages.page import points

Answer = Literal["helps", "does not help", "cannot tell"]

WORTHWHILE = 0.02  # a gain that is surely smaller counts as none
HEADLINES = {
    "helps": "The graph helps",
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
class Verdict:
    answer: Answer
    reasons: str
    choice: Candidate  # on validation
    advice: str

    @property
    def headline(self) -> str:
        return HEADLINES[self.answer]


def decide(over_mlp: Difference, over_rewired: Difference) -> Answer:
    """Beating the MLP could come from the architecture, and beating the rewired graph from noise doing harm."""
    if over_mlp.interval()[0] > 0 and over_rewired.interval()[0] > 0:
        return "helps"
    return (
        "does not help"
        if over_mlp.interval()[1] < WORTHWHILE or over_rewired.interval()[1] < WORTHWHILE
        else "cannot tell"
    )


def verdict_on(evidence: Evidence) -> Verdict:
    best, mlp = evidence.best, evidence.mlp
    over_mlp, over_rewired = evidence.gain(best, mlp), evidence.gain(best, evidence.rewired)
    answer = decide(over_mlp, over_rewired)
    reasons = (
        f"The best GNN on validation, {best.model}, scores {100 * best.test:.1f} on test, and an MLP, "
        "which ignores the "
        f"edges, {100 * mlp.test:.1f}. Its gain in points, with the 95% interval, is {spread(over_mlp)} over the MLP, "
        f"and {spread(over_rewired)} over itself on randomly rewired edges."
    )
    choice = best_on_validation([mlp, best], lambda candidate: candidate.val)
    advice = f"Validation chooses {choice.model}.{DIRECTIONS[choice.neighbors]}"
    if answer == "cannot tell":
        advice += " More labelled nodes would narrow the intervals."
    elif answer == "does not help" and choice is best:
        advice += (
            " The simpler mlp would serve about as well."
            if over_mlp.interval()[0] <= 0
            else " Its gain is not from who links to whom."
        )
    return Verdict(answer, reasons, choice, advice)


def spread(difference: Difference) -> str:
    low, high = difference.interval()
    if math.isnan(difference.mean):
        return "unknown"
    return (
        f"{points(difference.mean)} "
        f"({f'{points(low)} to {points(high)}' if difference.is_tested else 'no interval from one split'})"
    )
