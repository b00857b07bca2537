"""Check and freeze all of a multirun's jobs before the first starts, and show how they end."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, open_dict, read_write

from hetero_bench.base.errors import MachineError, UserError, mistakes_in
from hetero_bench.base.terminal import say, warn
from hetero_bench.cli.commands.sync import import_results
from hetero_bench.cli.composing import Composer
from hetero_bench.cli.freezing import Snapshot
from hetero_bench.cli.jobs import report
from hetero_bench.cli.parsing import follow_folder, parse, typed_overrides, with_typed_keys
from hetero_bench.cli.per_dataset import with_per_dataset
from hetero_bench.config.overrides import command_line, override_key
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.experiment.job import Job
from hetero_bench.records.folders import CELLS
from hetero_bench.records.submission import Submission
from hetero_bench.running.job_folder import multirun_markers
from hetero_bench.status.survey import CommandStatus, follow
from hetero_bench.status.view import scores
from hetero_bench.tracking.store import Store

if TYPE_CHECKING:
    from hetero_bench.studies.cells import Cell

# A new job would inherit these from the job that submits it. Others, such as SLURM_CONF, say how to reach Slurm.
OF_AN_ALLOCATION = re.compile(
    r"SLURMD_|SUBMITIT_|SRUN_CPUS|SLURM_(ARRAY|CLUSTER_NAME|CPU|DIST|EXPORT_ENV|GPU|GTIDS|HET|JOB|LAUNCH|LOCALID|MEM"
    r"|NNODES|NODE|NPROCS|NTASKS|PMI|PROCID|PTY|RESTART|SRUN|STEP|SUBMIT|TASK|THREADS|TOPOLOGY|TRES|WORKING_CLUSTER)"
)

# Closed by the entry point. Hydra's own `on_multirun_end` is skipped when any job fails.
afterwards = ExitStack()
# What each quoted override is in a multirun, where `a,b` is two values. Only the composed config shows if this is one.
as_sweeps: dict[str, str] = {}


class CheckJobs(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        try:
            _submit(config)
        except Exception as error:
            if report(error):
                sys.exit(1)  # Hydra turns any other exception in a callback into a warning
            raise


def _submit(master: DictConfig) -> None:
    if "cluster" in master:
        inherited = list(filter(OF_AN_ALLOCATION.match, os.environ))
        afterwards.callback(os.environ.update, {name: os.environ.pop(name) for name in inherited})
    typed = [as_sweeps.get(override, override) for override in typed_overrides(master.hydra)]
    with read_write(master.hydra):
        master.hydra.overrides.task = typed
    follow_folder(master, master.hydra)
    folder = Path(master.hydra.sweep.dir).absolute()
    snapshot = Snapshot(master.hydra, folder.parent)
    jobs = _jobs(master, folder)
    cells = [cell for job in jobs if job.config.sweep.job == 0 for cell in _check(job, jobs)]
    config = jobs[0].config
    on_slurm = master.hydra.launcher._target_.endswith("SlurmLauncher")
    gpu_type = config.cluster.gpu_type if config.cluster else None
    slurm = _prepare_slurm(master.hydra.launcher, folder.parent, gpu_type) if on_slurm else {}
    afterwards.push(partial(_finish, {job.config.paths.output for job in jobs}, folder))

    title = "Sweep" if config.sweep.active else "Multirun"
    if config.command == "study":
        title = "Study"
    line = command_line([*([] if config.cluster else ["-m"]), *typed])
    submission = afterwards.enter_context(Submission.new(config.paths.output, title=title, line=line, **slurm))
    snapshot.store(submission, {name: digest for job in jobs for name, digest in job.graphs.digests.items()})
    for number, job in enumerate(jobs):
        varied = _varied(job.overrides, [each.overrides for each in jobs])
        submission.entry(str(number)).queue(
            title=_title(job, varied),
            dataset=job.config.dataset.name,
            varied=list(map(override_key, varied)),
            order=number,
        )
    if cells:
        from hetero_bench.studies.running import queue_cells

        queue_cells(submission, cells)
    afterwards.enter_context(_watching(submission, jobs[0], on_slurm))


def _jobs(master: DictConfig, folder: Path) -> list[Job]:
    """All are composed, and their models imported, before any data is read."""
    loader = GlobalHydra.instance().config_loader()
    in_files = [f"{key}={values}" for key, values in (master.hydra.sweeper.get("params") or {}).items()]
    overrides = OverridesParser.create(loader).parse_overrides([*in_files, *typed_overrides(master.hydra)])
    (combinations,) = BasicSweeper.split_arguments(overrides, None)
    composer = Composer(master.hydra.job.config_name, Path.cwd())
    graphs: dict[Path, Graphs] = {}  # by data folder
    jobs = []
    for typed in combinations:
        values = loader.load_sweep_config(master, typed)
        with open_dict(values):
            hydra = values.pop("hydra")
        with _naming_the_job(_varied(typed, combinations)):
            config = parse(with_per_dataset(values, hydra), Path.cwd())
            graphs.setdefault(config.paths.data, Graphs.of(config, trains_here=not config.cluster))
            job = Job(config, folder, tuple(typed), graphs[config.paths.data], composer=composer)
            jobs.append(with_typed_keys(job))
            if config.command == "train":
                config.model.factory()
    return jobs


def _check(job: Job, jobs: list[Job]) -> list["Cell"]:
    """This also downloads the data, which a compute node may be unable to do. It returns a study's cells."""
    from hetero_bench.experiment.experiment import Experiment
    from hetero_bench.fits.sweep.space import Space

    config = job.config
    with _naming_the_job(_varied(job.overrides, [each.overrides for each in jobs])):
        job.graphs.require_unchanged(config.dataset.reader)
        if config.command == "study":
            from hetero_bench.cli.commands.study import announce, plan
            from hetero_bench.studies.digest import REPORT

            planner, cells = plan(job)
            if config.cluster:
                announce(planner, cells)
                say(f"The first job will write the study to {config.paths.output / REPORT / str(planner.study.name)}")
            return cells if planner.study.train else []
        if config.command == "train":
            experiment = Experiment.load(config, job.graphs)
            if not config.cluster:  # whose GPUs and memory cannot be seen from here
                experiment.plan()
            experiment.check_settings()
            if config.sweep.active:
                Space.of(config, job.typed_keys)
    return []


