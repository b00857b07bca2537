"""A job that searches: run the open trials, choose on validation, then evaluate the winner."""

from collections import Counter
from dataclasses import replace

from hetero_bench.analysis.selection import best_for_split, best_trial
from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.base.processes import warm_up
from hetero_bench.config.resolvers import slug
from hetero_bench.config.schema import Config, flatten
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.trials import TRIALS, Trial, describe_point, write_trials
from hetero_bench.running.evaluation import Evaluation
from hetero_bench.running.experiment import Experiment, Experiments, key_of
from hetero_bench.running.job import Job
from hetero_bench.running.old_sweep import Sweep, worker_devices
from hetero_bench.running.recording import Recording
from hetero_bench.search.journal import open_generation
from hetero_bench.search.space import Space
from hetero_bench.search.study import Study
from hetero_bench.terminal import count, note, warn
from hetero_bench.terminal.progress import Progress
from hetero_bench.tracking.tracker import Tracker
from hetero_bench.training.plan import make_plan


class Tuning:
    def __init__(self, job: Job) -> None:
        self.job, self.config = job, job.config
        self.experiments = Experiments(job.data)
        self.experiment = self.experiments.load(self.config)
        self.space = Space.of(self.config, job.typed_keys)
        self.experiment.plan(job.cores)  # any mistake in the fixed settings shows now
        self.devices = worker_devices(self.config, job.cores)
        self.study = self._open_study()

    def run(self) -> None:
        if len(self.study.finished()) < len(self.space.slots):
            warm_up()
        if self.config.sweep.job > 0:  # one of `sweep.jobs`: the first evaluates and records for all
            self._search(None)
            return
        with Recording(self.job, self.experiment, self._result_id(), {"sweep": self._tally([])}) as recording:
            try:
                self._search(recording.tracker)
            finally:
                with deferring_interrupts():
                    trials = self.study.finished()
                    recording.extra["sweep"] = self._tally(trials)
                    write_trials(self.job.folder / TRIALS, trials, list(self.space.distributions))
            self._evaluate(trials, recording)

    def _open_study(self) -> Study:
        """`sweep.trials`, `.select` and `train.seeds` are not in the key: they reuse the same trials."""
        config, sweep = self.config, self.config.sweep
        identity = self.experiment.identity | {
            "space": self.space.identity(),
            "sampler": sweep.sampler,
            "pruner": [sweep.pruner, sweep.prune_every] if sweep.prunes else None,
        }
        name = f"{slug(config.model.id)}_{slug(config.dataset.id)}_{key_of(identity)}"
        fresh_for = self.job.submission if sweep.fresh else None
        folder = open_generation(config.paths.output / "studies" / name, {"identity": identity}, fresh_for)
        return Study(folder, name, self.space)

    def _result_id(self) -> str:
        """The same for every job that resumes this sweep, wherever the output folder is moved."""
        config = self.config
        labels = [config.model.name, config.dataset.name, config.sweep.name]
        return key_of([self.study.id, labels, len(self.space.slots), config.sweep.select, config.train.seeds])

    def _search(self, tracker: Tracker | None) -> None:
        total, before = len(self.space.slots), self.study.finished()
        self._announce(total, len(before))
        known = {trial.number for trial in before}

        def report(trials: list[Trial], running: float) -> None:
            for trial in trials:
                if trial.error and trial.number not in known:
                    known.add(trial.number)
                    warn(f"Trial {trial.number} ({describe_point(trial.point)}) failed: {trial.error}")
            best = best_trial(trials)
            leader = f", best {100 * best.val:.2f} at {describe_point(best.point)}" if best and best.val else ""
            progress.update(len(trials) + running, f"{len(trials)} of {total} trials{leader}")
            if tracker:
                tracker.log_trials(trials)

        with Progress("Sweep", total, done=len(before)) as progress:
            Sweep(self.study, self.devices, self.job.cores).run(report, wait_for_others=tracker is not None)

    def _announce(self, total: int, done: int) -> None:
        splits, replicates = len(self.experiment.splits.members), len(self.experiment.task.replicates)
        if fixed := sorted(self.job.typed_keys & flatten(self.config.sweep.space).keys()):
            note(f"Fixed on the command line, and so not swept: {', '.join(fixed)}")
        if done:
            note(f"Resuming: {done} of {count(total, 'trial')} are finished")
        if missing := total - done:
            workers = self.devices[:missing]
            note(
                f"{count(missing, 'trial')} × {count(splits, 'split')} = {count(missing * splits, 'training')}, "
                f"then {replicates:,} for the winner; {count(len(workers), 'worker')} on "
                + ", ".join(sorted(set(workers)))
            )

    def _tally(self, trials: list[Trial]) -> Record:
        states, best = Counter(trial.state for trial in trials), best_trial(trials)
        return {
            **{state: states[state] for state in ("complete", "pruned", "failed")},
            "best": best.point if best else None,
            "name": self.config.sweep.name,
            "select": self.config.sweep.select,
            "keys": list(self.space.distributions),
            "planned": len(self.space.slots),
            "study": str(self.study.journal.path),
        }

    def _evaluate(self, trials: list[Trial], recording: Recording) -> None:
        best = best_trial(trials)
        if best is None:
            raise UserError(f"No trial finished; the first failed with: {trials[0].error}. See {TRIALS}.")
        if self.config.sweep.select == "shared":
            winners = [self._winner(best, "best")]
            recording.describe(replace(winners[0].experiment, config=self.config.with_values(best.point)))
        else:
            winners = self._winners_by_split(trials, recording)
        recording.evaluations += winners
        for evaluation in winners:
            evaluation.run()

    def _winners_by_split(self, trials: list[Trial], recording: Recording) -> list[Evaluation]:
        chosen = {s.index: best_for_split(trials, s.index) for s in self.experiment.splits.members}
        distinct = {trial.number: trial for trial in chosen.values() if trial}
        recording.extra["sweep"]["best_by_split"] = {split: t.point for split, t in chosen.items() if t}
        recipe = recording.description["recipe"]
        changed = sorted({*recipe["changed"], *self.space.distributions})
        recording.extra |= {"published": None, "recipe": recipe | {"changed": changed}}
        winners = []
        for trial in distinct.values():
            splits = [split for split, winner in chosen.items() if winner is trial]
            winners.append(self._winner(trial, f"best_split_{splits[0]}", splits))
        return winners

    def _winner(self, trial: Trial, name: str, splits: list[int] | None = None) -> Evaluation:
        """Its stacks are kept with the study, so that a finished sweep trains nothing again."""
        config: Config = self.config.with_values(trial.point | ({"split.indices": splits} if splits else {}))
        experiment: Experiment = self.experiments.load(config)
        plan = make_plan(experiment.task, self.job.cores)
        write_rerun(self.job.folder / f"{name}.yaml", config, plan, self.job.names_model)
        return Evaluation(experiment, plan, self.study.folder / "winners")
