"""The YAML files call these functions with `${name:...}`."""

import os
import re
import secrets
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import PurePath
from typing import Any

from omegaconf import DictConfig, OmegaConf

from hetero_bench.config import builtin, recipes
from hetero_bench.config.checks import show
from hetero_bench.config.cluster import slurm_option
from hetero_bench.data.sources import default_folder

WRITING_COMMANDS = ("train", "metrics", "study", "diagnose", "predict")
STUDY_JOBS = 8
STAMPED = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_[0-9a-f]{6}_")  # how a name from `${stamp:}` begins


def literal(values: Any) -> Any:
    """Escape plain values so that OmegaConf gives them back as they are, even a text such as `${a call}`."""
    if isinstance(values, Mapping):
        return {key: literal(value) for key, value in values.items()}
    if isinstance(values, list | tuple):
        return [literal(value) for value in values]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", values) if isinstance(values, str) else values


def from_recipe(key: str, default: Any, *, _root_: DictConfig) -> Any:
    """A config or command line that sets the key replaces this call, which is how both outrank a recipe."""
    value = recipes.settings(_root_.recipe.name, _root_.model.id, recipes.dataset_id(_root_.dataset)).get(key, default)
    return OmegaConf.create(value) if isinstance(value, list) else value


def applied_recipe(*, _root_: DictConfig) -> str:
    wanted, model, dataset = _root_.recipe.requested, _root_.model.id, recipes.dataset_id(_root_.dataset)
    if wanted == "auto":
        wanted = recipes.automatic(_root_.model.paper, model, dataset)
    return wanted if recipes.settings(wanted, model, dataset) else "none"


def model_label(model: Mapping[Any, Any]) -> str:
    """Name a model by its id or class, and each choice that differs from its file, as in `cagnn_gcn-mixer_add`."""
    usual = builtin.read(f"model/{model['id']}")
    if usual is None:
        return str(model["id"])
    is_users = model["_target_"] != usual["_target_"]
    parts = [str(model["_target_"]).removeprefix("__main__.") if is_users else str(model["id"])]
    if folder := (model.get("adapter") or {}).get("folder"):
        parts.append(slug(folder))
    for key in model:
        if key in builtin.NOT_ARGUMENTS or "${" in str(usual.get(key)) or model[key] == usual.get(key):
            continue
        if not isinstance(model[key], Mapping):
            parts.append(f"{key}_{show(model[key])}")
            continue
        for name, value in model[key].items():
            if value != (usual.get(key) or {}).get(name, ...):
                parts.append(str(name) if isinstance(value, Mapping) else f"{name}_{show(value)}")
    return "-".join(parts)


def dataset_label(*, _parent_: DictConfig) -> str:
    """Name a graph by its PyG class and arguments; or by its file, less a word such as `edges`; or by its folder."""
    if _parent_.format == "pyg":
        arguments = (show(value) for key, value in _parent_.args.items() if key != "root")
        return "-".join([str(_parent_._target_).rpartition(".")[2], *arguments])
    path = PurePath(str(_parent_.path or _parent_.edges or ""))
    stem = re.sub(r"(?i)(^|[\W_]+)(edge(s|[\W_]?list)?|links|e)$", "", PurePath(path.name.removesuffix(".gz")).stem)
    return stem or path.parent.name.strip(".~") or "my_graph"


def slug(text: object) -> str:
    return re.sub(r"[^\w.-]+", "_", str(text), flags=re.ASCII)[:60]


def job_label(*, _root_: DictConfig) -> str:
    if _root_.command == "study":
        return f"study_{slug(_root_.study.name)}"
    subject = _root_.model.name if _root_.command == "train" else _root_.command
    return f"{slug(subject)}_{slug(_root_.dataset.name)}"


def output_folder(name: str, *, _root_: DictConfig) -> str:
    """Hydra creates this folder, so a command that writes nothing names one that exists."""
    if _root_.command not in WRITING_COMMANDS or not _root_.paths.output:
        return "."
    return os.path.join(os.path.expanduser(str(_root_.paths.output)), name)  # noqa: PTH111, PTH118


def register() -> None:
    resolvers: dict[str, Callable[..., Any]] = {
        "recipe": from_recipe,
        "applied_recipe": applied_recipe,
        "model_label": lambda *, _parent_: model_label(_parent_),
        "dataset_label": dataset_label,
        "usual_jobs": lambda *, _root_: STUDY_JOBS if _root_.command == "study" and "cluster" in _root_ else 1,
        "job_label": job_label,
        "output_folder": output_folder,
        "data_folder": lambda: str(default_folder()),
        "slurm": slurm_option,
        "either": lambda condition, yes, no: yes if condition else no,
    }
    for name, resolver in resolvers.items():
        OmegaConf.register_new_resolver(name, resolver, replace=True)
    OmegaConf.register_new_resolver("stamp", _stamp, use_cache=True, replace=True)


def _stamp() -> str:
    """A stamp sorts by time, and differs even between jobs that start in the same second."""
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(3)}"
