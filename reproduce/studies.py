"""Plan and run the studies as the reference runs have them."""

import subprocess
import sys
from pathlib import Path

import hydra
from omegaconf import OmegaConf

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.cli.commands.study import plan
from hetero_bench.cli.composing import Composer, own_hydra
from hetero_bench.cli.parsing import parse
from hetero_bench.config import builtin
from hetero_bench.config.checks import build
from hetero_bench.config.overrides import for_hydra
from hetero_bench.config.study import StudySettings
from hetero_bench.experiment.job import Job
from hetero_bench.studies.cells import Cell, Planner

MAIN_TABLES = ("cagnn_table2", "la_table2")
# In the order of the page.
STUDIES = (
    *MAIN_TABLES,
    *("cagnn_table3", "cagnn_figure5", "cagnn_figure6", "cagnn_figure7", "cagnn_figure8"),
    *("la_figure1a", "la_table3", "la_figure2", "cagnn_table4"),
)
UNTUNED = ["study.tune=[]"]  # a baseline keeps its authors' settings, even those that are only a fallback
OWN_WORDS = dict.fromkeys((*MAIN_TABLES, "la_table3"), UNTUNED)
OWN_WORDS["cagnn_figure6"] = ["budget.splits=3"]  # all ten would take about six hours on two cores


def words_of(study: str) -> list[str]:
    if study not in STUDIES:
        raise UserError(f"The study {study} has no reference runs.", suggest(study, STUDIES))
    return [f"study={study}", "budget=one_seed", *OWN_WORDS.get(study, [])]


def listed_cells(study: str) -> list[dict]:
    """Return the cells as the study's file lists them, which takes no graph and no time."""
    values = builtin.read("config")["study"] | builtin.read(f"study/{study}")
    return build(StudySettings, values, "study").expand()


def planned(words: list[str], output: Path) -> tuple[Planner, list[Cell]]:
    overrides = tuple(_command(words, output))
    with own_hydra():
        values = hydra.compose("config", for_hydra(overrides))
        OmegaConf.set_struct(values, False)
        return plan(Job.of(parse(values, Path.cwd()), output, overrides, composer=Composer("config", Path.cwd())))


def start(words: list[str], output: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen([sys.executable, "-m", "hetero_bench", *_command(words, output)])


def _command(words: list[str], output: Path) -> list[str]:
    return ["command=study", *words, f"paths.output={output}", "mlflow.enabled=false"]
