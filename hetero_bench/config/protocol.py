import re
from typing import Any

from omegaconf import OmegaConf

from hetero_bench.config import builtin, recipes, resolvers
from hetero_bench.config.recipes import Published
from hetero_bench.config.schema import Config
from hetero_bench.config.trees import Tree, flatten
from hetero_bench.data.splits import SplitSettings

SCORED_SECTIONS = ("seed", "dataset", "model", "split", "graph", "train")
LABEL_KEYS = ("dataset.name", "dataset.nic_neighbors", "model.name", "model.paper")
MEMBERS_LABEL = re.compile(r"model\.members\.[^.]+\.about")
# These change how fast the replicates train, or what is kept. At most they change rounding, or the random masks.
EXECUTION_KEYS = tuple(
    f"train.{key}" for key in ("device", "stack", "workers", "kernels", "spill", "replay", "gpu_check", "save")
)


def scored_values(config: Config) -> dict[str, Any]:
    return scored_in(config.tree)


def scored_in(tree: Tree) -> dict[str, Any]:
    values = flatten({section: tree[section] for section in SCORED_SECTIONS})
    unscored = (*LABEL_KEYS, *EXECUTION_KEYS, "train.seeds")
    return {key: value for key, value in values.items() if key not in unscored and not MEMBERS_LABEL.fullmatch(key)}


def changes_data(key: str) -> bool:
    return key.startswith(("dataset.", "split.")) or key in ("graph.noise", "graph.seed")


def departures(config: Config) -> list[str]:
    """Return the keys whose values are not those of the model's defaults under the recipe."""
    usual = usual_values(config, config.recipe.name) | config.model.own_defaults()
    usual |= config.recipe.settings | recipes.stopping_rule(config.sweep.name)
    unread = ("seed", "split", "dataset") if config.dataset.id in ("files", "pyg") else ("seed", "split")
    compared = {k: v for k, v in scored_values(config).items() if k.split(".")[0] not in unread}
    return [key for key, value in compared.items() if value != usual.get(key)]


def usual_values(config: Config, recipe: str) -> dict[str, Any]:
    resolvers.register()
    root = builtin.read("config")
    tree = resolvers.literal(config.tree)
    untouched = OmegaConf.create(
        {
            "recipe": {"name": resolvers.literal(recipe)},
            "dataset": builtin.read(f"dataset/{config.dataset.id}") or tree["dataset"],
            "model": builtin.read(f"model/{config.model.id}") or tree["model"],
            "graph": root["graph"],
            "train": root["train"],
        }
    )
    untouched.model.name = resolvers.literal(config.model.name)  # custom.yaml alone has no class to name it by
    resolved: Any = OmegaConf.to_container(untouched, resolve=True)
    return flatten(resolved)


def published_score(config: Config, split: str) -> Published | None:
    """Return the paper's score, if the config is its recipe unchanged and `split` is the kind that it used."""
    return published_for(config.tree, split) if has_papers_splits(config.tree) and not departures(config) else None


def published_for(tree: Tree, split: str) -> Published | None:
    if percent := tree["recipe"].get("published"):
        return Published("the authors' paper", round(percent / 100, 6), None, quoted=False)
    return recipes.published(tree["recipe"]["name"], split, tree["model"]["id"], recipes.dataset_id(tree["dataset"]))


def has_papers_splits(tree: Tree) -> bool:
    """Our tables have a score for each kind of split, whereas that of `model.per_dataset` is for one kind."""
    usual = flatten(vars(SplitSettings()), "split.")
    ours, theirs = usual | flatten(tree["split"], "split."), usual | tree["recipe"].get("settings", {})
    if any(ours[key] != theirs[key] for key in ("split.train", "split.val", "split.per_class")):
        return False
    kinds = {"auto" if each["split.name"] == "geom_gcn" else each["split.name"] for each in (ours, theirs)}
    return not tree["recipe"].get("published") or (len(kinds) == 1 and ours["split.count"] >= theirs["split.count"])
