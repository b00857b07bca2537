import os
from collections.abc import Iterator
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.records.result import RESULT, Result, read_result

ARTIFACTS = "mlartifacts"  # MLflow's copies of the folders
CELLS = "cells"  # the jobs of all studies
JOB_LOCK = ".lease"  # in its folder, held for as long as a job runs
# Followed by a job's key, this file says that the command which uses the folder has not ended.
MARKER = ".unfinished-"


def job_folders(root: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if name != ARTIFACTS and not name.startswith("."))
        if RESULT in files:
            yield Path(folder)


def read_results(root: Path, skipped: list[str]) -> Iterator[Result]:
    """Yield the trainings under `root`. `skipped` gains a reason for each damaged folder."""
    for folder in job_folders(root):
        try:
            result = read_result(folder)
        except UserError as error:
            skipped.append(str(error))
            continue
        if isinstance(result, Result):
            yield result
