"""The YAML files that ship with the package."""

import pkgutil
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds a copy of conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
NOT_ARGUMENTS = ("_target_", "id", "name", "paper", "convention", "space")  # of a model's keys
LARGE_FORMATS = ("linkx", "ogbn_arxiv", "graphland")


@cache
def read(name: str) -> Any:
    """A file such as `model/gcn` as plain values, with interpolations left as text; None if there is none."""
    path = CONF / f"{name}.yaml"
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load(path.read_text(encoding="utf-8"), loader) if path.is_file() else None


def options(group: str, folder: Path = CONF) -> dict[str, str]:
    """Each option of a group, with the description in its file's first comment."""
    described = {}
    for path in sorted((folder / group).glob("*.yaml")):
        lines = (
            line for line in path.read_text(encoding="utf-8", errors="replace").splitlines() if "@package" not in line
        )
        first = next(lines, "")
        described[path.stem] = first.lstrip("# ") if first.startswith("#") else ""
    return described


def stored_datasets() -> list[str]:
    """Those whose files are in the data folder."""
    return [name for name in options("dataset") if name not in ("synthetic", "files", "pyg")]


def large_datasets() -> list[str]:
    """Those that are downloaded only by name."""
    return [name for name in stored_datasets() if read(f"dataset/{name}")["format"] in LARGE_FORMATS]


def model_defaults(name: str) -> dict[str, Any]:
    """A model's arguments as its file gives them, where no recipe applies."""
    arguments = {key: value for key, value in read(f"model/{name}").items() if key not in NOT_ARGUMENTS}
    for key, value in arguments.items():
        if default := re.fullmatch(r"\$\{recipe:[\w.]+,(.*)\}", str(value)):
            arguments[key] = yaml.safe_load(default[1])
    return arguments


def model_factory(name: str, **changes: Any) -> partial[Any]:
    """For tests and benchmarks that run without Hydra."""
    return partial(pkgutil.resolve_name(read(f"model/{name}")["_target_"]), **(model_defaults(name) | changes))
