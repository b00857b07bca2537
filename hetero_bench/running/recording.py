import platform
import time
from importlib.metadata import PackageNotFoundError, version

import torch

from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.base.terminal import note, warn
from hetero_bench.experiment.identity import TIMED_KEYS, job_key
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Fit, Outcomes
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.predicting.saving import save_if_faithful
from hetero_bench.records.formats import NewerFormatError, Record, read_arrays, write_json
from hetero_bench.records.kept_source import is_kept, keep_source
from hetero_bench.records.result import Result
from hetero_bench.records.saved_model import DESCRIPTION, MODEL
from hetero_bench.records.submission import JobEntry
from hetero_bench.records.trials import Trial
from hetero_bench.running.backtest import Backtester, describe_backtest, whole_outcomes
from hetero_bench.running.job_folder import JobFolder
from hetero_bench.running.replicate_files import write_replicate_files
from hetero_bench.running.scoring import score_replicates
from hetero_bench.running.screen import announce, summarize
from hetero_bench.tracking.tracker import Tracker
from hetero_bench.training.plan import Plan

PACKAGES = ("hetero-bench", "torch", "torch-geometric", "numba", "numpy", "scipy", "hydra-core", "optuna", "mlflow")


class Recording:
    """A complete result in the folder stays there, and its MLflow run as it is, until there is another complete one."""

    def __init__(self, job: Job, fit: Fit, backtest: Backtester, folder: JobFolder, entry: JobEntry | None) -> None:
        self.job = job
        self.fit = fit
        self.backtest = backtest
        self.outcomes: Outcomes = {}  # on the whole graph, once the fit has ended
        self.folder = folder
        self.entry = entry
        self.tracker = Tracker(job.config)
        self.started = time.time()
        self.varied = job.entry.read().varied if job.entry else ()
        self.command = entry.submission.command() if entry else None
        self.earlier = None  # the folder's result, if it is of the same work
        if isinstance(folder.stored, Result) and job_key(folder.stored) == fit.key:
            self.earlier = folder.stored
        new_id = fit.key if fit.shares_result else folder.id
        self.id = self.earlier.id if self.earlier else new_id
        self.running = self._result("running")
        if entry:
            entry.update(folder=folder.path)

    def take_stored_result(self) -> Result | None:
        """Return the folder's result, if training again would change nothing."""
        earlier = self.earlier
        if earlier is None or earlier.state != "complete" or (earlier.sweep and earlier.sweep.failed):
            return None
        if any(earlier.settings.get(key) != self.running.settings[key] for key in TIMED_KEYS):
            return None
        if not self._has_its_files(earlier):
            return None
        if self.job.title:
            note(f"{self.job.title}: keeping its finished result")
        else:
            note(f"Keeping the finished result in {self.folder.path}. To train again, use another folder.")
        if self.command and not self.running.ran_kept_source:
            earlier.note_command(self.command.started)
        self._publish(earlier)
        return earlier

    def start(self) -> None:
        if not self.job.member_of:
            announce(self.job, self.fit.experiment, self.running)
        if not self.folder.holds_complete:
            self.folder.make_room(self.running)
            self._write_files()
            self.tracker.start(self.running)
            if self.tracker.deferred and self.entry and self.running.sweep:  # the submitting command logs its progress
                write_json(self.entry.running_result, self.running.model_dump() | {"folder": str(self.folder.path)})
        if self.tracker.problem:
            warn(f"MLflow failed: {self.tracker.problem}. The job goes on, and its result will be on disk.")

    def follow(self, trials: list[Trial], share: float, best: float | None) -> None:
        self.tracker.follow(trials, share, best)
        if self.entry:
            self.entry.sweep = {"searched": share, "best": best}

    def finish(self, state: str) -> Result:
        fit, written = self.fit, None
        try:
            with deferring_interrupts():
                self.outcomes = whole_outcomes(fit)
                result = self._result(state)
                if self.folder.holds_complete and result.state != "complete":
                    note(f"{self.folder.path} keeps the complete result that it had.")
                    return result
                self.folder.make_room(result)
                self._write_files()
                if result.state == "complete" and fit.experiment.saves_model:
                    folder = result.folder / MODEL
                    problem = save_if_faithful(fit.predictor(), folder, fit.experiment, fit.outcomes, fit.plan.device)
                    result = result.model_copy(update={"unsaved": problem}) if problem else result
                result.write()  # last: whoever finds it finds the rest too
                written = result
                if result.is_final:
                    fit.clean_up()
                    self.backtest.clean_up(self.folder.path)
        finally:
            if written:
                self._publish(written)
        return result

    def _result(self, state: str) -> Result:
        job, fit = self.job, self.fit
        scores = score_replicates(fit.experiment.whole, self.outcomes)
        if state == "complete" and scores["val"]["mean"] is None:
            state = "failed"
        environment = _environment(fit.plan, self.started, time.time()) | {"epoch_seconds": None} | fit.measured
        if commit := fit.experiment.source.git_commit:
            environment["git_commit"] = commit
        optional: Record = {"varied": self.varied, "tuned": job.tuned, "member_of": job.member_of}
        if self.command:
            optional |= {"line": self.command.line, "commanded": self.command.started}
        optional["ran_kept_source"] = any(map(is_kept, fit.experiment.source.files))
        values = fit.experiment.description | scores | dict(fit.details())
        values |= self.backtest.record or describe_backtest(fit.experiment.whole, scores)
        values |= {key: value for key, value in optional.items() if value}
        return Result.of(
            **values, state=state, id=self.id, folder=self.folder.path, overrides=job.overrides, environment=environment
        )

    def _write_files(self) -> None:
        """Write all but result.json and the model."""
        self.fit.write_files(self.folder.path)
        write_replicate_files(self.folder.path, self.fit.experiment.whole, self.outcomes)
        keep_source(self.folder.path, self.fit.experiment.source.kept)

    def _has_its_files(self, result: Result) -> bool:
        needs_model = self.fit.experiment.saves_model and not result.unsaved
        if needs_model and not (result.folder / MODEL / DESCRIPTION).exists():
            return False
        try:
            read_arrays(result.folder / "predictions.npz")
            if needs_model:
                Predictor.load(result.folder)
        except NewerFormatError:
            raise
        except UserError:
            warn(f"The predictions or the model in {result.folder} are damaged, so it is trained again.")
            return False
        return True

    def _publish(self, result: Result) -> None:
        if self.folder.holds_complete:
            self.tracker.start(result)
        self.tracker.finish(result)
        if result.is_final:
            self.folder.finish()
        if not self.job.member_of:
            summarize(self.job, result, self.tracker)


def _environment(plan: Plan, started: float, ended: float) -> Record:
    on_gpu = plan.device.startswith("cuda")
    return {
        "versions": {"python": platform.python_version()} | {name: _version(name) for name in PACKAGES},
        "platform": platform.platform(),
        "device": plan.device,
        "device_name": torch.cuda.get_device_name(plan.device) if on_gpu else platform.machine(),
        "workers": plan.workers,
        "threads": plan.threads,
        "kernels": plan.kernels,
        "stack": plan.stack_size,
        "started": started,
        "ended": ended,
        "seconds": round(ended - started, 2),
    }


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
