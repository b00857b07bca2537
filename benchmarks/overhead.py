"""What the command costs besides training: starting up, and each trial of a sweep."""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from statistics import median

from benchmarks.measuring import hardware, publish

ROUNDS, FEW, MANY = 3, 8, 108


def seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as output:
        command = "-m", "hetero_bench"
        one_epoch = *command, f"paths.output={output}", "dataset=texas", "train.epochs=1"
        commands = {
            "`--help`": (*command, "--help"),
            "`list`": (*command, "list"),
            "Importing torch and mlflow": ("-c", "import torch, mlflow"),
            "One epoch on Texas, with an existing store": one_epoch,
        }
        seconds(*one_epoch)  # creates the store, and compiles the kernels if they are not yet
        times = defaultdict(list)
        for _ in range(ROUNDS):
            for name, arguments in commands.items():
                times[name].append(seconds(*arguments))

        sweep = *one_epoch, "split.indices=[0]", "sweep.workers=1"
        few, many = (seconds(*sweep, f"+sweep.space.seed=int(1,{trials})") for trials in (FEW, MANY))
    rows = [[name, f"{median(found):.2f}"] for name, found in times.items()]
    publish(
        "overhead",
        ["Command", "Seconds"],
        [*rows, ["One more trial of a sweep, with MLflow", f"{(many - few) / (MANY - FEW):.2f}"]],
        f"Medians of {ROUNDS} rounds on {hardware()}.",
        f"A trial's cost is the slope from {FEW} to {MANY} trials on one worker, and includes its one epoch on Texas.",
    )


if __name__ == "__main__":
    main()
