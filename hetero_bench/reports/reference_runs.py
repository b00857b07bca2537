"""The package ships finished cells of the papers' studies, in one compressed JSON file for each data set.

A run holds nothing of the graph, so it is unpacked into a job's folder with the user's copy of that.
"""

import lzma
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.base.terminal import warn
from hetero_bench.config.protocol import changes_data
from hetero_bench.records.caveats import has_fallback_recipe, keeps_protocol
from hetero_bench.records.formats import Record, read_arrays, read_json, write_arrays
from hetero_bench.records.result import Result
from hetero_bench.reports.labels import graph_of
from hetero_bench.reports.runs import PREDICTED, UNPACKED, Run

SHIPPED, SUFFIX = Path(__file__).parents[1] / "reference_runs", ".json.xz"
FIRST_CLASS = ord("0")  # a predicted class is one character


@dataclass(frozen=True, eq=False)
class ReferenceRun:
    result: Result  # its folder exists once it is unpacked
    predicted: list[str]  # for each complete replicate, in the order of its test nodes
    readings: Record  # each layer's quantiles

    def unpack(self, labels: np.ndarray, edge_index: np.ndarray, test_masks: dict[int, np.ndarray]) -> None:
        """A test node's predicted class gets a probability of 1. The other nodes get the class -1."""
        rows = [row for row in self.result.replicates if row.state == "complete"]
        masks = np.array([test_masks[row.split] for row in rows], dtype=bool).reshape(-1, len(labels))
        predicted = np.full(masks.shape, -1, dtype=np.int8)
        predicted[masks] = np.frombuffer("".join(self.predicted).encode(), np.uint8) - FIRST_CLASS
        arrays: Record = {"split": [row.split for row in rows], "seed": [row.seed for row in rows]}
        arrays |= {"labels": labels, "edge_index": edge_index, "test_mask": masks, "predicted": predicted}
        arrays["probabilities"] = predicted[..., None] == np.arange(self.result.dataset.classes)
        write_arrays(self.result.folder / PREDICTED, arrays)
        if self.readings:
            write_arrays(self.result.folder / "readings.npz", self.readings)
        self.result.write()


def read_shipped(output: Path) -> Iterator[ReferenceRun]:
    """Each has the name of its cell's folder, which ends in a key of its settings, graph, splits and code."""
    for path in sorted(SHIPPED.glob(f"*{SUFFIX}")):
        for name, run in read_json(path, decode=lzma.decompress)["runs"].items():
            result = Result.model_validate(run["result"] | {"folder": output / UNPACKED / name})
            yield ReferenceRun(result, run["predicted"], run["readings"])


def runs_beside(own: list[Run], models: bool | tuple[str, ...], output: Path) -> list[Run]:
    """Unpack one reference run of each of the `models`, or of all, for each column of the user's runs."""
    columns = {graph_of(run): run for run in own if run.graph == run.result.dataset.fingerprint}
    found = {}
    for reference in sorted(read_shipped(output), key=_thoroughness):
        result, column = reference.result, graph_of(Run(reference.result))
        is_baseline = keeps_protocol(result, exempt=filter(changes_data, result.recipe.changed))  # and no ablation
        is_namesake = any(run.result.model == result.model and _code(run.result) != _code(result) for run in own)
        if column in columns and is_baseline and not is_namesake:
            found[result.model, column] = reference

    known = {model for model, _ in found}
    if not known:
        warn("No reference run has the graph, the splits and the score of any of your runs.")
    elif isinstance(models, tuple) and (unknown := sorted(set(models) - known)):
        cause = f"report.reference names '{unknown[0]}', which has no reference run to set beside yours."
        raise UserError(cause, suggest(unknown[0], known), "report.reference")
    wanted = models if isinstance(models, tuple) else known
    return [_unpacked(reference, columns[column]) for (model, column), reference in found.items() if model in wanted]


def _code(result: Result) -> tuple[str, str | None]:
    return result.settings["model.id"], result.source  # the plain models share one digest


def _thoroughness(reference: ReferenceRun) -> tuple[bool, bool]:
    """Both papers ran some models on the same splits, each with its own recipe."""
    return reference.result.search is not None, not has_fallback_recipe(reference.result)


def _unpacked(reference: ReferenceRun, own: Run) -> Run:
    """If the user's folder lacks the graph, only the scores are known. Another machine's times are left out."""
    result = reference.result
    result.write()
    with suppress(UserError, KeyError):
        arrays = read_arrays(own.result.folder / PREDICTED)
        test_masks = dict(zip(arrays["split"].tolist(), arrays["test_mask"], strict=True))
        reference.unpack(arrays["labels"], arrays["edge_index"], test_masks)
    untimed = result.environment.model_copy(update={"epoch_seconds": None})
    return Run(result.model_copy(update={"environment": untimed}))
