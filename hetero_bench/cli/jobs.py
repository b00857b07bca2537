"""Hydra calls `run_job` for each job."""

import importlib
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from hetero_bench.base.terminal import note
from hetero_bench.cli.arguments import check_command
from hetero_bench.cli.commands import list as list_command
from hetero_bench.cli.composing import Composer
from hetero_bench.cli.freezing import as_submitted, submission_of, users_config_folders
from hetero_bench.cli.messages import explain
from hetero_bench.cli.parsing import follow_folder, parse, typed_overrides, with_typed_keys
from hetero_bench.cli.per_dataset import with_per_dataset
from hetero_bench.config import resolvers
from hetero_bench.experiment.job import Job


class ReportedError(Exception):
    """A job failed, and its message has been printed."""


class ReportedExit(BaseException):
    """A lone job failed. Hydra would follow an `Exception` with a message of its own."""


def report(error: BaseException) -> bool:
    """Print a user's mistake, and say whether it was one."""
    if message := explain(error):
        note(f"error: {message}")
    return message is not None


def run_job(values: DictConfig) -> None:
    hydra: Any = HydraConfig.get()
    folder, in_multirun = Path(hydra.runtime.output_dir), "num" in hydra.job
    try:
        if check_command(str(values.command)) == "list":  # it needs no checked config
            list_command.run(users_config_folders(hydra))
            return

        with ExitStack() as stack:
            entry, data = None, {}
            if submission := submission_of(hydra):
                entry = stack.enter_context(submission.entry(str(hydra.job.num)).running())
                data = stack.enter_context(as_submitted(submission))
            job = replace(_job(values, hydra, in_multirun), entry=entry)
            job.graphs.digests.update(data)
            importlib.import_module(f"hetero_bench.cli.commands.{job.config.command}").run(job)
    except Exception as error:
        # Reported now, because a multirun goes on with its other jobs and raises only the first error.
        if report(error):
            raise (ReportedError if in_multirun else ReportedExit)(explain(error)) from error
        raise
    finally:
        if folder != Path(hydra.runtime.cwd):
            with suppress(OSError):
                folder.rmdir()  # only if the job wrote nothing


def _job(values: DictConfig, hydra: Any, in_multirun: bool) -> Job:
    follow_folder(values, hydra)
    cwd, folder = Path(hydra.runtime.cwd), Path(hydra.runtime.output_dir)
    job = Job.of(
        parse(with_per_dataset(values, hydra), cwd),
        folder,
        typed_overrides(hydra),
        submission=str(cwd / hydra.sweep.dir if in_multirun else folder),
        in_multirun=in_multirun,
        composer=Composer(str(hydra.job.config_name), cwd),
    )
    return with_typed_keys(job)


resolvers.register()  # here, so that a launcher's processes have them as soon as they unpickle `run_job`
