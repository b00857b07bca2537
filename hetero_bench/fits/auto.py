"""`model=auto` trains a portfolio's members as ordinary jobs, and blends them on each split's validation nodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hetero_bench.base.errors import SettingsError
from hetero_bench.base.terminal import count, note, warn
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Details, OnNews
from hetero_bench.predicting.importance import column_importance
from hetero_bench.predicting.piece import TrainedPiece
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.result import Importance, Member, Result
from hetero_bench.records.saved_model import Blend, SavedReplicate, Vote
from hetero_bench.training.failures import blaming_settings, describe_error
from hetero_bench.training.scoring.blending import Mixture, as_logits, cross_fitted
from hetero_bench.training.scoring.decisions import Decision, loss_of, score_nodes
from hetero_bench.training.task import Outcome, Replicate
from hetero_bench.training.traits import Traits

MEMBERS = "members"


@dataclass(frozen=True, eq=False)
class TrainedMember:
    result: Result
    traits: Traits
    logits: dict[Replicate, np.ndarray]
    piece: TrainedPiece | None  # if the weights are kept


class AutoFit:
    """`train` runs a member's job, in a folder of its own."""

    def __init__(self, job: Job, experiment: Experiment, train: Callable[[Job], Result]) -> None:
        self.job = job
        self.experiment = experiment
        self.train = train
        self.plan = experiment.plan(job.cores)
        self.key = experiment.run_key
        self.shares_result = False
        self.title = job.subject
        self.uses_processes = self.plan.uses_processes
        self.measured: Record = {}
        self.trained: dict[str, TrainedMember] = {}
        self.left_out: dict[str, str] = {}  # why
        self.outcomes: dict[Replicate, Outcome] = {}
        self.blends: list[SavedReplicate] = []
        self.importance: list[Importance] = []

    def run(self, folder: Path, result_id: str, on_news: OnNews) -> None:
        configs, task = self.experiment.members, self.experiment.task
        note(f"{count(len(configs), 'member')}: {', '.join(configs)}")
        word = f"{self.job.title}, member" if self.job.title else "Member"
        for number, (name, config) in enumerate(configs.items(), start=1):
            job = replace(
                self.job,
                config=config,
                folder=folder / MEMBERS / name,
                overrides=(),
                in_multirun=False,
                tuned=None,
                member_of=result_id,
                title=f"{word} {number} of {len(configs)}, {name}",
            )
            try:
                with blaming_settings():
                    self.trained[name] = self._train_member(job)
            except SettingsError as error:
                self.left_out[name] = describe_error(error)
                warn(f"The member {name} is left out: {self.left_out[name]}")
        if not self.trained:
            raise SettingsError(f"Every member failed; the first with: {next(iter(self.left_out.values()))}")
        for replicate in task.replicates:
            self._blend(replicate)
        if task.keeps_weights and task.is_users and self.blends and not self.job.member_of:
            self.importance = column_importance(self.predictor(), self.experiment)

    def details(self) -> Details:
        members = []
        for name, member in self.trained.items():
            weights = [vote.weight for each in self.blends for vote in each.blend.votes if vote.piece == name]
            weight, uses_graph = sum(weights) / max(1, len(self.blends)), not member.traits.ignores_graph
            members.append(Member(name=name, val=member.result.val.mean, weight=weight, uses_graph=uses_graph))
        members += [Member(name=name, weight=0, left_out=reason) for name, reason in self.left_out.items()]
        return Details(members=members, importance=self.importance)

    def write_files(self, folder: Path) -> None:
        write_rerun(folder / "rerun.yaml", self.experiment.config, self.plan, self.job.names_model)

    def predictor(self) -> Predictor:
        voting = {name for replicate in self.blends for name in replicate.pieces}
        pieces = {name: member.piece for name, member in self.trained.items() if name in voting and member.piece}
        return Predictor.of(self.experiment, pieces, self.blends)

    def clean_up(self) -> None:
        """The members' folders are results of their own, and stay."""

    def _train_member(self, job: Job) -> TrainedMember:
        result = self.train(job)
        complete = [Replicate(row.split, row.seed) for row in result.replicates if row.state == "complete"]
        probabilities = result.probabilities
        if earlier := self.experiment.whole.splits.earlier:  # the blend is fitted as the graph stood then
            probabilities = probabilities[:, earlier.nodes, : earlier.graph.num_classes]
        logits = dict(zip(sorted(complete), as_logits(probabilities), strict=True))
        piece = None
        if self.experiment.task.keeps_weights:
            (piece,) = Predictor.load(result.folder).pieces.values()
        return TrainedMember(result, replace(self.experiment, config=job.config).traits, logits, piece)

    def _blend(self, replicate: Replicate) -> None:
        task = self.experiment.task
        names = [name for name, member in self.trained.items() if replicate in member.logits]
        if not names:
            curves = dict.fromkeys(("train_loss", "val_loss", "val_score"), np.array([np.nan]))
            self.outcomes[replicate] = Outcome(replicate, "diverged", 0, np.nan, np.empty(0), {}, curves)
            return
        blend, logits = self._fit(names, replicate)
        portable = [name for name in names if not self.trained[name].traits.has_a_row_per_node]
        for_new_nodes = self._fit(portable, replicate)[0] if portable else None
        val = task.val[replicate.split]
        self.blends.append(
            SavedReplicate(**replicate._asdict(), rare_class=val.rare_class, blend=blend, for_new_nodes=for_new_nodes)
        )

        # The blend is fitted on the validation nodes, so its own score there would flatter it.
        honest = cross_fitted(self._logits(names, replicate), val, task.settings.balances_classes)
        score = score_nodes(honest, val, task.score)
        curves = {
            "train_loss": np.array([loss_of(logits, task.train[replicate.split], task)]),
            "val_loss": np.array([loss_of(honest, val, task)]),
            "val_score": np.array([score]),
        }
        self.outcomes[replicate] = Outcome(replicate, "complete", 0, score, logits, {}, curves)

    def _fit(self, names: list[str], replicate: Replicate) -> tuple[Blend, np.ndarray]:
        task = self.experiment.task
        members, val = self._logits(names, replicate), task.val[replicate.split]
        mixture = Mixture.fit(members, val, task.settings.balances_classes)
        decision = Decision(task, mixture.logits(members), val)
        parts = zip(names, mixture.weights, mixture.temperatures, strict=True)
        votes = [
            Vote(piece=name, weight=weight, temperature=temperature) for name, weight, temperature in parts if weight
        ]
        return Blend(votes=votes, threshold=decision.threshold if decision.uses_threshold else None), decision.logits

    def _logits(self, names: list[str], replicate: Replicate) -> np.ndarray:
        return np.stack([self.trained[name].logits[replicate] for name in names])
