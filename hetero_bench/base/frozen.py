"""The user's Python files are read once: a command goes on with the code as it first saw it, whatever is edited.

A module keeps its own path as `__file__`, so that it still finds the files that lie beside it.
"""

import linecache
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, find_spec, spec_from_file_location
from pathlib import Path
from types import CodeType

PACKAGE = Path(__file__).resolve().parents[1]
LIBRARIES = PACKAGE, Path(sysconfig.get_path("stdlib")).resolve()


@dataclass(frozen=True)
class Module:
    path: Path
    content: bytes


_modules: dict[str, Module] = {}  # by their names for importing


def is_users(path: Path) -> bool:
    return not {"site-packages", "dist-packages"} & set(path.parts) and not any(map(path.is_relative_to, LIBRARIES))


def modules() -> dict[str, Module]:
    return dict(_modules)


def file_of(module: str) -> Path | None:
    """Return the Python file of a module, which need not have been imported."""
    origin = getattr(sys.modules.get(module), "__file__", None)
    if module and module not in sys.modules:
        with suppress(Exception):  # as for a name within a module, or a package that cannot be imported
            origin = getattr(find_spec(module), "origin", None)
    path = Path(origin or "").resolve()
    return path if path.suffix == ".py" and (module in _modules or path.is_file()) else None


def keep(name: str, path: Path) -> None:
    """Freeze a module as it is now, unless it is frozen already."""
    if _Finder in sys.meta_path and (name not in _modules or _modules[name].path != path):
        _modules[name] = Module(path, path.read_bytes())


def read(path: Path) -> bytes:
    for module in _modules.values():
        if module.path == path:
            return module.content
    return path.read_bytes()


@contextmanager
def freezing(earlier: Mapping[str, Module] | None = None) -> Iterator[None]:
    """During the block, the user's modules are frozen as they are imported, or are the `earlier` ones."""
    if _Finder in sys.meta_path:
        yield
        return
    _modules.update(earlier or {})
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    try:
        yield
    finally:
        sys.meta_path.remove(_Finder)
        for module in _modules.values():
            linecache.cache.pop(str(module.path), None)
        _modules.clear()


@contextmanager
def setting_aside(packages: set[str]) -> Iterator[None]:
    """During the block, these top-level names are looked up afresh, and may stand for other files."""

    def take() -> dict[str, Module]:
        return {name: _modules.pop(name) for name in list(_modules) if name.partition(".")[0] in packages}

    before = take()
    try:
        yield
    finally:
        take()
        _modules.update(before)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in _modules:
            if path and not is_users(Path(next(iter(path)))):  # a library's submodule, as nearly every import is
                return None
            found = PathFinder.find_spec(name, path)
            if not (found and found.origin and type(found.loader) is SourceFileLoader):
                return None
            origin = Path(found.origin).resolve()
            if not is_users(origin):
                return None
            keep(name, origin)
        origin = _modules[name].path
        return spec_from_file_location(name, origin, loader=_Loader(name, str(origin)))


class _Loader(SourceFileLoader):
    def get_code(self, name: str) -> CodeType:
        """Never take cached bytecode, which follows the file as it is now."""
        content = _modules[name].content
        code = compile(content, self.path, "exec", dont_inherit=True)
        lines = decode_source(content).splitlines(keepends=True)
        # Tracebacks read this text, and so does PyG for a layer.
        linecache.cache[self.path] = len(content), None, lines, self.path
        return code
