"""The digest of a model's code covers declared versions for ours, and the source itself for a user's.

Work is done again when its digest changes. So when a change to the training loop, the blocks in `nn/`, the graph's
transforms or the scoring changes a result, raise `ENGINE_VERSION`. When it is one model's mathematics, give that class
a higher `version` attribute; without one it has version 1. tests/jobs/test_known_numbers.py notices if you forget.
"""

import dis
import hashlib
import inspect
from argparse import Namespace
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

from hetero_bench.base import frozen
from hetero_bench.base.watching import freezing
from hetero_bench.experiment import user_files
from hetero_bench.records.migrations.digests import built_in_digest

ENGINE_VERSION = 1

BOOKKEEPING = ("__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "__annotations__")


@dataclass(frozen=True)
class Source:
    digest: str
    files: list[Path]  # of the parts from outside
    classes: list[type] = field(default_factory=list)  # the model's and those parts', if it is not built in
    kept: dict[str, bytes] = field(default_factory=dict)  # the user's among them, by their paths for importing

    @classmethod
    @freezing()
    def of(cls, classes: list[type], targets: Sequence[tuple[str, Any]] = ()) -> "Source":
        """`targets` are what the configs name, each with its module: that may only wrap a class, or import it."""
        ours = [ancestor for part in classes for ancestor in part.__mro__ if _is_ours(ancestor)]
        versions = {part.__name__: vars(part).get("version", 1) for part in ours} | {"engine": ENGINE_VERSION}
        is_built_in = all(map(_is_ours, classes))
        if is_built_in and (digest := built_in_digest(classes[0].__name__, versions)):
            return cls(digest, [])
        paths: dict[str, Path] = {}
        code = _describe(classes, paths, set())
        readers = {}
        for module, target in targets:
            user_files.collect_if_users(module, paths)
            code += "" if target in classes else _describe(target, paths, set())
            readers["__main__" if target.__module__ == "__main__" else str(frozen.file_of(target.__module__))] = ""
        opened, kept = user_files.follow(paths, readers)
        files = {path: frozen.read(path) for path in paths.values()}
        kept |= {name: files[path] for name, path in paths.items() if frozen.is_users(path)}
        kept |= {f"{part.__name__}.txt": text for part in classes if (text := user_files.defining_text(part))}
        contents = [*files.values(), *sorted(path.name.encode() + frozen.read(path) for path in opened)]
        digest = hashlib.sha256(f"{versions} {code}".encode() + b"".join(contents)).hexdigest()
        return cls(digest, [*files, *opened], classes, kept)

    @cached_property
    def git_commit(self) -> str | None:
        return next((user_files.git_commit(path) for path in self.files if frozen.is_users(path)), None)


def _describe(value: Any, files: dict[str, Path], seen: set[int]) -> str:
    """Return a text that changes with the value. Code in a module stands as its name, and its file joins `files`.

    What a notebook, a script or a function defines has no file of its own, so its code is followed instead.
    """

    def parts(*values: Any) -> str:
        return f"({','.join(_describe(part, files, seen) for part in values)})"

    if isinstance(value, ModuleType):
        user_files.collect(value.__name__, files)
        return value.__name__
    if isinstance(value, type | FunctionType):
        if _is_ours(value) or id(value) in seen:
            return value.__name__
        if value.__module__ != "__main__" and "<locals>" not in value.__qualname__:
            user_files.collect(str(value.__module__), files)
            return value.__name__
        seen.add(id(value))
    if isinstance(value, type):
        members = {name: member for name, member in vars(value).items() if name not in BOOKKEEPING}
        return parts(value.__bases__, members)
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in _global_names(value.__code__)}
        closure = inspect.getclosurevars(value).nonlocals
        return parts(value.__code__, value.__defaults__, value.__kwdefaults__, used, closure)
    if isinstance(value, CodeType):
        return parts(value.co_code, value.co_names, value.co_consts)
    if isinstance(value, staticmethod | classmethod):
        return parts(value.__func__)
    if isinstance(value, property):
        return parts(value.fget)
    if isinstance(value, partial):
        return parts(value.func, value.args, value.keywords)
    if isinstance(value, Mapping):
        return parts(*value.items())
    if isinstance(value, list | tuple):
        return parts(*value)
    if isinstance(value, Set):
        return parts(*sorted(map(repr, value)))
    if isinstance(value, torch.Tensor):
        return parts(value.detach().to_dense().cpu().numpy())
    if isinstance(value, np.ndarray | np.generic):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if id(value) in seen or not hasattr(value, "__dict__") or _is_librarys_machinery(value):
        return type(value).__name__
    seen.add(id(value))
    return parts(type(value), vars(value))


def _is_librarys_machinery(value: Any) -> bool:
    holds_values = isinstance(value, SimpleNamespace | Namespace | torch.nn.Module)
    return not holds_values and type(value).__module__ != "__main__"


def _global_names(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return names + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _global_names(inner)]


def _is_ours(value: type | FunctionType) -> bool:
    return str(value.__module__).startswith("hetero_bench.")
