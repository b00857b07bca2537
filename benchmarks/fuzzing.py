"""Damaging users' files at random, under a cap on memory and time. Each must give a graph or one clear message."""

import argparse
import itertools
import random
import resource
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.files import Files
from tests.data.own import released, writers

MOST_BYTES, MOST_SECONDS = 6 << 30, 10
SCRAPS = [
    *(bytes([letter]) for letter in b",;\t |\"'#%\n\r[]{}<>.-e0\0\xff"),
    b"NA",
    b"1e999",
    b"9" * 25,
    b"\n\n",
    b"-1",
]
SCRAPS += [b"2024-01-02", b"1/2/24", b"[1, 2]", b"*Vertices 3\n", b"id", b"true", "é\u2028٣".encode()]
KEYS = [{}] * 6 + [{"layout": layout} for layout in ("pairs", "rows", "adjacency_list", "matrix")]
KEYS += [{"unlisted": "unlabeled"}, {"unlisted": "drop"}, {"header": True}, {"header": False}, {"label": "-1"}]
KEYS += [{"comments": False}, {"text": "town"}]


def clean_samples(folder: Path) -> list[dict[str, Any]]:
    """Of the formats in which some parsing is ours. A file is its name and its content."""
    samples = list(released.samples().values())
    for write in writers.WRITERS.values():
        keys = write(writers.random_graph(0), folder)
        samples.append({key: (v.name, v.read_bytes()) if isinstance(v, Path) else v for key, v in keys.items()})
    samples.append(released.with_column(["2024-01-02", "3/14/24", "5 May 2023"]))
    samples.append(released.with_column(["[1.5, 2]", "3,4.5", ""]))
    samples.append(released.tables(features=("x.csv", released.FRAME[["id", "visits"]].to_csv(index=False))))
    return [sample for sample in samples if not sample.get("path", [""])[0].endswith(".mat")]


def damaged(content: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randrange(min(len(content), chance.choice([40, len(content)])) + 1)
        end = start + chance.choice([0, 0, 1, 3, 30, len(content)])
        content = content[:start] + chance.choice([b"", *SCRAPS, content[start:end] * 2]) + content[end:]
    return content


def fuzz(folder: Path, seeds: Iterable[int]) -> Counter[str]:
    """Counts the outcomes. Any but the two good ones is described with its first seed."""
    samples, outcomes, first_seeds = clean_samples(folder), Counter[str](), dict[str, int]()
    for seed in seeds:
        chance = random.Random(seed)
        keys = chance.choice(samples) | chance.choice(KEYS)
        files = [key for key, value in keys.items() if isinstance(value, tuple)]
        victim = chance.choice(files)
        for key in files:
            name, content = keys[key]
            content = content if isinstance(content, bytes) else content.encode()
            keys[key] = folder / name
            keys[key].write_bytes(damaged(content, chance) if key == victim else content)
        outcome = _outcome(Files(**keys))
        is_good = outcome in ("a graph", "one message")
        outcomes[outcome if is_good else f"{outcome} (seed {first_seeds.setdefault(outcome, seed)})"] += 1
    return outcomes


def _outcome(files: Files) -> str:
    started = time.monotonic()
    try:
        graph, _ = files.read(None)
        outcome = "a graph" if abs(graph.x).max() < float("inf") else "features that are not finite"
    except UserError:
        outcome = "one message"
    except Exception as error:
        frame = [frame for frame in traceback.extract_tb(error.__traceback__) if "hetero_bench" in frame.filename][-1]
        outcome = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    return outcome if time.monotonic() - started < MOST_SECONDS else "too slow"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=180)
    deadline = time.monotonic() + parser.parse_args().seconds
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    with tempfile.TemporaryDirectory() as scratch:
        found = fuzz(Path(scratch), itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count()))
    for outcome, times in found.most_common():
        print(f"{times:7,}  {outcome}")
