"""Where one process's epoch goes, by kind of work."""

import cProfile
import math
import pstats
import sys
import time
from collections import defaultdict

from torch.profiler import profile

from benchmarks import workloads
from benchmarks.measuring import hardware, publish
from hetero_bench.training.hardware.machine import tuned_process
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan

ROUNDS, ROUND_SECONDS = 6, 0.1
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
    total, spent = 0.0, defaultdict[str, float](float)
    with tuned_process(1, plan.kernels):
        training = Trainer(task).build(plan.cut(task.replicates)[0])

        def run(epochs: int) -> float:
            started = time.perf_counter()
            for _ in range(epochs):
                training.epoch()
            return time.perf_counter() - started

        run(3)
        epochs = math.ceil(ROUND_SECONDS / run(1))
        for _ in range(ROUNDS):  # interleaved, since the machine's speed and the activations' density both drift
            total += run(epochs)
            with profile() as operations:
                run(epochs)
            with cProfile.Profile() as calls:
                run(epochs)
            for event in operations.key_averages():
                spent[event.key] += event.self_cpu_time_total / 1e6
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
