"""Running the command as a user does, and reading what it left behind."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

# A job that takes a fraction of a second.
TINY = ("dataset.num_nodes=120", "split.count=2", "train.epochs=5")
UNTRACKED = (*TINY, "mlflow.enabled=false")
# So that a job can name a model of tests/faulty.py.
PYTHONPATH = str(Path(__file__).parents[1])


@dataclass
class Finished:
    code: int
    out: str
    err: str
    folders: list[Path]  # those that got a result.json

    @property
    def folder(self):
        (folder,) = self.folders
        return folder

    @property
    def result(self):
        return read_result(self.folder)


class Cli:
    def __init__(self, cwd, monkeypatch, capfd):
        self.cwd, self.monkeypatch, self.capfd = cwd, monkeypatch, capfd
        self.output = cwd / "outputs"
        self.processes = []

    def __call__(self, *arguments, code=0):
        """In this process, which saves the seconds that the imports take."""
        from hetero_bench.cli import main

        before = self.folders()
        self.capfd.readouterr()
        with self.monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["hetero-bench", *map(str, arguments)])
            patch.setenv("HYDRA_FULL_ERROR", "0")
            try:
                main()
                status = 0
            except SystemExit as exit:
                status = exit.code or 0
        out, err = self.capfd.readouterr()
        assert code in (status, None), out + err
        return Finished(status, out, err, sorted(self.folders() - before))

    def error(self, *arguments):
        """The one message of a command that must be refused before it trains."""
        finished = self(*arguments, code=1)
        (message,) = finished.err.splitlines()
        assert message.startswith("error: ")
        assert not finished.folders
        return message

    def start(self, *arguments, python=(sys.executable,), **environment):
        """In a process group of its own, as a shell would. Its output goes to the file `process.log`."""
        log = self.cwd / f"process{len(self.processes)}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [*python, "-m", "hetero_bench", *map(str, arguments)],
                env=os.environ | {"PYTHONPATH": PYTHONPATH} | environment,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
            )
        process.log = log
        self.processes.append(process)
        return process

    def finish(self, process, code=0, seconds=300):
        assert process.wait(seconds) == code, process.log.read_text()
        return process.log.read_text()

    def end_processes(self):
        for process in self.processes:
            if process.poll() is None:
                process.terminate()  # which lets `ui` stop its server
                with suppress(subprocess.TimeoutExpired):
                    process.wait(20)
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def folders(self):
        return {path.parent for path in self.cwd.rglob("result.json") if "mlartifacts" not in path.parts}

    def runs(self, uri=None, experiment="hetero-bench"):
        client = self.client(uri)
        return client.search_runs([client.get_experiment_by_name(experiment).experiment_id])

    def client(self, uri=None):
        from mlflow import MlflowClient

        return MlflowClient(uri or f"sqlite:///{self.output / 'mlflow.db'}")


def read_result(folder):
    return json.loads((folder / "result.json").read_text(encoding="utf-8"))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for(condition, process=None, seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if process and process.poll() is not None:
            pytest.fail(f"The process ended first:\n{process.log.read_text()}")
        if time.monotonic() > deadline:
            pytest.fail("Timed out" + (f":\n{process.log.read_text()}" if process else ""))
        time.sleep(pause)
    return value
