"""On three real Slurm nodes, whose `flock` is local, whose clocks disagree, and one of which dies."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.conftest import lacking
from tests.running import PYTHONPATH, UNTRACKED, has_ended, read_result, wait_for
from tests.sweep.test_resume import completions
from tests.sweep.test_slurm import output_of

# Each training notes its point and its node. On node3 it never ends, and elsewhere it waits until that has begun.
MODEL = """
import pathlib, socket, time
from hetero_bench.models import MLP

class Net(MLP):
    def __init__(self, in_channels: int, out_channels: int, *, point: int = 0, **size):
        super().__init__(in_channels, out_channels, **size)
        self.point, self.has_begun = point, False

    def forward(self, x, graph):
        if not self.has_begun:
            self.has_begun = True
            node, notes = socket.gethostname(), pathlib.Path(__file__).parent
            (notes / f"began_{self.point}_{node}_{time.monotonic()}").touch()
            while node == "node3" or not list(notes.glob("began_*_node3_*")):
                time.sleep(0.1)
        return super().forward(x, graph)
"""


@pytest.fixture
def nodes(pytestconfig, cli, monkeypatch):
    """Starts the cluster, and returns a function that controls it. The nodes see this checkout, and not /tmp."""
    if not (tool := os.environ.get("HETERO_BENCH_TEST_NODES")):
        lacking(pytestconfig, "nodes", "needs HETERO_BENCH_TEST_NODES, a program that starts several Slurm nodes")
    with tempfile.TemporaryDirectory(dir=Path(PYTHONPATH, "outputs")) as name:
        cli.cwd = Path(name)
        monkeypatch.chdir(name)
        monkeypatch.setenv("SHARED", PYTHONPATH)
        monkeypatch.setenv("SLURM_CONF", f"{name}/slurm/slurm.conf")

        def control(*words):
            subprocess.run([tool, f"{name}/slurm", *words], check=True)

        try:
            control("up")
            yield control
        finally:
            cli.end_processes()
            daemons = [int(path.read_text()) for path in Path("slurm").glob("*d.pid")]
            control("stop")
            wait_for(lambda: all(map(has_ended, daemons)))  # they save their state in the folder as they end


@pytest.mark.slow
def test_three_jobs_finish_each_point_once_and_take_up_a_dead_nodes_work(cli, nodes):
    Path("net.py").write_text(MODEL)
    Path("flock.c").write_text("int flock(int file, int operation) { return 0; }")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "flock.so", "flock.c"], check=True)
    nodes("skew", "node1", "600")
    nodes("skew", "node2", "-600")
    Path("mine.yaml").write_text("defaults: [config, _self_, override model: mlp]\nmodel: {point: 0}")
    model = "--config-dir=.", "--config-name=mine", "model._target_=net.Net", "train.device=cpu"
    words = *model, *UNTRACKED, "split.count=1", "+sweep.space.model.point=[1,2,3,4,5,6]", "sweep.jobs=3"
    cluster = "cluster=slurm", "cluster.gpus=0", "cluster.cpus=1", "cluster.mem_gb=4"
    process = cli.start(*words, *cluster, LD_PRELOAD=str(cli.cwd / "flock.so"))

    (held,) = wait_for(lambda: list(cli.cwd.glob("began_*_node3_*")), process)
    point = held.name.split("_")[1]
    wait_for(lambda: len(list(cli.cwd.glob("began_*"))) >= 6, process)
    nodes("crash", "node3")
    crashed = time.monotonic()
    (taken,) = wait_for(lambda: list(cli.cwd.glob(f"began_{point}_node[12]_*"))[:1], process, pause=0.5)
    assert 30 < float(taken.name.split("_")[-1]) - crashed < 120

    for job in output_of("squeue", "--noheader", "--array", "--states=PENDING", "--format=%i").split():
        output_of("scontrol", "update", f"JobId={job}", "StartTime=now")  # Slurm would hold it for two minutes
    cli.finish(process)
    (folder,) = cli.folders()
    assert list(completions(read_result(folder)).values()) == [1] * 6
    assert len(list(cli.cwd.glob("began_*"))) == 6 + 1 + 2  # the dead node's point again; the winner, and its memory
