import copy
import csv
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pytest

from hetero_bench.config.trees import flatten
from hetero_bench.records.result import read_result
from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.pages import latex, markdown
from hetero_bench.reports.report import report_page
from hetero_bench.reports.runs import Run, read_runs, results_frame
from tests.conftest import lacking
from tests.running import UNTRACKED

SWEEP = {"complete": 3, "pruned": 0, "failed": 0, "planned": 3, "name": "tpe", "select": "per_split", "keys": []}
SWEEP |= {"best": {}, "study": "/cluster/outputs/studies/a_g_0123/1/journal.log"}
NASTY = r"=<b>&_%$x$#{}\input|*[é中]~^"


def columns_of(runs):
    return Comparison.of(runs).columns


@pytest.fixture
def record(cli, _kept=[]):  # noqa: B006
    """A real result, to make others of."""
    if not _kept:
        finished = cli(*UNTRACKED, "split.count=10", "train.epochs=1")
        _kept.append(finished.result)
        shutil.rmtree(finished.folder)
    return _kept[0]


@pytest.fixture
def make(cli, record):
    """A run folder with a mean test score, and any keys of result.json changed."""

    def make(model, test, val=0.5, **changes):
        own, number = copy.deepcopy(record), len(list(cli.output.glob("run*")))
        tests = test + np.random.default_rng(number).normal(0, 0.01, 10)
        for row, score in zip(own["replicates"], tests - tests.mean() + test, strict=True):
            row["test"] = score
        usual = {"config.train.epochs": 500, "recipe.changed": []}
        usual |= {"config.model.name": model, "test.mean": test, "val.mean": val, "environment.started": number}
        for key, value in (usual | changes).items():
            *sections, name = key.split(".")
            node = own
            for section in sections:
                node = node[section]
            node[name] = value
        (folder := cli.output / f"run {number}").mkdir(parents=True)
        (folder / "result.json").write_text(json.dumps(own))
        return Run(read_result(folder))

    return make


def test_validation_chooses_among_runs_and_the_earliest_breaks_a_tie(make):
    runs = [make("a", test, val, **{"config.train.lr": test}) for test, val in ((0.9, 0.5), (0.6, 0.7), (0.8, 0.7))]
    (column,) = columns_of(reversed(runs))
    assert (column.cells["a"].run.mean, column.cells["a"].budget) == (0.6, "best of 3")


@pytest.mark.parametrize("change", [{"dataset.fingerprint": "other"}, {"split.hash": "other"}, {"score": "roc_auc"}])
def test_other_data_splits_or_scores_are_never_merged(make, change):
    columns = columns_of([make("a", 0.5), make("a", 0.6, **change)])
    assert sorted(column.cells["a"].run.mean for column in columns) == [0.5, 0.6]


def test_a_moved_sweep_and_a_copied_run_count_once(cli, make):
    first = make("a", 0.5, sweep=SWEEP)
    make("a", 0.6, sweep=SWEEP | {"study": SWEEP["study"].replace("/cluster/outputs", "/laptop/results")})
    shutil.copytree(first.result.folder, cli.output / "a copy")
    (column,) = columns_of(read_runs(cli.output, []))
    assert column.cells["a"].budget == "3 trials"
    frame = results_frame(cli.output)
    assert frame[["model", "test", "trials", "train.epochs"]].values.tolist() == [
        ["a", 0.5, 3, 500],
        ["a", 0.6, 3, 500],
    ]
    assert set(results_frame(cli.cwd / "empty")) < set(frame)
    make("a", 0.7, sweep=SWEEP | {"study": SWEEP["study"].replace("/1/", "/2/")})  # sweep.fresh
    assert columns_of(read_runs(cli.output, []))[0].cells["a"].budget == "6 trials"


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
    assert "10 × 1, untuned</sub><br><sub>published 75.00 (+5.00)" in rows["best"]
    assert "27 trials" in rows["near"]
    assert "†" in rows["far"]
    assert "published" not in rows["far"]
    for words in ("synthetic‡§", "far: 10 of 20 splits", "both for best, near", "| NIC |", "| H_neighbor |"):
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
    scores = {row: cell.run.mean for column in comparison.columns for row, cell in column.cells.items()}
    assert scores == {"Ours": 0.6, "Ours (mixer=add)": 0.9, "Ours (norm=none)": 0.8}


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
    assert "GCN lack their predictions" in out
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
    assert page.texts.count(NASTY) == 4  # a row and a column, of the scores and of the costs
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


def test_nothing_to_report(cli):
    cli.output.mkdir()
    assert "no finished training" in cli.error("report")
