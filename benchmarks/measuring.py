"""What the benchmarks share: peak memory, the hardware's name, and the table that each prints and saves."""

import platform
import re
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from hetero_bench.training.hardware.machine import usable_cores

RESULTS = Path("outputs/benchmarks")


def peak_bytes(pid: int | None = None) -> int:
    """A process's largest resident size so far; where the system does not keep that, its present one."""
    with suppress(OSError, IndexError):
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid or 'self'}/status").read_text())[0])
    return psutil.Process(pid).memory_info().rss


def hardware(device: str = "cpu") -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    gpu = f"{torch.cuda.get_device_name(device)}, " if device != "cpu" else ""
    return f"{gpu}{usable_cores()} cores of {processor}, torch {torch.__version__}"


class Report:
    """A Markdown table. Each row is printed and saved as soon as it is known."""

    def __init__(self, name: str, header: list[str]) -> None:
        RESULTS.mkdir(parents=True, exist_ok=True)
        self.path = RESULTS / f"{name}.md"
        self.path.write_text("")
        self.add(*header)
        self.add("---", *["--:"] * (len(header) - 1))

    def add(self, *cells: str) -> None:
        self._write(f"| {' | '.join(cells)} |")

    def finish(self, *notes: str) -> None:
        self._write("\n".join(["", *notes]))
        print(f"Saved as {self.path}")

    def _write(self, line: str) -> None:
        print(line, flush=True)
        with self.path.open("a", encoding="utf-8") as file:
            print(line, file=file)


def publish(name: str, header: list[str], rows: list[list[str]], *notes: str) -> None:
    report = Report(name, header)
    for row in rows:
        report.add(*row)
    report.finish(*notes)
