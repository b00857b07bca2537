"""What Hydra calls: one job, and the check of all of a multirun's jobs before the first starts."""

import importlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from hetero_bench.cli.arguments import check_command
from hetero_bench.cli.composing import Composer
from hetero_bench.cli.messages import explain
from hetero_bench.cli.parsing import parse, use_folders_source, with_typed_keys
from hetero_bench.config import resolvers
from hetero_bench.terminal import note


class ReportedError(Exception):
    """A job's failure, whose message has been printed."""


class ReportedExit(BaseException):
    """The same for a lone job. Hydra would follow an `Exception` with a message of its own."""


def report(error: BaseException) -> bool:
    """Print a user's mistake, and say whether it was one."""
    if message := explain(error):
        note(f"error: {message}")
    return message is not None


def run_job(values: DictConfig) -> None:
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    try:
        if check_command(str(values.command)) == "list":  # it needs no config, and so no heavy import
            importlib.import_module("hetero_bench.commands.list").run(_config_folders(hydra))
            return

        from hetero_bench.running.job import Job

        use_folders_source(hydra)
        config = parse(values, Path(hydra.runtime.cwd))
        submission = Path(hydra.runtime.cwd, hydra.sweep.dir) if _in_multirun(hydra) else folder
        composer = Composer(str(hydra.job.config_name), Path(hydra.runtime.cwd))
        job = Job.of(
            config,
            folder,
            tuple(hydra.overrides.task),
            submission=str(submission),
            in_multirun=_in_multirun(hydra),
            sharers=_sharers(hydra),
            composer=composer,
        )
        importlib.import_module(f"hetero_bench.commands.{config.command}").run(with_typed_keys(job))
    except Exception as error:
        # Reported now, because a multirun goes on with its other jobs and raises only the first error.
        if report(error):
            raise (ReportedError if _in_multirun(hydra) else ReportedExit)(explain(error)) from error
        raise
    finally:
        if folder != Path(hydra.runtime.cwd):
            with suppress(OSError):
                folder.rmdir()  # only if the job wrote nothing


def _config_folders(hydra: Any) -> list[Path]:
    """The user's, from --config-dir or hydra.searchpath."""
    sources = hydra.runtime.config_sources
    return [Path(source.path) for source in sources if source.schema == "file" and source.provider != "main"]


def _in_multirun(hydra: Any) -> bool:
    return "num" in hydra.job


def _sharers(hydra: Any) -> int | None:
    """How many jobs the launcher runs at once on this machine; None for one on every core."""
    if "joblib" not in hydra.launcher._target_ or not _in_multirun(hydra):
        return 1
    return hydra.launcher.n_jobs if hydra.launcher.n_jobs > 0 else None


resolvers.register()  # here, so that a launcher's processes have them as soon as they unpickle `run_job`
