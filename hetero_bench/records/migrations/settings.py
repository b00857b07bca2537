"""Stored work keeps its keys and its defaults, although later releases added keys and changed defaults."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from hetero_bench.config import builtin, recipes
from hetero_bench.config.checks import show
from hetero_bench.config.protocol import scored_values, usual_values
from hetero_bench.config.schema import Config
from hetero_bench.records.formats import Record

LATER_MEMBERS = ("link", "svd", "vote")  # of `model=auto`, since 0.4.0
# A hash of the settings names a job's marker, its finished stacks and a study's cells, and none of those stores the
# settings. So a key that came after 0.1.0 stays out of that hash while it has the value that gives the old behaviour.
LATER_KEYS = {
    "dataset.features_from": None,
    **{f"dataset.{key}": None for key in ("text", "keep", "layout", "delimiter", "dates", "comments")},
    **{f"dataset.{key}": None for key in ("categories", "encoding", "weight", "time", "as_of", "bipartite")},
    "dataset.formats": None,
    "dataset.scale": True,
    "dataset.unlisted": "refuse",
    "graph.repeats": False,
    # The digest of the code tells whether these ran.
    **{f"model.members.{name}": None for name in LATER_MEMBERS},
    **{f"model.members.{name}.use": name for name in LATER_MEMBERS},
    **{f"model.members.{name}.graph.repeats": True for name in LATER_MEMBERS},
    **{f"model.members.{name}.when.least_budget": "quick" for name in LATER_MEMBERS},
    "train.class_weight": "none",
    "train.batch_size": None,
    "train.fanout": [2000, 10],
    "train.steps": 100,
    "split.per_class": None,
    "train.precision": "float32",
    "train.clip": None,
    "train.label_smoothing": 0,
    "train.warmup": 0,
    **{f"model.adapter.{key}": None for key in ("folder", "init", "forward", "normalize", "logits")},
    "model.adapter.verbatim": False,
    "model.whole_graph_norm": False,
}
LATER_PYG_KEYS = dict.fromkeys(("dataset.ignore", "dataset.unlabeled", "dataset.directed"))  # files always had them
# These can give a user's graph as an earlier release read it. Where they do, its fingerprint is the same.
READING_KEYS = {f"dataset.{key}" for key in ("directed", "unlabeled", "keep", "categories", "scale", "encoding")}
READING_KEYS |= {f"dataset.{key}" for key in ("ignore", "weight", "time", "bipartite", "decimal", "formats")}
# What a recipe gave a model on a data set up to 0.3.0, where that has changed since.
FORMER_RECIPES: dict[tuple[str, str, str], Record] = {
    ("authors", "mixhop", "*"): {"model.whole_graph_norm": False},
    **{("authors", "h2gcn1", graph): {"train.weight_decay": 0.001} for graph in ("chameleon", "squirrel", "pubmed")},
    **{("authors", "h2gcn2", graph): {"train.weight_decay": 0.001} for graph in ("chameleon", "squirrel", "pubmed")},
    ("cagnn", "cagnn_gcn", "squirrel"): {"train.weight_decay": 0.0, "model.dropout": 0.0},
    **{("local_aggregation", model, "syn_products"): {"graph.self_loops": True} for model in ("gcn", "sage")},
    **{("local_aggregation", model, "syn_cora"): {"graph.self_loops": True} for model in ("gcn", "sage")},
}
VERBATIM = "model.adapter.verbatim"
KEPT_CELLS = "Kept under an earlier release's defaults: {}. `recipe: general` gives them the new ones."


def without_later_keys(settings: Mapping[str, Any]) -> Record:
    later = LATER_KEYS | (LATER_PYG_KEYS if settings.get("dataset.format") == "pyg" else {})
    if settings.get(VERBATIM) == "as_begun":
        later[VERBATIM] = "as_begun"
    return {key: value for key, value in settings.items() if key not in later or value != later[key]}


def rerun_changes(config_file: Path) -> Record:
    """An earlier release's rerun.yaml must gain no member of `model=auto`, and builds a model as it did then."""
    if not config_file.is_file() or not (text := config_file.read_text(encoding="utf-8")).startswith("# format:"):
        return {}
    model = yaml.safe_load(text).get("model", {})
    if model.get("id") == "auto":
        return {f"model.members.{name}": None for name in LATER_MEMBERS if name not in model["members"]}
    if model.get("id") == "mixhop" and "whole_graph_norm" not in model:
        return {"model.whole_graph_norm": False}
    return {VERBATIM: "as_begun"} if model.get("convention") and "adapter" not in model else {}


def space_keys(settings: Mapping[str, Any]) -> set[str]:
    """Up to 0.2.0, a result did not list the keys of its model's space, but a built-in model's file does."""
    model = builtin.read(f"model/{settings['model.id']}") or {}
    built_in = (f"model.{key}" for key in model.get("space", {}).get("model", {}))
    return {*built_in, *settings.get("sweep.tunable", ())}


