"""See what a model's code imports and reads, and give it the frozen files.

A module keeps its own path as `__file__`, so that it still finds the files that lie beside it.
"""

import builtins
import importlib
import io
import linecache
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from hetero_bench.base import frozen
from hetero_bench.base.errors import UserError
from hetero_bench.base.importing import Finder, Scope, own_name

# What these read is their own business, whoever called them.
MACHINERY = ("hetero_bench.", "linecache", "importlib.metadata", "numba.", "torch._", "torch_geometric.template")
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/")


@dataclass
class Window:
    scope: Scope
    path_before: list[str]
    written: set[Path] = field(default_factory=set)  # these are the model's output, and not its code


_windows: list[Window] = []


@contextmanager
def freezing(earlier: frozen.Code | None = None) -> Iterator[None]:
    """During the block, the user's files are frozen as they are first read, or are the `earlier` ones."""
    if Finder in sys.meta_path:
        yield
        return
    frozen.code = earlier or frozen.Code(imports=frozen.code.imports, reads=frozen.code.reads)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), Finder)
    with ExitStack() as undo:
        undo.callback(_thaw)
        undo.enter_context(replacing(builtins, "__import__", _import))
        undo.enter_context(replacing(importlib, "import_module", _import_module))
        undo.enter_context(replacing(SourceFileLoader, "get_code", _compile))
        undo.enter_context(replacing(builtins, "open", _open))
        undo.enter_context(replacing(io, "open", _open))
        yield


def _thaw() -> None:
    """A module stays imported unless it is a folder's, so what it was seen to read stays known."""
    code = frozen.code
    sys.meta_path.remove(Finder)
    for path in code.files:
        linecache.cache.pop(str(path), None)
    for name in [name for name in sys.modules if name.startswith(tuple(code.folders))]:
        del sys.modules[name]
    _forget("__main__")
    frozen.code = frozen.Code(imports=code.imports, reads=code.reads)


@contextmanager
def watching(scope: Scope) -> Iterator[Window]:
    """Whatever the user's code imports or reads during the block is part of that code."""
    _begin_to_audit()
    with freezing():
        _windows.append(Window(scope, sys.path.copy()))
        try:
            yield _windows[-1]
        finally:
            scope.settle_the_path(_windows.pop().path_before)


@contextmanager
def replacing(owner: Any, name: str, by: Callable[..., Any]) -> Iterator[None]:
    """During the block, `by` is called in place of a function, which it gets as its first argument."""
    usual = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: by(usual, *args, **kwargs))
    try:
        yield
    finally:
        setattr(owner, name, usual)


def _import(usual: Any, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    own = name if level else _imported_as(name, sys._getframe(2), fromlist or ())
    module = usual(own, globals, locals, fromlist, level)
    return module if own == name or fromlist else getattr(module, name.partition(".")[0])


def _import_module(usual: Any, name: str, package: str | None = None) -> ModuleType:
    return usual(_imported_as(importlib.util.resolve_name(name, package), sys._getframe(2), ()))


def _imported_as(name: str, frame: FrameType, parts: Any) -> str:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    if not _windows or not (importer := _users_file(frame)):
        return own_name(name, package)
    window = _windows[-1]
    window.scope.note_additions(window.path_before)
    own = own_name(name, window.scope.package)
    window.scope.refuse_namesake(own)
    frozen.code.imports.setdefault(importer, set()).update([own, *(f"{own}.{part}" for part in parts)])
    return own


def _compile(usual: Any, loader: SourceFileLoader, name: str) -> CodeType:
    """Never take cached bytecode, which follows the file as it is now."""
    if not frozen.is_users(Path(loader.path)) or not frozen.is_users(path := Path(loader.path).resolve()):
        return usual(loader, name)
    path = frozen.code.moved.get(_spelling(loader.path), path)
    if path not in frozen.code.files:
        _forget(str(path))
    _opened(loader.path, False, sys._getframe(2))
    content = frozen.freeze(path)
    # Tracebacks read this text, and so does PyG for a layer.
    linecache.cache[str(path)] = len(content), None, decode_source(content).splitlines(keepends=True), str(path)
    return compile(content, str(path), "exec", dont_inherit=True)


def _open(usual: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    path = _opened(file, bool(set(mode) & set("wax+")), sys._getframe(2))
    if path is None or not _has_changed(path):
        return usual(path or file, mode, *args, **kwargs)
    if frozen.read(path).startswith(frozen.ONLY_HASHED):
        raise _changed(path)
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(frozen.read(path))
        copy.flush()
        return usual(copy.name, mode, *args, **kwargs)


@cache
def _begin_to_audit() -> None:
    """The hook sees the ways to open a file that `_open` does not, and cannot send them to a copy."""

    def audit(event: str, args: Any) -> None:
        if event == "os.rename":
            _opened(args[1], True, sys._getframe().f_back)
        elif event == "open":
            path = _opened(args[0], bool(args[2] & (os.O_WRONLY | os.O_RDWR)), sys._getframe().f_back)
            if path and _has_changed(path):
                raise _changed(path)

    sys.addaudithook(audit)


def _opened(file: Any, writes: bool, frame: FrameType | None) -> Path | None:
    """Note a file that a model opens. Return the one that it is to read, if that is part of its code."""
    code = frozen.code
    if not (_windows or code.files) or not isinstance(file, str | bytes | os.PathLike):
        return None
    reader = _reader(frame)
    if not reader or not (_windows or reader in code.reads or Path(reader) in code.files):
        return None
    spelling = _spelling(file)
    path = code.moved.get(spelling) or Path(spelling).resolve()
    if writes:
        for window in _windows:
            window.written.add(path)
        code.files.pop(path, None)
        for paths in code.reads.values():
            paths.pop(spelling, None)
    elif _windows and path not in _windows[-1].written and _is_code(path, Path(reader)):
        frozen.freeze(path)
        code.reads.setdefault(reader, {})[spelling] = path
    return path if not writes and (path in code.files or spelling in code.moved) else None


def _spelling(file: Any) -> str:
    return os.path.normpath(os.fsdecode(file))


def _is_code(path: Path, reader: Path) -> bool:
    """A hidden file, such as .env or one in ~/.cache, must not be copied to where results are shared."""
    is_hidden = any(part.startswith(".") and part not in reader.parts for part in path.parts)
    is_ours_to_keep = frozen.is_users(path) and not is_hidden and not str(path).startswith(SYSTEM_FOLDERS)
    return is_ours_to_keep and (path in frozen.code.files or path.is_file())


def _reader(frame: FrameType | None) -> str | None:
    """Return the user's file on whose behalf a frame runs. A library that is being imported runs on its own."""
    while frame and not str(frame.f_globals.get("__name__")).startswith(MACHINERY):
        if file := _users_file(frame):
            return file
        if frame.f_code.co_name == "<module>":
            break
        frame = frame.f_back
    return None


def _users_file(frame: FrameType) -> str | None:
    if frame.f_globals.get("__name__") == "__main__":
        return "__main__"
    return _if_users(frame.f_code.co_filename)


@cache
def _if_users(file: str) -> str | None:
    path = Path(file).resolve()
    return str(path) if not file.startswith("<") and frozen.is_users(path) else None


def _has_changed(path: Path) -> bool:
    return path in frozen.code.files and not (path.is_file() and frozen.as_it_is(path) == frozen.read(path))


def _changed(path: Path) -> UserError:
    return UserError(f"{path}, which the model reads, changed after this command was given.", "Run the command again.")


def _forget(file: str) -> None:
    frozen.code.imports.pop(file, None)
    frozen.code.reads.pop(file, None)
