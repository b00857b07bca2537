import psutil
import pytest

from hetero_bench.base import cgroups, memory
from hetero_bench.base.errors import MachineError, UserError

V2 = {"memory.max": "9000", "memory.current": "5000", "memory.stat": "anon 2000\nactive_file 1000\ninactive_file 2000"}
V1 = {"memory.limit_in_bytes": "9000", "memory.usage_in_bytes": "5000", "memory.stat": "total_inactive_file 3000"}


@pytest.mark.parametrize(
    ("membership", "folder", "files"), [("0::/job/step", "job", V2), ("3:cpu:/\n4:memory:/job/step", "memory/job", V1)]
)
def test_a_control_groups_limit_counts_less_what_it_uses_beside_the_cache(
    monkeypatch, tmp_path, membership, folder, files
):
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIPS", tmp_path / "memberships")
    cgroups.MEMBERSHIPS.write_text(membership)
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step/memory.max").write_text("max")
    assert memory.available_bytes() > 9000
    for name, text in files.items():
        (tmp_path / folder / name).write_text(text)
    assert memory.available_bytes() == 7000


@pytest.mark.parametrize(
    ("grant", "units"), [("NODE", None), ("CPU", "SLURM_CPUS_ON_NODE"), ("GPU", "SLURM_GPUS_ON_NODE")]
)
def test_slurms_grant_counts(monkeypatch, grant, units):
    mebibytes = (psutil.Process().memory_info().rss >> 20) + 100
    monkeypatch.setenv(f"SLURM_MEM_PER_{grant}", str(mebibytes // 2 if units else mebibytes))
    if units:
        monkeypatch.setenv(units, "2")
    assert memory.available_bytes() / 2**20 == pytest.approx(100, abs=10)


def test_only_what_would_not_fit_an_empty_device_is_blamed_on_the_settings():
    total = psutil.virtual_memory().total
    with pytest.raises(MachineError):
        memory.require(total // 2, 1, "It", "")
    with pytest.raises(UserError):
        memory.require(total * 2, 1, "It", "")
    with pytest.raises(UserError):
        memory.require(2, 1, "It", "", on_gpu=True)
