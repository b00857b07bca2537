"""`hetero-bench list`: what can be chosen."""

from hetero_bench.config import builtin
from hetero_bench.terminal import show_rows

GROUPS = {
    "dataset": "Data sets",
    "model": "Models",
    "split": "Splits",
    "recipe": "Recipes",
    "sweep": "Sweeps",
    "study": "Studies",
    "budget": "Budgets",
}


def run() -> None:
    for group, title in GROUPS.items():
        if options := builtin.options(group):
            show_rows(f"{title} ({group}=...)", options.items())
