import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from hetero_bench.base.errors import UserError
from hetero_bench.base.importing import work_in
from hetero_bench.config import builtin, resolvers
from hetero_bench.config.checks import as_section
from hetero_bench.config.overrides import override_key, override_value
from hetero_bench.config.protocol import scored_in
from hetero_bench.config.references import references_in
from hetero_bench.config.schema import Config
from hetero_bench.config.sweep import read_entry
from hetero_bench.config.trees import Tree, flatten
from hetero_bench.data.own.files import Files
from hetero_bench.data.own.settings import PATH_KEYS
from hetero_bench.experiment.job import Job
from hetero_bench.records.kept_source import use_kept_source
from hetero_bench.records.migrations.settings import rerun_changes

READ_BY = {"study": ("study",), "budget": ("study", "diagnose"), "report": ("report",), "predict": ("predict",)}


def parse(values: DictConfig, cwd: Path, model_class: type | None = None) -> Config:
    """Return the checked config, with absolute paths that hold whether or not Hydra changes the directory."""
    resolvers.register()
    tree: Any = OmegaConf.to_container(values, resolve=True, throw_on_missing=True)
    for section, commands in READ_BY.items():
        if tree.get("command") not in commands:
            tree.pop(section, None)  # it is no part of this job's record
    tree["model"] = as_section(tree["model"], "model")
    tree["model"].pop("per_dataset", None)  # `with_per_dataset` has applied it
    own_space = tree["model"].pop("space", {})  # it is no argument of the model, and only this sweep reads it
    if as_section(tree["sweep"], "sweep").get("name") == "model":
        tree["sweep"]["space"] = OmegaConf.to_container(OmegaConf.merge(own_space, tree["sweep"]["space"]))
    tree["sweep"]["tunable"] = list(flatten(as_section(own_space, "model.space")))
    _add_swept_arguments(tree)
    groups = as_section(as_section(tree["train"], "train").get("groups", {}), "train.groups")
    for name, group in groups.items():  # so that a sweep finds both rates
        tree["train"]["groups"][name] = {"lr": None, "weight_decay": None} | as_section(group, f"train.groups.{name}")
    work_in(cwd)
    written: Any = OmegaConf.to_container(values, resolve=False)
    references = references_in(scored_in(written))
    config = replace(Config.parse(tree, model_class), references=references)
    if config.command == "train":
        unset = flatten(builtin.read("model/custom"), "model.")
        config = config.with_own_defaults({key for key, value in flatten(written).items() if value != unset.get(key)})
    paths = {f"paths.{key}": path for key, path in vars(config.paths).items()}
    if config.predict.run:
        paths["predict.run"] = config.predict.run
    if isinstance(reader := config.dataset.reader, Files):
        paths |= {f"dataset.{key}": path for key in PATH_KEYS if (path := getattr(reader, key))}
    # Not Path.expanduser, which raises on a file such as ~data.csv.
    return config.with_values({k: os.path.normpath(cwd / os.path.expanduser(p)) for k, p in paths.items()})  # noqa: PTH111


def _add_swept_arguments(tree: Tree) -> None:
    """A sweep may name an argument of a user's or PyG's class that no file lists. It starts from its first value."""
    is_users_class = not str(tree["model"].get("_target_")).startswith("hetero_bench.")
    for key, entry in flatten(as_section(tree["sweep"].get("space"), "sweep.space")).items():
        section, _, name = key.rpartition(".")
        is_own_argument = is_users_class and section == "model" and name not in builtin.model_defaults("custom")
        if entry is not None and (is_own_argument or section in ("model.conv_args", "dataset.args")):
            group, _, part = section.partition(".")
            arguments = tree[group].get(part, {}) if part else tree[group]
            arguments.setdefault(name, read_entry(key, entry).values[0])


def typed_overrides(hydra: Any) -> tuple[str, ...]:
    """Return the overrides with any `${reference}` as it was typed, so that it follows its key in each job."""
    overrides: Any = OmegaConf.to_container(hydra.overrides.task, resolve=False)
    return tuple(overrides)


def follow_folder(values: DictConfig, hydra: Any) -> None:
    """A job that is run again with --config-dir takes the code that its folder kept, and its release's rules."""
    typed_keys = set(map(override_key, typed_overrides(hydra)))
    for source in hydra.runtime.config_sources:
        if source.provider == "command-line":
            use_kept_source(Path(source.path))
            for key, value in rerun_changes(Path(source.path, hydra.job.config_name).with_suffix(".yaml")).items():
                if key not in typed_keys:
                    OmegaConf.update(values, key, value, force_add=True)


def with_typed_keys(job: Job) -> Job:
    """Refuse a key that would change nothing. Only a typed budget cuts `model=auto`: the default is a study's."""
    command, typed_keys = job.config.command, job.typed_keys
    if command == "train" and job.config.model.is_portfolio and "budget" in typed_keys:
        budget = next(override_value(o) for o in reversed(job.overrides) if override_key(o) == "budget")
        job = replace(job, config=job.config.with_values({"model.budget": budget}))
        typed_keys -= {"budget"}
    job = replace(job, config=job.config.with_values(_implied(job.config, typed_keys)))
    for key in sorted(typed_keys):
        if (commands := READ_BY.get(key.split(".")[0])) and command not in commands:
            words = " or ".join(f"`hetero-bench {word}`" for word in commands)
            raise UserError(f"{key} has no effect on {command}. Remove it, or start the line with {words}.")
    return job


def _implied(config: Config, typed_keys: set[str]) -> dict[str, Any]:
    """A user's graph is read so that the typed `graph.*` keys can have their effect."""
    reader, values = config.dataset.reader, dict[str, Any]()
    if winners := config.sweep.winners:  # a typed key holds for every split
        values["sweep.winners"] = {
            split: {key: value for key, value in point.items() if key not in typed_keys}
            for split, point in winners.items()
        }
    if "graph.features" in typed_keys and "dataset.scale" not in typed_keys and hasattr(reader, "scale"):
        values["dataset.scale"] = False
    is_open = config.dataset.id == "files" and getattr(reader, "directed", False) is None
    if "graph.neighbors" in typed_keys and config.graph.neighbors != "both" and is_open:
        values["dataset.directed"] = "auto"
    return values
