from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import expit

from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.scoring.scores import SCORES, ScoreKey
from hetero_bench.training.scoring.targets import Targets
from hetero_bench.training.task import Outcome, Task


@dataclass(frozen=True, eq=False)
class Decision:
    """The likeliest class wins, unless the score is one for a rare class: then a threshold from validation does."""

    task: Task
    logits: np.ndarray
    val: Labeled

    @classmethod
    def of(cls, task: Task, outcome: Outcome) -> "Decision":
        return cls(task, outcome.logits, task.val[outcome.replicate.split])

    @property
    def uses_threshold(self) -> bool:
        return self.task.num_classes == 2 and SCORES[self.task.score].uses_threshold

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.thresholded if self.uses_threshold else self.logits.argmax(axis=1)

    @cached_property
    def thresholded(self) -> np.ndarray:
        rare = self.val.rare_class
        return np.where(self._margins >= self._least_margin, rare, 1 - rare)

    @property
    def threshold(self) -> float:
        """Return the probability of the split's rarer class from which on it is predicted."""
        return float(expit(self._least_margin))

    def score(self, part: Labeled) -> float:
        return score_answers(self.logits, self.predicted, part, self.task.score)

    @cached_property
    def _margins(self) -> np.ndarray:
        rare = self.val.rare_class
        return (self.logits[:, rare] - self.logits[:, 1 - rare]).astype(float)

    @cached_property
    def _least_margin(self) -> float:
        """Find the margin with the best F1 on validation: halfway between the last node that it takes and the next."""
        targets = Targets([self.val], len(self.logits))
        f1 = SCORES[self.task.score].threshold_merit(targets, targets.pick(torch.from_numpy(self.logits)))
        margins = self._margins[self.val.nodes]
        last = margins[int(f1.argmax())]
        below = margins[margins < last]
        return float((last + below.max()) / 2 if len(below) else last)


def for_one_class(thresholds: list[tuple[float, int]]) -> tuple[list[float], int]:
    """Each comes with its split's rarer class. To be averaged, all are restated for the class that most have."""
    common = int(2 * sum(rare for _, rare in thresholds) >= len(thresholds))
    return [threshold if rare == common else 1 - threshold for threshold, rare in thresholds], common


def majority_score(task: Task, train: Labeled, part: Labeled) -> float:
    majority = int(np.bincount(train.labels).argmax())
    logits = np.zeros((task.x.shape[0], task.num_classes), dtype=np.float32)
    logits[:, majority] = 1
    return score_answers(logits, np.full(len(logits), majority), part, task.score)


def score_answers(logits: np.ndarray, predicted: np.ndarray, part: Labeled, score: ScoreKey) -> float:
    of_predictions = SCORES[score].of_predictions
    if of_predictions is None:
        return score_nodes(logits, part, score)
    targets = Targets([part], len(logits))
    return float(of_predictions(targets, torch.from_numpy(predicted[part.nodes])[None], logits.shape[1]))


def score_nodes(logits: np.ndarray, part: Labeled, score: ScoreKey) -> float:
    targets = Targets([part], len(logits))
    return float(SCORES[score].formula(targets, targets.pick(torch.from_numpy(logits))))


def loss_of(logits: np.ndarray, part: Labeled, task: Task) -> float:
    targets = Targets([part], len(logits), balanced=task.settings.balances_classes)
    return float(targets.loss(targets.pick(torch.from_numpy(logits))))
