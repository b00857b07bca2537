import copy
import csv
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

from hetero_bench.config.schema import ReportSettings
from hetero_bench.config.trees import flatten
from hetero_bench.records.result import read_result
from hetero_bench.reports.by_node import by_degree, by_homophily
from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.pages import latex, markdown
from hetero_bench.reports.pages.page import Bullets
from hetero_bench.reports.report import report_page
from hetero_bench.reports.report_charts import metrics_chart
from hetero_bench.reports.runs import Run, read_runs, results_frame
from hetero_bench.reports.standings import tuning_budget
from tests.conftest import lacking
from tests.running import UNTRACKED

SWEEP = {"complete": 3, "pruned": 0, "failed": 0, "planned": 3, "name": "tpe", "select": "per_split", "keys": []}
SWEEP |= {"best": {}, "study": "/cluster/outputs/studies/a_g_0123/1/journal.log"}
NASTY = r"=<b>&_%$x$#{}\input|*[é中]~^"


def columns_of(runs):
    return Comparison.of(runs).columns


@pytest.mark.parametrize("change", [{"dataset.fingerprint": "other"}, {"split.hash": "other"}, {"score": "roc_auc"}])
def test_other_data_splits_or_scores_are_never_merged(make, change):
    columns = columns_of([make("a", 0.5), make("a", 0.6, **change)])
    assert sorted(column.cells["a"].mean for column in columns) == [0.5, 0.6]


def test_a_moved_sweep_and_a_copied_run_count_once(cli, make):
    first = make("a", 0.5, sweep=SWEEP)
    make("a", 0.6, sweep=SWEEP | {"study": SWEEP["study"].replace("/cluster/outputs", "/laptop/results")})
    shutil.copytree(first.result.folder, cli.output / "a copy")
    (column,) = columns_of(read_runs([cli.output], []))
    assert tuning_budget(column.cells["a"]) == "3 trials"
    frame = results_frame(cli.output)
    assert frame[["model", "test", "trials", "train.epochs"]].values.tolist() == [
        ["a", 0.5, 3, 500],
        ["a", 0.6, 3, 500],
    ]
    assert set(results_frame(cli.cwd / "empty")) < set(frame)


def test_bold_flags_and_published_scores(cli, make):
    sweep = SWEEP | {"complete": 20, "pruned": 6, "failed": 1}
    published = {"paper": "P", "mean": 0.75, "std": None, "quoted": False}
    runs = [
        make("best", 0.80, published=published),
        make("near", 0.795, sweep=sweep),
        make("far", 0.6, **{"config.graph.neighbors": "out", "split.available": 20, "published": published}),
    ]
    text = markdown.render(report_page(Comparison.of(runs), cli.output), cli.output / "report")
    rows = {line.split()[1]: line for line in reversed(text.splitlines()) if line.startswith("| ")}
    assert ["**" in rows[model] for model in ("best", "near", "far")] == [True, False, False]
    assert ["<ins>" in rows[model] for model in ("best", "near", "far")] == [False, True, False]
    assert "Tuning: untuned for best, far; 27 trials for near." in text
    assert "over 10 splits × 1 seed." in text
    assert "lack their predictions" in text
    assert "published 75.00 (+5.00)" in rows["best"]
    assert "†" in rows["far"]
    assert "published" not in rows["far"]
    for words in ("synthetic‡§", "10 of 20 splits (far)", "both (best, near), out (far)", "| NIC |", "| H_neighbor |"):
        assert words in text


def test_ranks_and_averages_are_over_the_graphs_that_all_rows_ran(make):
    scores = {"g": (0.9, 0.8, 0.7), "h": (0.5, 0.6, 0.6), "i": (0.1,)}
    runs = [
        make(m, s, **{"dataset.fingerprint": g}) for g, own in scores.items() for m, s in zip("abc", own, strict=False)
    ]
    overall = Comparison.of(runs).overall
    assert overall["rank"].to_dict() == {"a": 2, "b": 1.75, "c": 2.25}
    assert overall["average"].to_dict() == pytest.approx({"a": 0.7, "b": 0.7, "c": 0.65})


