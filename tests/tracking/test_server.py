"""A real MLflow server, as `hetero-bench ui` starts it, and its pages in a real browser."""

import re
import shutil
import signal
import socket

import psutil
import pytest

from tests.conftest import lacking
from tests.running import TINY, UNTRACKED, wait_for

SCREEN = {"width": 1600, "height": 1000}
BROWSER_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
]


def serve(cli):
    process = cli.start("ui", "mlflow.port=0", SSH_CONNECTION="192.0.2.1 50000 192.0.2.7 22")
    found = wait_for(
        lambda: re.search(r"Runs table: ((http://127\.0\.0\.1:(\d+))\S+)", process.log.read_text()), process
    )
    return process, *found.groups()


@pytest.mark.slow
def test_jobs_log_to_a_server_and_ctrl_c_stops_it(cli, monkeypatch):
    cli.output.mkdir()
    process, _, server, port = serve(cli)
    assert f"ssh -L {port}:127.0.0.1:{port} " in process.log.read_text()
    children = psutil.Process(process.pid).children(recursive=True)
    assert not any("sqlite:" in word for child in children for word in child.cmdline())  # a URI may hold a password
    assert {link.laddr.ip for child in children for link in child.net_connections()} == {"127.0.0.1"}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    job = cli(*TINY, "paths.output=node", "+sweep.space.train.lr=[0.01,0.05]")
    assert f"{server}/#/experiments/" in job.out
    assert not (cli.cwd / "node/mlflow.db").exists()
    (parent,) = (run for run in cli.runs(server) if "mlflow.parentRunId" not in run.data.tags)
    assert len(cli.runs(server)) == 3
    assert "trials.csv" in {file.path for file in cli.client(server).list_artifacts(parent.info.run_id)}
    assert "1 already there" in cli("sync", "paths.output=node").out

    process.send_signal(signal.SIGINT)
    assert "Traceback" not in cli.finish(process)

    def closed():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", int(port))) != 0

    wait_for(closed, seconds=30)


@pytest.mark.slow
def test_a_browser_shows_every_job_and_its_charts_and_a_sweeps_trials(cli, pytestconfig):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking(pytestconfig, "browser", "needs chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    results = [cli(*TINY, f"model={model}", f"dataset.homophily={h}").result for model, h in (("gcn", 0.9), ("mlp", 0))]
    cli(*UNTRACKED, "model=sage")
    dropouts = ",".join(str(percent / 100) for percent in range(51))  # 102 trials are more than MLflow's page
    space = "+sweep.space.train.lr=[0.01,0.05]", f"+sweep.space.model.dropout=[{dropouts}]"
    cli(*TINY, "model=gin", "train.epochs=1", "split.count=1", "sweep.workers=1", *space)
    _, link, *_ = serve(cli)
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS).new_page(viewport=SCREEN)
        page.set_default_timeout(60_000)
        page.route("**/assistant/**", lambda route: route.abort())  # or MLflow may look for a local chat model
        page.goto(link)
        for model in ("gcn", "mlp"):
            page.get_by_role("row").filter(has_text=f"{model} on synthetic").get_by_role("checkbox").first.check()
        expect(page.get_by_text("3 matching runs")).to_be_visible()
        for name in ("model", "dataset", "nic", "h_neighbor", "test_accuracy_mean"):
            expect(page.get_by_role("columnheader", name=name, exact=True).first).to_be_in_viewport(ratio=0.95)
        expect(page.get_by_text("sage on synthetic")).to_have_count(0)
        page.get_by_role("button", name="Compare").click()

        # One grid holds the names, and the next their values, row by row.
        grid = page.get_by_role("grid").filter(has=page.get_by_role("link", name="h_neighbor", exact=True))
        expect(grid).to_contain_text("test_accuracy_mean")
        names = grid.get_by_role("link").all_inner_texts()
        values = [float(word) for word in grid.locator("xpath=following::*[@role='grid'][1]").inner_text().split()]
        for name in ("test_accuracy_mean", "nic", "h_neighbor"):
            expected = [result["graph_metrics"].get(name, result["test"]["mean"]) for result in results]
            assert sorted(values[2 * names.index(name) :][:2]) == pytest.approx(sorted(expected), abs=1e-3)

        page.goto("about:blank")
        page.goto(f"{link}&compareRunsMode=CHART")
        expect(page.locator(".barlayer .point")).to_have_count(3)
        expect(page.locator(".scatterlayer .point")).to_have_count(2 * 3)
        page.locator("label:has(input[value=TABLE])").click()
        page.get_by_role("link", name="trials", exact=True).click()
        expect(page.get_by_text("100 matching runs")).to_be_visible()
        expect(page.locator(".parcoords .dimension")).to_have_count(3)
