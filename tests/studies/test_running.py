import os
import re
import signal
from textwrap import dedent

import pandas as pd
import pytest
from omegaconf import OmegaConf

from hetero_bench.config.resolvers import job_label
from hetero_bench.config.study import matches
from hetero_bench.studies.selection import describe_cells
from tests.running import UNTRACKED, read_result, wait_for
from tests.studies.own import STUDY, write_study

HERE = "sweep.workers=1", "mlflow.enabled=false"


@pytest.mark.slow
def test_a_users_study_shares_what_is_finished_and_judges_its_claims(cli):
    plain = cli(*UNTRACKED, "model=gcn", "dataset.homophily=0.9")
    cli(*UNTRACKED, "model=mlp", "dataset.homophily=0.9", "train.lr=0.02")
    words = *write_study(cli), *HERE
    first = cli(*words)
    assert "mine: 6 trainings to run, in 3 cells; 1 finished already" in first.err.splitlines()[0]
    cells = pd.read_csv(cli.output / "report/mine/cells.csv")
    assert (cells.run.iloc[-1], cells["mean"].iloc[-1]) == (
        plain.folder.name,
        pytest.approx(plain.result["test"]["mean"]),
    )
    assert pd.read_csv(cli.output / "report/mine/claims.csv").verdict.tolist() == ["undecided", "held", "not tested"]

    (first.folders[0] / "result.json").write_text("{")
    assert "2 trainings to run, in 1 cell" in cli(*words).err
    assert "0 trainings to run" in cli(*words, "model=gcn").err
    assert "hetero-bench study study=mine" in digest(cli)
    assert "## mine" not in digest(cli)


def digest(cli):
    cli("report")
    return (cli.output / "report/studies.md").read_text()


@pytest.mark.slow
def test_only_a_study_that_nothing_cuts_can_refute_a_claim_and_is_shown_in_full(cli):
    text = STUDY.replace("train.stack: 1", "train.stack: 1, split.count: 2, dataset.num_nodes: 120")
    words = *write_study(cli, text)[:4], *HERE, "budget=paper"
    assert "Undecided: GCN is perfect." in cli(*words, "budget.epochs=2").out
    assert "Did not hold: GCN is perfect." in cli(*words).out
    assert re.search(r"did not hold +\| GCN is perfect.*## mine.*\| GCN +\| +\d+\.\d\d±", digest(cli), re.DOTALL)
    assert not (cli.output / "report/report.csv").exists()
    assert job_label(_root_=OmegaConf.create({"command": "study", "study": {"name": "mine"}})) == "study_mine"


@pytest.mark.slow
def test_tuned_cells_start_from_a_grids_winner_and_their_own_keys_win(cli):
    text = """
    name: mine
    common: {model: gcn, settings: tuned}
    cells: [{}, {train.lr: 0.5, model.name: fast}, {graph.noise: 1.0}, {settings: default, model.name: plain}]
    """
    words = *write_study(cli, dedent(text)), *HERE, "budget=paper"
    assert " sweep=model --config-dir " in cli.error(*words)
    cli("-m", *UNTRACKED, "model=gcn", "train.lr=1e-9,0.03", "model.hidden=8")
    cli(*words, "train.workers=1")
    cells = [read_result(cli.output / run)["config"] for run in pd.read_csv(cli.output / "report/mine/cells.csv").run]
    found = [(cell["train"]["lr"], cell["model"]["hidden"], cell["graph"]["noise"]) for cell in cells]
    assert found == [(0.03, 8, 0), (0.5, 8, 0), (0.03, 8, 1), (0.01, 64, 0)]


@pytest.mark.slow
def test_an_edited_model_is_trained_again(cli):
    source = "from torch_geometric.nn import GCN\nclass Net(GCN): ...\n"
    (cli.cwd / "study_net.py").write_text(source)
    words = (
        *write_study(cli, "name: mine\ncells: [{model: custom, model._target_: study_net.Net}]"),
        *HERE,
        "budget=smoke",
    )
    assert [len(cli(*words).folders) for _ in range(2)] == [1, 0]
    (cli.cwd / "study_net.py").write_text(source + "# changed\n")
    assert len(cli(*words).folders) == 1


