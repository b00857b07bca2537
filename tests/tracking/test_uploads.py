"""The files that go to MLflow: a slow or failing artifact server, and what a model asks pip for."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hetero_bench.records import saved_model
from hetero_bench.tracking import quiet
from hetero_bench.tracking.mirror import ENDED_TAG, FORMAT_TAG
from hetero_bench.tracking.store import Store
from tests.running import TINY, UNTRACKED
from tests.tracking.test_sync import clone


class SlowArtifacts(BaseHTTPRequestHandler):
    """It takes its time over each result.json, and refuses a file called `huge` while the server is full."""

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/result.json"):
            time.sleep(1.2)
        self.send_response(413 if self.path.endswith("/huge") and self.server.is_full else 200)
        self.end_headers()


@pytest.mark.slow
def test_an_upload_may_outlast_a_query_and_a_refused_folder_blocks_no_other(cli, monkeypatch):
    monkeypatch.setitem(quiet.ENVIRONMENT, "MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    refused = clone(cli(*UNTRACKED).folder, "0first")
    (refused / "huge").write_text("x")
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowArtifacts) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        location = f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts"
        Store.of(cli.output).client.create_experiment("hetero-bench", location)
        server.is_full = True
        assert str(refused) in cli("sync", code=1).err
        assert sorted(ENDED_TAG in run.data.tags for run in cli.runs()) == [False, True]
        assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 2
        server.is_full = False
        cli("sync")
        server.shutdown()
    assert [ENDED_TAG in run.data.tags for run in cli.runs()] == [True, True]


def test_no_model_asks_an_index_for_this_package_and_sync_mends_earlier_ones(cli):
    folder = cli(*TINY, "train.save=true").folder
    (run,) = cli.runs()
    copies = [Path(root, "model/requirements.txt") for root in (folder, run.info.artifact_uri.removeprefix("file://"))]
    sound = copies[0].read_text()
    assert sound.startswith("--no-index\n")
    for path in copies:
        path.write_text(sound.removeprefix("--no-index\n"))
    cli.client().set_tag(run.info.run_id, FORMAT_TAG, "1")
    cli("sync")
    assert [path.read_text() for path in copies] == [sound, sound]
    assert saved_model.SavedModel.read(folder / "model").replicates
