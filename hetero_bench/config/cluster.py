from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from hetero_bench.base.bounds import Count, Natural
from hetero_bench.base.errors import UserError

if TYPE_CHECKING:  # the benchmarks read configs on machines without it
    from omegaconf import DictConfig

FEWEST_CPUS = 2
JOB_GB, GB_PER_CPU = 1, 3  # a CPU runs one worker, with torch, its CUDA libraries and a copy of the graph


@dataclass(frozen=True)
class ClusterConfig:
    partition: str | None
    gpus: Natural
    timeout_min: Count
    requeues: Natural
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gpu_type: str | None = None
    cpus: Literal["auto"] | Count = "auto"
    mem_gb: Literal["auto"] | Count = "auto"

    def __post_init__(self) -> None:
        if self.gpu_type and not self.gpus:
            raise UserError("cluster.gpu_type has no effect with cluster.gpus=0. Remove one of them.")


def slurm_option(name: str, *, _root_: "DictConfig", _parent_: "DictConfig") -> int | str | None:
    """Return a key of Hydra's launcher. A default gives way to any key that Slurm does not accept beside it."""
    cluster, launcher = _root_.cluster, _parent_
    if name == "gpus_per_node":
        others = launcher.additional_parameters
        requests = [launcher.gres, others.get("gres"), *(key for key in others if key.startswith("gpus"))]
        is_asked_for = launcher.gpus_per_task or any("gpu" in request for request in requests if request)
        return None if is_asked_for else cluster.gpus or None
    if name == "gres":
        return f"gpu:{cluster.gpu_type}:{cluster.gpus}" if cluster.gpu_type else None
    if name == "cpus_per_task":
        if cluster.cpus != "auto":
            return cluster.cpus
        return None if launcher.cpus_per_gpu else max(FEWEST_CPUS, cluster.gpus)
    if cluster.mem_gb != "auto":
        return cluster.mem_gb
    if launcher.mem_per_cpu or launcher.mem_per_gpu:
        return None
    usual = JOB_GB + GB_PER_CPU * (launcher.cpus_per_task or launcher.cpus_per_gpu * cluster.gpus)
    return max(usual, _root_.study.get("mem_gb") or 0)
