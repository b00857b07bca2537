from collections.abc import Sequence
from pathlib import Path

from hetero_bench.base.terminal import show_rows
from hetero_bench.config import builtin

GROUPS = {
    "dataset": "Data sets",
    "model": "Models",
    "split": "Splits",
    "recipe": "Recipes",
    "sweep": "Sweeps",
    "study": "Studies",
    "budget": "Budgets",
}


def run(own_folders: Sequence[str] = ()) -> None:
    for group, title in GROUPS.items():
        options = builtin.options(group)
        for folder in own_folders:
            options |= {name: f"(yours) {about}" for name, about in builtin.options(group, Path(folder)).items()}
        large = {name: options.pop(name) for name in builtin.large_datasets()} if group == "dataset" else {}
        show_rows(f"{title} ({group}=...)", options.items())
        if large:
            show_rows("Large data sets (dataset=...)", large.items())