def sweep_config(
    config: Config,
    typed_keys: Container[str],
    by_split: bool,
    stored_sweeps: Iterable[Record],
    is_same_with: Callable[[Record, Record], bool],
) -> Config:
    """Return the config under the defaults that its sweep began with.

    Up to 0.2.0, a sweep's description had no `select`, and TPE or a pruner ran one search for all splits.
    Up to 0.3.0, it had no `as_written`, and a few recipes were others.
    `is_same_with` says whether a stored identity is this sweep's, once that takes some changes.
    """
    owner = config.recipe.name, config.model.id
    recipe = FORMER_RECIPES.get((*owner, "*"), {}) | FORMER_RECIPES.get((*owner, config.dataset.id), {})
    revised = {key: value for key, value in recipe.items() if key not in typed_keys}
    for stored in stored_sweeps:
        if "as_written" in stored:
            continue
        former = revised if "select" in stored else revised | _former_defaults(config, typed_keys)
        began_with = LATER_KEYS | stored["identity"]
        changes = {key: value for key, value in former.items() if began_with.get(key) == value}
        if "select" in stored:
            if is_same_with(stored["identity"], changes | {"searches": "per_split" if by_split else None}):
                return config.with_values(changes)
        elif is_same_with(stored["identity"], changes) and not (by_split and "sweep.select" in typed_keys):
            changes["recipe.name"] = _former_recipe(config)
            return config.with_values(changes | {"sweep.select": "shared"} if by_split else changes)
    return config


def class_config(
    config: Config,
    typed_keys: Container[str],
    stored_sweeps: Collection[Record],
    is_same_with: Callable[[Record, Record], bool],
) -> Config:
    """Return the config that builds a user's class as its stored sweep did.

    Up to 0.3.0, a description had no `has_adapter`. A class was taken verbatim, and never kept its own defaults.
    """
    if not config.model.convention or config.model.adapter.verbatim:
        return config
    declared = config.model.own_defaults()
    unset = [key for key, value in declared.items() if key not in typed_keys and scored_values(config)[key] == value]
    for stored in sorted(stored_sweeps, key=lambda stored: not stored.get("has_adapter")):
        identity = stored["identity"]
        if stored.get("has_adapter"):
            if is_same_with(identity, {}):
                return config
            continue
        former = former_class_defaults(config, stored)
        changes = config.with_followers({key: former[key] for key in unset if key in former})
        older = {} if "select" in stored else _former_defaults(config, typed_keys)
        if is_same_with(identity, {key: value for key, value in older.items() if identity.get(key) == value} | changes):
            return config.with_values(changes | {VERBATIM: "as_begun"})
    return config


def former_class_defaults(config: Config, stored: Record) -> Record:
    """Return what a sweep of up to 0.3.0 gave a user's class in place of the class's own defaults."""
    if not config.model.convention or stored.get("has_adapter"):
        return {}
    usual = {f"model.{key}": value for key, value in builtin.model_defaults("custom").items()}
    return {key: usual[key] for key in config.model.own_defaults() if stored["identity"].get(key) == usual[key]}


def sweep_notes(asked: Config, begun: Config) -> list[str]:
    notes, values = [], scored_values(asked)
    if begun.sweep.select != asked.sweep.select:
        notes.append(
            "An earlier release began this sweep with one search for all splits, so it goes on under "
            "sweep.select=shared. Add sweep.select=per_split to start a search for each split."
        )
    if begun.sweep.space != asked.sweep.space:
        notes.append(
            "An earlier release began this sweep without graph.neighbors in its space, so it goes on without. "
            "Add sweep.fresh=true to start one that searches the edges' direction."
        )
    if former := [f"{key}={show(value)}" for key, value in scored_values(begun).items() if value != values[key]]:
        notes.append(
            f"An earlier release began this sweep with other defaults, so it goes on with {' '.join(former)}. "
            "Add sweep.fresh=true to start afresh with today's."
        )
    return notes


def cell_config(config: Config, typed_keys: Container[str]) -> Config | None:
    """Return a cell's config under the recipe of 0.2.0, if that was another one and was not chosen on test data."""
    recipe = _former_recipe(config)
    if recipe == config.recipe.name or recipes.is_chosen_on_test(recipe, config.model.id, config.dataset.id):
        return None
    return config.with_values(_former_defaults(config, typed_keys) | {"recipe.name": recipe})


def _former_recipe(config: Config) -> str:
    """Up to 0.2.0, `recipe=auto` always took the model's paper."""
    is_new = config.recipe.requested == "auto" and config.recipe.name == recipes.GENERAL
    return config.model.paper if is_new else config.recipe.name


def _former_defaults(config: Config, typed_keys: Container[str]) -> Record:
    """Return what 0.2.0 gave the keys that are at their default. Its `sweep=model` had no rule for stopping."""
    now = usual_values(config, config.recipe.name) | recipes.stopping_rule(config.sweep.name)
    then = usual_values(config, _former_recipe(config))
    changed = (key for key, value in scored_values(config).items() if value == now.get(key) != then.get(key))
    return {key: then[key] for key in changed if key not in typed_keys}
