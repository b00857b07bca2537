"""The choice of a cell's run depends on what a run is, and never on what it scored."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from hetero_bench.base.grouping import grouped
from hetero_bench.records.caveats import cuts
from hetero_bench.records.migrations.digests import equal_sources
from hetero_bench.records.migrations.files import command_time
from hetero_bench.records.result import Result
from hetero_bench.reports.combining import combined
from hetero_bench.reports.labels import graph_of, row_labels
from hetero_bench.reports.runs import Run

OLDER_CODE = "Its model's code has changed since."
OF_A_STUDY = "It is a study's cell, and is on that study's page."
UNSCORED = "None of its replicates finished."


class Precedence(NamedTuple):
    """Of two runs for one cell, the greater is shown."""

    is_whole: bool
    is_tuned: bool
    has_own_search: bool  # a rerun of a winner gives all splits one point, which their test nodes helped to choose
    has_own_winners: bool  # a sweep's rerun.yaml, unlike its best.yaml
    replicates: int
    trials: int
    epochs_if_cut: int
    date: tuple[float, float]

    @classmethod
    def of(cls, run: Run) -> "Precedence":
        is_whole = run.result.state == "complete" and not cuts(run.result)
        return cls(
            is_whole=is_whole,
            is_tuned=run.trials > 0,
            has_own_search=run.has_own_search,
            has_own_winners=not run.result.is_tuned_on_all_splits or run.has_own_search,
            replicates=len(run.scores) if run.result.state == "interrupted" else len(run.result.replicates),
            trials=run.trials,
            epochs_if_cut=0 if is_whole else run.result.settings["train.epochs"],
            date=run.date,
        )

    def why_behind(self, other: "Precedence") -> str:
        field = next((name for name in self._fields if getattr(self, name) != getattr(other, name)), "date")
        return BEHIND[field]


BEHIND = {
    "is_whole": "It was shortened, and its cell has a whole run.",
    "is_tuned": "It is untuned, and its cell has a tuned run.",
    "has_own_search": "It repeats a sweep's winner, and its cell has a sweep.",
    "has_own_winners": "It gives all splits one winner, and its cell has a run with each split's own.",
    "replicates": "Its cell has a run with more replicates.",
    "trials": "Its cell has a run with more trials.",
    "epochs_if_cut": "Its cell has a run with more epochs.",
    "date": "Its cell has a newer run.",
}


@dataclass(frozen=True)
class Lineup:
    shown: dict[Run, str]  # each with the label of its row
    unfilled: dict[Run, str]  # the same, for the cells that only older code ran
    left_out: dict[Run, str]  # each with the reason


def choose(runs: Iterable[Run], with_cells: bool = False) -> Lineup:
    runs = sorted(runs, key=lambda run: run.date)
    references = [run for run in runs if run.is_reference]
    runs = [run for run in runs if not run.is_reference]
    older = _of_older_code(runs)
    left_out = {}
    for run in runs:
        if run.is_cell and not with_cells:
            left_out[run] = OF_A_STUDY
        elif not run.scored:
            left_out[run] = UNSCORED
        elif run in older:
            left_out[run] = OLDER_CODE

    outdated = [run for run in runs if left_out.get(run) == OLDER_CODE]
    rows = row_labels([run for run in runs if run not in left_out])
    places = _places([*rows, *outdated])
    shown = {}
    for (row, _), rivals in grouped(rows, lambda run: (rows[run], places[run])).items():
        *behind, first = ranked(rivals)
        shown[first] = row
        for other in behind:
            left_out |= dict.fromkeys(other.members, Precedence.of(other).why_behind(Precedence.of(first)))

    filled = {(run.result.model, places[run]) for run in rows}
    first_rows = {run.result.model: rows[run] for run in reversed(rows)}
    unfilled = {
        ranked(rivals)[-1]: first_rows.get(label, label)
        for (label, place), rivals in grouped(outdated, lambda run: (run.result.model, places[run])).items()
        if (label, place) not in filled
    }
    taken = {(run.result.model, graph_of(run)) for run in (*shown, *unfilled)}
    shown |= {run: run.result.model for run in references if (run.result.model, graph_of(run)) not in taken}
    return Lineup(shown, unfilled, left_out)


def ranked(rivals: list[Run]) -> list[Run]:
    """Rank one model's runs on one graph, joined where they belong together. The last is the one to show."""
    by_splits = grouped(rivals, lambda run: run.result.split.hash).values()
    return sorted((run for alike in by_splits for run in combined(alike)), key=Precedence.of)


def _of_older_code(runs: list[Run]) -> set[Run]:
    """Code is as new as the latest command that ran it. A rerun from a folder's files says nothing of its age."""
    begun = {run.multirun: run.started for run in reversed(runs) if run.multirun}

    def given(result: Result) -> float:
        return command_time(result.commanded, result.environment.started, begun.get(result.folder.parent))

    def age(run: Run) -> tuple[bool, float]:
        return max((not result.ran_kept_source, given(result)) for result in run.copies or (run.result,))

    older = set()
    for namesakes in grouped(runs, _code_owner).values():
        newest = max([run for run in namesakes if not run.is_cell] or namesakes, key=age)
        target = newest.result.settings.get("model._target_")  # a study may try another class under the same label
        newest = max((run for run in namesakes if run.result.settings.get("model._target_") == target), key=age)
        for run in namesakes:
            is_built_in = run.result.settings.get("model.convention") is None
            own, latest = run.result.source, newest.result.source
            if own not in equal_sources(latest, is_built_in) and latest not in equal_sources(own, is_built_in):
                older.add(run)
    return older


def _code_owner(run: Run) -> Hashable:
    """Return the label, and whatever else picks the classes behind a built-in model, as the members of `auto` do."""
    settings = run.result.settings
    conv = None if settings.get("model.convention") else settings.get("model.conv")
    return run.result.model, conv, tuple(member.name for member in run.result.members)


def _places(runs: list[Run]) -> dict[Run, Hashable]:
    """Return the graph and splits that each run competes for. One on some of the splits competes with one on all."""
    places: dict[Run, Hashable] = {}
    for kind, alike in grouped(runs, _kind_of_splits).items():
        indices = {run.result.split.hash: set(run.result.split.indices) for run in alike}
        for run in alike:
            own = run.result.split.hash
            wider = [other for other in indices if indices[own] < indices[other]]
            places[run] = kind, max(wider, key=lambda other: (len(indices[other]), other), default=own)
    return places


def _kind_of_splits(run: Run) -> Hashable:
    result = run.result
    keys = ("split.train", "split.per_class", "split.val", "split.seed", "dataset.split")
    shape = tuple(map(result.settings.get, keys))
    return run.graph, result.score, result.split.name, repr(shape)
