"""The ways to present a study. Each module has `Options`, the keys of `study.options`, and `present`."""

import importlib
from collections.abc import Callable
from functools import partial

from hetero_bench.config.checks import build
from hetero_bench.config.study import StudySettings
from hetero_bench.studies.claims import Findings
from hetero_bench.studies.results import CellResult


def open_view(study: StudySettings) -> Callable[[list[CellResult]], Findings]:
    module = importlib.import_module(f"{__name__}.{study.view}")
    return partial(module.present, options=build(module.Options, study.options, "study.options"))
