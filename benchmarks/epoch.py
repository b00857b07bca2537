"""The time of one replicate's epoch, a training step and an evaluation, beside hand-written PyG loops."""

import argparse
import sys
from collections import defaultdict
from statistics import geometric_mean, median

from benchmarks import contenders, workloads
from benchmarks.arithmetic import epoch_operations, product_rate
from benchmarks.contenders import Timing
from benchmarks.measuring import hardware, publish
from hetero_bench.base import processes
from hetero_bench.training.task import Task

GPU_SEEDS = 10  # 100 replicates, the papers' protocol


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=workloads.WORKLOADS, metavar="model:dataset")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="for each PyG timing; ours takes three times that")
    parser.add_argument("--plain", action="store_true", help="without the fused kernels or CUDA graphs")
    options = parser.parse_args()
    processes.PRELOAD.append("benchmarks.contenders")

    settings = {"device": options.device, "seeds": 1 if options.device == "cpu" else GPU_SEEDS}
    settings |= {"kernels": False, "replay": False} if options.plain else {}
    tasks = {name: workloads.load(name, **settings) for name in options.workloads}
    timings = measure(tasks, options.rounds, options.seconds)
    rate, peers = product_rate(options.device), [name for name in next(iter(timings.values())) if name != "ours"]

    rows, gains = [], {}
    for name, rounds in timings.items():
        seconds = {who: median(timing.seconds for timing in found) for who, found in rounds.items()}
        gains[name] = {peer: seconds[peer] / seconds["ours"] for peer in peers}
        rows.append(
            [
                name.replace(":", ", "),
                f"{1000 * seconds['ours']:.3g}",
                *(f"{1000 * seconds[peer]:,.1f} ({gains[name][peer]:.1f}×)" for peer in peers),
                " / ".join(
                    f"{max(t.peak_bytes for t in rounds[who]) / 1e9:.2f}" for who in ("ours", "usual", "expert")
                ),
                f"{epoch_operations(tasks[name]) / seconds['ours'] / rate:.0%}",
            ]
        )
    if gains.keys() >= set(workloads.TARGETED):
        means = (geometric_mean(gains[name][peer] for name in workloads.TARGETED) for peer in peers)
        rows.append(["Geometric mean of the first six", "", *(f"**{mean:.1f}×**" for mean in means), "", ""])
    publish(
        f"epoch_{options.device.replace(':', '')}{'_plain' * options.plain}",
        [
            "Workload",
            "Ours, ms",
            *(f"{p.capitalize()}, ms" for p in peers),
            "Peak GB: ours / usual / expert",
            "Of peak rate",
        ],
        rows,
        f"Medians of {options.rounds} interleaved rounds on {hardware(options.device)}.",
        f"The peak float32 matrix-product rate is {rate / 1e9:,.0f} GFLOP/s.",
    )


def measure(tasks: dict[str, Task], rounds: int, seconds: float) -> dict[str, dict[str, list[Timing]]]:
    timings: dict[str, dict[str, list[Timing]]] = {name: defaultdict(list) for name in tasks}
    epochs = {name: contenders.epochs_in(3 * seconds, task) for name, task in tasks.items()}
    for number in range(rounds):
        for name, task in tasks.items():
            found = timings[name]
            found["ours"].append(contenders.ours(task, epochs[name]))
            found["usual"].append(contenders.pyg(task, False, seconds))
            found["expert"].append(contenders.pyg(task, True, seconds))
            if task.settings.device == "cpu":
                found["expert, a process a core"].append(contenders.pyg(task, True, seconds, one_a_core=True))
            latest = ", ".join(f"{who} {1000 * timed[-1].seconds:.2f}" for who, timed in found.items())
            print(f"Round {number + 1} of {rounds}, {name}: {latest} ms", file=sys.stderr)
    return timings


if __name__ == "__main__":
    main()
