import os
from collections.abc import Iterator
from contextlib import suppress

import psutil

from hetero_bench.base import cgroups
from hetero_bench.base.errors import MachineError, UserError

# A group's limit, its use, and the lines of memory.stat for the file cache in that use: in cgroup v2, and in v1.
CGROUP_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
)
# Slurm's grant in MiB, and the variable that counts what it is granted for.
SLURM_GRANTS = {
    "SLURM_MEM_PER_NODE": None,
    "SLURM_MEM_PER_CPU": "SLURM_CPUS_ON_NODE",
    "SLURM_MEM_PER_GPU": "SLURM_GPUS_ON_NODE",
}


def available_bytes() -> int:
    """Return what is free, within any limit that a container or a scheduler has set."""
    return max(0, min([psutil.virtual_memory().available, *_left_in_cgroups(), *_left_of_slurms_grant()]))


def require(needed: int, available: int, what: str, remedy: str, on_gpu: bool = False) -> None:
    """What would fit an empty host is the machine's fault. A GPU's `available` bytes are those of an empty one."""
    if needed <= available:
        return
    if "SLURM_JOB_ID" in os.environ:
        remedy += " In a Slurm job, cluster.mem_gb raises the memory of the host."
    kind = UserError if on_gpu or needed > psutil.virtual_memory().total else MachineError
    raise kind(f"{what} needs about {needed / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB are free.", remedy)


def _left_in_cgroups() -> Iterator[int]:
    for group in cgroups.groups("memory"):
        for limit, use, caches in CGROUP_FILES:
            with suppress(OSError, ValueError):  # no such file, or a limit of "max"
                left = int((group / limit).read_text())
                with suppress(OSError):
                    counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                    left -= int((group / use).read_text()) - sum(int(counts.get(cache, 0)) for cache in caches)
                yield left


def _left_of_slurms_grant() -> Iterator[int]:
    """Not every cluster enforces it through a cgroup. A grant of 0 is the whole node."""
    for grant, units in SLURM_GRANTS.items():
        with suppress(KeyError, ValueError):
            if mebibytes := int(os.environ[grant]) * (int(os.environ[units]) if units else 1):
                yield (mebibytes << 20) - psutil.Process().memory_info().rss
