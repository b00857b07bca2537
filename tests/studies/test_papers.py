"""The studies that ship."""

import json

import pandas as pd
import pytest

from hetero_bench.config import builtin
from hetero_bench.config.checks import build
from hetero_bench.config.study import Budget, StudySettings
from hetero_bench.studies.selection import Selection

SMOKE = "budget=smoke", "sweep.workers=1", "mlflow.enabled=false"
TABLES = "la_table1", "la_table2", "cagnn_table2", "cagnn_table4", "direction", "auto"


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in builtin.options("study") if name != "large"])
def test_every_study_runs(cli, real_data, name):
    finished = cli("study", f"study={name}", *SMOKE)
    folder = cli.output / "report" / name
    cells = pd.read_csv(folder / "cells.csv")
    ran = cells[cells.dataset != "syn_products"]
    assert all((cli.output / run / "result.json").exists() for run in ran.run)
    results = [json.loads((folder / "result.json").read_text()) for folder in finished.folders]
    trainings = sum(len(result.get("replicates", [])) for result in results if "member_of" not in result)
    trainings += sum(
        result["sweep"]["planned"] * len(result["split"]["indices"]) for result in results if "sweep" in result
    )
    assert f"{name}: {trainings} trainings to run" in finished.err
    if name in TABLES:
        assert pd.read_csv(next(folder.glob("table*.csv"))).select_dtypes("number").notna().any(axis=None)
    else:
        assert (folder / "figure.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / "figure.pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(folder / "figure.csv")) > 0


@pytest.mark.parametrize(
    ("name", "cells"),
    [("la_table2", 6 * 14 + 4), ("cagnn_table2", 9 * 18), ("cagnn_table4", 9 * 21), ("la_figure1a", 40), ("large", 90)],
)
def test_the_paper_budget_leaves_nothing_out(name, cells):
    study = build(StudySettings, builtin.read("config")["study"] | builtin.read(f"study/{name}"), "study")
    selection = Selection.of(study, Budget(name="paper"), ())
    assert (len(selection.cells), selection.left_out) == (cells, [])


@pytest.mark.slow
def test_retuning_gives_all_three_models_the_best_ones_point(cli, real_data):
    words = "study", "study=la_table2", *SMOKE, "split=geom_gcn", "study.models=[mlp,gcn,h2gcn1]", "model.hidden=8"
    finished = cli(*words, "sweep=local_aggregation")
    results = [json.loads((folder / "result.json").read_text()) for folder in finished.folders]
    searches, shared = ([result for result in results if key in result] for key in ("sweep", "tuned"))
    assert (len(results), len(searches), len(shared)) == (5, 3, 2)  # h2gcn1 has a search of its own
    searches = [search for search in searches if search["sweep"]["name"] == "local_aggregation"]
    top = max(search["val"]["mean"] for search in searches)
    assert shared[0]["tuned"]["best"] in [s["sweep"]["best"] for s in searches if s["val"]["mean"] == top]
    for result in shared:
        assert result["config"]["train"]["lr"] == shared[0]["tuned"]["best"]["train.lr"]
        assert result["config"]["model"]["dropout"] == shared[0]["tuned"]["best"]["model.dropout"]
    assert "4 shared trials" in finished.out
    assert "83.10" not in finished.out  # the published score of mlp on Texas, whose protocol this is not
    assert not cli(*words, "sweep=local_aggregation").folders


@pytest.mark.slow
def test_a_published_score_stands_only_beside_the_papers_protocol(cli, real_data):
    words = "study", "study=cagnn_table2", "budget=paper", "dataset=texas", "model=mlp", "mlflow.enabled=false"

    def published(*more):
        cli(*words, "sweep.workers=1", *more)
        return pd.read_csv(cli.output / "report/cagnn_table2/table.csv").iloc[0]

    assert "because it is not trained yet" in cli(*words, "study.train=false").out
    assert not cli.folders()
    assert published().published > 0.7
    assert pd.isna(published("graph.noise=5.0", "train.patience=1").published)
    assert pd.isna(published("budget.splits=2", "budget.epochs=3").published)
    assert "†" in (cli.output / "report/cagnn_table2/cagnn_table2.md").read_text()
    cli("report", "report.runs=cells")
    report = pd.read_csv(cli.output / "report/report.csv")
    assert sorted(zip(report.published.notna(), report.partial.notna(), strict=True)) == [
        (False, False),
        (True, False),
    ]


@pytest.mark.slow
def test_a_baseline_whose_recipe_is_a_fallback_is_tuned_and_marked(cli, real_data):
    words = "model=gprgnn", "train.epochs=3", "split.indices=[0,1]", "mlflow.enabled=false"
    assert "untuned" in cli(*words, "dataset=wisconsin").out
    assert "untuned" not in cli(*words, "dataset=texas").out
    finished = cli("study", "study=cagnn_table2", *SMOKE, "model=gprgnn", "study.datasets=[texas,wisconsin]")
    assert "(2 shared trials on Wisconsin) for GPR-GNN" in finished.out


def test_a_stored_cell_without_h_neighbor_as_published_gives_the_same_figure(cli):
    (cli.cwd / "study").mkdir()
    cell = "{model: mlp, dataset: synthetic, dataset.num_nodes: 120, split.count: 1, train.epochs: 2}"
    (cli.cwd / "study/mine.yaml").write_text(f"name: mine\nview: classes\ncells: [{cell}]")
    words = "study", "--config-dir", ".", "study=mine", *SMOKE
    (path,) = (folder / "result.json" for folder in cli(*words).folders)
    result = json.loads(path.read_text())
    by_class = result["graph_metrics"].pop("h_neighbor_as_published_by_class")
    del result["graph_metrics"]["h_neighbor_as_published"]
    path.write_text(json.dumps(result))
    assert not cli(*words).folders
    assert pd.read_csv(cli.output / "report/mine/figure.csv").h_neighbor.tolist() == pytest.approx(by_class)
