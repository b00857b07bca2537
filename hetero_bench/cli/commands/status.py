from hetero_bench.base.terminal import say, warn
from hetero_bench.cli.commands.sync import require_output
from hetero_bench.experiment.job import Job
from hetero_bench.status.survey import survey
from hetero_bench.status.view import overview


def run(job: Job) -> None:
    output = require_output(job)
    problems: list[str] = []
    groups = survey(output, problems)
    for problem in problems:
        warn(problem)
    say("\n".join(overview(groups)).lstrip("\n") or f"{output} holds no jobs.")
