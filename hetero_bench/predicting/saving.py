import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.special import softmax

from hetero_bench.base.errors import Failure
from hetero_bench.data.graph import Graph
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.nn.foreign import describe
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.saved_model import DESCRIPTION
from hetero_bench.training.failures import is_the_machines
from hetero_bench.training.task import Outcome, Replicate

# How far a probability may move, as a share of the spread between nodes. A saved model always runs on the CPU,
# while a class on a GPU may have computed in 16 bits.
CPU_TOLERANCE, GPU_TOLERANCE = 0.01, 0.1
ODD_NODES = 0.01  # this share of the nodes may move further: rounding can change the order of a sort


def save_if_faithful(
    predictor: Predictor, folder: Path, experiment: Experiment, outcomes: Mapping[Replicate, Outcome], device: str
) -> str | None:
    """Return why the model is not saved, if it is not. The built-in models' own tests hold them to this."""
    is_ours = not folder.exists() or (folder / DESCRIPTION).exists()  # a user's own folder may have this name
    predictor.save(folder)
    if experiment.is_built_in:
        return None
    problem = _problem(folder, experiment.graph, outcomes, CPU_TOLERANCE if device == "cpu" else GPU_TOLERANCE)
    if problem and is_ours:
        shutil.rmtree(folder)
    elif problem:
        (folder / DESCRIPTION).unlink()
    return problem


def _problem(folder: Path, graph: Graph, outcomes: Mapping[Replicate, Outcome], tolerance: float) -> str | None:
    try:
        loaded = Predictor.load(folder)
        again = loaded.probabilities(graph)
    except Exception as error:  # the user's class may raise anything
        if is_the_machines(error):
            raise
        cause = str(error).rstrip(".") if isinstance(error, Failure) else describe(error)
        return (
            f"From its saved files, it fails on the CPU ({cause}). Define the class at the top level of a file, "
            "let it read its other files with open(), and train it again."
        )
    for replicate, found in zip(loaded.description.replicates, again, strict=True):
        wanted = softmax(outcomes[Replicate(replicate.split, replicate.seed)].logits, axis=1)
        is_near = np.abs(found - wanted).max(axis=1) <= tolerance * wanted.std(axis=0).max() + 1e-5
        if (share := 1 - is_near.mean()) > ODD_NODES:
            return (
                f"From its saved weights, it gives other answers on {share:.0%} of the nodes. Keep all that the class "
                "learns or draws in parameters or buffers, let it draw nothing in eval mode, and train it again."
            )
    return None
