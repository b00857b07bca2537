"""The configs of a study's cells, from the same files and search path as the job's own."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from hetero_bench.base.errors import UserError
from hetero_bench.cli.messages import explain
from hetero_bench.cli.parsing import parse
from hetero_bench.config.checks import unknown_key

if TYPE_CHECKING:
    from hetero_bench.config.schema import Config

GROUPS = ("dataset", "model", "split", "recipe", "sweep")


@dataclass(frozen=True)
class Composer:
    config_name: str
    cwd: Path
    composed: dict[tuple[str, ...], DictConfig] = field(default_factory=dict)  # Hydra takes a tenth of a second each

    def __call__(self, overrides: tuple[str, ...], values: Mapping[str, Any]) -> "Config":
        """`values` choose groups and set keys; a key that starts with + is added."""
        try:
            tree = copy.deepcopy(self._compose((*(f"{k}={values[k]}" for k in GROUPS if k in values), *overrides)))
            for key in (key for key in values if key not in GROUPS):
                section, _, name = key.rpartition(".")
                node = OmegaConf.select(tree, section) if section and not key.startswith("+") else tree
                if not key.startswith("+") and name not in (known := list(map(str, node or tree))):
                    raise unknown_key(key, known)
                OmegaConf.update(tree, key.lstrip("+"), values[key], force_add=True)
            tree.sweep.merge_with({"workers": "auto", "jobs": 1, "job": 0})  # those are the study's own
            return parse(tree, self.cwd)
        except (HydraException, OmegaConfBaseException) as error:
            raise UserError(explain(error)) from error

    def _compose(self, overrides: tuple[str, ...]) -> DictConfig:
        if overrides not in self.composed:
            loader = GlobalHydra.instance().config_loader()
            tree = loader.load_configuration(self.config_name, list(overrides), RunMode.RUN, from_shell=False)
            with open_dict(tree):
                for section in ("hydra", "cluster", "study", "budget"):
                    tree.pop(section, None)
            self.composed[overrides] = tree
        return self.composed[overrides]
