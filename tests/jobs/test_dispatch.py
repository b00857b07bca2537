"""The dispatch loop, with work that only pretends to use its device."""

import os
import signal
import time
from dataclasses import dataclass

import pytest

from hetero_bench.base.errors import MachineError
from hetero_bench.training.failures import GpuFullError
from hetero_bench.training.workers.dispatch import Workload, dispatch

GPUS = ["cuda:0", "cuda:1"]


@dataclass(frozen=True)
class Work:
    number: int
    fails_on: tuple[str, ...] = ()
    how: str = "fault"

    def run(self, device, parent):
        parent.tell((device, os.getpid()))
        if device not in self.fails_on:
            time.sleep(0.1)
            return device
        if self.how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "crash":
            os._exit(3)
        if self.how == "full":
            raise GpuFullError("Other processes hold its memory.")
        raise RuntimeError("CUDA error: device-side assert triggered" if self.how == "fault" else "a bug")


def run(works, devices):
    """The endings by number, and each attempt's number, device and process."""
    waiting, attempts = iter(works), []
    workload = Workload(lambda: next(waiting, None), lambda work, where: attempts.append((work.number, *where)))
    return {ending.work.number: ending for ending in dispatch(workload, devices, isolated=True)}, attempts


@pytest.mark.slow
@pytest.mark.parametrize("how", ["fault", "crash", "full"])
def test_a_failing_gpus_work_is_done_elsewhere_and_it_is_retired(how):
    with pytest.warns(UserWarning, match="cuda:1") as heard:
        endings, attempts = run([Work(number, ("cuda:1",), how) for number in range(30)], GPUS)
    assert [endings[number].answer for number in range(30)] == ["cuda:0"] * 30
    failed_in = [process for _, device, process in attempts if device == "cuda:1"]
    assert len(failed_in) == len(set(failed_in)) == 2
    assert "gets no more work" in str(heard[-1].message)


@pytest.mark.filterwarnings("ignore:A worker on")
def test_work_that_fails_everywhere_is_lost_after_one_retry_and_retires_nothing():
    endings, attempts = run([Work(0, tuple(GPUS)), *map(Work, range(1, 5))], GPUS)
    assert sorted(device for number, device, _ in attempts if number == 0) == GPUS
    assert isinstance(endings[0].error, MachineError)
    assert "device-side assert" in endings[0].error.cause
    assert all(endings[number].answer for number in range(1, 5))


def test_an_ordinary_error_is_not_retried_and_keeps_its_worker():
    endings, attempts = run([Work(0, ("cpu",), "bug"), Work(1)], ["cpu"])
    assert (str(endings[0].error), endings[1].answer) == ("RuntimeError: a bug", "cpu")
    assert [process for *_, process in attempts] == [attempts[0][2]] * 2


@pytest.mark.filterwarnings("ignore:A worker on")
@pytest.mark.parametrize(("how", "cause"), [("fault", "device-side assert"), ("crash", r"crashed \(exit status 3\)")])
def test_without_a_working_gpu_the_job_stops(how, cause):
    with pytest.raises(MachineError, match=f"Every GPU keeps failing.*{cause}"):
        run([Work(number, ("cuda:0",), how) for number in range(5)], ["cuda:0"])


@pytest.mark.filterwarnings("ignore:A worker on")
def test_a_kill_is_blamed_on_the_hosts_memory_and_the_gpu_goes_on(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    endings, _ = run([*(Work(number, ("cuda:0",), "killed") for number in range(3)), Work(3)], ["cuda:0"])
    assert all("lack of memory on the host, which cluster.mem_gb raises" in str(endings[n].error) for n in range(3))
    assert endings[3].answer == "cuda:0"


class ReadOverride:
    number = 0

    def run(self, device, parent):
        return os.environ["NVIDIA_TF32_OVERRIDE"]


def test_nvidias_libraries_are_told_to_refuse_tf32(monkeypatch):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "1")
    endings, _ = run([ReadOverride()], ["cuda:0"])
    assert endings[0].answer == "0"
