"""`model.per_dataset` is a recipe that a model's own file brings."""

import copy
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from hetero_bench.base.errors import UserError
from hetero_bench.cli.freezing import users_config_folders
from hetero_bench.config import recipes
from hetero_bench.config.checks import as_section, check
from hetero_bench.config.overrides import override_key
from hetero_bench.config.protocol import SCORED_SECTIONS, scored_in
from hetero_bench.config.resolvers import literal, model_label
from hetero_bench.config.trees import Tree, flatten

KEY = "model.per_dataset"


def with_per_dataset(values: DictConfig, hydra: Any, chosen: Iterable[str] = ()) -> DictConfig:
    """Apply the data set's entry, and note the authors' settings under `recipe`. `chosen` keys count as typed.

    The entry outranks the file that holds it. Later files, the sweep's rule for stopping and typed keys outrank both.
    """
    if not OmegaConf.select(values, KEY):
        return values
    overrides: Any = OmegaConf.to_container(hydra.overrides)
    files = list(_users_files(hydra, overrides["hydra"] + overrides["task"]))
    end = next((place + 1 for place, file in enumerate(files) if any(key.startswith(KEY) for key in file)), 0)
    fixed = set(map(override_key, [*overrides["task"], *chosen])) - {"model", "dataset"}
    fixed.update(recipes.stopping_rule(values.sweep.name), *files[end:])
    if values.split.name != "auto":
        fixed.add("split")
    entry, recipe = _entry(values)

    own = {key: value for file in [*files[:end], entry] for key, value in file.items() if not key.startswith(KEY)}
    authors: Any = OmegaConf.to_container(_updated(values, own), resolve=True)
    settings = recipes.settings(values.recipe.name, values.model.id, recipes.dataset_id(values.dataset))
    settings |= {key: value for key, value in scored_in(authors).items() if key in own}
    within_fixed = tuple(f"{key}." for key in fixed)
    applied = {key: value for key, value in entry.items() if not f"{key}.".startswith(within_fixed)}
    if values.model.name == model_label(values.model):  # which would otherwise differ from graph to graph
        applied["model.name"] = literal(values.model.name)
    return _updated(values, applied | recipe | {"recipe.settings": literal(settings)})


def _entry(values: DictConfig) -> tuple[Tree, Tree]:
    """Return the settings for this data set, and the `recipe.*` keys that say whose they are."""
    model: Any = OmegaConf.to_container(values.model)
    table = as_section(model["per_dataset"], KEY)
    name = values.dataset.name if values.dataset.name in table else recipes.dataset_id(values.dataset)
    if name not in table or values.recipe.requested not in ("auto", "authors"):
        return {}, {}
    entry = flatten(as_section(table[name], f"{KEY}.{name}"))
    published = check(f"{KEY}.{name}.published", entry.pop("published", None), recipes.Percent | None)
    for key in entry:
        if key != "seed" and not key.startswith(tuple(f"{section}." for section in SCORED_SECTIONS)):
            remedy = "Write a dotted key, such as train.lr or split.name, or else published."
            raise UserError(f"{KEY}.{name} has '{key}', which is no setting.", remedy, f"{KEY}.{name}.{key}")
    return entry, {"recipe.name": recipes.PER_DATASET, "recipe.published": published}


def _users_files(hydra: Any, overrides: list[str]) -> Iterator[Tree]:
    """Yield the dotted keys of each, in the order in which Hydra merged them."""
    folders = [Path(hydra.runtime.cwd, folder) for folder in users_config_folders(hydra)]
    loader = GlobalHydra.instance().config_loader()
    for default in loader.compute_defaults_list(hydra.job.config_name, overrides, RunMode.RUN).defaults:
        paths = (folder / f"{default.config_path.removesuffix('.yaml')}.yaml" for folder in folders)
        if path := next(filter(Path.is_file, paths), None):
            written: Any = OmegaConf.to_container(OmegaConf.load(path))
            keys = flatten(written, f"{default.package}." if default.package else "")
            yield {key: value for key, value in keys.items() if key.partition(".")[0] in SCORED_SECTIONS}


def _updated(values: DictConfig, changes: Tree) -> DictConfig:
    values = copy.deepcopy(values)
    for key, value in changes.items():
        OmegaConf.update(values, key, value, merge=False, force_add=True)
    return values
