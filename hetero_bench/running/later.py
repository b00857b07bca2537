from dataclasses import replace

import numpy as np

from hetero_bench.fits.fit import Fit, Outcomes
from hetero_bench.predicting.origin import Origin
from hetero_bench.training.scoring.blending import as_logits
from hetero_bench.training.task import Replicate


def whole_outcomes(fit: Fit) -> Outcomes:
    """Carry a fit's answers over from the earlier graph that it learned from to `fit.experiment.whole`.

    Training and validation nodes keep the logits that they had at the cut-off, so that nothing later has a say in a
    blend or a threshold.
    """
    experiment, outcomes = fit.experiment, dict(fit.outcomes)
    whole, earlier = experiment.whole.graph, experiment.whole.splits.earlier
    if earlier is None or not any(outcome.state == "complete" for outcome in outcomes.values()):
        return outcomes
    predictor, places = fit.predictor(), np.full(whole.num_nodes, -1)
    places[earlier.nodes] = np.arange(len(earlier.nodes))
    had_a_say = predictor.training.train_mask.any(axis=0) | predictor.training.val_mask.any(axis=0)
    may_be_read = had_a_say if earlier.trained_on is None else had_a_say & earlier.trained_on
    training = replace(predictor.training, labels=np.where(may_be_read, predictor.training.labels, -1))
    unlabelled = replace(whole, y=np.full_like(whole.y, -1))
    answers = predictor.predictions(Origin(training, unlabelled, places, as_given=np.arange(whole.num_nodes)))
    for saved, probabilities in zip(predictor.description.replicates, answers.probabilities, strict=True):
        outcome = outcomes[Replicate(saved.split, saved.seed)]
        classes = probabilities.shape[1]
        logits = as_logits(np.pad(probabilities, [(0, 0), (0, whole.num_classes - classes)]))  # new classes come last
        then = outcome.logits[had_a_say]
        logits[earlier.nodes[had_a_say], :classes] = then - then.max(axis=1, keepdims=True)
        outcomes[outcome.replicate] = replace(outcome, logits=logits, readings={})
    return outcomes
