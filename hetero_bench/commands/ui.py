"""`hetero-bench ui`: bring MLflow up to date, and serve it on this machine."""

from contextlib import suppress

from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.commands.sync import import_results, require_output
from hetero_bench.running.job import Job
from hetero_bench.terminal import note
from hetero_bench.tracking import view
from hetero_bench.tracking.server import free_port, serving
from hetero_bench.tracking.store import Store


def run(job: Job) -> None:
    settings, store = job.config.mlflow, Store.of(job.config.paths.output)
    if not store.is_http or store.output.is_dir():
        import_results(store, require_output(job), only_enabled=True)
    with store.explained():
        experiment_id, has_view = store.table_of(settings.experiment)
    columns = f"&viewStateShareKey={view.KEY}" * has_view
    if store.is_http:
        print(f"Runs table: {store.link(settings.port, experiment_id)}{columns}")
        return

    port = free_port(settings.port)
    if settings.port not in (port, 0):
        note(f"Port {settings.port} is taken, so the links of earlier jobs need port {port} in its place")
    note("Starting MLflow")
    with suppress(KeyboardInterrupt), termination_as_interrupt(hang_up=True), serving(store, port) as server:
        print(f"Runs table: {store.link(port, experiment_id)}{columns}\nPress Ctrl-C to stop", flush=True)
        server.wait()
        raise UserError(f"The MLflow server stopped. Its reason is in {store.output / 'mlflow-ui.log'}")
