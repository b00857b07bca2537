"""Train reference runs again, and compare.

The same processor and libraries give the same predictions. Others round differently, which moves a score as another
seed would. So a run whose predictions differ still agrees unless the report's paired test tells the two apart.
"""

import tempfile
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

import hetero_bench
from hetero_bench.base.errors import UserError, suggest
from hetero_bench.experiment.identity import key_of_result
from hetero_bench.records.formats import read_arrays
from hetero_bench.reports.pages.page import percent, points
from hetero_bench.reports.reference_runs import ReferenceRun, read_shipped
from hetero_bench.reports.runs import PREDICTED, Run
from hetero_bench.reports.significance import compare

ALPHA = 0.01
UNTESTED_GAP = 0.02  # that is allowed where one split and one seed leave no test


def check(patterns: list[str]) -> bool:
    agreements = []
    with tempfile.TemporaryDirectory() as output:
        shipped = {reference.result.folder.name: reference for reference in read_shipped(Path(output))}
        chosen = {}
        for pattern in patterns:
            if not (names := [name for name in shipped if name == pattern or fnmatch(name, f"{pattern}_*")]):
                known = {name.rpartition("_")[0] for name in shipped}
                raise UserError(f"No reference run is called {pattern}.", suggest(pattern, known))
            chosen |= {name: shipped[name] for name in names}
        for name, reference in chosen.items():
            agrees, evidence = _train_again(reference, Path(output))
            print(f"{name} {'agrees' if agrees else 'DIFFERS'}: {evidence}", flush=True)
            agreements.append(agrees)
    return all(agreements)


def _train_again(reference: ReferenceRun, output: Path) -> tuple[bool, str]:
    shipped = reference.result
    as_a_cell = "train.workers=1", f"paths.output={output}", "mlflow.enabled=false"
    again = hetero_bench.train(*shipped.overrides, *as_a_cell)
    if again.source != shipped.source or (not shipped.sweep and key_of_result(again) != key_of_result(shipped)):
        return False, "the model's version, its settings or the graph have changed."
    if "failed" in (again.state, shipped.state):
        return again.state == shipped.state, f"it was {shipped.state}, and is now {again.state}."
    arrays = read_arrays(again.folder / PREDICTED)
    test_masks = dict(zip(arrays["split"].tolist(), arrays["test_mask"], strict=True))
    if Run(again).scores.keys() != Run(shipped).scores.keys():
        return False, "other replicates diverged."
    reference.unpack(arrays["labels"], arrays["edge_index"], test_masks)
    kept = read_arrays(shipped.folder / PREDICTED)
    same = np.mean((kept["predicted"] == arrays["predicted"])[kept["test_mask"]])
    agrees, evidence = within_rounding(Run(again), Run(shipped))
    return agrees, f"{same:.1%} of the predictions are the same; {evidence}"


def within_rounding(again: Run, shipped: Run) -> tuple[bool, str]:
    if not shipped.answers.credits:
        return False, "the shipped predictions do not give the shipped scores."
    gap = compare(again.answers, shipped.answers)
    low, high = gap.interval(ALPHA) if gap.is_tested else (gap.mean - UNTESTED_GAP, gap.mean + UNTESTED_GAP)
    evidence = f"{percent(again.mean)} against {percent(shipped.mean)}, a gap of {points(low)} to {points(high)}."
    return low <= 0 <= high, evidence
