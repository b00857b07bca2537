"""docs/reference.md lists every key, as conf/ and the settings classes define them."""

import re
import shutil
from dataclasses import fields, is_dataclass

import pytest

from docs import reference
from hetero_bench.config import builtin
from hetero_bench.config.cluster import ClusterConfig
from hetero_bench.config.schema import Sections
from hetero_bench.config.study import Cut, Expectation, StudySettings
from hetero_bench.data.own.settings import Settings

PAGE = reference.PAGE.read_text(encoding="utf-8")
LISTED = set(re.findall(r"(?m)^\| `([\w.]+)` \|", PAGE))


@pytest.fixture
def conf(tmp_path):
    return shutil.copytree(reference.CONF, tmp_path / "conf")


def append(path, text):
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


def test_the_reference_is_not_stale():
    assert reference.render() == PAGE, "run `make reference`"


def test_every_field_of_the_settings_is_listed():
    classes = {field.name: field.type for field in fields(Sections) if is_dataclass(field.type)}
    classes |= {"cluster": ClusterConfig, "study": StudySettings, "dataset": Settings}
    keys = {f"{section}.{field.name}" for section, cls in classes.items() for field in fields(cls)}
    keys |= {f"model.{key}" for name in builtin.options("model") for key in builtin.model_defaults(name)}
    set_by_the_program = {"dataset.code_pages", "sweep.tunable", "recipe.settings", "recipe.published"}
    assert keys - LISTED == set_by_the_program


@pytest.mark.parametrize("cls", [Expectation, Cut])
def test_the_fields_of_claims_and_cuts_are_explained(cls):
    page = reference.PAGE.with_name("studies.md").read_text(encoding="utf-8")
    assert {field.name for field in fields(cls)} <= set(re.findall(r"`(\w+)`", page.partition("### Claims")[2]))


@pytest.mark.parametrize(
    ("file", "line", "key"),
    [
        ("config", "  colour: red", "mlflow.colour"),
        ("config", "new:\n  colour: red  # a remark", "new.colour"),
        ("model/sgc", "colour: red", "model.colour"),
        ("model/sgc", "alpha: 1", "model.alpha"),  # other models' descriptions of it disagree
    ],
)
def test_a_key_without_a_description_is_refused(conf, file, line, key):
    append(conf / f"{file}.yaml", f"{line}\n")
    with pytest.raises(reference.UndescribedKeyError, match=key):
        reference.render(conf)


@pytest.mark.parametrize("text", ["colour: red  # Its colour.\n", "# Its\n# colour.\ncolour: red\n"])
def test_a_comment_beside_or_above_a_new_key_describes_it(conf, text):
    append(conf / "model/sgc.yaml", text)
    assert "| `model.colour` | `red` in sgc | Its colour. |" in reference.render(conf)
