"""pyproject.toml declares what the package imports, and nothing else."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.test_layers import FILES, ROOT, imports_of

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NOT_OURS_TO_INSTALL = {"IPython"}  # it is imported only in a notebook, which has it


def names_in(requirements):
    return {re.match(r"[\w.-]+", text)[0].lower().replace("_", "-") for text in requirements}


def imported_distributions():
    """For each library that the package imports, the distributions that provide it."""
    libraries = {name.split(".")[0] for file in FILES for name in imports_of(file)}
    libraries -= {"hetero_bench", *sys.stdlib_module_names, *NOT_OURS_TO_INSTALL}
    providers = packages_distributions()
    return {library: names_in(providers[library]) for library in libraries}


def test_the_dependencies_are_the_imported_libraries():
    required = names_in(PROJECT["dependencies"])
    declared = required | names_in(PROJECT["optional-dependencies"]["slurm"])
    imported = imported_distributions()
    assert [library for library, providers in imported.items() if not providers & declared] == []
    assert required - set().union(*imported.values()) == set()


def test_every_dependency_is_pinned():
    pinned = names_in(line for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)
    assert names_in(PROJECT["dependencies"]) - pinned == set()
