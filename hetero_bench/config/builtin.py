import pkgutil
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds a copy of conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
# These keys of a model are not passed to its class.
NOT_ARGUMENTS = ("_target_", "id", "name", "paper", "convention", "adapter", "space", "per_dataset")
READ_NO_EDGES = ("mlp", "logreg", "nlmlp")
LARGE_FORMATS = ("linkx", "ogbn_arxiv", "graphland")


@cache
def read(name: str) -> Any:
    """Return a file such as `model/gcn` as plain values, with interpolations left as text, or else None."""
    path = CONF / f"{name}.yaml"
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load(path.read_text(encoding="utf-8"), loader) if path.is_file() else None


def options(group: str, folder: Path = CONF) -> dict[str, str]:
    """Return each option of a group, with the description in its file's first comment, or else its class."""
    described = {}
    for path in sorted((folder / group).glob("*.yaml")):
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
        first = next((line for line in lines if "@package" not in line), "")
        target = next((line.partition(":")[2].strip() for line in lines if "_target_:" in line), "")
        described[path.stem] = first.lstrip("# ") if first.startswith("#") else target
    return described


def stored_datasets() -> list[str]:
    return [name for name in options("dataset") if name not in ("synthetic", "files", "pyg")]


def large_datasets() -> list[str]:
    return [name for name in stored_datasets() if read(f"dataset/{name}")["format"] in LARGE_FORMATS]


def model_defaults(name: str) -> dict[str, Any]:
    arguments = {key: value for key, value in read(f"model/{name}").items() if key not in NOT_ARGUMENTS}
    for key, value in arguments.items():
        if default := re.fullmatch(r"\$\{recipe:[\w.]+,(.*)\}", str(value)):
            arguments[key] = yaml.safe_load(default[1])
    return arguments


def model_factory(name: str, **changes: Any) -> partial[Any]:
    """Build a model's factory without Hydra, as tests and benchmarks do."""
    return partial(pkgutil.resolve_name(read(f"model/{name}")["_target_"]), **(model_defaults(name) | changes))
