"""Imports go one way, inside functions too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "hetero_bench"
CORE = {"training", "models", "nn", "metrics", "data"}
# From the top, as docs/development.md draws them.
ROWS = [
    {"__init__", "__main__", "cli", "api", "pyfunc"},
    {"commands"},
    {"studies", "diagnosis", "status"},
    {"running"},
    {"analysis", "pages"},
    {"search", "tracking"},
    {"records"},
    {"config"},
    CORE,
    {"base", "terminal"},
]
HOMES = {"hydra": {"cli", "config"}, "optuna": {"search"}, "mlflow": {"tracking"}}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "import_module":
            name = node.args[0].values[0] if isinstance(node.args[0], ast.JoinedStr) else node.args[0]
            if isinstance(name, ast.Constant):
                yield name.value


@pytest.fixture(scope="module")
def imports():
    """For each top-level part of the package, the dotted names that it imports, with a file that does."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        found.setdefault(part, {}).update(dict.fromkeys(imports_of(path), path))
    return found


def parts_among(names):
    return {name.split(".")[1]: path for name, path in names.items() if name.startswith("hetero_bench.")}


def test_each_part_imports_only_from_its_row_and_those_beneath(imports):
    depth = {part: depth for depth, row in enumerate(ROWS) for part in row}
    assert imports.keys() == depth.keys()
    for part, names in imports.items():
        for imported, path in parts_among(names).items():
            assert depth.get(imported, depth["__init__"]) >= depth[part], f"{path} imports {imported}"


def test_no_parts_import_each_other_in_a_ring(imports):
    graph = {part: parts_among(names).keys() - {part} for part, names in imports.items()}
    assert set(TopologicalSorter(graph).static_order()) >= imports.keys()


@pytest.mark.parametrize("library", HOMES)
def test_a_framework_stays_in_its_home(imports, library):
    users = {part for part, names in imports.items() if any(name.split(".")[0] == library for name in names)}
    assert set() < users <= HOMES[library]
