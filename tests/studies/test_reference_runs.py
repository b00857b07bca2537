"""The reference runs: those that ship, and tiny ones that the tests pack in their place."""

import json
import lzma
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hetero_bench
from hetero_bench.base.errors import UserError
from hetero_bench.config import builtin
from hetero_bench.config.checks import build
from hetero_bench.config.schema import Config
from hetero_bench.config.study import Budget, StudySettings
from hetero_bench.experiment.source_code import Source
from hetero_bench.models import GCN
from hetero_bench.records.formats import NewerFormatError, read_arrays
from hetero_bench.records.result import read_result
from hetero_bench.reports import reference_runs
from hetero_bench.reports.pages.page import Page, Tabular
from hetero_bench.reports.reference_runs import read_shipped, runs_beside
from hetero_bench.reports.runs import read_runs
from hetero_bench.studies.digest import keep_page
from hetero_bench.studies.selection import Selection
from reproduce import page, studies
from reproduce.adding import add, pack, runs_on
from reproduce.checking import check
from tests.running import PYTHONPATH
from tests.studies.own import write_study

GRAPH = "dataset.num_nodes=120", "split.count=3", "dataset.homophily=0.9"
QUICKLY = "train.epochs=30", "mlflow.enabled=false"
STUDY = """
name: mine
common: {dataset.num_nodes: 120, split.count: 3, dataset.homophily: 0.9, train.seeds: 5, recipe: none}
cells:
  - {model: [mlp, gcn, cagnn_gcn]}
  - {model: gcn, model.hidden: 8}
claims:
  - {says: MLP beats GCN., best_of: [mlp], beats: [gcn (hidden=64)]}
"""


def study_words(cli):
    return *write_study(cli, STUDY)[:4], "budget=one_seed", "sweep.workers=1", "mlflow.enabled=false"


@pytest.fixture
def trained(cli, tmp_path_factory, monkeypatch, _kept=[]):  # noqa: B006
    """The output folder of a tiny study, whose cells are now the only reference runs."""
    if not _kept:
        _kept.append(tmp_path_factory.mktemp("trained"))
        cli(*study_words(cli), f"paths.output={_kept[0]}")
    monkeypatch.setattr(reference_runs, "SHIPPED", cli.cwd / "shipped")
    for folder in (_kept[0] / "cells").iterdir():
        pack(read_result(folder), "cagnn_table2")
    return _kept[0]


def table(cli, *words):
    cli("report", *words)
    return pd.read_csv(cli.output / "report/report.csv").set_index("model")


def outdated():
    results = [reference.result for reference in read_shipped(Path())]
    assert results
    return [r.title for r in results if r.source != Source.of([Config.parse(r.config).model.factory().func]).digest]


def test_no_reference_run_outlives_its_models_version(monkeypatch):
    assert outdated() == [], "A version was raised. Train these again with `make reproduced STUDIES=...`."
    monkeypatch.setattr(GCN, "version", getattr(GCN, "version", 1) + 1, raising=False)
    assert "gcn on texas" in outdated()


def test_the_reference_runs_take_at_most_three_megabytes():
    assert 0 < sum(path.stat().st_size for path in reference_runs.SHIPPED.iterdir()) <= 3_000_000


def test_the_page_of_reproduced_results_is_what_its_files_give():
    text = page.page_text()
    assert text == (page.FOLDER / "README.md").read_text(encoding="utf-8")
    marks = "## CAGNN, Table 2", "## On Local Aggregation, Table 2", "![figure]", "## Verdicts"
    assert sorted(marks, key=text.index) == list(marks)


@pytest.mark.slow
def test_the_small_reference_runs_train_to_their_scores_again(cli, real_data):
    names = [run.result.folder.name for run in read_shipped(Path()) if is_small(run.result)]
    assert len(names) == 3
    assert check(names)