def test_a_budget_says_what_it_cut_and_the_users_caps_outrank_it(cli):
    budgets = (
        "budgets: {quick: [{only: {model: gcn}, epochs: 2, splits: 1}, {where: {dataset.homophily: 0.1}, set: "
        "{model.hidden: 8}}]}"
    )
    finished = cli(*write_study(cli, STUDY + budgets), *HERE, "budget.epochs=4")
    for words in (
        "leaves out 2 cells: model=mlp",
        "4 of 5 epochs, 1 of 2 splits for all cells",
        "hidden=8 for dataset.homophily=0.1",
    ):
        assert words in finished.err
        assert words in (cli.output / "report/mine/mine.md").read_text()
    assert [[row["epochs"] for row in read_result(folder)["replicates"]] for folder in finished.folders] == [[4], [4]]


def test_missing_data_and_a_diverged_cell_do_not_stop_it(cli):
    text = "name: mine\ncells: [{model: mlp, dataset: [synthetic, texas]}, {model: gcn, train.lr: 1.0e+30}]"
    finished = cli(*write_study(cli, text)[:4], *HERE, "budget=smoke", "paths.data=empty")
    assert "Not run: dataset=texas, because geom-gcn/new_data/texas" in finished.out
    assert pd.read_csv(cli.output / "report/mine/cells.csv").not_run.fillna("").str[:5].tolist() == [
        "",
        "geom-",
        "every",
    ]


@pytest.mark.parametrize(("depths", "said"), [([32], "gin on texas model.layers=32"), ([2, 32], "gin on texas")])
def test_a_note_on_some_of_a_models_cells_does_not_seem_to_cover_the_rest(depths, said):
    cells = [
        {"model": model, "dataset": dataset, "recipe": "cagnn", "model.layers": layers}
        for model in ("gcn", "gin")
        for dataset in ("texas", "cora")
        for layers in (2, 32)
    ]
    meant = [cell for cell in cells if matches(cell, {"model": "gin", "dataset": "texas", "model.layers": depths})]
    assert describe_cells(meant, cells) == said


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("gcn]", "gcnn]", "Did you mean model=gcn?"),
        ("train.stack", "train.stak", "Did you mean train.stack?"),
        ("0.9]", "9]", "In the cell .*dataset.homophily=9"),
        ("cells:", "cels:", "Did you mean study.cells?|needs a `name` and `cells`"),
        ("at_least: 100", "atleast: 100", "Did you mean .*at_least?"),
        ("train.stack: 1", "settings: best", "Use tuned or default"),
        ("name: mine", "name: ../up", "names a folder"),
        ("name: mine", "name: mine\noptions: {gain: []}", "Did you mean study.options.gains?"),
    ],
)
def test_a_mistake_shows_before_any_training(cli, old, new, words):
    assert re.search(words, cli.error(*write_study(cli, STUDY.replace(old, new, 1)), *HERE))


def test_a_study_needs_its_command_and_its_name(cli):
    assert "start the line with `hetero-bench study`" in cli.error("study=la_table1")
    assert "Choose a study" in cli.error("study")


@pytest.mark.slow
def test_workers_record_an_interruption_and_resume(cli):
    words = *write_study(cli), "budget=paper", "split.count=6", "train.epochs=40", "train.kernels=false"
    process = cli.start(*words, "sweep.workers=2")
    wait_for(lambda: list(cli.output.glob("cells/*/stacks/*/split*")), process)
    os.killpg(process.pid, signal.SIGINT)
    cli.finish(process, code=130)
    assert "interrupted" in {read_result(folder)["state"] for folder in cli.folders()}
    kept = {
        folder: [row for row in read_result(folder)["replicates"] if row["state"] == "complete"]
        for folder in cli.folders()
    }

    cli(*words, "sweep.workers=1")
    assert [read_result(folder)["state"] for folder in cli.folders()] == ["complete"] * 4
    assert all(row in read_result(folder)["replicates"] for folder, rows in kept.items() for row in rows)
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 4
