"""What a sweep keeps of its trials while they run: each one's finished splits, and the running stack."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hetero_bench.experiment.identity import key_of
from hetero_bench.fits.sweep.turns import Turn
from hetero_bench.records import running_stacks
from hetero_bench.records.running_stacks import RunningStack, resumable, saved_stacks
from hetero_bench.records.stacks import load_stacks, save_stack
from hetero_bench.training.task import Outcome, Replicate

UNFINISHED = "unfinished"  # in the sweep's folder

Row = tuple[Turn, Replicate]


@dataclass(frozen=True)
class Unfinished:
    folder: Path
    splits: list[int]  # all of the sweep's
    seconds: float = field(default_factory=lambda: running_stacks.SAVE_SECONDS)

    def shelf(self, rows: Sequence[Row]) -> RunningStack:
        return RunningStack(self.folder, tuple(_row_name(turn, row.split) for turn, row in rows), self.seconds)

    def keep(self, turn: Turn, outcome: Outcome) -> None:
        save_stack(self.folder / _name(turn), [outcome])

    def finished(self, rows: Sequence[Row]) -> list[Outcome] | None:
        """If all of them are."""
        kept = [load_stacks(self.folder / _name(turn), [replicate]).get(replicate) for turn, replicate in rows]
        return list(filter(None, kept)) if all(kept) else None

    def cut_short(self, due: list[Turn]) -> tuple[list[Turn], int] | None:
        """The turns of a saved stack, which can only go on together; and the epochs that it has done."""
        if saved := saved_stacks(self.folder):
            owners = {name: turn for turn in due for name in self._row_names(turn)}
            if stacks := resumable(saved, owners):
                turns = {_name(owners[name]): owners[name] for name in stacks[0]}
                return list(turns.values()), saved[stacks[0]]
        return None

    def discard(self, turns: list[Turn]) -> None:
        RunningStack(self.folder, tuple(name for turn in turns for name in self._row_names(turn))).discard()
        for turn in turns:
            shutil.rmtree(self.folder / _name(turn), ignore_errors=True)

    def _row_names(self, turn: Turn) -> list[str]:
        return [_row_name(turn, split) for split in (self.splits if turn.split is None else [turn.split])]


def _name(turn: Turn) -> str:
    return key_of([turn.slot, turn.point, turn.share, turn.split])


def _row_name(turn: Turn, split: int) -> str:
    return f"{_name(turn)}/split{split}"
