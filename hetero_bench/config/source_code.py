"""The source code that a result depends on."""

import hashlib
import inspect
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).resolve().parents[1]
# With the model's own files, the code whose change makes earlier scores stale.
SCORED_SOURCES = (
    "nn/**/*.py",
    "models/plain.py",
    *(f"data/{name}.py" for name in ("edges", "relations", "transforms")),
    *(f"training/{name}.py" for name in ("history", "loop", "optimizer", "scores", "stack", "stopping")),
)


def source_hash(classes: Iterable[type]) -> str:
    """Of the engine, the classes' own files, and whatever those import from the user's other files."""
    files = [path for pattern in SCORED_SOURCES for path in sorted(PACKAGE.glob(pattern))]
    for cls in classes:
        _collect(inspect.getmodule(cls), files)
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _collect(module: ModuleType | None, files: list[Path]) -> None:
    if (path := _file_of(module)) is None or path in files:
        return
    files.append(path)
    if _is_users(path):
        for value in list(vars(module).values()):
            imported = inspect.getmodule(value)
            if (other := _file_of(imported)) and _is_users(other):
                _collect(imported, files)


def _file_of(module: ModuleType | None) -> Path | None:
    path = Path(getattr(module, "__file__", None) or "").resolve()
    return path if path.suffix == ".py" and path.is_file() else None


def _is_users(path: Path) -> bool:
    libraries = PACKAGE, Path(sysconfig.get_path("stdlib")).resolve()
    return not any(map(path.is_relative_to, libraries)) and not {"site-packages", "dist-packages"} & set(path.parts)
