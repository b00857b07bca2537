"""What the links select. test_server.py looks at them in a browser."""

import getpass
import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from hetero_bench.tracking.server import tunnel
from hetero_bench.tracking.store import Store
from hetero_bench.tracking.view import PARENT_TAG, TAG_PREFIX
from tests.release.d734159.commands import ARCHIVE
from tests.running import TINY


def opened(cli, link):
    """Return the view that a link names, and the runs that it shows."""
    client = cli.client()
    experiment = client.get_experiment_by_name("hetero-bench")
    view = json.loads(experiment.tags[TAG_PREFIX + link.partition("viewStateShareKey=")[2].partition("&")[0]])
    view = json.loads(view["state"]) if "state" in view else view
    return view, client.search_runs([experiment.experiment_id], view["searchFilter"])


def rows(cli):
    with closing(sqlite3.connect(cli.output / "mlflow.db")) as database:
        tables = ("runs", "params", "metrics", "tags", "experiment_tags")
        return {table: set(database.execute(f"SELECT * FROM {table}")) for table in tables}


def test_the_table_has_only_jobs_and_a_sweep_links_its_own_trials(cli):
    cli(*TINY, "+sweep.space.train.lr=[0.01,0.05]", "dataset.score=f1_macro", "sweep.workers=1")
    jobs_view, (job,) = opened(cli, Store.of(cli.output).table_page("hetero-bench"))
    bar, *scatters = jobs_view["compareRunCharts"]
    assert bar["metricKey"] == "test_f1_macro_mean" in job.data.metrics
    assert [chart["xaxis"]["key"] for chart in scatters] == ["nic", "h_neighbor"]

    trials_view, trials = opened(cli, job.data.tags["mlflow.source.name"])
    (chart,) = trials_view["compareRunCharts"]
    assert sorted(trial.data.params[key] for trial in trials for key in chart["selectedParams"]) == ["0.01", "0.05"]
    assert all(name in trial.data.metrics for trial in trials for name in chart["selectedMetrics"])


def test_a_releases_store_gains_the_links_once_and_keeps_its_users_edits(cli):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(cli.cwd, filter="data")
    client = Store.of(cli.output).client
    runs = cli.runs()
    edited, *_ = sweeps = {run.data.tags[PARENT_TAG] for run in runs if PARENT_TAG in run.data.tags}
    client.update_run(edited, name="mine")
    client.set_tag(edited, "mlflow.note.content", "my note")
    before = rows(cli)
    cli("sync")
    after = rows(cli)
    assert all(before[table] <= after[table] for table in ("params", "metrics", "experiment_tags"))
    assert {key for key, *_ in before["tags"] - after["tags"]} == {"mlflow.source.name", "hetero_bench.format"}
    assert client.get_run(edited).info.run_name == "mine"
    cli("sync")
    assert rows(cli) == after

    _, jobs = opened(cli, Store.of(cli.output).table_page("hetero-bench"))
    assert len(jobs) >= len(cli.folders())
    for run_id in sweeps:
        sweep = client.get_run(run_id)
        if sweep.info.status == "FINISHED":
            _, trials = opened(cli, sweep.data.tags["mlflow.source.name"])
            assert len(trials) == sum(run.data.tags.get(PARENT_TAG) == run_id for run in runs)


@pytest.mark.parametrize(
    ("connection", "node", "ending"),
    [
        ("192.0.2.1 50000 192.0.2.7 2222", "", "-p 2222 {user}@192.0.2.7"),
        ("192.0.2.1 50000 192.0.2.7 22", "node3", "-J {user}@192.0.2.7:22 {user}@node3"),
        ("2001:db8::1 50000 2001:db8::7 22", "node3", "-J {user}@[2001:db8::7]:22 {user}@node3"),
    ],
)
def test_a_remote_session_is_told_its_tunnel(monkeypatch, connection, node, ending):
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    assert tunnel(5001) is None
    monkeypatch.setenv("SSH_CONNECTION", connection)
    monkeypatch.setenv("SLURMD_NODENAME", node)
    assert tunnel(5001) == f"ssh -L 5001:127.0.0.1:5001 -N {ending.format(user=getpass.getuser())}"
