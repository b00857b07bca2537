import os
import sys
from itertools import pairwise
from pathlib import Path

import hydra

from hetero_bench.base.errors import UserError
from hetero_bench.base.watching import freezing
from hetero_bench.cli import arguments
from hetero_bench.cli.jobs import ReportedError, ReportedExit, report, run_job
from hetero_bench.cli.multirun import afterwards, as_sweeps
from hetero_bench.config.builtin import CONF


def run() -> None:
    wants_traceback = os.environ.get("HYDRA_FULL_ERROR") == "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # has Hydra raise its errors instead of printing them
    if "COMP_LINE" in os.environ:
        os.environ["COMP_LINE"] = arguments.completion_line(os.environ["COMP_LINE"])
    try:
        typed = sys.argv[1:]
        sys.argv[1:] = arguments.rewrite(typed)
        as_sweeps.update(zip(sys.argv[1:], arguments.rewrite(typed, sweeping=True), strict=True))
        afterwards.callback(as_sweeps.clear)
        _refuse_shadowed_configs(sys.argv[1:])
        with freezing(), afterwards:
            hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(run_job)()
    except (Exception, ReportedExit) as error:
        if wants_traceback or not (isinstance(error, ReportedError | ReportedExit) or report(error)):
            raise
        sys.exit(1)


def _refuse_shadowed_configs(words: list[str]) -> None:
    """Hydra prefers a built-in file to the user's of the same name, and says nothing."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("-") else [word])]
    for flag, folder in pairwise(parts):
        if flag in ("--config-dir", "-cd"):
            for name in (path.relative_to(CONF) for path in CONF.rglob("*.yaml")):
                if (users := Path(folder, name)).exists() and not users.samefile(CONF / name):
                    raise UserError(f"{users} has a built-in config's name, and would be ignored. Rename it.")
