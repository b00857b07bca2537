"""How much memory there is, and refusing work that cannot fit in it."""

from contextlib import suppress
from pathlib import Path

import psutil

from hetero_bench.base.errors import UserError

CGROUPS = Path("/sys/fs/cgroup")


def available_bytes() -> int:
    """What is free, within any limit that a container or a scheduler has set."""
    limits = [psutil.virtual_memory().available]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().strip().rpartition(":/")[2])
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or a limit of "max"
                limits.append(int((CGROUPS / group / "memory.max").read_text()))
    return min(limits)


def require(needed: int, available: int, what: str, remedy: str) -> None:
    if needed > available:
        raise UserError(f"{what} needs about {needed / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB are free. {remedy}")
