from pathlib import Path
from typing import Literal

import pytest

from hetero_bench.base.bounds import Count, Positive
from hetero_bench.base.errors import UserError
from hetero_bench.config.checks import check
from hetero_bench.config.overrides import command_line, for_hydra
from tests.jobs.payments import FILES, tables, write

Column = str | Literal[False] | None
Fanout = tuple[Count | Literal[-1] | None, ...] | Count | Literal[-1] | None


@pytest.mark.parametrize(
    ("value", "annotation", "expected"),
    [
        (1e3, Count, 1000),
        (1, Positive, 1.0),
        (2024, str, "2024"),
        (2024, Path, Path("2024")),
        (0, Column, "0"),
        (False, Column, False),
        (["a", 1], tuple[str, ...], ("a", "1")),
        ([1e3, -1, None], Fanout, (1000, -1, None)),
        ([{"a": [1]}], tuple[dict[str, object], ...], ({"a": [1]},)),
    ],
)
def test_a_value_becomes_the_type_that_its_key_takes(value, annotation, expected):
    assert repr(check("key", value, annotation)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        *((value, Count) for value in (True, 0, 2.5, "3", None)),
        *((value, Positive) for value in (True, float("nan"), float("inf"), "0.1", 10**400)),
        *((value, Fanout) for value in ("all", [10, 0], [True])),
        *((value, Column) for value in (True, "", ["a"])),
        *((value, bool) for value in (1, "off")),
        ("", Path),
    ],
)
def test_any_other_value_is_refused_by_its_key(value, annotation):
    with pytest.raises(UserError) as refusal:
        check("section.key", value, annotation)
    assert refusal.value.key == "section.key"


def test_false_takes_no_column_for_the_weights_or_the_times(cli):
    nodes, edges = tables(40)
    write(nodes, edges.rename(columns={"amount": "weight"}))
    found = cli("metrics", *FILES).result
    without = cli("metrics", *FILES, "dataset.weight=false", "dataset.time=false").result
    assert (without["config"]["dataset"]["weight"], without["config"]["dataset"]["time"]) == (False, False)
    assert without["dataset"]["fingerprint"] != found["dataset"]["fingerprint"]


def test_a_printed_command_keeps_only_the_quotes_that_the_user_typed():
    line = command_line(for_hydra(["dataset.label=class", "dataset.weight='false'"]), flags=[])
    assert line == """hetero-bench dataset.label=class 'dataset.weight='"'"'false'"'"''"""


@pytest.mark.parametrize("removal", ["~sweep.space.model.heads", "sweep.space.model.heads=null"])
def test_an_added_key_keeps_its_value_when_it_is_taken_out_of_the_space(removal):
    assert for_hydra(["+model.heads=1", removal]) == ["+model.heads=1", removal]
