"""Where one process's epoch goes, by kind of work."""

import cProfile
import pstats
import sys
import time
from collections import Counter

from torch.profiler import profile

from benchmarks import workloads
from benchmarks.measuring import hardware, publish
from hetero_bench.training.loop import StackTraining, Trainer
from hetero_bench.training.machine import tuned_process
from hetero_bench.training.plan import make_plan

SECONDS = 1.5
# Torch's profiler sees its operations, and Python's the kernels, by their file.
KINDS = {
    "Dense products": ("aten::mm", "aten::bmm"),
    "Sparse products": ("aten::_embedding_bag_forward_only", "aten::sparse_sampled_addmm", "products.py"),
    "Adam": ("aten::_fused_adam_",),
    "Dropout, norms, gates": ("masks.py", "rows.py", "attention.py", "dropout.py"),
}


def shares(workload: str) -> dict[str, float]:
    task = workloads.load(workload, device="cpu", epochs=100_000)
    plan = make_plan(task)
    with tuned_process(1, plan.kernels):
        training = StackTraining(Trainer(task), plan.stacks[0])
        for _ in range(3):
            training.epoch()
        epochs, started = 0, time.perf_counter()
        while (total := time.perf_counter() - started) < SECONDS:
            training.epoch()
            epochs += 1
        with profile() as operations:
            for _ in range(epochs):
                training.epoch()
        with cProfile.Profile() as calls:
            for _ in range(epochs):
                training.epoch()

    spent = Counter({event.key: event.self_cpu_time_total / 1e6 for event in operations.key_averages()})
    for (file, *_), (_, _, own_seconds, *_) in pstats.Stats(calls).stats.items():
        spent[file.rpartition("/")[2]] += own_seconds
    found = {kind: sum(spent[name] for name in names) / total for kind, names in KINDS.items()}
    return found | {"All else, with Python": 1 - sum(found.values())}


def main() -> None:
    found = {name: shares(name) for name in sys.argv[1:] or workloads.WORKLOADS}
    rows = [[name.replace(":", ", "), *(f"{share:.0%}" for share in own.values())] for name, own in found.items()]
    publish("profile", ["Workload", *next(iter(found.values()))], rows, f"One thread of {hardware()}.")


if __name__ == "__main__":
    main()
