"""Running the cells that are missing, on this job's processes. Locks keep other jobs off a cell in hand."""

import importlib
import io
import os
import signal
from collections import deque
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path

from filelock import FileLock, Timeout

from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.base.processes import Ended, Workers
from hetero_bench.running.job import Job
from hetero_bench.running.old_sweep import worker_devices
from hetero_bench.studies.cells import Cell
from hetero_bench.terminal import count, note, warn
from hetero_bench.terminal.progress import Progress

# Workers ignore the signals of terminals and schedulers. This one, from their parent, is their Ctrl-C.
STOP, STOP_SECONDS = signal.SIGUSR1, 20
KILLED = "its process was killed, most likely for lack of memory. Lower sweep.workers."


@dataclass(frozen=True)
class Order:
    cell: Cell
    wait: bool = False  # for another job that has the cell in hand


@dataclass(frozen=True)
class Ending:
    busy: bool = False
    error: str = ""
    warnings: tuple[str, ...] = ()


def run_cells(job: Job, cells: list[Cell], alone: bool = False) -> dict[Path | None, str]:
    """Returns why a cell failed, by its folder. Of a cluster's jobs, the first waits for the others' cells."""
    missing = {cell.folder: cell for cell in cells if cell.folder and cell.result() is None}
    if not missing:
        return {}
    orders = deque(Order(cell) for cell in sorted(missing.values(), key=lambda cell: -cell.work))  # no long tail
    devices = worker_devices(job.config, job.cores)[: 1 if alone else len(orders)]
    note(f"{count(len(devices), 'worker')} on {', '.join(sorted(set(devices)))}")
    run = _run_here if len(devices) == 1 else _run_in_processes
    failed: dict[Path | None, str] = {}
    done, warned = list[Cell](), set[str]()
    with termination_as_interrupt(), Progress("Study", sum(1 + cell.work for cell in missing.values())) as progress:
        for cell, ending in run(orders, devices, len(devices) * (job.sharers or 1)):
            if ending.busy:
                orders.extend([Order(cell, wait=True)] * (job.config.sweep.job == 0))
                continue
            if ending.error and cell.result() is None:
                failed[cell.folder] = ending.error
                warn(f"{cell.title} failed: {ending.error}")
            for warning in sorted(set(ending.warnings) - warned):
                warn(f"{cell.title}: {warning}")
            warned.update(ending.warnings)
            done.append(cell)
            progress.update(sum(1 + cell.work for cell in done), f"{len(done)} of {count(len(missing), 'cell')}")
    return failed


def _run_here(orders: deque[Order], devices: list[str], sharers: int) -> Iterator[tuple[Cell, Ending]]:
    while orders:
        order = orders.popleft()
        yield order.cell, _run_cell(order, devices[0], sharers)


def _run_in_processes(orders: deque[Order], devices: list[str], sharers: int) -> Iterator[tuple[Cell, Ending]]:
    unstarted, idle = list(devices), dict[Connection, str]()
    running: dict[Connection, tuple[Cell, str]] = {}
    with Workers() as workers:
        try:
            while orders or running:
                while orders and (idle or unstarted):
                    if not idle:
                        device = unstarted.pop()
                        idle[workers.start(_serve, device, sharers)] = device
                    (pipe, device), order = idle.popitem(), orders.popleft()
                    running[pipe] = order.cell, device
                    with suppress(OSError):  # a dead worker is reported by its `Ended`
                        pipe.send(order)
                for pipe, message in workers.receive():
                    cell, device = running.pop(pipe) if pipe in running else (None, idle.pop(pipe))
                    if isinstance(message, Ended):
                        unstarted.append(device)
                        message = Ending(error=KILLED)
                    else:
                        idle[pipe] = device
                    if cell:
                        yield cell, message
        except KeyboardInterrupt:
            busy = [workers.processes[pipe] for pipe in running.keys() & workers.processes.keys()]
            for process in busy:
                with suppress(ProcessLookupError):
                    os.kill(process.pid, STOP)
            for process in busy:
                process.join(STOP_SECONDS)  # while it records the interruption
            raise


def _serve(pipe: Connection, device: str, sharers: int) -> None:
    signal.signal(STOP, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            pipe.send(_run_cell(pipe.recv(), device, sharers))


def _run_cell(order: Order, device: str, sharers: int) -> Ending:
    cell, folder = order.cell, order.cell.folder
    assert folder is not None
    folder.mkdir(parents=True, exist_ok=True)
    config = cell.config.with_values({"train.device": device})
    output, ending = io.StringIO(), Ending()
    try:
        with FileLock(folder / ".lock", blocking=order.wait), redirect_stdout(output), redirect_stderr(output):
            if cell.result() is None:
                command = importlib.import_module(f"hetero_bench.commands.{config.command}")
                command.run(Job(config, folder, cell.overrides, str(folder), sharers, notes=cell.notes))
    except Timeout:
        return Ending(busy=True)
    except UserError as error:
        ending = Ending(error=str(error))
    lines = output.getvalue().splitlines()
    return replace(ending, warnings=tuple(line[9:] for line in lines if line.startswith("warning: ")))
