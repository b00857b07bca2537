"""Leases, on this machine and on one whose processes and clock cannot be seen from here."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hetero_bench.base import leases
from hetero_bench.base.errors import MachineError
from hetero_bench.base.leases import Lease, file_lock, is_locked, may_be_alive
from tests.running import PYTHONPATH, wait_for


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "BEAT_SECONDS", 0.02)
    monkeypatch.setattr(leases, "SILENT_SECONDS", 0.5)
    return tmp_path / "job/.lease"


def taken_elsewhere(path):
    lease = Lease(path)
    lease.content = "another-machine 1:1 token"
    assert lease.take()
    return lease


def test_a_lease_is_seen_while_it_is_held_and_leaves_no_file(path):
    assert not is_locked(path)
    assert not path.parent.exists()
    with file_lock(path), file_lock(path):
        assert is_locked(path)
        assert not Lease(path).take()
    assert not list(path.parent.iterdir())


def test_a_killed_process_of_this_machine_loses_it_at_once_even_as_a_zombie(path):
    code = "import pathlib, sys, time; from hetero_bench.base.leases import Lease\n"
    code += "Lease(pathlib.Path(sys.argv[1])).take(); time.sleep(60)"
    with subprocess.Popen([sys.executable, "-c", code, path], env=os.environ | {"PYTHONPATH": PYTHONPATH}) as holder:
        wait_for(lambda: path.exists() and path.read_text())
        assert not Lease(path).take_unless_alive()
        holder.kill()
        os.waitid(os.P_PID, holder.pid, os.WEXITED | os.WNOWAIT)
        assert not is_locked(path)
        assert Lease(path).take()


@pytest.mark.parametrize("skew", [-600, 600])
def test_another_machines_lease_lasts_as_long_as_its_heartbeat_whatever_the_clocks_say(path, monkeypatch, skew):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + skew)
    theirs = taken_elsewhere(path)
    assert not Lease(path).take_unless_alive()
    with pytest.raises(MachineError):
        Lease(path).wait(timeout=1)
    assert is_locked(path)
    theirs.released.set()  # its machine dies
    assert may_be_alive(path)
    with Lease(path) as ours:
        theirs.release()  # or it only stood still
        assert ours.is_held
        assert not theirs.is_held


def test_a_file_that_a_crash_left_empty_is_recovered(path):
    path.parent.mkdir()
    path.touch()
    assert Lease(path).take_unless_alive()


def test_of_many_that_find_the_holder_dead_one_takes_over(path):
    taken_elsewhere(path).released.set()
    wait_for(lambda: not may_be_alive(path))
    start = threading.Barrier(8)

    def contend(_):
        start.wait()
        return Lease(path).take()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(contend, range(8))) == 1


@pytest.mark.parametrize("step", ["threading.Thread.start", "pathlib.Path.unlink"])
def test_an_interrupt_while_a_lease_is_taken_or_released_leaves_it_free(tmp_path, monkeypatch, step):
    def interrupt_once(*_, **__):
        patch.undo()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(step, interrupt_once)
        with pytest.raises(KeyboardInterrupt), Lease(tmp_path / "lease"):
            pass
    assert not (tmp_path / "lease").exists()
