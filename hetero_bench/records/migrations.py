"""All that knows what earlier releases stored. tests/release/ holds it to the files that they really wrote."""

import hashlib
import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any
from zipfile import ZipFile

import numpy as np

from hetero_bench.base import frozen
from hetero_bench.base.files import write_text
from hetero_bench.config import recipes
from hetero_bench.config.protocol import scored_values, usual_values
from hetero_bench.config.schema import Config
from hetero_bench.records.formats import Record

# A hash of the settings names a job's marker, its finished stacks and a study's cells, and none of those stores the
# settings. So a key that came after d734159 stays out of that hash while it has the value that gives the old behaviour.
LATER_KEYS = {
    "dataset.features_from": None,
    **{f"dataset.{key}": None for key in ("text", "keep", "layout", "delimiter", "dates", "comments")},
    **{f"dataset.{key}": None for key in ("categories", "encoding", "weight", "time", "as_of", "bipartite")},
    "dataset.scale": True,
    "dataset.unlisted": "refuse",
    "train.class_weight": "none",
    "train.batch_size": None,
    "train.fanout": [2000, 10],
    "train.steps": 100,
}
LATER_PYG_KEYS = dict.fromkeys(("dataset.ignore", "dataset.unlabeled", "dataset.directed"))  # files always had them

# d734159 hashed its source files. Version 1 is that mathematics, and keeps the digests that name its folders.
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


def without_later_keys(settings: Mapping[str, Any]) -> Record:
    later = LATER_KEYS | (LATER_PYG_KEYS if settings.get("dataset.format") == "pyg" else {})
    return {key: value for key, value in settings.items() if key not in later or value != later[key]}


def code_pages(dataset: Mapping[str, Any]) -> tuple[str, ...]:
    """Of a saved model's text files. Up to b872cc5, all that was not Unicode was read as Western."""
    encoding = dataset.get("encoding", "cp1252")
    return (encoding,) if encoding else ()


def stored_folder(named_with_paths: Path, named_without: Path) -> Path:
    """d734159 named sweeps and finished stacks after the paths of the user's files too."""
    return named_with_paths if named_with_paths.exists() else named_without


def built_in_digest(model: str, versions: Mapping[str, int]) -> str | None:
    return RELEASED_DIGESTS.get(model) if set(versions.values()) == {1} else None


def equal_sources(digest: str, is_built_in: bool) -> list[str | None]:
    """The earliest results have no `source`. Of those, only the built-in models are known to be unchanged."""
    return [digest, None] if is_built_in else [digest]


def began_as_shared(sweep: Record) -> bool:
    """Up to b872cc5, a sweep's description had no `select`, and TPE or a pruner ran one search for all splits."""
    return "select" not in sweep


def predates_general(line: str | None) -> bool:
    """Up to b872cc5, a result had no `line`, and there was no general recipe."""
    return line is None


def former_recipe(config: Config) -> str:
    """Up to b872cc5, `recipe=auto` always took the model's paper."""
    is_new = config.recipe.requested == "auto" and config.recipe.name == recipes.GENERAL
    return config.model.paper if is_new else config.recipe.name


def former_defaults(config: Config) -> Record:
    """The keys that have their default, and had another up to b872cc5. Then `sweep=model` had no rule for stopping."""
    now = usual_values(config, config.recipe.name) | recipes.stopping_rule(config.sweep.name)
    then = usual_values(config, former_recipe(config))
    return {key: then[key] for key, value in scored_values(config).items() if value == now.get(key) != then.get(key)}


def sweep_identity(sweep: Record, classes: list[type], digest: str, engine: int) -> Record:
    """A stored sweep's identity. If d734159 stored it for these very classes, it gets their present `digest`."""
    identity = sweep["identity"]
    if "engine" not in sweep and engine == 1 and classes and identity.get("source") == _first_digest(classes):
        return identity | {"source": digest}
    return identity


def saved_model(description: Record) -> Record:
    """Format 1 had one rarer class for all replicates, and no seeds or checksums."""
    if description["format"] > 1:
        return description
    shared = {"rare_class": description["rare_class"]} if "rare_class" in description else {}
    return description | {
        "replicates": [replicate | shared for replicate in description["replicates"]],
        "pieces": {name: piece | {"seed": None} for name, piece in description["pieces"].items()},
        "checksums": None,
    }


def forbid_index(requirements: Path) -> None:
    """Up to c802083, a saved model let pip ask an index for this package."""
    if requirements.is_file() and (text := requirements.read_text()).startswith("hetero-bench>="):
        write_text(requirements, f"--no-index\n{text}")


def training_graph(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 padded all ids to the longest, and knew a node by its id alone."""
    if arrays["ids"].dtype.kind != "U":
        return arrays
    nodes = len(arrays["ids"])
    return arrays | {
        "ids": np.frombuffer(json.dumps(arrays["ids"].tolist()).encode(), np.uint8),
        "file_order": np.arange(nodes),
        "signatures": np.full(nodes, np.nan),
    }


def _first_digest(classes: list[type]) -> str:
    """Of a model's class, and those of its parts that come from outside."""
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
    """A module's file; and if it is the user's, the files of theirs that its names come from."""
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
