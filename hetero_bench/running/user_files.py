"""Finding the files of a user's model: its own, and those of the user's that it imports."""

import ast
import linecache
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType

PACKAGE = Path(__file__).resolve().parents[1]


def collect(module: str, files: dict[str, Path]) -> None:
    """Add a module's file under its path for importing; and if it is the user's, those of theirs that it imports."""
    path = _file_of(module)
    if path is None or path in files.values():
        return
    is_package = path.name == "__init__.py"
    files[module.replace(".", "/") + ("/__init__.py" if is_package else ".py")] = path
    if is_users(path):
        package = module if is_package else module.rpartition(".")[0]
        for imported in (package, *_imports(path, package)):
            top = _file_of(imported.partition(".")[0])
            if (top is None or is_users(top)) and (other := _file_of(imported)) and is_users(other):
                collect(imported, files)


def is_users(path: Path) -> bool:
    libraries = PACKAGE, Path(sysconfig.get_path("stdlib")).resolve()
    return not any(map(path.is_relative_to, libraries)) and not {"site-packages", "dist-packages"} & set(path.parts)


def defining_text(cls: type) -> bytes | None:
    """The script or the notebook's cell in which a class without a module of its own is defined."""
    if cls.__module__ != "__main__":
        return None
    files = (member.__code__.co_filename for member in vars(cls).values() if isinstance(member, FunctionType))
    return "".join(linecache.getlines(next(files, ""))).encode() or None


def git_commit(path: Path) -> str | None:
    """Of the repository that holds a file, with `-dirty` if that has changes."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, cwd=path.parent, capture_output=True, text=True, check=True, timeout=10
        ).stdout.strip()
    return None


def _file_of(module: str) -> Path | None:
    origin = getattr(sys.modules.get(module), "__file__", None)
    if module and module not in sys.modules:
        with suppress(Exception):  # as for a name within a module, or a package that cannot be imported
            origin = getattr(find_spec(module), "origin", None)
    path = Path(origin or "").resolve()
    return path if path.suffix == ".py" and path.is_file() else None


def _imports(path: Path, package: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
