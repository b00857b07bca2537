"""Each module presents a study in one way. The `options` of its `present` are the keys of `study.options`."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import get_type_hints

from hetero_bench.config.checks import build
from hetero_bench.config.study import StudySettings
from hetero_bench.studies.claims import Exhibit
from hetero_bench.studies.results import CellResult


def open_view(study: StudySettings) -> Callable[[list[CellResult]], Exhibit]:
    present = importlib.import_module(f"{__name__}.{study.view}").present
    return partial(present, options=build(get_type_hints(present)["options"], study.options, "study.options"))