def test_variants_under_one_name_get_rows_of_their_own(make):
    def variant(test, graph="g", **arguments):
        changes = {f"config.model.{key}": value for key, value in arguments.items()}
        changed = [f"model.{key}" for key in arguments]
        return make("Ours", test, val=test, **changes, **{"recipe.changed": changed, "dataset.fingerprint": graph})

    runs = [variant(0.5), variant(0.6, dropout=0.1), variant(0.9, mixer="add"), variant(0.8, "h", norm="none")]
    comparison = Comparison.of(runs)
    scores = {row: run.mean for column in comparison.columns for row, run in column.cells.items()}
    assert scores == {"Ours": 0.6, "Ours (mixer=add)": 0.9, "Ours (norm=none)": 0.8}


@pytest.mark.slow
def test_rows_and_columns_are_chosen_ordered_and_named(cli, make):
    for model in ("gcn", "mlp", "my_net.Net"):
        for graph in ("texas", "actor"):
            make(model, 0.5, **{"dataset.name": graph, "dataset.fingerprint": graph})

    def table(*words):
        cli("report", *words)
        lines = (cli.output / "report/table.tex").read_text().replace("-{}", "-").splitlines()
        header, *rows = [line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line]
        return header[1:], [row[0] for row in rows]

    words = "report.models=[my_net.Net,gcn]", "report.datasets=[texas,actor]", "report.names={my_net.Net:Ours}"
    assert table(*words) == (["Texas", "Actor", "Average", "Rank"], ["Ours", "GCN"])
    assert table("model=mlp", "dataset=texas", "report.names.mlp=No graph (ours)") == (["Texas"], ["No graph (ours)"])
    assert "Did you mean" in cli.error("report", "report.models=[gnc]")
    assert "no run has" in cli.error("report", "report.names={sage:S}")
    assert "one name" in cli.error("report", "report.names={gcn:A,mlp:A}")
    assert "no effect" in cli.error("report.models=[gcn]")


@pytest.mark.slow
def test_real_runs_are_tested_on_their_nodes_and_older_folders_on_what_they_have(cli):
    words = *UNTRACKED, "split.count=3", "train.epochs=30", "dataset.num_nodes=300"
    good, bad = cli(*words, "model=mlp"), cli(*words, "model=gcn", "train.lr=1e-9")

    def report():
        out = cli("report").out
        with (cli.output / "report/report.csv").open() as file:
            return out, {row["model"]: row for row in csv.DictReader(file)}

    out, rows = report()
    assert [(rows[model]["best"], rows[model]["bold"]) for model in ("mlp", "gcn")] == [("True",) * 2, ("False",) * 2]
    assert "lack" not in out
    for folder in (good.folder, bad.folder):
        arrays = dict(np.load(folder / "predictions.npz"))
        np.savez(folder / "predictions.npz", **{key: arrays[key] for key in arrays if key != "edge_index"})
    assert "lack the edges" in report()[0]
    (bad.folder / "predictions.npz").unlink()
    out, weaker = report()
    assert "lack their predictions (GCN)" in out
    assert weaker["gcn"]["p_against_best"] != rows["gcn"]["p_against_best"]


def test_nine_graphs_fit_a_two_column_page(cli, make, pytestconfig):
    if not shutil.which("pdflatex"):
        lacking(pytestconfig, "latex", "needs pdflatex with booktabs")
    for graph in "texas wisconsin actor squirrel chameleon cornell citeseer pubmed cora".split():  # noqa: SIM905
        for place, model in enumerate(["cagnn_gcn", "gprgnn", "sage"]):
            make(model, 0.8 - place / 200, **{"dataset.name": graph, "dataset.fingerprint": graph, "test.std": 0.0573})
    cli("report")
    paper = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}Text"
    (cli.cwd / "paper.tex").write_text(paper + r"\input{outputs/report/table}\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"], capture_output=True)
    assert done.returncode == 0, done.stdout
    assert b"Overfull" not in done.stdout


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.texts, self.addresses = [], []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_command_keeps_names_as_text_and_skips_damaged_folders(cli, make, record):
    make(NASTY, 0.8, **{"dataset.name": NASTY})
    make("plain", 0.5)
    (make("cut", 0.5).result.folder / "result.json").write_text('{"format": 1, "con')
    holed = make("holed", 0.5)
    (holed.result.folder / "result.json").write_text(json.dumps(record | {"test": "high"}))
    finished = cli("report")
    assert re.findall(r"warning: .*(run \d)", finished.err) == ["run 2", "run 3"]
    assert NASTY in finished.out
    assert "HYDRA" not in finished.out

    page = Tags((cli.output / "report/report.html").read_text(encoding="utf-8"))
    assert page.texts.count(NASTY) == 6  # a row and a column, in each of three tables
    links = [address for address in page.addresses if not address.startswith("data:image/png")]
    assert [(cli.output / "report" / unquote(link)).exists() for link in links] == [True, True]
    with (cli.output / "report/report.csv").open(encoding="utf-8") as file:
        assert [(row["model"], row["mean"]) for row in csv.DictReader(file)] == [(f"'{NASTY}", "0.8"), ("plain", "0.5")]


