import ast
import json
import linecache
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType

from hetero_bench.base import frozen
from hetero_bench.base.errors import UserError
from hetero_bench.base.importing import own_name
from hetero_bench.records.kept_source import OPENED


def collect(module: str, files: dict[str, Path]) -> None:
    """Add a module's file under its path for importing; and if it is the user's, those of theirs that it imports."""
    path = frozen.file_of(module)
    if path is None or path in files.values():
        return
    is_package = path.name == "__init__.py"
    top, _, rest = module.partition(".")
    folder = frozen.code.folders.get(top)
    name = folder.place / rest.replace(".", "/") if folder else module.replace(".", "/")
    files[f"{name}/__init__.py" if is_package else f"{name}.py"] = path
    if frozen.is_users(path):
        frozen.code.modules[module] = path  # the caller may have imported it before the job began
        package = module if is_package else module.rpartition(".")[0]
        for imported in (package, *_imports(path, package)):
            collect_if_users(own_name(imported, top), files)


def collect_if_users(module: str, files: dict[str, Path]) -> None:
    top = frozen.file_of(module.partition(".")[0])  # first, as looking for a submodule imports its package
    if (top is None or frozen.is_users(top)) and (path := frozen.file_of(module)) and frozen.is_users(path):
        collect(module, files)


def follow(files: dict[str, Path], readers: dict[str, str]) -> tuple[list[Path], dict[str, bytes]]:
    """Add the modules that the code was seen to import. Return the other files that it read, and what to keep of them.

    `readers` are its parts that are not among `files`. A copy lies beside its reader's as the original does.
    """
    opened: dict[Path, str] = {}
    places: dict[str, str] = {}
    seen: set[str] = set()
    while new := sorted((readers := readers | {str(path): name for name, path in files.items()}).keys() - seen):
        seen.add(reader := new[0])
        for module in sorted(frozen.code.imports.get(reader, ())):
            collect_if_users(module, files)
        for spelling, path in frozen.code.reads.get(reader, {}).items():
            if path not in frozen.code.files and not path.is_file():  # an earlier command of this process read it
                continue
            beside = os.path.normpath(Path(readers[reader]).parent / os.path.relpath(path, Path(reader).parent))
            name = opened.setdefault(path, str(frozen.place_for(beside)))
            is_copied = not frozen.freeze(path).startswith(frozen.ONLY_HASHED)
            places |= dict.fromkeys([spelling, beside], name if is_copied else str(path))
            readers.setdefault(str(path), name)
    if len(set(opened.values())) < len(opened):
        remedy = "Give each model its model.adapter.folder."
        raise UserError("The models read files of one name from different folders.", remedy, "model.adapter.folder")
    kept = {name: frozen.read(path) for path, name in opened.items() if name in places.values()}
    if places:
        kept[OPENED] = json.dumps(places, indent=1).encode()
    return [path for path in opened if path not in files.values()], kept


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
        for node in ast.walk(ast.parse(frozen.freeze(path))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
