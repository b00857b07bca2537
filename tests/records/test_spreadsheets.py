"""A user's text is never a formula in our CSV files, and reads back as it was."""

import csv

import pandas as pd
import pytest

from hetero_bench.records.spreadsheet import write_csv
from hetero_bench.records.trials import Trial, read_trials, write_trials
from hetero_bench.reports.pages.page import Page, Tabular
from hetero_bench.studies.digest import keep_page, write_digest

TEXTS = ["=2+2", "+A1", "-A1", "@home", " =1", "\t=1", "a\r=1", "'=2+2", "''@", "'tis", "-1", "1e5", "true", '"a"', "a"]


def formulas_in(path):
    with path.open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    return [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@")) and cell not in ("-1", "-1e-05")]


@pytest.mark.parametrize("value", [*TEXTS, -1, -1e-5, True, None])
def test_a_swept_value_and_an_error_come_back_from_trials_csv(tmp_path, value):
    trials = [Trial(0, "failed", None, {"model.tag": value}, {}, 1.0, 2.0, error=str(value))]
    write_trials(tmp_path / "trials.csv", trials, ["model.tag"])
    assert not formulas_in(tmp_path / "trials.csv")
    assert read_trials(tmp_path / "trials.csv") == trials


@pytest.mark.parametrize("text", ["=2+2", "'=2+2"])
def test_trials_of_format_1_had_no_apostrophe_added(tmp_path, text):
    rows = f"trial,state,val,model.tag,started,seconds,error,format\n0,failed,,{text},1,2,{text},1\n"
    (tmp_path / "trials.csv").write_text(rows)
    (trial,) = read_trials(tmp_path / "trials.csv")
    assert (trial.point, trial.error) == ({"model.tag": text}, text)


@pytest.mark.parametrize("kind", [object, "string", "category"])
def test_no_header_or_cell_of_a_frame_is_a_formula(tmp_path, kind):
    write_csv(tmp_path / "frame.csv", pd.DataFrame({"=name": pd.Series(TEXTS, dtype=kind)}))
    assert not formulas_in(tmp_path / "frame.csv")


def test_the_page_of_all_studies_shows_names_as_they_were_typed(tmp_path):
    numbers = pd.DataFrame({"model": ["=ours", "'=theirs"], "@size": [1, 2]})
    page = Page("Mine", [Tabular("table", "A caption.", ["Model"], [["a"]], numbers)])
    keep_page(page, tmp_path / "mine", {"command": "hetero-bench study", "is_cut": False, "notes": []})
    write_digest(tmp_path / "studies.md", [])
    assert {"=ours", "'=theirs", "@size"} <= set((tmp_path / "studies.md").read_text().split())
