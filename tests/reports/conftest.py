import copy
import json
import shutil

import numpy as np
import pytest

from hetero_bench.records.result import read_result
from hetero_bench.reports.runs import Run
from tests.running import UNTRACKED


@pytest.fixture
def record(cli, _kept=[]):  # noqa: B006
    """A real result, to make others of."""
    if not _kept:
        finished = cli(*UNTRACKED, "split.count=10", "train.epochs=1")
        _kept.append(finished.result)
        shutil.rmtree(finished.folder)
    return _kept[0]


@pytest.fixture
def make(cli, record):
    """A run folder with a mean test score, and any keys of result.json changed. Each is newer than the last."""
    made = []

    def make(model, test, val=0.5, seeds=1, splits=10, vals=None, parent=".", **changes):
        own, number = copy.deepcopy(record), len(made)
        rows = [row | {"seed": seed} for row in own["replicates"][:splits] for seed in range(seeds)]
        tests = test + np.random.default_rng(round(1000 * test)).normal(0, 0.01, len(rows))
        for row, score in zip(rows, tests - tests.mean() + test, strict=True):
            row |= {"test": score, "val": vals[row["split"]] if vals else val}
        usual = {"config.train.epochs": 500, "recipe.changed": [], "replicates": rows, "config.train.seeds": seeds}
        usual |= {"config.model.name": model, "test.mean": test, "val.mean": val, "environment.started": number}
        usual |= {
            "commanded": None,
            "id": str(number),
            "split.indices": list(range(splits)),
            "split.hash": f"{splits} splits",
        }
        for key, value in (usual | changes).items():
            *sections, name = key.split(".")
            node = own
            for section in sections:
                node = node[section]
            node[name] = value
        made.append(cli.output / parent / (f"a_{number:016x}" if parent == "cells" else f"run {number}"))
        made[-1].mkdir(parents=True)
        (made[-1] / "result.json").write_text(json.dumps(own))
        return Run(read_result(made[-1]))

    return make
