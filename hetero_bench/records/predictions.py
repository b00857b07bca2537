"""predictions.csv: a run's answers on a user's graph, in the user's own ids and class names."""

from pathlib import Path

import numpy as np

from hetero_bench.data.graph import Names
from hetero_bench.records.spreadsheet import write_csv

PREDICTIONS = "predictions.csv"


def write_predictions(folder: Path, names: Names, y: np.ndarray, probabilities: np.ndarray, seen: np.ndarray) -> None:
    """`probabilities` is (replicates, nodes, classes), and `seen` marks each replicate's training and validation nodes.

    A node's row is the mean over the replicates that never saw its label. If all did, it is the mean over all.
    """
    import pandas as pd

    held_out = ~seen.all(axis=0)
    weights = ~seen | ~held_out
    mean = np.einsum("rn,rnc->nc", weights / weights.sum(axis=0), probabilities)
    classes = np.array([*names.classes, ""], dtype=object)  # -1 takes the last
    columns = {"id": names.ids, "label": classes[y], "predicted": classes[mean.argmax(axis=1)], "held_out": held_out}
    columns |= {f"probability_{name}": mean[:, index].round(6) for index, name in enumerate(names.classes)}
    write_csv(folder / PREDICTIONS, pd.DataFrame(columns).iloc[names.file_order].reset_index(drop=True))
