"""The names that a program may rely on."""

import importlib
import inspect

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from hetero_bench.cli.arguments import COMMANDS
from hetero_bench.config import builtin

GROUPS = "dataset", "model", "split", "recipe", "sweep", "study", "budget", "cluster"
MODULES = "hetero_bench", "hetero_bench.models", "hetero_bench.nn"


def offered_names():
    """Each kind of name, as a sorted list of texts."""
    options = [f"{group}={option}" for group in GROUPS for option in builtin.options(group)]
    return {
        "commands": sorted(COMMANDS),
        "options": options,
        "keys": sorted(_keys(options)),
        "python": sorted(_python_names()),
        "parameters": sorted(_parameters()),
    }


def _keys(options):
    with initialize_config_dir(str(builtin.CONF), version_base="1.3"):
        tree = OmegaConf.to_container(compose("config"))
    for section in ("command", "seed", "graph", "train", "study", "paths", "mlflow"):
        yield from _dotted(section, tree[section])
    for option in options:
        group, name = option.split("=")
        values = builtin.read(f"{group}/{name}")
        if group != "study":
            own = values.get(group, values)
            yield from (f"{option} {group}.{key}" for key in own if key != "defaults")


def _dotted(section, values):
    return [f"{section}.{key}" for key in values] if isinstance(values, dict) else [section]


def _python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Exception)):
                for position, argument in enumerate(inspect.signature(value).parameters.values()):
                    if argument.kind is argument.POSITIONAL_OR_KEYWORD:
                        yield f"{path}({position}: {argument.name})"
                    elif argument.kind is argument.KEYWORD_ONLY:
                        yield f"{path}({argument.name})"


def _parameters():
    """`train.no_decay` names these."""
    for name in builtin.options("model"):
        if str(builtin.read(f"model/{name}").get("_target_")).startswith("hetero_bench.models."):
            model = builtin.model_factory(name)(4, 3)
            yield from (f"{name}: {parameter}" for parameter, _ in model.named_parameters())
