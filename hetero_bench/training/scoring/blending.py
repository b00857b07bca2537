from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from hetero_bench.training.scoring.labeled import Labeled

TEMPERATURES = np.geomspace(0.2, 20, 41)
ROUNDS, FOLDS = 25, 5
LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True, eq=False)
class Mixture:
    """Its arrays have one value per model. `logits` are always (models, nodes, classes)."""

    temperatures: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, logits: np.ndarray, val: Labeled, balanced: bool) -> "Mixture":
        """Fit a temperature for each model. Then, round by round, add the one that helps most; it may be in already."""
        importance = val.balancing_weights if balanced else np.ones(len(val.nodes))
        temperatures, chances = [], []  # `chances` are those of the true classes
        for model in logits[:, val.nodes]:
            logs = np.stack([log_softmax(model / t, axis=1)[np.arange(len(model)), val.labels] for t in TEMPERATURES])
            best = int((logs @ importance).argmax())
            temperatures.append(TEMPERATURES[best])
            chances.append(np.exp(logs[best]))
        picks, total = np.zeros(len(logits)), np.full(len(val.nodes), LEAST_PROBABILITY)
        for _ in range(ROUNDS):
            best = int((np.log(total + chances) @ importance).argmax())
            picks[best] += 1
            total += chances[best]
        return cls(np.array(temperatures), picks / ROUNDS)

    def logits(self, logits: np.ndarray) -> np.ndarray:
        probabilities = softmax(logits / self.temperatures[:, None, None], axis=2)
        return as_logits(np.tensordot(self.weights, probabilities, axes=1))


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY)).astype(np.float32)


def cross_fitted(logits: np.ndarray, val: Labeled, balanced: bool) -> np.ndarray:
    """Give each validation node the logits of a mixture that was fitted without it."""
    out = np.zeros(logits.shape[1:], dtype=np.float32)
    folds = np.empty(len(val.nodes), dtype=int)
    folds[np.argsort(val.labels, stable=True)] = np.arange(len(folds)) % FOLDS  # so that each has every class
    for fold in np.unique(folds):
        rest = folds != fold if len(folds) > 1 else folds == fold
        mixture = Mixture.fit(logits, Labeled(val.nodes[rest], val.labels[rest]), balanced)
        nodes = val.nodes[folds == fold]
        out[nodes] = mixture.logits(logits[:, nodes])
    return out
