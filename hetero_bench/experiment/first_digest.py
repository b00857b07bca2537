"""The digest by which release d734159 knew a user's model, so that its stored sweeps of such models resume."""

import hashlib
import inspect
from pathlib import Path
from types import ModuleType
from zipfile import ZipFile

from hetero_bench.base import frozen
from hetero_bench.experiment.user_files import file_of

# That release hashed its own source with the user's. These are those bytes, which are never run.
OWN_SOURCE = Path(__file__).with_suffix(".zip")


def first_digest(classes: list[type]) -> str:
    """Of a model's class, and those of its parts that come from outside."""
    model, *parts = classes
    inherited = [cls for cls in model.__mro__ if cls.__module__.startswith("hetero_bench.")]
    if any(vars(cls).get("version", 1) > 1 for cls in inherited):  # its mathematics has changed since
        return ""
    contents: dict[str | Path, bytes] = {}
    with ZipFile(OWN_SOURCE) as own:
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
    return file_of(module.__name__) if module else None
