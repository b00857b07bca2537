"""Taking a training job's result to its folder, to MLflow and to the screen."""

import shlex

from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.base.terminal import note, show_rows, warn
from hetero_bench.data.splits import untrained_classes
from hetero_bench.experiment.identity import TIMED_KEYS, job_key
from hetero_bench.records.formats import write_json
from hetero_bench.records.predictions import PREDICTIONS
from hetero_bench.records.result import Result
from hetero_bench.records.saved_model import DESCRIPTION, MODEL
from hetero_bench.records.submission import Entry
from hetero_bench.records.trials import SWEEP_PAGE, Trial
from hetero_bench.reports.pages.summary import graph_size, majority_warning, result_rows, show_notes
from hetero_bench.running.draft import Draft
from hetero_bench.running.job_folder import JobFolder
from hetero_bench.tracking.tracker import Tracker
from hetero_bench.training.building import is_fitted

OF_GRADIENT_DESCENT = {f"train.{key}" for key in ("lr", "weight_decay", "epochs", "patience", "optimizer", "schedule")}


class Recording:
    """A complete result in the folder stays there, and its MLflow run as it is, until there is another complete one."""

    def __init__(self, draft: Draft, folder: JobFolder, entry: Entry | None) -> None:
        self.draft = draft
        self.entry = entry
        self.folder = folder
        self.config = draft.job.config
        self.tracker = Tracker(self.config)
        self.earlier = None  # the folder's result, if it is of the same work
        if isinstance(folder.stored, Result) and job_key(folder.stored) == job_key(draft.result("running")):
            self.earlier = folder.stored
        draft.folder = folder.path
        draft.id = self.earlier.id if self.earlier else draft.id or folder.id
        self.running = draft.result("running")
        if entry:
            entry.update(folder=folder.path)

    def take_stored_result(self) -> Result | None:
        """The folder's result, if training again would change nothing."""
        earlier = self.earlier
        if earlier is None or earlier.state != "complete" or (earlier.sweep and earlier.sweep.failed):
            return None
        if any(earlier.settings.get(key) != self.running.settings[key] for key in TIMED_KEYS):
            return None
        if self.draft.experiment.task.keeps_weights and not (self.folder.path / MODEL / DESCRIPTION).exists():
            return None
        if title := self.draft.job.title:
            note(f"{title}: keeping its finished result")
        else:
            note(f"Keeping the finished result in {self.folder.path}. To train again, use another folder.")
        self._publish(earlier)
        return earlier

    def start(self) -> None:
        if not self.draft.job.member_of:
            self._announce()
        if not self.folder.holds_complete:
            self.folder.make_room(self.running)
            self.draft.write_files(self.folder.path)
            self.tracker.start(self.running)
            if self.tracker.deferred and self.entry and self.draft.sweep:
                write_json(self.entry.running_result, self.running.model_dump() | {"folder": str(self.folder.path)})
        if self.tracker.problem:
            warn(f"MLflow failed: {self.tracker.problem}. The job goes on, and its result will be on disk.")

    def follow(self, trials: list[Trial], share: float, best: float | None) -> None:
        """Pass on how a sweep stands."""
        self.tracker.follow(trials, share, best)
        if self.entry:
            self.entry.sweep = {"searched": share, "best": best}

    def finish(self, state: str) -> Result:
        written = None
        try:
            with deferring_interrupts():
                result = self.draft.result(state)
                if self.folder.holds_complete and result.state != "complete":
                    note(f"{self.folder.path} keeps the complete result that it had.")
                    return result
                self.folder.make_room(result)
                self.draft.write_files(self.folder.path)
                if result.state == "complete" and self.draft.experiment.task.keeps_weights:
                    self.draft.write_model(self.folder.path)
                result.write()  # last: whoever finds it finds the rest too
                written = result
                if result.is_final and self.draft.evaluations and not self.draft.sweep:
                    self.draft.evaluations[0].clear_shelf()
        finally:
            if written:
                self._publish(written)
        return result

    def _publish(self, result: Result) -> None:
        if self.folder.holds_complete:
            self.tracker.start(result)
        self.tracker.finish(result)
        if result.is_final:
            self.folder.finish()
        if not self.draft.job.member_of:
            self._summarize(result)

    def _summarize(self, result: Result) -> None:
        rows = [*result_rows(result), ("Files", str(result.folder))]
        if (result.folder / SWEEP_PAGE).exists():
            rows.append(("Page", str(result.folder / SWEEP_PAGE)))
        if (result.folder / PREDICTIONS).exists():
            rows.append(("Predictions", str(result.folder / PREDICTIONS)))
        if (result.folder / MODEL / DESCRIPTION).exists():
            rows.append(("New nodes", f"hetero-bench predict {shlex.quote(f'predict.run={result.folder}')} dataset=…"))
        title = [result.title]
        if result.search:
            title.append("tuned")
        if result.state == "interrupted":
            title.append("interrupted")
        show_rows(", ".join(title), [*rows, ("MLflow", self._tracking())])
        if caution := majority_warning(result):
            warn(caution)

    def _announce(self) -> None:
        config, experiment, dataset = self.config, self.draft.experiment, self.running.dataset
        note(f"{self.running.title}: {graph_size(dataset)}")
        show_notes(dataset)
        if config.recipe.requested not in ("auto", config.recipe.name):
            warn(
                f"The recipe {config.recipe.requested} has no settings for {config.model.id} on "
                f"{config.dataset.id}, so the defaults apply."
            )
        if is_fitted(experiment.task.model) and (idle := sorted(self.draft.job.typed_keys & OF_GRADIENT_DESCENT)):
            warn(f"{config.model.id} is fitted in one go, so it does not use {', '.join(idle)}.")
        for label, splits in untrained_classes(experiment.splits, experiment.graph.y).items():
            warn(f"Class {dataset.labels[label]} has no training node in splits {splits}, and cannot be learned there.")

    def _tracking(self) -> str:
        tracker, store = self.tracker, self.tracker.store
        job = self.draft.job
        if tracker.problem:
            return (
                f"not logged to {store.location}: {tracker.problem}. "
                f"The result is on disk, and `{job.command_for('sync')}` logs it later."
            )
        if tracker.deferred:
            return f"cluster jobs do not write {store.location}; `{job.command_for('sync')}` imports this."
        if tracker.mirror is None:
            return "off"
        link = store.link(self.config.mlflow.port, tracker.mirror.experiment_id, tracker.mirror.run_id)
        if store.is_http:
            return link
        return f"{link}\nstored in {store.location}; `{job.command_for('ui')}` serves it"
