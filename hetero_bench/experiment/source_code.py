"""A digest of the code behind a model: declared versions for ours, and the source itself for a user's.

Work is done again when its digest changes. So when a change to the training loop, the blocks in `nn/`, the graph's
transforms or the scoring changes a result, raise `ENGINE_VERSION`. When it is one model's mathematics, give that class
a higher `version` attribute; without one it has version 1. tests/jobs/test_known_numbers.py notices if you forget.
"""

import dis
import hashlib
import inspect
from argparse import Namespace
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

from hetero_bench.base import frozen
from hetero_bench.experiment import user_files

ENGINE_VERSION = 1

BOOKKEEPING = ("__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "__annotations__")
# Release d734159 hashed its source files. Version 1 is that mathematics, and keeps the digests that name its folders.
RELEASED_DIGESTS = {
    "CAGNN": "6ee727e74a34085c5dc67ccac049b1d1a26814c958a8e6a88af6df3c67ca67ea",
    "DirGNN": "cd3da033d0541bb14fa75faacdf089d91bd0dc4b2aa3c1513fc79f9052cb8b43",
    "FAGCN": "c081acd9d16bc7d6612049d16170b9e80dbf75a23040e69a840096afcab6d2c8",
    "GCNII": "0533f8e0ae3ca2d0a4c8df27c0cfe568660002068846267c237c552ff9b2ddeb",
    "GPRGNN": "2f22bcfa019538b45287154d3459774344ceb4318c0ffa14484169fea6157941",
    "GeomGCN": "afe5fd8a9eebb828253ba542ac750d5b726505519db34f445fb3d5c8971bdaf4",
    "H2GCN": "d75241ca542b9c7ef848791e3ae14d765dab9450ef4a25e7d4ab44bef0eaae32",
    "MixHop": "654ad89b42bda55a1c081d46054540dc86df73a755ff4f35a9c9f3261faaefb8",
    "NLGNN": "3704bc7aa14e66cf04c550550973be5f7b1d50010718d3030d696c724a6a229f",
    "PHGCN": "7eba93ee1d8883e6ebe24dead224a879d8741eaf9ae2c0db57f3150692533890",
    "ResidualGNN": "429ebf64b2b0a560ff8281b0dd217ec9c37d7f3f4411fe2b188339fe97a94cd6",
    "Ungated": "3a15f5dd66aaf47b238db764a9248e65439f71444cb124a7a2690fb34a1cde4e",
} | dict.fromkeys(
    ("GAT", "GCN", "GIN", "MLP", "SAGE"), "1788f8b4b6d1a1531580345b825bd55c036e8b93efdb637eae8b5079b4c700fb"
)


@dataclass(frozen=True)
class Source:
    digest: str
    files: list[Path]  # of the parts from outside
    classes: list[type] = field(default_factory=list)  # the model's and those parts', if it is not built in
    kept: dict[str, bytes] = field(default_factory=dict)  # the user's among them, by their paths for importing

    @classmethod
    def of(cls, classes: list[type]) -> "Source":
        """Of a model's class, and those of its parts that come from outside."""
        ours = [ancestor for part in classes for ancestor in part.__mro__ if _is_ours(ancestor)]
        versions = {part.__name__: vars(part).get("version", 1) for part in ours} | {"engine": ENGINE_VERSION}
        is_built_in = all(map(_is_ours, classes))
        if is_built_in and set(versions.values()) == {1} and classes[0].__name__ in RELEASED_DIGESTS:
            return cls(RELEASED_DIGESTS[classes[0].__name__], [])
        paths: dict[str, Path] = {}
        code = _describe(classes, paths, set())
        files = {path: frozen.read(path) for path in paths.values()}
        kept = {name: files[path] for name, path in paths.items() if frozen.is_users(path)}
        kept |= {f"{part.__name__}.txt": text for part in classes if (text := user_files.defining_text(part))}
        digest = hashlib.sha256(f"{versions} {code}".encode() + b"".join(files.values())).hexdigest()
        return cls(digest, list(files), classes, kept)

    @cached_property
    def git_commit(self) -> str | None:
        return next((user_files.git_commit(path) for path in self.files if frozen.is_users(path)), None)


def _describe(value: Any, files: dict[str, Path], seen: set[int]) -> str:
    """A text that changes with the value. Code in a module stands as its name, and its file is added to `files`.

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
    """Any object but one that may hold a model's settings or constants."""
    holds_values = isinstance(value, SimpleNamespace | Namespace | torch.nn.Module)
    return not holds_values and type(value).__module__ != "__main__"


def _global_names(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return names + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _global_names(inner)]


def _is_ours(value: type | FunctionType) -> bool:
    return str(value.__module__).startswith("hetero_bench.")
