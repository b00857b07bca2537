"""`model=auto`: training a portfolio's members as ordinary jobs, and blending them on each split's validation nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, note, warn
from hetero_bench.config.schema import Config
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.records.formats import Record
from hetero_bench.records.result import Result
from hetero_bench.records.saved_model import Blend, SavedReplicate, Vote
from hetero_bench.training.blending import Mixture, as_logits, cross_fitted
from hetero_bench.training.decisions import Decision, loss_of, score_nodes
from hetero_bench.training.machine import is_device_fault
from hetero_bench.training.task import Outcome, Replicate
from hetero_bench.training.workers.dispatch import describe_error

MEMBERS = "members"


@dataclass(frozen=True, eq=False)
class Trained:
    result: Result
    has_a_row_per_node: bool
    logits: dict[Replicate, np.ndarray]


@dataclass(eq=False)
class Portfolio:
    job: Job
    experiment: Experiment
    trained: dict[str, Trained] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # why
    outcomes: dict[Replicate, Outcome] = field(default_factory=dict)
    blends: list[SavedReplicate] = field(default_factory=list)

    def run(self, train: Callable[[Job], Result], folder: Path, id: str) -> None:
        configs = self.experiment.members
        note(f"{count(len(configs), 'member')}: {', '.join(configs)}")
        for number, (name, config) in enumerate(configs.items(), start=1):
            title = f"Member {number} of {len(configs)}, {name}"
            job = replace(self.job, config=config, folder=folder / MEMBERS / name, overrides=(), in_multirun=False)
            try:
                self.trained[name] = self._trained(config, train(replace(job, tuned=None, member_of=id, title=title)))
            except Exception as error:
                if is_device_fault(error) or isinstance(error, OSError):  # no fault of the member's
                    raise
                self.left_out[name] = describe_error(error)
                warn(f"The member {name} is left out: {self.left_out[name]}")
        if not self.trained:
            raise UserError(f"Every member failed; the first with: {next(iter(self.left_out.values()))}")
        for replicate in self.experiment.task.replicates:
            self._blend(replicate)

    def summary(self) -> list[Record]:
        """The `members` of result.json."""
        rows: list[Record] = []
        for name, member in self.trained.items():
            weights = [vote.weight for each in self.blends for vote in each.blend.votes if vote.piece == name]
            rows.append(
                {
                    "name": name,
                    "val": member.result.val.mean,
                    "weight": sum(weights) / max(1, len(self.blends)),
                    "uses_graph": not Experiment.load(self.experiment.members[name], self.job.graphs).ignores_graph,
                }
            )
        return rows + [{"name": name, "weight": 0, "left_out": reason} for name, reason in self.left_out.items()]

    def _trained(self, config: Config, result: Result) -> Trained:
        complete = [Replicate(row.split, row.seed) for row in result.replicates if row.state == "complete"]
        logits = dict(zip(sorted(complete), as_logits(result.probabilities), strict=True))
        return Trained(result, Experiment.load(config, self.job.graphs).has_a_row_per_node, logits)

    def _blend(self, replicate: Replicate) -> None:
        task = self.experiment.task
        names = [name for name, member in self.trained.items() if replicate in member.logits]
        if not names:
            curves = dict.fromkeys(("train_loss", "val_loss", "val_score"), np.array([np.nan]))
            self.outcomes[replicate] = Outcome(replicate, "diverged", 0, np.nan, np.empty(0), {}, curves)
            return
        blend, logits = self._fit(names, replicate)
        portable = [name for name in names if not self.trained[name].has_a_row_per_node]
        for_new_nodes = self._fit(portable, replicate)[0] if portable else None
        val = task.val[replicate.split]
        self.blends.append(
            SavedReplicate(**replicate._asdict(), rare_class=val.rare_class, blend=blend, for_new_nodes=for_new_nodes)
        )

        # The blend is fitted on the validation nodes, so its own score there would flatter it.
        honest = cross_fitted(self._logits(names, replicate), val, task.settings.class_weight == "balanced")
        score = score_nodes(honest, val, task.score)
        losses = {
            "train_loss": loss_of(logits, task.train[replicate.split], task),
            "val_loss": loss_of(honest, val, task),
        }
        curves = {name: np.array([value]) for name, value in (losses | {"val_score": score}).items()}
        self.outcomes[replicate] = Outcome(replicate, "complete", 0, score, logits, {}, curves)

    def _fit(self, names: list[str], replicate: Replicate) -> tuple[Blend, np.ndarray]:
        task = self.experiment.task
        members, val = self._logits(names, replicate), task.val[replicate.split]
        mixture = Mixture.fit(members, val, task.settings.class_weight == "balanced")
        decision = Decision(task, mixture.logits(members), val)
        parts = zip(names, mixture.weights, mixture.temperatures, strict=True)
        votes = [
            Vote(piece=name, weight=weight, temperature=temperature) for name, weight, temperature in parts if weight
        ]
        return Blend(votes=votes, threshold=decision.threshold if decision.uses_threshold else None), decision.logits

    def _logits(self, names: list[str], replicate: Replicate) -> np.ndarray:
        return np.stack([self.trained[name].logits[replicate] for name in names])
