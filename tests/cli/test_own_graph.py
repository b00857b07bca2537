import csv
import shlex

import numpy as np
import pytest

from hetero_bench.data.graph import Names
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.records.predictions import Predictions
from tests.jobs import shop

LABEL = "catégorie [a,b]"


def write_graph(folder, edge_name="edges.csv"):
    """Forty nodes of two classes, which a feature tells apart. Every tenth has no label."""
    ids = ["=1+1", "007", "7", "-3", *(f"n{i}" for i in range(36))]
    classes = ["@home", "thé"] * 20
    with (folder / "nodes.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(i % 2 + i / 1000, id, "" if i % 10 == 1 else classes[i], i % 3) for i, id in enumerate(ids)]
        csv.writer(file).writerows([("size", "actor", LABEL, "à voir"), *rows])
    (folder / edge_name).write_text("".join(f"{u},{v}\n" for u, v in zip(ids, ids[2:], strict=False)))
    return (
        "dataset=files",
        f"dataset.edges={edge_name}",
        "dataset.nodes=nodes.csv",
        "dataset.id=actor",
        f"dataset.label={LABEL}",
    )


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_a_run_predicts_in_the_users_own_names(cli):
    graph = write_graph(cli.cwd, "données (1),b.csv")
    finished = cli(
        *graph, "dataset.ignore=[à voir]", "model=sage", "train.epochs=40", "split.count=2", "hydra.job.chdir=true"
    )
    assert finished.result["recipe"]["name"] == "none"  # dataset.id names a column here, and not the benchmark
    assert (finished.result["dataset"]["name"], finished.result["dataset"]["features"]) == ("données (1),b", 1)
    rows = rows_of(finished.folder / "predictions.csv")
    assert [row["id"] for row in rows[:4]] == ["'=1+1", "007", "7", "-3"]
    assert [row["predicted"] for row in rows] == ["'@home", "thé"] * 20
    assert (rows[1]["label"], rows[1]["held_out"]) == ("", "True")
    assert float(rows[1]["probability_thé"]) + float(rows[1]["probability_@home"]) == pytest.approx(1, abs=1e-5)
    assert cli.runs()[0].info.status == "FINISHED"

    again = cli("--config-dir", finished.folder, "--config-name", "rerun", "mlflow.enabled=false")
    assert rows_of(again.folder / "predictions.csv") == rows


def test_a_prediction_comes_from_the_trainings_that_never_saw_the_label():
    names = Names(np.array(["a", "b"]), np.array([1, 0]), [], Preparation(["x", "y"], 1, []))
    probabilities = np.array([[[1, 0], [1, 0]], [[0.2, 0.8], [0.5, 0.5]]])
    seen = np.array([[True, True], [False, True]])
    frame = Predictions.out_of_sample(probabilities, seen, [], 1).frame(names, np.array([0, 0]))
    assert frame[["id", "held_out", "probability_y"]].values.tolist() == [["b", False, 0.25], ["a", True, 0.8]]


def test_the_other_commands_take_the_files(cli, monkeypatch):
    graph = write_graph(cli.cwd)
    monkeypatch.setenv("HOME", str(cli.cwd))
    measured = cli("metrics", *graph, "dataset.nodes=~/nodes.csv")
    assert measured.result["graph_metrics"]["h_edge"] == 1
    assert "4 node(s) have no label" in measured.err
    assert "is ready, with 40 nodes" in cli("download", *graph).out
    assert "needs either two tables" in cli.error("dataset=files")
    assert "Cannot read" in cli.error(*graph, "dataset.edges=~nobody here.csv")


@pytest.mark.slow
def test_the_command_that_diagnose_suggests_runs(cli):
    finished = cli("diagnose", *write_graph(cli.cwd, "my edges.csv"), "budget=smoke")
    assert "One feature gives the label away: size" in finished.out
    page = (finished.folder / "diagnosis.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 3
    assert "http" not in page.replace("base64,", "\0").partition("\0")[0]

    program, *words = shlex.split(finished.result["diagnosis"]["command"])
    assert (program, words[2]) == ("hetero-bench", "dataset.edges=my edges.csv")
    blended = cli(*words, "budget=smoke", "train.save=false", "split.count=2", "mlflow.enabled=false")
    assert len(rows_of(blended.folders[0] / "predictions.csv")) == 40


@pytest.mark.slow
def test_the_suggested_command_takes_free_text(cli, monkeypatch):
    monkeypatch.setattr("hetero_bench.reports.pages.html.render", lambda *_: "")
    words = shop.write(cli.cwd, 100, lambda nodes: nodes.assign(note="please send me the last invoice again"))
    finished = cli("diagnose", *words, "dataset.label=status", "budget=smoke", "budget.epochs=1")
    assert "dataset.text=note" in shlex.split(finished.result["diagnosis"]["command"])
