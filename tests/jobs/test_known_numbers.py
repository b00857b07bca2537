"""Stored work is reused while a model's declared version stays. So its numbers must not change without that version.

After raising a version, record the new numbers: python -m tests.jobs.test_known_numbers
"""

import json
from pathlib import Path

import numpy as np
import pytest

from hetero_bench.experiment import source_code
from hetero_bench.experiment.source_code import Source
from hetero_bench.training.loop import Trainer
from tests.toys import MODELS, factory, small_graph, small_task

KNOWN = Path(__file__).with_name("known_numbers.json")
CASES = {model: (model, {}) for model in MODELS} | {
    "adamw": ("gcn", {"optimizer": "adamw", "schedule": "linear", "schedule_every": 1, "select": "val_loss"}),
    "sgd": ("gcn", {"optimizer": "sgd", "schedule": "plateau", "schedule_every": 1, "patience": 2, "lr": 0.5}),
    "roc_auc": ("mlp", {"score": "roc_auc"}),
}


def numbers_of(case):
    model, settings = CASES[case]
    task = small_task(model, small_graph(classes=2), splits=1, epochs=4, **settings)
    (outcome,) = Trainer(task).train(tuple(task.replicates))
    return [outcome.curves["train_loss"][-1].item(), outcome.curves["val_loss"][-1].item(), outcome.val]


def digest_of(case):
    return Source.of([factory(CASES[case][0]).func]).digest[:16]


@pytest.mark.parametrize("case", CASES)
def test_numbers_change_only_with_a_version(case):
    digest, numbers = json.loads(KNOWN.read_text())[case]
    assert digest_of(case) == digest, "A version was raised. Record its numbers, as this file's docstring says."
    np.testing.assert_allclose(numbers_of(case), numbers, rtol=2e-4, err_msg="Raise a version in source_code.py.")


def test_raising_a_version_changes_the_digest(monkeypatch):
    before = {model: digest_of(model) for model in ("gcn", "gprgnn")}
    monkeypatch.setattr(factory("gprgnn").func, "version", 2, raising=False)
    assert [digest_of(model) == digest for model, digest in before.items()] == [True, False]
    monkeypatch.setattr(source_code, "ENGINE_VERSION", 2)
    assert digest_of("gcn") != before["gcn"]


if __name__ == "__main__":
    known = json.loads(KNOWN.read_text())
    for case in CASES:
        if case not in known or known[case][0] != digest_of(case):
            known[case] = [digest_of(case), numbers_of(case)]
    KNOWN.write_text("{\n" + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in known.items()) + "\n}\n")