def _varied(overrides: Sequence[str], all_jobs: Sequence[Sequence[str]]) -> list[str]:
    varied = (override for override in overrides if any(override not in other for other in all_jobs))
    return [override for override in varied if override_key(override) != "sweep.job"]


def _naming_the_job(varied: list[str]) -> AbstractContextManager[None]:
    return mistakes_in(f"the job {' '.join(varied)}") if varied else nullcontext()


def _title(job: Job, varied: list[str]) -> str:
    config = job.config
    subject = config.model.name if config.command == "train" else config.command
    words = [f"study {config.study['name']}" if config.command == "study" else f"{subject} on {config.dataset.name}"]
    words += [override for override in varied if override_key(override) not in ("model", "dataset", "study")]
    if config.sweep.jobs > 1:
        words.append(f"job {config.sweep.job + 1} of {config.sweep.jobs}")
    return ", ".join(words)


@contextmanager
def _watching(submission: Submission, job: Job, on_slurm: bool) -> Iterator[None]:
    """However the jobs in the block end, a cluster's results are imported, and the scores are shown."""
    group: Callable[[], CommandStatus] = partial(follow, submission, submission.command(), [], None, [])
    try:
        with ExitStack() as stack:
            if on_slurm:
                from hetero_bench.cli.waiting import waiting_for_slurm

                say(f"Slurm's logs are in {job.folder / 'slurm'}.")
                say(f"The jobs go on if you stop this command, and `{job.command_for('status')}` shows how they stand.")
                if job.config.mlflow.enabled:
                    stack.callback(_import_results, job)
                group = stack.enter_context(waiting_for_slurm(submission, job.config)).last_look
            yield
    finally:
        if on_slurm or job.config.command == "train":
            ended = group()
            if any(row.state not in ("queued", "stopped") for row in ended.rows):
                say("\n".join(["", *scores(ended)]))


def _finish(outputs: set[Path], folder: Path, error: type[BaseException] | None, *_: object) -> None:
    """Until a multirun has ended well, the same command takes up its jobs, the finished ones too."""
    if error is None:
        for output in outputs:
            for marker in multirun_markers(output, str(folder)):
                marker.unlink()


def _prepare_slurm(launcher: DictConfig, output: Path, gpu_type: str | None) -> dict[str, str | None]:
    """Check the launcher, and return what `status` needs to find its jobs."""
    if not shutil.which("sbatch"):
        raise UserError("cluster=slurm needs Slurm's sbatch, which is not on PATH.", "Run this on a login node.")
    if gpu_type and (launcher.gpus_per_node or launcher.gpus_per_task or gpu_type not in str(launcher.gres)):
        raise UserError("cluster.gpu_type and hydra.launcher each set a job's GPUs.", "Keep one.", "cluster.gpu_type")
    logs = Path(launcher.submitit_folder).absolute()
    if "%" in str(output) and logs.is_relative_to(output):  # Slurm and submitit would read it as a pattern
        plain = next(parent for parent in output.parents if "%" not in str(parent))
        link = plain / f".hetero-bench_{hashlib.sha256(bytes(output)).hexdigest()[:8]}"
        with suppress(FileExistsError):
            link.symlink_to(output)
        logs = link / logs.relative_to(output)
        with read_write(launcher):
            launcher.submitit_folder = str(logs)
    clusters = os.environ.get("SLURM_CLUSTERS") or os.environ.get("SBATCH_CLUSTERS")
    return {"slurm_logs": str(logs), "slurm_clusters": clusters or launcher.additional_parameters.get("clusters")}


def _import_results(job: Job) -> None:
    output = job.config.paths.output
    folder = output / CELLS if job.config.study else job.folder
    if any(not marker.is_relative_to(folder) for marker in multirun_markers(output, str(job.folder))):
        folder = output  # some jobs took up an earlier command's folders
    try:
        import_results(Store.of(output), folder)
    except MachineError as error:
        warn(str(error))