def is_small(result):
    is_plain = result.model in ("mlp", "gcn", "cagnn_gcn") and not result.recipe.changed
    return is_plain and (result.dataset.name, result.recipe.name) == ("texas", "cagnn")


@pytest.mark.slow
def test_added_cells_replace_a_studys_earlier_results_only_once_they_cover_them(cli, real_data, monkeypatch):
    brief = ["budget.epochs=3", "budget.splits=2", "budget.trials=2", "study.models=[mlp,gprgnn,cagnn_gcn]"]
    monkeypatch.setitem(studies.OWN_WORDS, "cagnn_table2", [*brief, "study.datasets=[wisconsin]"])
    monkeypatch.setattr(reference_runs, "SHIPPED", cli.cwd / "shipped")
    monkeypatch.setattr(page, "STUDIES", ("cagnn_table2",))
    monkeypatch.setattr(page, "FOLDER", cli.cwd / "reproduced")
    monkeypatch.setenv("PYTHONPATH", PYTHONPATH)
    earlier = pd.DataFrame({"model": ["mlp"], "dataset": "wisconsin", "mean": 0.1234, "std": 0.0, "published": 0.5})
    summary = {"command": "hetero-bench study", "is_cut": False, "notes": []}
    keep_page(Page("Earlier", [Tabular("table", "", [""], [[""]], earlier)]), page.FOLDER / "cagnn_table2", summary)

    def page_with(*models):
        assert not models or add("cagnn_table2", cli.output, list(models), [], ["sweep.workers=1"], renew=True)
        page.write_page()
        return (page.FOLDER / "README.md").read_text(encoding="utf-8")

    assert "12.34" in page_with("gprgnn")
    assert check(["gprgnn_wisconsin"])  # a tuned cell
    replaced = page_with("mlp")
    assert "12.34" not in replaced
    assert re.search(r"\| MLP +\| +\d+\.\d\d±.*\| CAGNN-GCN +\| +not run", replaced, re.DOTALL)

    monkeypatch.setitem(studies.OWN_WORDS, "cagnn_table2", [*studies.OWN_WORDS["cagnn_table2"], "train.lr=0.02"])
    page_with()
    assert not list(read_shipped(Path()))


@pytest.mark.parametrize(("name", "cells"), [("la_table2", 88), ("la_figure1a", 40), ("la_figure2", 198)])
def test_one_seed_keeps_every_cell_of_the_first_seed(name, cells):
    study = build(StudySettings, builtin.read("config")["study"] | builtin.read(f"study/{name}"), "study")
    selection = Selection.of(study, Budget(name="one_seed"), ())
    assert (len(selection.cells), selection.left_out) == (cells, [])
    assert {(cell.get("train.seeds", 1), cell.get("dataset.seed", 0)) for cell in selection.cells} == {(1, 0)}


