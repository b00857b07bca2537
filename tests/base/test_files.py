"""Locks, on the file systems that clusters have."""

import errno
import fcntl
import warnings
from types import SimpleNamespace

import psutil
import pytest

from hetero_bench.base.files import lock_problem
from hetero_bench.base.leases import file_lock, is_locked


def mount(monkeypatch, folder, kind, options):
    mounts = [*psutil.disk_partitions(all=True), SimpleNamespace(mountpoint=str(folder), fstype=kind, opts=options)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


def test_a_lock_is_seen_while_it_is_held(tmp_path):
    path = tmp_path / "job/.lock"
    assert not is_locked(path)
    assert not path.parent.exists()
    with file_lock(path):
        assert is_locked(path)
    assert not is_locked(path)


@pytest.mark.parametrize(
    ("kind", "options"), [("lustre", "rw,localflock"), ("nfs", "rw,nolock"), ("nfs4", "rw,local_lock=flock")]
)
def test_locks_that_are_local_to_a_node_are_named_once_in_a_cluster_job(tmp_path, monkeypatch, kind, options):
    mount(monkeypatch, tmp_path, kind, options)
    with warnings.catch_warnings(record=True, action="always") as caught:
        file_lock(tmp_path / ".lock")
        assert not caught
        monkeypatch.setenv("SLURM_JOB_ID", "1")
        file_lock(tmp_path / "a/.lock")
        file_lock(tmp_path / "b/.lock")
    (warning,) = caught
    assert f"The {kind} file system at {tmp_path} is mounted with {options.removeprefix('rw,')}" in str(warning.message)


def test_shared_locks_are_no_problem(tmp_path, monkeypatch):
    mount(monkeypatch, tmp_path, "nfs4", "rw,local_lock=none")
    assert lock_problem(tmp_path) is None


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_the_file_system_is_named_and_a_lock_still_excludes(tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, "no flock")

    mount(monkeypatch, tmp_path, "lustre", "rw,noflock")
    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.warns(UserWarning, match="The lustre file system at .* has no flock"), file_lock(tmp_path / ".lock"):
        assert is_locked(tmp_path / ".lock")
    assert not is_locked(tmp_path / ".lock")
