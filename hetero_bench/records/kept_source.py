"""A job's folder keeps a copy of the user's source files, so that it runs again anywhere."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from hetero_bench.base import frozen
from hetero_bench.base.files import write_bytes

SOURCE = "source"
OPENED = "opened-files.json"  # in it: for each path that the code opens, where that file is now


def keep_source(folder: Path, files: Mapping[str, bytes]) -> None:
    """`files` are by their paths as Python imports them."""
    for name, content in files.items():
        write_bytes(folder / SOURCE / name, content)


def use_kept_source(folder: Path) -> None:
    """Put it ahead of the working folder, whose files may have been edited since."""
    source = (folder / SOURCE).resolve()
    if not (_is_a_jobs(folder) and source.is_dir()):
        return
    if str(source) not in sys.path:
        sys.path.insert(0, str(source))
        _take_modules(source)
    frozen.code.kept, frozen.code.moved = source, {}
    for path, copy in (json.loads((source / OPENED).read_bytes()) if (source / OPENED).exists() else {}).items():
        frozen.code.moved |= dict.fromkeys([path, os.path.normpath(source / path)], source / copy)


def is_kept(path: Path) -> bool:
    return any(folder.name == SOURCE and _is_a_jobs(folder.parent) for folder in path.parents)


def _is_a_jobs(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("result.json", "model.json"))


@contextmanager
def only_kept_source(folder: Path) -> Iterator[None]:
    """For the block, the kept files take the place of any modules of their names that the caller has imported."""
    code, source = frozen.code, folder / SOURCE
    before = code.modules.copy(), code.kept, code.moved
    callers_modules, callers_path = _take_modules(source), sys.path.copy()
    try:
        use_kept_source(folder)
        yield
    finally:
        _take_modules(source)
        sys.modules.update(callers_modules)
        sys.path[:] = callers_path
        code.modules, code.kept, code.moved = before


def _take_modules(source: Path) -> dict[str, ModuleType]:
    """Have the names of the modules in `source` looked up afresh. Return those that were imported."""
    names = {path.stem for path in source.glob("*") if path.suffix == ".py" or any(path.rglob("*.py"))}
    code = frozen.code
    code.modules = {name: path for name, path in code.modules.items() if name.partition(".")[0] not in names}
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}