def test_the_latex_compiles_alone_and_inside_a_paper(cli, make, pytestconfig):
    if not shutil.which("pdflatex"):
        lacking(pytestconfig, "latex", "needs pdflatex with booktabs")
    runs = [
        make(name, 0.5 + i / 50, **{"dataset.name": NASTY})
        for i, name in enumerate([NASTY, "[a]", *"bcdefghijklmnopqrs"])
    ]
    (cli.cwd / "report.tex").write_text(latex.render(report_page(Comparison.of(runs), cli.output)), encoding="ascii")
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    paper += r"\begin{document}\input{report}\typeout{AFTER}\end{document}"
    (cli.cwd / "paper.tex").write_text(paper)
    for name in ("report", "paper"):
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", name], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout
    assert "AFTER" in done.stdout


def test_a_result_of_the_first_release_is_read(record, tmp_path):
    old = copy.deepcopy(record)
    del old["source"], old["environment"]["epoch_seconds"], old["config"]["dataset"]["features_from"]
    (tmp_path / "result.json").write_text(json.dumps(old))
    assert Run(read_result(tmp_path)).mean == record["test"]["mean"]
    assert not [key for key in flatten(record["config"]) if key.startswith(("study", "budget", "report"))]


def test_four_shortened_models_on_four_graphs_need_few_notes(cli, make):
    runs = [
        make(
            model,
            0.5,
            splits=2,
            **{"dataset.fingerprint": graph, "dataset.name": graph, "config.model.id": model} | keys,
        )
        for graph in "wxyz"
        for model, keys in {
            "mlp": {"config.graph.neighbors": "in"},
            "gcn": {"config.train.epochs": 5},
            "sage": {"config.train.epochs": 5, "config.graph.neighbors": "out"},
            "gat": {"config.graph.self_loops": False},
        }.items()
    ]
    (notes,) = (
        block.items for block in report_page(Comparison.of(runs), cli.output).blocks if isinstance(block, Bullets)
    )
    assert notes[:2] == [
        "† 2 of 10 splits (all cells), at most 5 epochs (GCN, GraphSAGE).",
        "§ graph.neighbors: both (GAT, GCN), out (GraphSAGE). graph.self_loops: false (GAT), true (GCN, GraphSAGE).",
    ]
    assert len(notes) == 3


def test_equal_trials_under_unequal_rules_for_stopping_are_marked(make):
    first, same, longer = (
        make(m, 0.5, sweep=SWEEP, **{"config.train.epochs": n}) for m, n in zip("abc", (500, 500, 2000), strict=True)
    )
    assert [columns_of([first, other])[0].unequal_budgets for other in (same, longer)] == [False, True]


def test_the_metrics_stand_against_the_gain_over_an_mlp_that_is_not_shown(make):
    runs = [make("mlp", 0.6, val=0.9, **{"config.model.id": "mlp"}), make("a", 0.7, val=0.6), make("b", 0.9, val=0.5)]
    chart = metrics_chart(Comparison.of(runs, ReportSettings(models=("a", "b"))).columns)
    assert chart.numbers[["model", "gain"]].values.tolist() == [["a", pytest.approx(0.1)]]


