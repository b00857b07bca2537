"""The copy of a user's source files that a job's folder keeps, so that it runs again anywhere."""

import sys
from collections.abc import Mapping
from pathlib import Path

from hetero_bench.base.files import write_bytes

SOURCE = "source"


def keep_source(folder: Path, files: Mapping[str, bytes]) -> None:
    """`files` are by their paths as Python imports them."""
    for name, content in files.items():
        write_bytes(folder / SOURCE / name, content)


def use_kept_source(folder: Path) -> None:
    """Ahead of the working folder, whose files may have been edited since."""
    path = str((folder / SOURCE).absolute())
    is_a_jobs = any((folder / name).exists() for name in ("result.json", "model.json"))
    if is_a_jobs and (folder / SOURCE).is_dir() and path not in sys.path:
        sys.path.insert(0, path)
