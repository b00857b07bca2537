"""Checking every job of a multirun before the first one starts."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, open_dict

from hetero_bench.cli.jobs import parse, report


class CheckJobs(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        try:
            for values in _job_values(config):
                job = parse(values, Path.cwd())
                if job.command == "train":
                    job.model.factory()
        except Exception as error:
            if report(error):
                sys.exit(1)  # Hydra turns any other exception in a callback into a warning
            raise


def _job_values(config: DictConfig) -> Iterator[DictConfig]:
    loader = GlobalHydra.instance().config_loader()
    overrides = OverridesParser.create(loader).parse_overrides(list(config.hydra.overrides.task))
    (jobs,) = BasicSweeper.split_arguments(overrides, None)
    for job in jobs:
        values = loader.load_sweep_config(config, job)
        with open_dict(values):
            del values["hydra"]
        yield values
