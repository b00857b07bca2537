"""The user's files are read once: a command goes on with its models' code as it first saw it, whatever is edited.

This is the record of that code. importing.py and watching.py fill it, and workers and queued jobs get a copy.
"""

import hashlib
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
LIBRARIES = PACKAGE, Path(sysconfig.get_path("stdlib")).resolve()
LARGEST_COPY = 10_000_000  # bytes
ONLY_HASHED = b"too large to copy, with SHA-256 "


@dataclass
class Folder:
    """It is an `adapter.folder`, whose modules are imported within a package of their own."""

    place: Path  # within a job's source/
    search_path: list[str]  # the folder itself; and then others, which hide no library


@dataclass
class Code:
    """A file of code is known by its path as a text, and a script or a notebook as `__main__`."""

    __pydantic_config__ = {"ser_json_bytes": "base64", "val_json_bytes": "base64"}  # noqa: RUF012

    files: dict[Path, bytes] = field(default_factory=dict)
    modules: dict[str, Path] = field(default_factory=dict)  # by their names for importing
    folders: dict[str, Folder] = field(default_factory=dict)  # by the names of their packages
    imports: dict[str, set[str]] = field(default_factory=dict)  # the modules that each file was seen to import
    reads: dict[str, dict[str, Path]] = field(default_factory=dict)  # the files that it read, by how it spelled them
    tried: set[str] = field(default_factory=set)  # the models that have been run to see what they read
    home: Path | None = None  # the command's working folder
    kept: Path | None = None  # a job's source/, which takes the place of the user's present files
    moved: dict[str, Path] = field(default_factory=dict)  # its copies of the files that are opened by path


code = Code()


def is_users(path: Path) -> bool:
    return not {"site-packages", "dist-packages"} & set(path.parts) and not any(map(path.is_relative_to, LIBRARIES))


def file_of(module: str) -> Path | None:
    """Return the Python file of a module, which need not have been imported."""
    origin = getattr(sys.modules.get(module), "__file__", None)
    if module and module not in sys.modules:
        with suppress(Exception):  # as for a name within a module, or a package that cannot be imported
            origin = getattr(find_spec(module), "origin", None)
    path = Path(origin or "").resolve()
    return path if path.suffix == ".py" and (path in code.files or path.is_file()) else None


def freeze(path: Path) -> bytes:
    code.files[path] = read(path)
    return code.files[path]


def read(path: Path) -> bytes:
    return code.files[path] if path in code.files else as_it_is(path)


def as_it_is(path: Path) -> bytes:
    if path.suffix == ".py" or path.stat().st_size <= LARGEST_COPY:
        return path.read_bytes()
    with path.open("rb") as file:
        return ONLY_HASHED + hashlib.file_digest(file, "sha256").hexdigest().encode()


def place_for(path: str | Path) -> Path:
    """Turn any path into one that stays within a folder."""
    return Path(*("__" if part == ".." else part for part in Path(path).parts if part != Path(path).anchor))
