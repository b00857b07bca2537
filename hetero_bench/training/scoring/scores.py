from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from hetero_bench.training.scoring import credits

if TYPE_CHECKING:  # reading a config or a result must not need torch
    from torch import Tensor

    from hetero_bench.training.scoring.targets import Targets

T = TypeVar("T")
ScoreKey = Literal["accuracy", "roc_auc", "balanced_accuracy", "f1_macro", "average_precision"]
Formula = Callable[["Targets", "Tensor"], "Tensor"]  # of the logits that `Targets.pick` returns


@dataclass(frozen=True, kw_only=True)
class Score:
    key: ScoreKey  # in configs and results
    name: str  # in sentences and tables
    formula: Formula  # for each replicate of a stack, on its device
    credits: Callable[[credits.Guesses], np.ndarray]  # for each test node
    needs_two_classes: bool = False
    needs_both_classes: bool = False  # where there are two, among each split's validation nodes and test nodes
    uses_threshold: bool = False  # where there are two classes, a threshold from validation decides between them
    threshold_merit: Formula = lambda targets, picked: targets.f1_by_threshold(picked, macro=False)
    # For a score that depends on the threshold: its value for the predicted classes, given the number of classes.
    of_predictions: Callable[["Targets", "Tensor", int], "Tensor"] | None = None


ACCURACY = Score(
    key="accuracy",
    name="accuracy",
    formula=lambda targets, picked: targets.accuracy(picked),
    credits=credits.accuracy,
)
ROC_AUC = Score(
    key="roc_auc",
    name="ROC AUC",
    formula=lambda targets, picked: targets.roc_auc(picked),
    credits=credits.roc_auc,
    needs_two_classes=True,
    needs_both_classes=True,
)
BALANCED_ACCURACY = Score(
    key="balanced_accuracy",
    name="balanced accuracy",
    formula=lambda targets, picked: targets.balanced_accuracy(picked),
    credits=credits.balanced_accuracy,
)
F1_MACRO = Score(
    key="f1_macro",
    name="macro F1",
    formula=lambda targets, picked: targets.best_f1_macro(picked),
    credits=credits.f1_macro,
    needs_both_classes=True,
    uses_threshold=True,
    threshold_merit=lambda targets, picked: targets.f1_by_threshold(picked, macro=True),
    of_predictions=lambda targets, predicted, num_classes: targets.f1_macro(predicted, num_classes),
)
AVERAGE_PRECISION = Score(
    key="average_precision",
    name="average precision",
    formula=lambda targets, picked: targets.average_precision(picked),
    credits=credits.average_precision,
    needs_two_classes=True,
    needs_both_classes=True,
    uses_threshold=True,
)
SCORES = {score.key: score for score in (ACCURACY, ROC_AUC, BALANCED_ACCURACY, F1_MACRO, AVERAGE_PRECISION)}
DOMINANT = 0.75  # where one class holds more of the nodes, accuracy says little


def for_rare_classes(num_classes: int) -> Score:
    return AVERAGE_PRECISION if num_classes == 2 else F1_MACRO


def best_on_validation(candidates: Iterable[T], val: Callable[[T], float]) -> T:
    """Every choice among runs, trials or models is made here. Of equal candidates, the first wins."""
    return max(candidates, key=lambda candidate: round(val(candidate), 12))  # equal but for rounding is equal
