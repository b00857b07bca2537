"""The names that the user docs of each release show, and those that its saved models hold, are still there."""

import importlib
import inspect
import pkgutil
import zlib
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir

import hetero_bench
from hetero_bench.cli.arguments import COMMANDS
from hetero_bench.config import builtin

RELEASES = [yaml.safe_load(path.read_text()) for path in sorted(Path(__file__).parent.glob("*/names.yaml"))]


def pinned(kind):
    return [entry for names in RELEASES for entry in names.get(kind, {}).items()]


def test_commands():
    assert {command for names in RELEASES for command in names["commands"]} <= set(COMMANDS)


@pytest.mark.parametrize(("group", "options"), pinned("options"))
def test_options(group, options):
    assert set(options) <= builtin.options(group).keys()


@pytest.mark.parametrize(("owner", "keys"), pinned("keys"))
def test_keys(owner, keys):
    section, _, option = owner.partition("=")
    with initialize_config_dir(str(builtin.CONF), version_base="1.3"):
        config = compose("config", [owner] if option else [])
    assert set(keys) <= set(config[section])


@pytest.mark.parametrize(("module", "names"), pinned("python"))
def test_python_names(module, names):
    for name in names:
        assert hasattr(importlib.import_module(module), name)


@pytest.mark.parametrize(("function", "keywords"), pinned("keywords"))
def test_keywords(function, keywords):
    assert set(keywords) <= inspect.signature(getattr(hetero_bench, function)).parameters.keys()


@pytest.mark.parametrize(("name", "saved"), pinned("saved"))
def test_a_saved_model_finds_its_class_and_weights(name, saved):
    target, checksum = saved
    model = pkgutil.resolve_name(target)(4, 3, **builtin.model_defaults(name))
    assert zlib.crc32(" ".join(sorted(model.state_dict())).encode()) == checksum
