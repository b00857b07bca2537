"""Makes the mishap that MISHAP names befall a command of release c802083, at the same step each time.

Only pin.py uses this, and only on that release, whose internals it patches. The release itself writes every file.
"""

import errno
import os
import signal
from itertools import count

from commands import SAVED_EPOCH
from hetero_bench.fits.sweep.trial_work import TrialWork

from hetero_bench.base import processes
from hetero_bench.fits.sweep.ledger import Ledger
from hetero_bench.records.submission import Submission
from hetero_bench.training.resuming.keeper import Keeper


def after(owner, method, action):
    """Call `action` with the object and the answer whenever that method returns."""
    plain = getattr(owner, method)

    def patched(self, *arguments):
        answer = plain(self, *arguments)
        action(self, answer)
        return answer

    setattr(owner, method, patched)


def kill_the_command(*_):
    """Kill it with its workers. pin.py gives each command a process group of its own."""
    os.killpg(os.getpgrp(), signal.SIGKILL)


def killed_at_claim(number):
    claims = count(1)

    def action(_, turns):
        if turns and next(claims) == number:
            kill_the_command()

    after(Ledger, "claim", action)


def killed_in_stack(number):
    stacks = count(1)

    def action(keeper, _):
        if keeper.shelf and keeper.done == SAVED_EPOCH and next(stacks) == number:
            keeper.save()
            kill_the_command()

    after(Keeper, "count_an_epoch", action)


def killed_once_submitted():
    after(Submission, "write_slurm_ids", kill_the_command)


def at_rate(rate, mishap):
    def action(work, _):
        if any(turn.point["train.lr"] == rate for turn in work.turns):
            mishap()

    after(TrialWork, "run", action)


def worker_dies_at_rate(rate):
    at_rate(rate, lambda: os.kill(os.getpid(), signal.SIGKILL))


def disk_is_full_at_rate(rate):
    def refuse():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    at_rate(rate, refuse)


processes.PRELOAD.append(__name__)  # so that the workers are patched too
name, *numbers = os.environ["MISHAP"].split()
globals()[name](*map(float, numbers))
