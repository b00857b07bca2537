"""A job's folder keeps a copy of the user's source files, so that it runs again anywhere."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from hetero_bench.base import frozen
from hetero_bench.base.files import write_bytes

SOURCE = "source"


def keep_source(folder: Path, files: Mapping[str, bytes]) -> None:
    """`files` are by their paths as Python imports them."""
    for name, content in files.items():
        write_bytes(folder / SOURCE / name, content)


def use_kept_source(folder: Path) -> None:
    """Put it ahead of the working folder, whose files may have been edited since."""
    path = str((folder / SOURCE).absolute())
    if _is_a_jobs(folder) and (folder / SOURCE).is_dir() and path not in sys.path:
        sys.path.insert(0, path)


def is_kept(path: Path) -> bool:
    return any(folder.name == SOURCE and _is_a_jobs(folder.parent) for folder in path.parents)


def _is_a_jobs(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("result.json", "model.json"))


@contextmanager
def only_kept_source(folder: Path) -> Iterator[None]:
    """For the block, the kept files take the place of any modules of their names that the caller has imported."""
    names = {path.stem for path in (folder / SOURCE).glob("*") if path.suffix == ".py" or path.is_dir()}

    def take_modules() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}

    callers_modules, callers_path = take_modules(), sys.path.copy()
    try:
        use_kept_source(folder)
        with frozen.setting_aside(names):
            yield
    finally:
        take_modules()
        sys.modules.update(callers_modules)
        sys.path[:] = callers_path
