import ast
import linecache
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType

from hetero_bench.base import frozen


def collect(module: str, files: dict[str, Path]) -> None:
    """Add a module's file under its path for importing; and if it is the user's, those of theirs that it imports."""
    path = frozen.file_of(module)
    if path is None or path in files.values():
        return
    is_package = path.name == "__init__.py"
    files[module.replace(".", "/") + ("/__init__.py" if is_package else ".py")] = path
    if frozen.is_users(path):
        frozen.keep(module, path)  # the caller may have imported it before the job began
        package = module if is_package else module.rpartition(".")[0]
        for imported in (package, *_imports(path, package)):
            top = frozen.file_of(imported.partition(".")[0])
            if (top is None or frozen.is_users(top)) and (other := frozen.file_of(imported)) and frozen.is_users(other):
                collect(imported, files)


def defining_text(cls: type) -> bytes | None:
    """Return the script or the notebook's cell in which a class without a module of its own is defined."""
    if cls.__module__ != "__main__":
        return None
    files = (member.__code__.co_filename for member in vars(cls).values() if isinstance(member, FunctionType))
    return "".join(linecache.getlines(next(files, ""))).encode() or None


def git_commit(path: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(command, cwd=path.parent, stderr=subprocess.PIPE, text=True, timeout=10).strip()
    return None


def _imports(path: Path, package: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(frozen.read(path))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
