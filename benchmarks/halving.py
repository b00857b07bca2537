"""What `sweep.pruner=halving` saves and what it costs; or, with --choose, how other constants would do elsewhere."""

import argparse
import tempfile
from statistics import fmean

import numpy as np

import hetero_bench as hb
from benchmarks import workloads
from benchmarks.measuring import Report
from hetero_bench.fits.sweep.pruning import points_in_rung
from hetero_bench.records.result import Result
from hetero_bench.training.hardware.machine import tuned_process
from hetero_bench.training.loop import Trainer

MEASURED_ON = ("texas", "wisconsin", "cornell")
GRID = "model=cagnn_gcn", "sweep=cagnn"
GRID_SIZES = 27, 216  # of the two papers
CHOSEN_ON = ("cagnn_gcn:chameleon_filtered", "gcn:chameleon_filtered", "cagnn_gcn:cora", "gcn:citeseer")
CANDIDATES = ((0.02, 0.1), (0.04, 0.2), (0.05, 0.4), (0.08, 0.3), (0.1, 0.25))
SPLITS, EPOCHS = 2, 300


def search(*overrides: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        return hb.train(*overrides, f"paths.output={folder}", "mlflow.enabled=false", "train.device=cpu")


def measure() -> None:
    report = Report("halving", ["Graph", "Epochs trained", "Validation", "Test"])
    for graph in MEASURED_ON:
        whole = search(*GRID, f"dataset={graph}")
        halved = search(*GRID, f"dataset={graph}", "sweep.pruner=halving")
        report.add(
            graph.capitalize(),
            f"{halved.sweep.epochs / whole.sweep.epochs:.1%}",
            f"{100 * halved.val.mean:.2f} ({100 * whole.val.mean:.2f})",
            f"{100 * halved.test.mean:.2f} ({100 * whole.test.mean:.2f})",
        )
    report.finish("With halving, and in brackets on the full grid.")


def best_so_far(workload: str) -> np.ndarray:
    """(points, epochs): each point's best validation score up to an epoch, as a mean over the splits."""
    task = workloads.load(workload, device="cpu", epochs=EPOCHS, patience=None)
    trainer, splits = Trainer(task), tuple(task.replicates[:SPLITS])
    with tuned_process(1, kernels=True):
        trained = [trainer.train(splits, variants=[point] * SPLITS) for point in workloads.grid(task)]
    curves = [[outcome.curves["val_score"] for outcome in outcomes] for outcomes in trained]
    return np.maximum.accumulate(curves, axis=2).mean(axis=1)


def choose() -> None:
    curves = {workload: best_so_far(workload) for workload in CHOSEN_ON}
    report = Report("halving_constants", ["Shares of the epochs", "Cost, 27 / 216 points", *curves, "Mean"])
    for shares in CANDIDATES:
        lost = []
        for scores in curves.values():
            left = np.arange(len(scores))
            for rung, share in enumerate(shares, start=1):
                ranked = left[np.argsort(-scores[left, round(share * EPOCHS) - 1], kind="stable")]
                left = np.sort(ranked[: points_in_rung(len(scores), rung)])
            lost.append(100 * (scores[:, -1].max() - scores[left, -1].max()))
        costs = (
            sum(points_in_rung(n, rung) * share for rung, share in enumerate([*shares, 1])) / n for n in GRID_SIZES
        )
        report.add(
            str(shares), " / ".join(f"{cost:.0%}" for cost in costs), *(f"{x:.2f}" for x in [*lost, fmean(lost)])
        )
    report.finish(f"Points of validation accuracy lost against the full grid, on {SPLITS} splits and {EPOCHS} epochs.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--choose", action="store_true")
    options = parser.parse_args()
    if options.choose:
        choose()
    else:
        measure()
