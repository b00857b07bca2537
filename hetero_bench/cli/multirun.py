"""Around a multirun: checking all its jobs before the first starts, and importing a cluster's results."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, open_dict

from hetero_bench.base.errors import UserError
from hetero_bench.cli.composing import Composer
from hetero_bench.cli.jobs import report
from hetero_bench.cli.parsing import parse, use_folders_source, with_typed_keys
from hetero_bench.terminal import say, warn

if TYPE_CHECKING:
    from hetero_bench.running.job import Job

# Closed by the entry point. Hydra's own `on_multirun_end` is skipped when any job fails.
afterwards = ExitStack()


class CheckJobs(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        try:
            _check_jobs(config)
        except Exception as error:
            if report(error):
                sys.exit(1)  # Hydra turns any other exception in a callback into a warning
            raise


def _check_jobs(master: DictConfig) -> None:
    """This also downloads the data, which a compute node may be unable to do."""
    from hetero_bench.running.graphs import Graphs
    from hetero_bench.running.job import Job

    if "cluster" in master:
        _leave_allocation()
    composer = Composer(master.hydra.job.config_name, Path.cwd())
    folder = Path(master.hydra.sweep.dir).absolute()
    use_folders_source(master.hydra)
    job = None
    graphs: dict[Path, Graphs] = {}  # by data folder
    outputs = set()
    jobs = list(_job_values(master))
    for overrides, values in jobs:
        try:
            config = parse(values, Path.cwd())
            if job and config.sweep.job > 0:  # it only shares the work of a job that is checked
                continue
            graphs.setdefault(config.paths.data, Graphs.of(config, trains_here=not config.cluster))
            job = with_typed_keys(Job(config, folder, tuple(overrides), graphs[config.paths.data], composer=composer))
            _check_job(job)
        except UserError as error:
            varied = [override for override in overrides if any(override not in other for other, _ in jobs)]
            if not (varied := [override for override in varied if not override.startswith("sweep.job=")]):
                raise
            raise UserError(f"In the job {' '.join(varied)}: {error}") from error
        outputs.add(config.paths.output)
    afterwards.push(partial(_finish, outputs, folder))
    if job and job.config.cluster:
        _require_slurm()
        say(f"Slurm's logs are in {job.folder.absolute() / 'slurm'}. The jobs go on if you stop this command.")
        if job.config.mlflow.enabled:
            afterwards.callback(_import_results, job)


def _check_job(job: "Job") -> None:
    from hetero_bench.running.experiment import Experiment
    from hetero_bench.search.space import Space

    if job.config.command == "study" and job.config.cluster:
        from hetero_bench.commands.study import plan
        from hetero_bench.studies.digest import REPORT

        planner, _ = plan(job)
        say(f"The first job will write the study to {job.config.paths.output / REPORT / str(planner.study.name)}")
    if job.config.command == "train":
        experiment = Experiment.load(job.config, job.graphs)
        # A cluster's GPUs and memory cannot be seen from here, so there the task itself is all that is checked.
        _ = (experiment.task, experiment.members) if job.config.cluster else experiment.plan()
        if job.config.sweep.active:
            Space.of(job.config, job.typed_keys)


def _finish(outputs: set[Path], folder: Path, error: type[BaseException] | None, *_: object) -> None:
    """Until a multirun has ended well, the same command takes up its jobs, the finished ones too."""
    from hetero_bench.running.job_folder import multirun_markers

    if error is None:
        for output in outputs:
            for marker in multirun_markers(output, str(folder)):
                marker.unlink()


def _job_values(master: DictConfig) -> Iterator[tuple[list[str], DictConfig]]:
    loader = GlobalHydra.instance().config_loader()
    in_files = [f"{key}={values}" for key, values in (master.hydra.sweeper.get("params") or {}).items()]
    overrides = OverridesParser.create(loader).parse_overrides([*in_files, *master.hydra.overrides.task])
    (jobs,) = BasicSweeper.split_arguments(overrides, None)
    for job in jobs:
        values = loader.load_sweep_config(master, job)
        with open_dict(values):
            del values["hydra"]
        yield job, values


def _leave_allocation() -> None:
    """Submitted from within a job, the new ones would inherit its size and its binding to cores."""
    inherited = [name for name in os.environ if name.startswith(("SLURM_", "SLURMD_", "SUBMITIT_"))]
    afterwards.callback(os.environ.update, {name: os.environ.pop(name) for name in inherited if name != "SLURM_CONF"})


def _require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise UserError("cluster=slurm needs Slurm's sbatch, which is not on PATH. Run this on a login node.")


def _import_results(job: "Job") -> None:
    from hetero_bench.commands.sync import import_results
    from hetero_bench.running.job_folder import multirun_markers
    from hetero_bench.studies.cells import CELLS
    from hetero_bench.tracking.store import Store

    output = job.config.paths.output
    folder = output / CELLS if job.config.study else job.folder
    if any(not marker.is_relative_to(folder) for marker in multirun_markers(output, str(job.folder))):
        folder = output  # some jobs took up an earlier command's folders
    try:
        import_results(Store.of(output), folder)
    except UserError as error:
        warn(str(error))
