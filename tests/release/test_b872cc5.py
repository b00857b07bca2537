"""What release b872cc5 stored opens, resumes and predicts to that release's numbers. The archive is never edited."""

import json
import sys
import tarfile

import pandas as pd
import pytest

from tests.jobs.test_saving import drop_an_array, edit_json
from tests.release.b872cc5 import commands
from tests.running import read_result

UNTRACKED = "mlflow.enabled=false"


@pytest.fixture
def stored(cli):
    """The user's project, moved here from the cluster that it ran on."""
    with tarfile.open(commands.ARCHIVE) as archive:
        archive.extractall(cli.cwd, filter="data")
    yield cli.output
    sys.modules.pop("my_net", None)


def expected(cli, name):
    return json.loads((cli.cwd / f"expected/{name}.json").read_text())


def scores_of(result):
    return [(row["split"], row["val"], row["test"]) for row in result["replicates"]]


def settled_trials(path):
    """A trial that was cut off has another number each time."""
    return pd.read_csv(path).drop(columns=["trial", "started", "seconds", "format"])


def answers_of(cli, name, *graph):
    cli("predict", f"predict.run=outputs/{name}", *graph, "hydra.run.dir=answers")
    return pd.read_csv(cli.cwd / "answers/predictions.csv")


@pytest.mark.parametrize("name", commands.SAVED)
def test_a_saved_model_gives_its_answers(cli, stored, name):
    (cli.cwd / "my_net.py").unlink()
    own = pd.read_csv(stored / name / "predictions.csv")
    pd.testing.assert_frame_equal(answers_of(cli, name, *commands.TABLES), own, atol=2e-5)

    # On a changed graph, that release had a known node scored by only some replicates, so the new nodes are compared.
    later, wanted = answers_of(cli, name, *commands.LATER_TABLES), pd.read_csv(cli.cwd / f"expected/{name}.csv")
    is_new = ~wanted.id.isin(own.id)
    assert is_new.any()
    if name == "auto":  # whose trees read the new nodes' labels then, and must not now
        assert later.held_out[is_new].all()
    else:
        pd.testing.assert_frame_equal(later[is_new], wanted[is_new], atol=2e-5)


def test_a_saved_model_reads_other_code_pages_as_western_as_its_training_did(cli, stored):
    nodes = pd.read_csv("nodes.csv").assign(town="Великий Новгород")
    nodes.to_csv("nodes.csv", index=False, encoding="cp1251")
    assert "was read as Windows-1252" in cli("predict", "predict.run=outputs/plain", *commands.TABLES).err


def test_a_benchmarks_saved_model_gives_its_answers(cli, stored):
    wanted = pd.read_csv(cli.cwd / "expected/benchmark.csv")
    pd.testing.assert_frame_equal(answers_of(cli, "benchmark"), wanted, atol=2e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved["preparation"]["classes"].pop(),
        lambda saved: saved["preparation"]["rules"].pop(),
        lambda saved: saved["replicates"].pop(),
        lambda saved: saved["pieces"].popitem(),
    ],
)
def test_a_description_without_checksums_is_still_found_damaged(cli, stored, change):
    edit_json(stored / "plain/model/model.json", change)
    assert "model.json is damaged" in cli.error("predict", "predict.run=outputs/plain", *commands.TABLES)


def test_a_saved_model_that_lacks_a_tensor_or_draws_at_random_is_refused(cli, stored):
    drop_an_array(stored / "plain/model/weights_model.npz")
    assert "is missing" in cli("predict", "predict.run=outputs/plain", *commands.TABLES, code=1).err
    with (stored / "custom/model/source/my_net.py").open("a") as file:
        file.write("import torch\nplain = MyNet.forward\n")
        file.write("MyNet.forward = lambda net, x, edge_index: plain(net, x + torch.rand(1), edge_index)\n")
    assert "draws random numbers" in cli("predict", "predict.run=outputs/custom", *commands.TABLES, code=1).err


@pytest.mark.slow
@pytest.mark.parametrize("name", commands.HALF_SWEEPS)
def test_a_half_finished_sweep_ends_as_it_would_have(cli, stored, name):
    studies = set(stored.glob("studies/*"))
    is_steered = name in ("halving", "tpe")
    job = cli(*commands.HALF_SWEEPS[name][0], *([] if is_steered else ["sweep.select=shared"]), UNTRACKED)
    assert "Resuming" in job.err
    assert ("goes on under sweep.select=shared" in job.err) == is_steered
    assert job.result["sweep"]["select"] == "shared"
    assert set(stored.glob("studies/*")) == studies
    trials = settled_trials(job.folder / "trials.csv")
    pd.testing.assert_frame_equal(trials, settled_trials(cli.cwd / f"expected/{name}_trials.csv"))
    assert job.result["sweep"]["best"] == expected(cli, name)["sweep"]["best"]
    assert scores_of(job.result) == scores_of(expected(cli, name))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "keeps_trials"), [("grid", True), ("tpe", False)])
def test_each_split_chooses_from_stored_trials_only_if_no_score_steered_them(cli, stored, name, keeps_trials):
    job = cli(*commands.HALF_SWEEPS[name][0], "sweep.select=per_split", UNTRACKED)
    assert ("Resuming" in job.err) == keeps_trials
    assert len(job.result["sweep"]["best_by_split"]) == 2


def test_status_finds_the_killed_jobs(cli, stored):
    assert "6 finished, 5 dead" in cli("status").out


def test_a_killed_auto_keeps_its_finished_members(cli, stored):
    (folder,) = stored.glob("*_auto*")
    finished = {path: path.read_bytes() for path in folder.glob("members/*/result.json")}
    cli(*commands.KILLED_AUTO, "dataset.score=accuracy", "dataset.directed=false", UNTRACKED)  # as it was read then
    assert finished
    assert all(path.read_bytes() == content for path, content in finished.items())
    assert scores_of(read_result(folder)) == scores_of(expected(cli, "killed_auto"))


def test_a_finished_study_trains_nothing(cli, stored):
    again = cli(*commands.STUDY, UNTRACKED)
    assert "0 trainings to run" in again.err
    assert "Kept under an earlier release's defaults: model=gprgnn" in again.out
    assert not again.folders
    for folder in stored.glob("cells/*"):
        assert f"{100 * read_result(folder)['test']['mean']:.2f}" in again.out


@pytest.mark.slow
def test_the_report_reads_every_folder(cli, stored):
    report = cli("report")
    assert "Skipped" not in report.err
    assert f"{100 * read_result(stored / 'auto')['test']['mean']:.2f}" in report.out


def test_the_store_holds_every_result_already(cli, stored):
    assert "Imported 0 results" in cli("sync").out
    logged = {run.data.tags.get("hetero_bench.id") for run in cli.runs()}
    assert logged >= {read_result(folder)["id"] for folder in cli.folders()}
