import psutil
import pytest

from hetero_bench.base import cgroups, memory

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
