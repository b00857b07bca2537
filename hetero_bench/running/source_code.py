"""A digest of the code behind a model: declared versions for ours, and the source itself for a user's.

Work is done again when its digest changes. So when a change to the training loop, the blocks in `nn/`, the graph's
transforms or the scoring changes a result, raise `ENGINE_VERSION`. When it is one model's mathematics, give that class
a higher `version` attribute; without one it has version 1. tests/running/test_known_numbers.py notices if you forget.
"""

import hashlib
import inspect
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

ENGINE_VERSION = 1

PACKAGE = Path(__file__).resolve().parents[1]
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


def source_hash(classes: Iterable[type]) -> str:
    """Of a model's class, and those of its parts that come from outside."""
    classes = list(classes)
    ours = [ancestor for cls in classes for ancestor in cls.__mro__ if _is_ours(ancestor)]
    versions = {cls.__name__: vars(cls).get("version", 1) for cls in ours} | {"engine": ENGINE_VERSION}
    files: list[Path] = []
    for cls in classes:
        if not _is_ours(cls):
            _collect(inspect.getmodule(cls), files)
    if all(map(_is_ours, classes)) and set(versions.values()) == {1} and classes[0].__name__ in RELEASED_DIGESTS:
        return RELEASED_DIGESTS[classes[0].__name__]
    return hashlib.sha256(repr(versions).encode() + b"".join(path.read_bytes() for path in files)).hexdigest()


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("hetero_bench.")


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