def test_nodes_are_grouped_by_degree_and_by_their_own_homophily(monkeypatch):
    monkeypatch.setattr("hetero_bench.reports.by_node.FEWEST_NODES", 1)
    edge_index = np.array([[0, 0, 0, 0, 1, 5], [1, 2, 3, 4, 0, 5]])  # a star, and a node with only a loop
    labels = np.array([0, 0, 1, 1, -1, 0])
    degrees, homophily = by_degree(edge_index, labels, labels >= 0), by_homophily(edge_index, labels, labels >= 0)
    assert [degrees.names[group] for group in degrees.of_node] == ["1–4"] * 5 + ["0"]
    assert [homophily.names[group] for group in homophily.of_node[:3]] == ["20–40", "40–100", "0–20"]
    assert homophily.of_node[5] == -1


def test_groups_with_few_test_nodes_are_merged():
    labels = np.array([0, 1] * 30 + [0, 0] * 10)  # thirty unlike pairs, and ten alike
    pairs, nodes = np.arange(80).reshape(-1, 2).T, np.arange(80)
    assert by_homophily(pairs, labels, nodes < 70).names == ["0–20", "20–100"]
    merged = by_homophily(pairs, labels, nodes < 69)
    assert (merged.names, set(merged.of_node)) == (["0–100"], {0})


@pytest.mark.slow
def test_a_real_grid_is_the_sweep_of_the_same_points_down_to_its_nodes(cli):
    words = *UNTRACKED, "split.count=4", "train.epochs=15", "train.stack=1", "train.workers=1", "model=mlp"
    cli("-m", *words, "train.lr=0.003,0.01,0.03", "model.name=grid")
    swept = cli(*words, "+sweep.space.train.lr=[0.003,0.01,0.03]", "sweep.workers=1", "model.name=swept").result
    assert len({point["train.lr"] for point in swept["sweep"]["best_by_split"].values()}) > 1
    assert "3 trials for every model" in cli("report").out

    def of_both(name, *columns):
        frame = pd.read_csv(cli.output / f"report/{name}.csv")
        grid, sweep = (frame[frame.model == model][list(columns)].values.tolist() for model in ("grid", "swept"))
        assert np.ravel(grid).tolist() == pytest.approx(np.ravel(sweep).tolist())
        return grid

    ((mean, _, _),) = of_both("report", "mean", "std", "p_against_best")
    assert mean == pytest.approx(swept["test"]["mean"])
    of_both("hyperparameters", "split", "value")
    scores = [score for (score,) in of_both("by_homophily", "score")]
    assert min(scores) < mean < max(scores)
    assert "Peak memory (MB)" in (cli.output / "report/costs.tex").read_text()


def test_nothing_to_report(cli):
    cli.output.mkdir()
    assert "no finished training" in cli.error("report")


def test_the_costs_say_how_each_model_ran_and_mark_times_that_cannot_be_compared(cli, make):
    timed = {"environment.epoch_seconds": 0.004, "environment.kernels": True}
    users = timed | {"config.model.convention": "pyg"}
    make("ours", 0.5, **timed)
    make("plain", 0.5, **timed | {"environment.kernels": False})
    make("fast", 0.5, **users, **{"environment.acceleration": {"faster": ["GCNConv"], "slow": []}})
    make("half", 0.5, **users, **{"environment.acceleration": {"faster": ["dropout"], "slow": ["its layer"]}})
    make("older", 0.5, **users)
    make("large", 0.5, **timed, **{"environment.spilled": True})
    make("sampled", 0.5, **timed, **{"config.train.batch_size": 64})
    cli("report")
    table = (cli.output / "report/costs.tex").read_text().replace("{*}", "*")
    found = re.findall(r"Time per epoch \(ms\) & (\S+) .*\n.*How it ran & ([\w ]+\w)", table)
    assert {how: time for time, how in found} == {
        "built in": "4.00",
        "accelerated": "4.00",
        "without kernels": "4.00*",
        "partly accelerated": "4.00*",
        "as written": "4.00*",
        "spilled": "4.00*",
        "in batches": "4.00*",
    }
    assert "cannot be compared" in table
