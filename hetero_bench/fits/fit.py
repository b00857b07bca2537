"""A training job asks the same of every way of fitting, be that a plain run, a sweep or `model=auto`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol, TypedDict

from hetero_bench.config.recipes import Published
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.formats import Record
from hetero_bench.records.result import Importance, Member, Recipe, Sweep
from hetero_bench.records.trials import Trial
from hetero_bench.training.plan import Plan
from hetero_bench.training.task import Outcome, Replicate

Outcomes = Mapping[Replicate, Outcome]
# It hears a search's finished trials, the share of it that is done, and its best validation score so far.
OnNews = Callable[[list[Trial], float, float | None], None]


class Details(TypedDict, total=False):
    sweep: Sweep
    members: list[Member]
    importance: list[Importance]
    recipe: Recipe
    published: Published | None
    parameters: int


class Fit(Protocol):
    """Making one checks the settings and the model. At any moment, it tells of its work as far as that has come."""

    key: str  # equal for two jobs whose results could take each other's place
    title: str
    experiment: Experiment  # that the result is about
    plan: Plan
    uses_processes: bool
    shares_result: bool  # with every job that resumes it, in whichever folder. Its key is then the result's id

    @property
    def outcomes(self) -> Outcomes: ...

    @property
    def measured(self) -> Record:
        """Return the pace of the training and the facts of its device."""

    def run(self, folder: Path, result_id: str, on_news: OnNews) -> None:
        """Train what is missing. If that is cut short, the next fit with this key goes on from there."""

    def details(self) -> Details: ...

    def write_files(self, folder: Path) -> None:
        """Write those that only this kind of fit has."""

    def predictor(self) -> Predictor: ...

    def clean_up(self) -> None:
        """Remove what was kept only for resuming, once the result is written."""


def ignore_news(trials: list[Trial], share: float, best: float | None) -> None:
    """Pass this for work that nobody follows."""
