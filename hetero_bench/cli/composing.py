"""Compose configs outside of `hydra.main`, for a study's cells and the jobs of the Python API."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import OmegaConfBaseException

from hetero_bench.base.errors import UserError
from hetero_bench.cli.messages import explain
from hetero_bench.cli.parsing import parse, typed_overrides, with_typed_keys
from hetero_bench.cli.per_dataset import with_per_dataset
from hetero_bench.config import resolvers
from hetero_bench.config.builtin import CONF
from hetero_bench.config.checks import unknown_key
from hetero_bench.config.overrides import for_hydra
from hetero_bench.config.schema import Config
from hetero_bench.experiment.job import Job

GROUPS = ("dataset", "model", "split", "recipe", "sweep")
# What Hydra keeps of an application, as opposed to its plugins and stored configs.
APPLICATION_STATE = ("GlobalHydra", "HydraConfig", "JobRuntime", "VersionBase")


@dataclass(frozen=True)
class Composer:
    config_name: str
    cwd: Path
    composed: dict[tuple[str, ...], DictConfig] = field(default_factory=dict)  # Hydra takes a tenth of a second each

    def __call__(self, overrides: tuple[str, ...], values: Mapping[str, Any]) -> Config:
        """`values` choose groups and set keys; a key that starts with + is added."""
        try:
            tree = copy.deepcopy(self._compose((*(f"{k}={values[k]}" for k in GROUPS if k in values), *overrides)))
            with open_dict(tree):
                hydra = tree.pop("hydra")
            tree = with_per_dataset(tree, hydra, values)
            for key in (key for key in values if key not in GROUPS):
                section, _, name = key.rpartition(".")
                if not key.startswith("+"):
                    known = list(map(str, OmegaConf.select(tree, section) or tree))
                    if name not in known:
                        raise unknown_key(key, known)
                OmegaConf.update(tree, key.lstrip("+"), values[key], force_add=True)
            tree.sweep.merge_with({"workers": "auto", "jobs": 1, "job": 0})  # those are the study's own
            return parse(tree, self.cwd)
        except (HydraException, OmegaConfBaseException) as error:
            raise UserError(explain(error) or str(error)) from error

    def _compose(self, overrides: tuple[str, ...]) -> DictConfig:
        if overrides not in self.composed:
            loader = GlobalHydra.instance().config_loader()
            tree = loader.load_configuration(self.config_name, list(overrides), RunMode.RUN, from_shell=False)
            with open_dict(tree):
                for section in ("cluster", "study", "budget", "report", "predict"):
                    tree.pop(section, None)
            self.composed[overrides] = tree
        return self.composed[overrides]


@contextmanager
def own_hydra() -> Iterator[None]:
    """The caller may be a Hydra application too, and gets back its state and its resolvers."""

    def take_state() -> dict[Any, Any]:
        kinds = [kind for kind in Singleton._instances if kind.__name__ in APPLICATION_STATE]
        return {kind: Singleton._instances.pop(kind) for kind in kinds}

    callers_state = take_state()
    callers_resolvers = dict(BaseContainer._resolvers)
    try:
        resolvers.register()
        with hydra.initialize_config_dir(str(CONF), job_name="hetero-bench", version_base="1.3"):
            yield
    finally:
        take_state()
        Singleton._instances.update(callers_state)
        BaseContainer._resolvers.clear()
        BaseContainer._resolvers.update(callers_resolvers)


def compose_job(overrides: tuple[str, ...], model_class: type | None = None) -> Job:
    """Return the one training job that these overrides describe. It needs `own_hydra`."""
    for override in overrides:
        if not isinstance(override, str) or override.startswith("-") or not ("=" in override or override[:1] == "~"):
            raise UserError(
                f"{override!r} is not an override. Give each as a text of its own, such as 'train.lr=0.01'. "
                "In place of -m write a loop, and in place of --config-dir, 'hydra.searchpath=[my_folder]'."
            )
    values = hydra.compose("config", for_hydra(overrides), return_hydra_config=True)
    if values.command != "train" or "cluster" in values:
        raise UserError("From Python, a job trains on this machine. Use the command line for command= and cluster=.")
    folder = Path(values.hydra.run.dir).absolute()
    typed = typed_overrides(values.hydra)
    OmegaConf.set_struct(values, False)
    values = with_per_dataset(values, values.pop("hydra"))
    job = Job.of(parse(values, Path.cwd(), model_class), folder, typed, submission=str(folder))
    return with_typed_keys(job)
