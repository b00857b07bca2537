"""Stored work keeps the digests of its code, although 0.1.0 computed them in another way."""

import hashlib
import inspect
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from zipfile import ZipFile

from hetero_bench.base import frozen
from hetero_bench.records.formats import Record

# 0.1.0 hashed its source files. Version 1 is that mathematics, and keeps the digests that name its folders.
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
# It hashed its own source with a user's, too. These are those bytes, which are never run.
FIRST_SOURCE = Path(__file__).with_name("first_digest.zip")


def built_in_digest(model: str, versions: Mapping[str, int]) -> str | None:
    return RELEASED_DIGESTS.get(model) if set(versions.values()) == {1} else None


def equal_sources(digest: str | None, is_built_in: bool) -> list[str | None]:
    """The earliest results have no `source`. Of those, only the built-in models are known to be unchanged."""
    return [digest, None] if is_built_in else [digest]


def upgrade_sweep(sweep: Record, classes: list[type], digest: str, engine: int) -> Record:
    """If 0.1.0 stored the sweep for these very classes, give its identity their present `digest`."""
    identity = sweep["identity"]
    for key, values in identity.get("space", {}).items():
        if isinstance(values, list) and len(values) > 100_000:  # up to 0.3.0, even a huge int() range was listed
            identity["space"][key] = {"int": [values[0], values[-1]]}
    if "engine" not in sweep and engine == 1 and classes and identity.get("source") == _first_digest(classes):
        return sweep | {"identity": identity | {"source": digest}}
    return sweep


def _first_digest(classes: list[type]) -> str:
    model, *parts = classes
    inherited = [cls for cls in model.__mro__ if cls.__module__.startswith("hetero_bench.")]
    if any(vars(cls).get("version", 1) > 1 for cls in inherited):  # its mathematics has changed since
        return ""
    contents: dict[str | Path, bytes] = {}
    with ZipFile(FIRST_SOURCE) as own:
        contents["engine"] = own.read("engine")
        for cls in (model, *inherited, *parts):
            if cls.__module__ in own.namelist():
                contents[cls.__module__] = own.read(cls.__module__)
            elif cls not in inherited:
                _collect(inspect.getmodule(cls), contents)
    return hashlib.sha256(b"".join(contents.values())).hexdigest()


def _collect(module: ModuleType | None, contents: dict[str | Path, bytes]) -> None:
    """Add a module's file; and if it is the user's, the files of theirs that its names come from."""
    path = _file(module)
    if path is None or path in contents:
        return
    contents[path] = frozen.read(path)
    if frozen.is_users(path):
        for imported in map(inspect.getmodule, list(vars(module).values())):
            if (other := _file(imported)) and frozen.is_users(other):
                _collect(imported, contents)


def _file(module: ModuleType | None) -> Path | None:
    return frozen.file_of(module.__name__) if module else None
