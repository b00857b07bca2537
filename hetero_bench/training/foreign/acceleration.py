"""Which of a user's models are accelerated, and going back to the class as written if that fails."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch import nn
from torch.utils._python_dispatch import _disable_current_modes

from hetero_bench.nn.accelerated.state import Findings
from hetero_bench.nn.foreign import accelerate, foreign_parts
from hetero_bench.training.foreign.both_ways import Trial, Verdict, cause_of
from hetero_bench.training.traits import ModelFactory

T = TypeVar("T")


class Acceleration:
    """For the models of one graph. `findings` are those of the last one that had code of the user's."""

    def __init__(self, wanted: bool) -> None:
        self.wanted = wanted
        self.findings: Findings | None = None
        self._verdicts: dict[str, Verdict] = {}
        self._failure: str | None = None
        self._is_at_work = False

    def offer(self, model: nn.Module, factory: ModelFactory, trial: Trial) -> None:
        """Accelerate the user's parts of a model that `factory` built, unless something stands in the way."""
        if not foreign_parts(model):
            return
        if self.wanted and repr(factory) not in self._verdicts:
            with _disable_current_modes():  # a count of the training's memory must not see the trial
                self._verdicts[repr(factory)] = trial.verdict(factory)
        verdict = self._verdicts.get(repr(factory), Verdict("train.kernels is false"))
        self.findings = Findings()
        if obstacle := self._failure or verdict.obstacle:
            self.findings.slow.add(f"all of it, because {obstacle}")
            return
        self.findings.slow |= verdict.slow
        if verdict.faster:
            accelerate(model, self.findings, tried=verdict.faster)
            self._is_at_work = True

    def facts(self) -> dict[str, Any]:
        """For a result's environment."""
        if self.findings is None:
            return {}
        return {"acceleration": {"faster": sorted(self.findings.faster), "slow": sorted(self.findings.slow)}}

    def or_as_written(self, work: Callable[[], T]) -> T:
        """`work` builds a model, offers it and runs it. A class can do in a late epoch what no trial has shown."""
        self._failure, self._is_at_work = None, False
        try:
            return work()
        except Exception as error:
            if not self._is_at_work:
                raise
            self._failure = cause_of(error)
        return work()

    def unguarded(self, listener: Callable[..., None]) -> Callable[..., None]:
        """For a function that `work` calls, and whose errors are not the model's."""

        def listen(*args: Any) -> None:
            was_at_work, self._is_at_work = self._is_at_work, False
            listener(*args)
            self._is_at_work = was_at_work

        return listen