@pytest.mark.slow
class TestTinyReferenceRuns:
    def test_a_study_with_one_seed_is_not_cut_short(self, trained):
        assert pd.read_csv(trained / "report/mine/cells.csv").seeds.tolist() == [1] * 4
        assert pd.read_csv(trained / "report/mine/claims.csv").verdict.tolist() == ["did not hold"]

    def test_a_packed_run_names_no_folder_of_its_machine(self, cli, trained):
        text = lzma.decompress((cli.cwd / "shipped/synthetic.json.xz").read_bytes()).decode()
        assert '"/' not in text
        assert str(trained) not in text

    def test_a_newer_format_is_refused(self, cli, trained):
        (cli.cwd / "shipped/later.json.xz").write_bytes(lzma.compress(json.dumps({"format": 99}).encode()))
        with pytest.raises(NewerFormatError):
            list(read_shipped(cli.output))

    def test_a_report_tests_against_them_as_against_the_runs_themselves(self, cli, trained):
        cli("model=sage", *GRAPH, *QUICKLY)
        shown = table(cli, "report.reference=true")
        assert shown.reference.to_dict() == {"cagnn_gcn": True, "gcn": True, "mlp": True, "sage": False}
        assert "R: a reference run" in (cli.output / "report/table.tex").read_text()
        assert table(cli).index.tolist() == ["sage"]
        assert table(cli, "report.reference=[mlp]").index.tolist() == ["mlp", "sage"]
        assert len(hetero_bench.results(cli.output)) == 1

        for folder in (trained / "cells").iterdir():
            if read_result(folder).settings["model.hidden"] != 8:
                shutil.copytree(folder, cli.output / folder.name)
        columns = ["mean", "std", "p_against_best", "tuning"]
        assert shown.p_against_best.notna().all()
        pd.testing.assert_frame_equal(shown[columns], table(cli)[columns])

    def test_the_users_own_run_wins_its_cell_however_short(self, cli, trained):
        own = cli("model=gcn", *GRAPH, "train.epochs=1", "mlflow.enabled=false").result
        shown = table(cli, "report.reference=true")
        assert shown.reference.to_dict() == {"cagnn_gcn": True, "gcn": False, "mlp": True}
        assert shown["mean"]["gcn"] == pytest.approx(own["test"]["mean"])

    @pytest.mark.parametrize(
        "other", ["dataset.seed=1", "split.seed=1", "split.indices=[0,1]", "dataset.score=f1_macro"]
    )
    def test_none_stands_beside_another_graph_splits_or_score(self, cli, trained, other):
        cli("model=sage", *GRAPH, *QUICKLY, other)
        assert runs_beside(read_runs([cli.output], []), True, cli.output) == []

    def test_none_shares_a_row_with_another_model_of_its_name(self, cli, trained):
        cli("model=sage", *GRAPH, *QUICKLY)
        cli("model=sage", "model.name=gcn", *GRAPH, *QUICKLY, "dataset.seed=1")
        runs = runs_beside(read_runs([cli.output], []), True, cli.output)
        assert sorted(run.result.model for run in runs) == ["cagnn_gcn", "mlp"]

    def test_a_model_without_one_is_refused(self, cli, trained):
        cli("model=sage", *GRAPH, *QUICKLY)
        assert "report.reference" in cli.error("report", "report.reference=[gat]")
        with pytest.raises(UserError) as refusal:
            runs_beside(read_runs([cli.output], []), ("gat",), cli.output)
        assert refusal.value.key == "report.reference"

    def test_a_study_takes_them_only_if_asked(self, cli, trained):
        assert "4 finished already" in cli(*study_words(cli), "study.reference=true").err
        assert not (cli.output / "cells").exists()
        for name in ("table.csv", "claims.csv"):
            assert (cli.output / "report/mine" / name).read_text() == (trained / "report/mine" / name).read_text()
        assert "0 finished already" in cli(*study_words(cli), "study.train=false").err

        (kept,), (whole,) = cli.output.glob(".reference/*/readings.npz"), trained.glob("cells/*/readings.npz")
        medians = [np.median(read_arrays(path)["alpha"], axis=(0, 2)) for path in (kept, whole)]
        np.testing.assert_allclose(*medians, atol=0.005)

    def test_the_check_allows_another_seed_and_notices_another_model(self, cli, trained):
        again = cli("model=gcn", "recipe=none", *GRAPH, "seed=1", "mlflow.enabled=false")
        pack(read_result(again.folder), "cagnn_table2")
        names = {
            (r.result.model, r.result.settings["model.hidden"]): r.result.folder.name
            for r in read_shipped(Path())
            if r.result.settings["seed"] == 0
        }
        for other, agrees in {again.folder.name: True, names["mlp", 64]: False}.items():
            with runs_on("synthetic") as runs:
                own = runs[names["gcn", 64]]
                own["predicted"] = runs[other]["predicted"]
                own["result"] |= {key: runs[other]["result"][key] for key in ("replicates", "test")}
            assert check([names["gcn", 64]]) is agrees
