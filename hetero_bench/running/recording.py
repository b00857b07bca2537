"""Taking a training job's result to its folder, to MLflow and to the screen."""

import shlex

from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.data.splits import untrained_classes
from hetero_bench.pages.summary import graph_size, result_rows, show_notes
from hetero_bench.records.predictions import PREDICTIONS
from hetero_bench.records.result import Result
from hetero_bench.running.draft import Draft
from hetero_bench.running.identity import TIMED_KEYS, job_key
from hetero_bench.running.job_folder import JobFolder
from hetero_bench.terminal import note, show_rows, warn
from hetero_bench.tracking.tracker import Tracker


class Recording:
    """A complete result in the folder stays there, and its MLflow run as it is, until there is another complete one."""

    def __init__(self, draft: Draft, folder: JobFolder) -> None:
        self.draft = draft
        self.folder = folder
        self.config = draft.job.config
        self.tracker = Tracker(self.config)
        self.earlier = None  # the folder's result, if it is of the same work
        if isinstance(folder.stored, Result) and job_key(folder.stored) == job_key(draft.result("running")):
            self.earlier = folder.stored
        draft.folder = folder.path
        draft.id = self.earlier.id if self.earlier else draft.id or folder.id
        self.running = draft.result("running")

    def take_stored_result(self) -> Result | None:
        """The folder's result, if training again would change nothing."""
        earlier = self.earlier
        if earlier is None or earlier.state != "complete" or (earlier.sweep and earlier.sweep.failed):
            return None
        if any(earlier.settings.get(key) != self.running.settings[key] for key in TIMED_KEYS):
            return None
        note(f"Keeping the finished result in {self.folder.path}. To train again, use another folder.")
        self._publish(earlier)
        return earlier

    def start(self) -> None:
        self._announce()
        if not self.folder.holds_complete:
            self.folder.make_room(self.running)
            self.draft.write_files(self.folder.path)
            self.tracker.start(self.running)
        if self.tracker.problem:
            warn(f"MLflow failed: {self.tracker.problem}. The job goes on, and its result will be on disk.")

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
                result.write()  # last: whoever finds it finds the rest too
                written = result
                if result.is_final and not self.draft.sweep:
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
        rows = [*result_rows(result), ("Files", str(result.folder))]
        if (result.folder / PREDICTIONS).exists():
            rows.append(("Predictions", str(result.folder / PREDICTIONS)))
        title = [result.title]
        if result.search:
            title.append("tuned")
        if result.state == "interrupted":
            title.append("interrupted")
        show_rows(", ".join(title), [*rows, ("MLflow", self._tracking())])

    def _announce(self) -> None:
        config, experiment, dataset = self.config, self.draft.experiment, self.running.dataset
        note(f"{self.running.title}: {graph_size(dataset)}")
        show_notes(dataset)
        if config.recipe.requested not in ("auto", config.recipe.name):
            warn(
                f"The recipe {config.recipe.requested} has no settings for {config.model.id} on "
                f"{config.dataset.id}, so the defaults apply."
            )
        for label, splits in untrained_classes(experiment.splits, experiment.graph.y).items():
            warn(f"Class {dataset.labels[label]} has no training node in splits {splits}, and cannot be learned there.")

    def _tracking(self) -> str:
        tracker, store = self.tracker, self.tracker.store
        where = ""
        if "paths.output" in self.draft.job.typed_keys:
            where = " " + shlex.quote(f"paths.output={self.config.paths.output}")
        if tracker.problem:
            return (
                f"not logged to {store.location}: {tracker.problem}. "
                f"The result is on disk, and `hetero-bench sync{where}` logs it later."
            )
        if tracker.deferred:
            return f"cluster jobs do not write {store.location}; `hetero-bench sync{where}` imports this."
        if tracker.mirror is None:
            return "off"
        link = store.link(self.config.mlflow.port, tracker.mirror.experiment_id, tracker.mirror.run_id)
        if store.is_http:
            return link
        return f"{link}\nstored in {store.location}; `hetero-bench ui{where}` serves it"
