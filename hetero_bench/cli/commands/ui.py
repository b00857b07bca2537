from contextlib import suppress

from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.base.terminal import note, say
from hetero_bench.cli.commands.sync import import_results, require_output
from hetero_bench.experiment.job import Job
from hetero_bench.tracking.server import LOG, free_port, serving, tunnel
from hetero_bench.tracking.store import Store


def run(job: Job) -> None:
    settings = job.config.mlflow
    store = Store.of(job.config.paths.output)
    if not store.is_http or store.output.is_dir():
        import_results(store, require_output(job), only_enabled=True)
    with store.explained():
        page = store.table_page(settings.experiment)
    if store.is_http:
        say(f"Runs table: {store.address(settings.port)}/{page}")
        return

    port = free_port(settings.port)
    if settings.port not in (port, 0):
        note(f"Port {settings.port} is taken, so the links of earlier jobs need port {port} in its place")
    note("Starting MLflow")
    with suppress(KeyboardInterrupt), termination_as_interrupt(hang_up=True), serving(store, port) as server:
        if command := tunnel(port):
            say(f"On your own computer, first run: {command}")
        say(f"Runs table: {store.address(port)}/{page}\nPress Ctrl-C to stop")
        server.wait()
        raise UserError(f"The MLflow server stopped. Its reason is in {store.output / LOG}")
