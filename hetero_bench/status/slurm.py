"""Asking Slurm which jobs it still has. `squeue` answers on every cluster, with or without accounting."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from hetero_bench.base.errors import UserError

ENDED = ("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE")
STARTED = ("RUNNING", "COMPLETING", "CONFIGURING")
LOG_TAIL = 4000  # bytes


class SlurmJob(NamedTuple):
    state: str
    reason: str  # why it waits

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


def queue(users: set[int], seconds: float) -> dict[str, SlurmJob]:
    """These users' jobs by id. One that ended some minutes ago is not among them."""
    command = ["squeue", "--noheader", "--array", "--all", "--states=all", "--format=%i|%T|%r"]
    command.append(f"--user={','.join(map(str, sorted(users)))}")
    try:
        lines = subprocess.run(command, capture_output=True, text=True, check=True, timeout=seconds).stdout.splitlines()
    except (OSError, subprocess.SubprocessError) as error:
        raise UserError("Slurm's squeue did not answer here, so its jobs are shown as they last reported.") from error
    fields = (line.strip().split("|", 2) for line in lines if line.count("|") >= 2)
    return {id: SlurmJob(state, reason) for id, state, reason in fields}


def log_of(folder: str, id: str) -> Path:
    """Where submitit sends a job's messages."""
    return Path(folder.replace("%j", id).replace("%A", id.partition("_")[0])) / f"{id}_0_log.err"


def last_error(log: Path) -> str:
    """A log's last line that speaks of an error, as Slurm's own words on a kill do."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - LOG_TAIL))
            lines = file.read().decode(errors="replace").splitlines()
    except OSError:
        return ""
    errors = [line.strip() for line in lines if "error" in line.lower()]
    return next((line for line in errors if "slurmstepd" in line), errors[-1] if errors else "")
