"""The time of one replicate's epoch, a training step and an evaluation, beside hand-written PyG loops."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks import contenders, gpu, pace, workloads
from benchmarks.arithmetic import epoch_operations, product_rate
from benchmarks.contenders import Timing
from benchmarks.measuring import Report, hardware
from hetero_bench.base import processes
from hetero_bench.training.task import Task

PEERS = {  # each one's loop, and whether it has a process per core
    "Usual": ("usual", False),
    "Expert": ("expert", False),
    "Compiled": ("compiled", False),
    "Expert, a process per core": ("expert", True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=workloads.WORKLOADS, metavar="model:dataset")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="for each PyG timing; ours takes three times that")
    parser.add_argument("--plain", action="store_true", help="without the fused kernels or CUDA graphs")
    parser.add_argument("--beside", type=Path, help="another checkout, which takes the place of the PyG loops")
    options = parser.parse_args()
    if options.beside:
        compare(options.workloads, options.beside, options.rounds, options.seconds)
        return
    if options.device != "cpu":
        gpu.run(options.workloads, options.device, options.seconds, replay=not options.plain)
        return
    processes.PRELOAD.append("benchmarks.contenders")

    header = ["Workload", "Ours, ms", *(f"{peer}, ms" for peer in PEERS), "Faster of expert and compiled"]
    report = Report(
        "epoch_cpu_plain" if options.plain else "epoch_cpu", [*header, "Peak GB: ours / usual", "Of peak rate"]
    )
    rate = product_rate("cpu")
    gains = {}
    for name in options.workloads:
        task = workloads.load(name, device="cpu", kernels=False if options.plain else "auto")
        timings = measure(task, options.rounds, options.seconds)
        seconds = {who: median(timing.seconds for timing in rounds) for who, rounds in timings.items()}
        gain = {peer: seconds[peer] / seconds["Ours"] for peer in PEERS}
        gains[name] = [*gain.values(), min(gain["Expert"], gain["Compiled"])]
        report.add(
            name.replace(":", ", "),
            f"{1000 * seconds['Ours']:.3g}",
            *(f"{1000 * seconds[peer]:,.1f} ({gain[peer]:.1f}×)" for peer in PEERS),
            f"{gains[name][-1]:.1f}×",
            " / ".join(f"{max(t.peak_bytes for t in timings[who]) / 1e9:.2f}" for who in ("Ours", "Usual")),
            f"{epoch_operations(task) / seconds['Ours'] / rate:.0%}",
        )
    if gains.keys() >= set(workloads.TARGETED):
        means = map(geometric_mean, zip(*(gains[name] for name in workloads.TARGETED), strict=True))
        report.add("Geometric mean of the first six", "", *(f"**{mean:.1f}×**" for mean in means), "", "")
    report.finish(
        f"Medians of {options.rounds} interleaved rounds on {hardware()}.",
        f"The peak float32 matrix-product rate is {rate / 1e9:,.0f} GFLOP/s.",
    )


def compare(names: list[str], checkout: Path, rounds: int, seconds: float) -> None:
    report, gains = Report("epoch_beside", ["Workload", "The other checkout, ms", "Ours, ms"]), {}
    with pace.timer_in(checkout) as theirs, pace.timer_in(pace.HERE) as ours:
        for name in names:
            turns = [[timer(pace.as_a_job, name, seconds) for timer in (theirs, ours)] for _ in range(rounds)]
            before, after = map(median, zip(*turns, strict=True))
            gains[name] = before / after
            report.add(name.replace(":", ", "), f"{1000 * before:.3g}", f"{1000 * after:.3g} ({gains[name]:.2f}×)")
    if gains.keys() >= set(workloads.TARGETED):
        report.add(
            "Geometric mean of the first six", "", f"**{geometric_mean(map(gains.get, workloads.TARGETED)):.2f}×**"
        )
    report.finish(f"Medians of {rounds} interleaved rounds on {hardware()}.")


def measure(task: Task, rounds: int, seconds: float) -> dict[str, list[Timing]]:
    timings = defaultdict(list)
    epochs = contenders.epochs_in(3 * seconds, task)
    for _ in range(rounds):
        timings["Ours"].append(contenders.ours(task, epochs))
        for name, (peer, one_per_core) in PEERS.items():
            timings[name].append(contenders.pyg(task, peer, seconds, one_per_core))
    return timings


if __name__ == "__main__":
    main()
