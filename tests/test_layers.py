"""Imports go one way, inside functions too."""

import ast
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# From the top, as docs/development.md draws them.
ROWS = [
    {"__init__", "__main__", "cli", "api", "pyfunc"},
    {"studies", "diagnosis", "status"},
    {"running"},
    {"fits"},
    {"predicting"},
    {"experiment", "reports", "tracking"},
    {"records"},
    {"config"},
    {"training", "models", "nn", "metrics", "data"},
    {"base"},
]
HOMES = {"hydra": ("cli/", "config/"), "optuna": ("fits/sweep/",), "mlflow": ("tracking/",)}
FILES = sorted(str(path.relative_to(ROOT / "hetero_bench")) for path in (ROOT / "hetero_bench").rglob("*.py"))


def imports_of(file):
    """The dotted names that a file imports anywhere, be it only for type checking."""
    for node in ast.walk(ast.parse((ROOT / "hetero_bench" / file).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            name = node.args[0].values[0] if isinstance(node.args[0], ast.JoinedStr) else node.args[0]
            if isinstance(name, ast.Constant):
                yield name.value.rstrip(".")


def file_of(name):
    """The file that defines a dotted name of the package."""
    words = name.split(".")[1:]
    while words:
        for file in ("/".join(words) + ".py", "/".join(words) + "/__init__.py"):
            if file in FILES:
                return file
        words.pop()
    return "__init__.py"


def part_of(file):
    return file.split("/")[0].removesuffix(".py")


def require_no_ring(graph):
    try:
        TopologicalSorter({node: others - {node} for node, others in graph.items()}).prepare()
    except CycleError as error:
        pytest.fail("These import each other: " + " <- ".join(error.args[1]))


@pytest.fixture(scope="module")
def imported_files():
    return {
        file: {file_of(name) for name in imports_of(file) if name.split(".")[0] == "hetero_bench"} for file in FILES
    }


def test_each_part_imports_only_from_its_row_and_those_beneath(imported_files):
    depth = {part: depth for depth, row in enumerate(ROWS) for part in row}
    assert set(map(part_of, FILES)) == depth.keys()
    for file, others in imported_files.items():
        for other in others:
            assert depth[part_of(other)] >= depth[part_of(file)], f"{file} imports {other}"


def test_no_parts_import_each_other(imported_files):
    parts = {part_of(file): set() for file in FILES}
    for file, others in imported_files.items():
        parts[part_of(file)] |= set(map(part_of, others))
    require_no_ring(parts)


def test_no_files_import_each_other(imported_files):
    require_no_ring(imported_files)


@pytest.mark.parametrize("library", HOMES)
def test_a_framework_stays_in_its_home(library):
    users = [file for file in FILES if any(name.split(".")[0] == library for name in imports_of(file))]
    assert users
    assert [file for file in users if not file.startswith(HOMES[library])] == []


def test_one_word_names_one_class():
    files = defaultdict(list)
    for file in FILES:
        for node in ast.walk(ast.parse((ROOT / "hetero_bench" / file).read_text())):
            if isinstance(node, ast.ClassDef):
                files[node.name.lstrip("_")].append(file)
    assert {name: homes for name, homes in files.items() if len(homes) > 1} == {}


def test_no_folder_but_the_models_holds_over_twenty_files():
    sizes = Counter(str(Path(file).parent) for file in FILES)
    assert {folder: size for folder, size in sizes.items() if size > 20 and folder != "models"} == {}
