"""Ask Slurm which jobs it still has. `squeue` answers on every cluster, with or without accounting."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from hetero_bench.base.errors import MachineError

# A job in any other state has ended, so that no command waits for one whose state it does not know.
STARTED = ("RUNNING", "COMPLETING", "CONFIGURING", "POWER_UP_NODE", "RESIZING", "SIGNALING", "STAGE_OUT")
WAITING = ("PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "EXPEDITING", "SUSPENDED", "STOPPED")
# For these reasons, Slurm keeps a job in its queue and never starts it.
GIVEN_UP = ("launch failed requeued held", "JobHoldMaxRequeue", "DependencyNeverSatisfied")
LOG_TAIL = 4000  # characters


class SlurmJob(NamedTuple):
    state: str
    reason: str  # why it waits

    @property
    def has_ended(self) -> bool:
        return self.state not in (*STARTED, *WAITING) or self.reason in GIVEN_UP


def queue(user: int, clusters: str | None, seconds: float) -> dict[str, SlurmJob]:
    """Return a user's jobs by id. One that ended some minutes ago is not among them."""
    command = ["squeue", "--noheader", "--array", "--all", "--states=all", "--format=%i|%T|%r", f"--user={user}"]
    command.append(f"--clusters={clusters}" if clusters else "--federation")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SLURM_CLUSTERS"))}
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=seconds, env=env)
    except (OSError, subprocess.SubprocessError) as error:
        raise MachineError("Slurm's squeue did not answer, so its jobs are shown as they last reported.") from error
    fields = (line.strip().split("|", 2) for line in answer.stdout.splitlines() if line.count("|") >= 2)
    jobs = [(id, SlurmJob(state, reason)) for id, state, reason in fields]
    return dict(jobs) | {id: job for id, job in jobs if not job.has_ended}  # two clusters may use one id


def log_of(folder: str, id: str) -> Path:
    """Return the file that submitit sends a job's messages to. Under `stderr_to_stdout`, there is no .err."""
    log = Path(folder.replace("%j", id).replace("%A", id.partition("_")[0])) / f"{id}_0_log.err"
    return log if log.exists() else log.with_suffix(".out")


def last_error(log: Path) -> str:
    """Return a log's last line that speaks of an error, as Slurm's own words on a kill do."""
    try:
        lines = log.read_text(encoding="utf-8", errors="replace")[-LOG_TAIL:].splitlines()
    except OSError:
        return ""
    errors = [line.strip() for line in lines if "error" in line.lower()]
    return next((line for line in errors if "slurmstepd" in line), errors[-1] if errors else "")
