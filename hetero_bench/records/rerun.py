"""rerun.yaml is a config file that runs a job again, to the same numbers."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from hetero_bench.base.files import write_text
from hetero_bench.config import builtin
from hetero_bench.config.protocol import SCORED_SECTIONS
from hetero_bench.config.resolvers import literal
from hetero_bench.config.schema import Config
from hetero_bench.config.sweep import PointsBySplit
from hetero_bench.records.formats import FORMAT
from hetero_bench.training.plan import Plan


def write_rerun(path: Path, config: Config, plan: Plan, keep_label: bool, winners: PointsBySplit | None = None) -> None:
    """Every value is spelled out, so later changes to a recipe do not move it. Paths and MLflow are left open."""
    kernels = plan.kernels or config.train.kernels  # `auto` may go without them, and still accelerate a user's class
    pinned = config.with_values({"train.stack": plan.stack_size, "train.kernels": kernels}).tree
    if winners:  # each has a plan of its own
        pinned = config.tree
    values: dict[str, Any] = literal({section: pinned[section] for section in SCORED_SECTIONS})
    if not keep_label and builtin.read(f"model/{config.model.id}"):
        del values["model"]["name"]  # so that the label follows the settings
    if config.recipe.settings or config.recipe.published:
        values["recipe"] = literal(pinned["recipe"])
    if config.sweep.winner_of:
        values["sweep"] = {"winner_of": config.sweep.winner_of}
    if winners:
        values["sweep"]["winners"] = literal(winners)

    groups = {"dataset": config.dataset.id, "model": config.model.id, "recipe": config.recipe.name}
    chosen = {group: name if builtin.read(f"{group}/{name}") else None for group, name in groups.items()}
    defaults = ["config", "_self_", *({f"override {group}": name} for group, name in chosen.items())]
    header = f"# format: {FORMAT}\n# Run it with: hetero-bench --config-dir <this folder> --config-name {path.stem}\n"
    write_text(path, header + OmegaConf.to_yaml({"defaults": defaults, **values}))
